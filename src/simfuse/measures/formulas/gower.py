"""Gower's coefficient: the mean of one comparison in [0, 1] for each column."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from simfuse.engine import functions as fn
from simfuse.engine.bound import derive
from simfuse.engine.expression import Apply, Constant, Floats
from simfuse.engine.isa import Op
from simfuse.inputs.frames import Names, label
from simfuse.inputs.tables.coded import is_unknown
from simfuse.inputs.tables.own_ranges import width_of
from simfuse.inputs.tables.table import Schema
from simfuse.measures.formulas.composed import compose
from simfuse.measures.formulas.tabular import BY_OVERLAP, TableFormula
from simfuse.measures.parameters import entries_by_position
from simfuse.measures.scope import Scope
from simfuse.measures.score import Score
from simfuse.measures.steps.aggregate import MEAN
from simfuse.measures.steps.transform import COMPLEMENT
from simfuse.measures.terms.columns import Columns
from simfuse.measures.terms.groups import Group, Groups
from simfuse.measures.terms.sparse_table import SparseTable
from simfuse.measures.terms.typed import (
    NO_RANGE,
    SCALAR_TYPES,
    TypedTable,
    skip_joint_absences,
    stacked,
)

ORDINAL_TREATMENTS = ("classic", "podani", "metric")


@dataclass(frozen=True)
class Gower(TableFormula):
    types: Any = None
    w: Any = None
    ordinal: str = "classic"
    ranges: Any = None
    traits = BY_OVERLAP

    @property
    def takes_sparse_rows(self) -> bool:
        return self.types in (None, "numeric") and self.ranges is None

    def steps(self) -> tuple[str, str, str]:
        return "absdiff / range, or mismatch", "mean", "complement"

    def own_ranges(self, names: Names | None, count: int) -> dict[int, Any]:
        if self.ranges is None:
            return {}
        return entries_by_position(self.ranges, names, count, "ranges")

    def with_own_ranges(self, schema: Schema, names: Names | None) -> Schema:
        schema = list(schema)
        for at, given in self.own_ranges(names, len(schema)).items():
            facts, name = schema[at], label(names, at)
            if facts["type"] == "ignore" and not self.ignores(at, names, len(schema)):
                continue  # it happens to be empty
            if facts["type"] == "ordinal" and self.ordinal != "classic":
                raise ValueError(
                    f'ranges names column {name!r}, which ordinal="{self.ordinal}" compares by '
                    'its ranks. Use ordinal="classic".'
                )
            schema[at] = facts | {"range": (0.0, width_of(given, facts, name)), "is own": True}
        return schema

    def ignores(self, at: int, names: Names | None, count: int) -> bool:
        types = dict(enumerate(self.types)) if isinstance(self.types, list) else self.types
        if not isinstance(types, dict):
            return types == "ignore"
        keys = (label(names, at), at, at - count)
        return next((types[key] for key in keys if key in types), None) == "ignore"

    def score(self, scope: Scope) -> Score:
        sparse = SparseTable.of(scope)
        groups = sparse_groups(sparse, scope) if sparse else self.typed_groups(scope)
        weights = scope.weights(self.w, relative=True)
        attributes = Groups(groups, weights, None if sparse else scope.count)
        score = compose(attributes, False, MEAN, (COMPLEMENT,), scope)
        return score.explained(meaning="the distance")

    def typed_groups(self, scope: Scope) -> list[Group]:
        table, groups = TypedTable(scope, "gower", SCALAR_TYPES), []
        if self.ranges is not None:
            table.schema = derive(self.with_own_ranges, table.schema, scope.names)
            scope.decide(derive(len, table.schema))  # so that every call checks them first
        as_numbers = ("numeric", "ordinal") if self.ordinal == "classic" else ("numeric",)
        if positions := table.of_type(*as_numbers):
            groups.append(table.differences(positions))
        if positions := table.of_type("nominal", "binary"):
            groups.append(table.mismatches(positions))
        if positions := table.of_type("asymmetric"):
            columns = table.columns(positions)
            group = columns.group(columns.apply(Op.MISMATCH), positions=positions)
            groups.append(skip_joint_absences(group, columns))
        if self.ordinal != "classic" and (positions := table.of_type("ordinal")):
            groups.append(podani(table, positions, with_ties=self.ordinal == "podani"))
        return groups


def sparse_groups(table: SparseTable, scope: Scope) -> list[Group]:
    """As `TypedTable.differences`. In a constant column, any difference is a mismatch."""
    widths = derive(lambda found: found["high"] - found["low"], table.learnt)
    limits = spans = derive(lambda width: np.where(width > 0, width, NO_RANGE), widths)
    if scope.extrapolates:
        limits = derive(lambda width: np.where(width > 0, np.inf, NO_RANGE), widths)
    term = Apply(Op.CLIPPED_DIFF, table.used.x, table.used.y, limits)
    used = table.used.group(
        term, positions=table.positions, factor=derive(np.reciprocal, spans)
    )
    groups = [replace(used, unclipped=used.value) if scope.extrapolates else used]
    if table.unused is not None:
        groups.append(
            table.unused.group(table.unused.apply(Op.MISMATCH), positions=table.others)
        )
    return groups


def podani(table: TypedTable, positions: list[int], with_ties: bool) -> Group:
    """Ordinal columns by their ranks among all rows."""

    def count(tables: Sequence[Any]) -> dict[int, list[Any]]:
        return {
            at: list(np.unique(stacked(tables, at), return_counts=True)) for at in positions
        }

    def span(counts: Floats) -> float:
        ends = counts[:1].sum() + counts[-1:].sum()
        return max(counts.sum() - (ends - 1 if with_ties else ends / 2), 0.5)

    counted = table.scope.learn("ranks", table.scope.from_rows(count))
    spans = derive(lambda c: np.array([span(c[at][1]) for at in positions], float), counted)
    facts = derive(
        lambda c, schema: {at: (*c[at], schema[at]) for at in c}, counted, table.schema
    )

    def rows_before(*sides: Any) -> Columns:
        def convert(values: Floats, facts: Any) -> Floats:
            levels, counts, column = facts
            before = np.append(0, counts.cumsum())
            mean = np.mean([before[np.searchsorted(levels, values, side)] for side in sides], 0)
            return np.where(is_unknown(values, column) | np.isnan(values), values, mean)

        return table.columns(positions, convert, facts)

    if not with_ties:
        return table.over_spans(rows_before("left", "right"), positions, spans)
    codes = table.columns(positions)
    between = rows_before("left").apply(Op.LARGER) - rows_before("right").apply(Op.SMALLER)
    share = fn.where(codes.apply(Op.MISMATCH), (between + 1) / Constant(spans), 0)
    if table.scope.extrapolates:
        unknown = table.columns(positions, is_unknown).apply(Op.LARGER)
        share = fn.where(unknown, fn.at_most(share, 1), share)
    return table.shares(codes.group(share, positions=positions))
