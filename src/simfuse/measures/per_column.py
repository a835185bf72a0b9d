"""A measure with its own comparison for each column of a table, under one aggregate."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from simfuse.engine.expression import Floats
from simfuse.inputs import frames
from simfuse.inputs.cells import DATES, ZONED
from simfuse.inputs.encoding import FAR
from simfuse.inputs.frames import find_column
from simfuse.inputs.rows import Rows
from simfuse.inputs.selection import Source
from simfuse.inputs.statistics import dispersion
from simfuse.inputs.table import TYPES, declared_types, infer_type_at
from simfuse.measures.aggregates import Aggregation
from simfuse.measures.comparisons import Comparison
from simfuse.measures.composition import check_spans, compose, needs_range, usable_scale
from simfuse.measures.formula import Request, Score
from simfuse.measures.groups import Attributes, Group
from simfuse.measures.scope import Scope
from simfuse.measures.tabular import TableFormula, TypedColumns, skip_joint_absences
from simfuse.measures.transforms import Transform

SCALAR_TYPES = ("numeric", "nominal", "ordinal", "binary", "asymmetric")


@dataclass(frozen=True)
class PerColumn(TableFormula):
    """`compare` maps a column's name, its position or a type to a comparison."""

    compare: Mapping[Any, Comparison]
    aggregate: Aggregation
    transforms: tuple[Transform, ...] = ()
    w: Any = None
    scale: Any = None
    types: Any = None

    def steps(self) -> tuple[str, str, str]:
        return (
            repr(self.compare),
            repr(self.aggregate),
            ", ".join(map(repr, self.transforms)) or "none",
        )

    def assigned(
        self, names: Any, count: int
    ) -> tuple[dict[int, Comparison], dict[str, Comparison]]:
        """The comparisons by position, and those by type. A column's name beats a type's."""
        by_type = {
            k: c for k, c in self.compare.items() if k in TYPES and k not in (names or ())
        }
        by_position = {
            find_column(key, names, count, "compare"): compare
            for key, compare in self.compare.items()
            if key not in by_type
        }
        return by_position, by_type

    def read(self, request: Request, learnt: dict[str, Any]) -> tuple[Any, ...]:
        if learnt:
            return super().read(request, learnt)
        # The columns that `compare` does not reach are ignored, in either table.
        sources = list(map(Source.of, request.inputs, request.arguments))
        first = sources[0]
        by_position, by_type = self.assigned(first.names, first.count)
        types: dict[Any, Any] = dict.fromkeys(
            (first.names and sources[-1].names) or (), "ignore"
        )
        for at, kind in enumerate(declared_types(self.types, sources)):
            reached = at in by_position or (
                by_type and (kind or infer_type_at(sources, at)) in by_type
            )
            types[frames.label(first.names, at)] = kind if reached else "ignore"
        return TableFormula.read(replace(self, types=types), request, learnt)

    def score(self, scope: Scope) -> Score:
        table = TypedColumns(scope, "A comparison of single values", SCALAR_TYPES)
        by_position, by_type = self.assigned(scope.names, scope.count)
        weights = scope.weights(self.w, self.aggregate.divides_by_weight)
        chosen = {
            at: by_position.get(at) or by_type[kind]
            for at, kind in enumerate(table.types)
            if kind != "ignore"
        }
        if not chosen:
            raise ValueError(f"compare={self.compare!r} selects no column that has values")
        batches: dict[tuple[Comparison, bool], list[int]] = {}
        for at, compare in chosen.items():
            check_column(table, at, compare)
            if compare.degree and not needs_range(compare, self.transforms):
                check_levels(table, at, compare)
            batches.setdefault((compare, table.types[at] == "asymmetric"), []).append(at)
        scale = self.scales(table, chosen)

        def group(compare: Comparison, asymmetric: bool, positions: list[int]) -> Group:
            columns = table.columns(positions, partial(as_compared, table, compare))
            clips = needs_range(compare, self.transforms)
            own = scale[positions] if compare.uses_scale else None
            if clips and not scope.frozen:
                spans = np.zeros(scope.count)
                spans[positions] = spreads(table, positions, "range")
                check_spans(scope, spans, scale, weights)
            made = replace(
                compare.group(columns, own, clips and scope.frozen), positions=positions
            )
            return skip_joint_absences(made, columns) if asymmetric else made

        def spread(kind: str | None) -> Floats:
            kind = kind or (self.scale if isinstance(self.scale, str) else "std")
            sizes, degrees = np.ones(scope.count), np.zeros(scope.count)
            scaled = [at for at, compare in chosen.items() if compare.degree]
            sizes[scaled] = spreads(table, scaled, kind) / scale[scaled]
            degrees[scaled] = [chosen[at].degree for at in scaled]
            return np.nan_to_num(sizes) ** degrees

        groups = [group(*key, positions) for key, positions in batches.items()]
        closeness = next(iter(chosen.values())).is_closeness
        attributes = Attributes(groups, weights, scope.count)
        score = compose(attributes, closeness, self.aggregate, self.transforms, scope)
        return replace(score, breakdown=lambda: replace(score.breakdown(), spread=spread))

    def scales(self, table: TypedColumns, chosen: Mapping[int, Comparison]) -> Floats:
        scope = table.scope
        if not isinstance(self.scale, str):
            return (
                np.ones(scope.count)
                if self.scale is None
                else scope.per_column(self.scale, "scale")
            )

        def learn() -> Floats:
            found = np.ones(scope.count)
            scaled = [at for at, compare in chosen.items() if compare.uses_scale]
            found[scaled] = spreads(table, scaled, self.scale)
            return found

        return usable_scale(scope.learn("scale", learn), self.scale, scope)


def spreads(table: TypedColumns, positions: list[int], kind: str) -> Floats:
    return np.array([dispersion(table.stacked(at)[:, None], kind)[0] for at in positions])


def as_compared(table: TypedColumns, compare: Comparison, at: int, values: Floats) -> Floats:
    """Dates, durations and long integers are counted from an origin. A ratio needs zero."""
    facts = table.schema[at]
    if compare.degree or compare.tests_equality or facts["type"] != "numeric":
        return values
    return values + float(facts.get("origin", 0))


def check_levels(table: TypedColumns, at: int, compare: Comparison) -> None:
    """For a comparison without an upper bound, which an unknown level could be given."""
    if table.types[at] == "ordinal" and "levels" in table.schema[at]:
        for source in table.scope.tables:
            if (unknown := source.values[at] >= FAR).any():
                raise ValueError(
                    f"In {source.argument}, column {table.name(at)!r} has a level in row "
                    f'{unknown.argmax()} that the fit did not, so "{compare!r}" has no value'
                )


def check_column(table: TypedColumns, at: int, compare: Comparison) -> None:
    if table.types[at] == "nominal" and not compare.tests_equality:
        raise ValueError(
            f'Column {table.name(at)!r} is nominal, so it can only "match" or "mismatch", '
            f'not be compared by "{compare!r}"'
        )
    is_relative = not (compare.degree or compare.tests_equality or compare.is_own)
    if is_relative and table.schema[at].get("family") in (DATES, ZONED):
        raise ValueError(
            f"Column {table.name(at)!r} holds dates, which have no zero, so it cannot be "
            f'compared by "{compare!r}"'
        )
    for source in table.scope.tables:
        values = as_compared(table, compare, at, source.values[at])
        rows = Rows(values[:, None], (len(values), 1), (table.name(at),), source.argument)
        compare.domain.check(rows, f'The comparison "{compare!r}"')
