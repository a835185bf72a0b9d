"""The columns of a typed table as groups."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from simfuse.engine import functions as fn
from simfuse.engine.bound import Bound, derive
from simfuse.engine.contract import Aggregate
from simfuse.engine.expression import Apply, Constant, Expr, Floats, Fold, Repair, Table
from simfuse.engine.isa import Op
from simfuse.inputs import frames
from simfuse.inputs.tables.coded import is_unknown
from simfuse.inputs.tables.column_types import type_name
from simfuse.inputs.tables.table import Schema
from simfuse.measures.scope import Scope, bind
from simfuse.measures.terms.columns import Columns
from simfuse.measures.terms.groups import Group

SCALAR_TYPES = ("numeric", "nominal", "ordinal", "binary", "asymmetric")
NO_RANGE = 2.0**-500  # for a constant column: any difference in new rows is then clipped


class Column(NamedTuple):
    """As much of a column's facts as a formula's form depends on."""

    type: Any
    family: str | None
    has_levels: bool
    has_range: bool


def columns_in(schema: Schema) -> list[tuple[Any, ...]]:
    return [(f["type"], f.get("family"), "levels" in f, "range" in f) for f in schema]


class TypedTable:
    """The columns of a scope's tables, by type."""

    def __init__(self, scope: Scope, measure: str, known: Collection[str]) -> None:
        schema = scope.from_rows(lambda tables: tables[0].schema)
        if scope.frozen:
            schema = scope.learn("schema", schema)
        self.scope, self.schema = scope, schema
        self.kinds = list(map(Column._make, scope.decide(derive(columns_in, schema))))
        if not scope.frozen:
            matters = any(column.has_range or column.has_levels for column in self.kinds)
            scope.learn("schema", schema, "ranges and levels" if matters else None)
        self.types = [type_name(column.type) for column in self.kinds]
        for at, kind in enumerate(self.types):
            if kind not in known and kind != "ignore":
                raise ValueError(
                    f"{measure} has no formula for column {self.name(at)!r}, whose type is "
                    f'{kind}. It takes {", ".join(known)} and "ignore".'
                )

    def name(self, position: int) -> Any:
        return frames.label(self.scope.names, position)

    def of_type(self, *kinds: str) -> list[int]:
        return [at for at, kind in enumerate(self.types) if kind in kinds]

    def each(self, positions: Sequence[int], function: Callable[[Any], Any]) -> Bound:
        """A number for each of these columns, from its facts."""
        return derive(
            lambda s: np.array([function(s[at]) for at in positions], float), self.schema
        )

    def columns(
        self, positions: Sequence[int], convert: Any = None, facts: Any = None
    ) -> Columns:
        """Those columns side by side, each as convert(values, facts[position]) makes it."""

        def side_by_side(facts: Any, values: list[Any]) -> Floats:
            if convert is None:
                return np.array([values[at] for at in positions]).T
            return np.array([convert(values[at], facts[at]) for at in positions]).T

        # On complete columns, passing over missing cells would give the same bits more slowly.
        gaps = self.scope.omit and self.scope.decide(self.scope.from_rows(have_gaps, positions))
        read = bind(side_by_side, facts or self.schema)
        return Columns(self.scope, read, count=len(positions), gaps=gaps)

    def differences(self, positions: list[int], normalize: bool = True) -> Group:
        """|x - y| over the column's range."""
        if not normalize:
            columns = self.columns(positions)
            return columns.group(columns.apply(Op.ABSDIFF), positions=positions)
        columns = self.columns(positions, magnified)
        return self.over_spans(columns, positions, self.each(positions, span_of))

    def over_spans(self, columns: Columns, positions: list[int], spans: Bound) -> Group:
        factor = derive(np.reciprocal, spans)

        def up_to(limits: Bound) -> Group:
            term = Apply(Op.CLIPPED_DIFF, columns.x, columns.y, limits)
            return columns.group(term, positions=positions, factor=factor)

        if not self.scope.extrapolates:
            return up_to(spans)
        group = up_to(derive(np.where, self.each(positions, may_exceed), np.inf, spans))
        group = self.clipping_unknown_levels(group, up_to(spans))
        return replace(group, unclipped=group.value)

    def shares(self, group: Group, has_range: bool = True) -> Group:
        """A term that is at most 1 within the learnt range, clipped unless in a search."""
        clipped = group.with_term(fn.at_most(group.term, 1))
        if not self.scope.extrapolates:
            return clipped
        term = fn.snap(group.term, 1, self.scope.limits)
        if has_range:
            term = fn.where(
                Constant(self.each(group.positions, may_exceed)), term, clipped.term
            )
        return replace(group, term=term, unclipped=term)

    def clipping_unknown_levels(self, group: Group, clipped: Group) -> Group:
        """An unknown level is a mismatch in a search too, as its code is no position."""
        if not any(self.kinds[at].has_levels for at in group.positions):
            return group
        unknown = self.columns(group.positions, is_unknown)
        in_any = bind(lambda flags, values: flags(values).max(axis=1)[:, None], unknown.convert)
        either = Apply(Op.ADD, *self.scope.operand(in_any, columns=1).cells(0))
        mismatch = clipped.clipped or clipped.term
        careful = fn.where(unknown.apply(Op.LARGER), mismatch, group.term)

        def fold(term: Expr, count: int, *how: Any) -> Expr:
            value = group.fold(term, count, *how)
            if term is not group.term:
                return value
            return Repair(value, either, lambda: group.fold(careful, count, *how))

        return replace(group, fold=fold, clipped=careful)

    def mismatches(self, positions: list[int], factor: Table | None = None) -> Group:
        columns = self.columns(positions)
        return columns.group(columns.apply(Op.MISMATCH), positions=positions, factor=factor)


def have_gaps(tables: Sequence[Any], positions: Sequence[int]) -> bool:
    return any(table.has_gaps[at] for table in tables for at in positions)


def stacked(tables: Sequence[Any], position: int) -> Floats:
    """One column of all the call's tables, without its missing cells."""
    values = np.concatenate([table.values[position] for table in tables])
    return values[~np.isnan(values)]


def may_exceed(facts: dict[str, Any]) -> bool:
    """Whether a search lets the term pass 1. A range of the user's own is a cap. Without any,
    there is no scale for a new value, which is just a mismatch."""
    return facts["range"][0] < facts["range"][1] and "is own" not in facts


def magnified(values: Any, facts: dict[str, Any]) -> Floats:
    """The values, in smaller units if their range is too small to divide by."""
    low, high = facts["range"]
    return np.clip(values, -1, 1) * 2.0**700 if 0 < high - low < NO_RANGE else values


def span_of(facts: dict[str, Any]) -> float:
    """The range, in the units of `magnified`."""
    low, high = magnified(facts["range"], facts)
    return high - low if high > low else NO_RANGE


def skip_joint_absences(group: Group, columns: Columns) -> Group:
    """For asymmetric columns: a pair that is 0 in both rows cannot be compared."""
    known, either = fn.present(columns.x, columns.y), columns.apply(Op.LARGER)
    comparable = fn.where(known, either, 0)

    def fold(term: Expr, count: int, aggregate: int, *how: Any) -> Expr:
        if aggregate == Aggregate.SUM and term is comparable:
            return Fold(either, count, aggregate, how[0], present=known)
        if aggregate == Aggregate.SUM and columns.is_difference(term):  # 0 for a 0-0 pair
            return Fold(term, count, aggregate, how[0], present=known)
        return Fold(fn.where(comparable, term, 0), count, aggregate, *how)

    return replace(group, present=comparable, fold=fold)
