"""A measure with its own comparison for each column of a table, under one aggregate."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from simfuse.engine.expression import Floats, Table
from simfuse.inputs import frames
from simfuse.inputs.arrays.domains import REAL
from simfuse.inputs.arrays.rows import Rows
from simfuse.inputs.arrays.statistics import dispersion
from simfuse.inputs.cells import DATES, ZONED
from simfuse.inputs.matching import Finder
from simfuse.inputs.tables.coded import check_levels
from simfuse.inputs.tables.column_types import TYPES, declared_types, infer_types_at
from simfuse.inputs.tables.selection import Source
from simfuse.inputs.tables.table import read_tables
from simfuse.measures.formula import Labels, Learnt, Tables, Takes, Traits
from simfuse.measures.formulas.composed import Batch, Composition, needs_range, scaled_columns
from simfuse.measures.formulas.tabular import TableFormula
from simfuse.measures.scope import Scope
from simfuse.measures.steps.compare import Comparison
from simfuse.measures.terms.groups import Group
from simfuse.measures.terms.typed import SCALAR_TYPES, TypedTable, skip_joint_absences, stacked


@dataclass(frozen=True)
class PerColumn(TableFormula, Composition):
    """`compare` maps a column's name, its position or a type to a comparison."""

    types: Any = None

    @functools.cached_property
    def traits(self) -> Traits:
        comparisons = list(self.compare.values())
        return self.traits_under(comparisons)._replace(reads="table", learns="both")

    def assigned(
        self, names: Any, count: int
    ) -> tuple[dict[int, Comparison], dict[str, Comparison]]:
        """The comparisons by position, and those by type. A column's name beats a type's."""
        by_type = {
            k: c for k, c in self.compare.items() if k in TYPES and k not in (names or ())
        }
        find = Finder(names, count, "compare").find
        by_position = {find(k): c for k, c in self.compare.items() if k not in by_type}
        return by_position, by_type

    def read(self, inputs: Tables, arguments: Labels, learnt: Learnt, takes: Takes) -> Tables:
        if learnt:
            return super().read(inputs, arguments, learnt, takes)
        # The columns that `compare` does not reach are ignored, in either table.
        sources = list(map(Source.of, inputs, arguments))
        first = sources[0]
        by_position, by_type = self.assigned(first.names, first.count)
        others = (first.names and sources[-1].names) or ()
        types: dict[Any, Any] = dict.fromkeys(others, "ignore")
        kinds = declared_types(self.types, sources)
        asked = [
            at for at, k in enumerate(kinds) if by_type and not k and at not in by_position
        ]
        inferred = dict(zip(asked, infer_types_at(sources, asked, self.types), strict=True))
        for at, kind in enumerate(kinds):
            reached = at in by_position or (by_type and (kind or inferred[at]) in by_type)
            types[frames.label(first.names, at)] = kind if reached else "ignore"
        return read_tables(inputs, arguments, types, learnt)

    def batches(self, scope: Scope) -> list[Batch]:
        table = typed_columns(scope)
        by_position, by_type = self.assigned(scope.names, scope.count)
        batches: dict[tuple[Comparison, bool], list[int]] = {}
        for at in table.of_type(*SCALAR_TYPES):
            compare = by_position.get(at) or by_type[table.types[at]]
            check_column(table, at, compare)
            if compare.degree and not needs_range(compare, self.transforms):
                scope.decide(scope.from_rows(check_all_levels, at, compare))
            batches.setdefault((compare, table.types[at] == "asymmetric"), []).append(at)
        if not batches:
            raise ValueError(f"compare={self.compare!r} selects no column that has values")
        return [Batch(compare, positions) for (compare, _), positions in batches.items()]

    def spreads(self, scope: Scope, batches: list[Batch], kind: str, rest: float) -> Table:
        def measure(tables: Sequence[Any]) -> Floats:
            found = np.full(tables[0].shape[1], rest)
            for at in (at for batch in batches for at in batch.positions):
                found[at] = dispersion(stacked(tables, at)[:, None], kind)[0]
            return found

        return scope.from_rows(measure)

    def group(self, scope: Scope, batch: Batch, scale: Table | None, clip: bool) -> Group:
        table, (compare, positions) = typed_columns(scope), batch
        columns = table.columns(positions, functools.partial(as_compared, compare))
        columns, scale = scaled_columns(columns, scale if compare.uses_scale else None)
        made = replace(compare.group(columns, scale, clip), positions=positions)
        if scope.extrapolates and not clip and compare.degree:
            made = table.clipping_unknown_levels(made, compare.group(columns, scale, True))
        is_asymmetric = table.types[positions[0]] == "asymmetric"
        return skip_joint_absences(made, columns) if is_asymmetric else made


def typed_columns(scope: Scope) -> TypedTable:
    if "typed" not in scope.cache:
        scope.cache["typed"] = TypedTable(scope, "A comparison of single values", SCALAR_TYPES)
    return scope.cache["typed"]


def as_compared(compare: Comparison, values: Floats, facts: dict[str, Any]) -> Floats:
    """Dates, durations and long integers are counted from an origin. A ratio needs zero."""
    if compare.degree or compare.tests_equality or facts["type"] != "numeric":
        return values
    return values + float(facts.get("origin", 0))


def check_column(table: TypedTable, at: int, compare: Comparison) -> None:
    if table.types[at] == "nominal" and not compare.tests_equality:
        raise ValueError(
            f'Column {table.name(at)!r} is nominal, so it can only "match" or "mismatch", '
            f'not be compared by "{compare!r}"'
        )
    is_relative = not (compare.degree or compare.tests_equality or compare.is_own)
    if is_relative and table.kinds[at].family in (DATES, ZONED):
        raise ValueError(
            f"Column {table.name(at)!r} holds dates, which have no zero, so it cannot be "
            f'compared by "{compare!r}"'
        )
    if compare.domain is not REAL:
        table.scope.decide(table.scope.from_rows(check_domain, at, compare))


def check_domain(tables: Sequence[Any], at: int, compare: Comparison) -> None:
    for table in tables:
        values = as_compared(compare, table.values[at], table.schema[at])[:, None]
        rows = Rows(values, (len(values), 1), (frames.label(table.names, at),), table.argument)
        compare.domain.check(rows, f'The comparison "{compare!r}"')


def check_all_levels(tables: Sequence[Any], at: int, compare: Comparison) -> None:
    for table in tables:
        check_levels(table, at, f'"{compare!r}"')
