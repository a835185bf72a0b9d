"""Lerman's index between objects: the reduced sum of every column's reduced score."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from simfuse.engine import functions as fn
from simfuse.engine import normal
from simfuse.engine.bound import Bound, derive, item
from simfuse.engine.contract import Aggregate
from simfuse.engine.expression import Apply, Constant, Expr, Floats, as_expr
from simfuse.engine.isa import Op
from simfuse.engine.sinks.moments import Moments
from simfuse.inputs.arrays.statistics import power_of_two_near
from simfuse.inputs.tables.rank_coding import RankCoding
from simfuse.inputs.tables.taxonomy import Taxonomy
from simfuse.measures.formulas.tabular import ON_TABLES, TableFormula
from simfuse.measures.scope import Scope
from simfuse.measures.score import Breakdown, Score, Terms
from simfuse.measures.terms.groups import Group, Groups
from simfuse.measures.terms.sparse_table import SparseTable, stored_columns
from simfuse.measures.terms.typed import TypedTable, stacked

TYPES = ("numeric", "nominal", "ordinal", "binary", "Preorder", "Taxonomy")
MOST_LOOKED_UP = 64  # leaves of a taxonomy that is worth a K x K table


class EquallyAlike(ValueError):
    """There is no spread among the pairs to reduce by."""


@dataclass(frozen=True)
class LLA(TableFormula):
    """Each column's term is minus its score, so that most are separations that fuse."""

    types: Any = None
    w: Any = None
    gives_z: bool = False  # in place of the distance
    traits = ON_TABLES

    @property
    def takes_sparse_rows(self) -> bool:
        return self.types in (None, "numeric")

    def steps(self) -> tuple[str, str, str]:
        return "reduced score", "sum", "reduction, Phi"

    def column_weights(self, scope: Scope) -> Floats | None:
        return scope.weights(self.w, relative=True)

    def score(self, scope: Scope) -> Score:
        sparse = SparseTable.of(scope)
        if sparse is None:
            table = TypedTable(scope, "lla", TYPES)
            learnt = scope.learn("margins", scope.from_rows(margins))
            groups, given = terms(table, item(learnt, 2)), self.column_weights(scope)
        else:  # the other columns are constant, and have no score
            found = scope.learn("used margins", scope.from_rows(sparse_margins), "margins")
            learnt = derive(lambda m: (m["mean"], m["sd"]), found)
            everyone = np.arange(sparse.used.count)
            groups = [sparse.used.group(sparse.used.apply(Op.SQDIFF), positions=everyone)]
            given = self.column_weights(scope)
            given = None if given is None else given[sparse.positions]
        factor = derive(lambda m: np.divide(1, m[1], out=0 * m[1], where=m[1] > 0), learnt)
        groups = [replace(g, factor=g.select(factor)) for g in groups]
        attributes = Groups(groups, given, scope.count if sparse is None else None)
        weights = attributes.every_weight()
        # A missing cell adds neither its term nor that term's mean.
        means = derive(lambda factor, m: weights * factor * m[0], factor, learnt)
        expected = as_expr(attributes.weight_of_shared(means))
        total = expected - attributes.fold(Aggregate.SUM, attributes.weights)
        if sparse and (unused := sparse.unused) and scope.frozen and not scope.omit:
            total += unused.sum(unused.apply(Op.MISMATCH), None) * 0  # for its missing cells
        reduced = scope.learn("reduction", scope.from_pairs(partial(reduction, weights), total))
        inverse_sd = derive(lambda r: 1 / r[1], reduced, is_table=False)
        z = (total - item(reduced, 0, False)) * inverse_sd

        def explained(group: Group) -> Terms:
            mean = group.select(derive(lambda factor, m: factor * m[0], factor, learnt))
            weight = as_expr(weights[group.positions]) * (group.present or 1)
            positions = group.positions if sparse is None else sparse.positions
            return Terms(Constant(mean) - group.value, weight, group.count, positions)

        def breakdown() -> Breakdown:
            meaning = derive(lambda r: "S, where z = (S - {:.6g}) / {:.6g}".format(*r), reduced)
            return Breakdown(list(map(explained, groups)), total, meaning, of_closenesses=True)

        if self.gives_z:
            return Score(z, breakdown)
        distance, similarity = normal.cdf(-z), normal.cdf(z)

        def logarithm() -> Expr:
            return fn.where(z > 0, fn.log(similarity), normal.log_tail(z))

        saturation: Any = {"log_similarity": logarithm, "far": -z, "underflows": z > 37}
        return Score(distance, breakdown, similarity, **saturation)


def terms(table: TypedTable, unit: Bound) -> list[Group]:
    groups = []
    if positions := table.of_type("numeric"):
        columns = table.columns(positions, np.divide, unit)
        groups.append(columns.group(columns.apply(Op.SQDIFF), positions=positions))
    if positions := table.of_type("nominal", "binary"):
        groups.append(table.mismatches(positions))
    if positions := table.of_type("ordinal"):
        # An unknown level is as far from the others as any level can be.
        limits = table.each(positions, lambda f: (len(f.get("levels", ())) or np.inf) - 1)
        columns = table.columns(positions)
        term = Apply(Op.CLIPPED_DIFF, columns.x, columns.y, limits)
        groups.append(columns.group(term, positions=positions))
    return groups + [ranked(table, at) for at in table.of_type("Preorder", "Taxonomy")]


def ranked(table: TypedTable, at: int) -> Group:
    coding: RankCoding = table.kinds[at].type
    count = len(coding.categories)
    if isinstance(coding, Taxonomy) and count > MOST_LOOKED_UP:
        places = np.append(coding._places, np.nan)
        columns = table.columns(
            [at], lambda codes, _: places[np.nan_to_num(codes, nan=-1).astype(int)]
        )
        score = taxonomy_score(coding, *columns.operand.cells(0))
    else:
        columns = table.columns([at])
        x, y = columns.operand.cells(0)
        score = fn.lookup(coding.mean_ranks[coding._class_table()].ravel(), x * count + y)
    present = columns.present and fn.present(*columns.operand.cells(0))
    return Group(-score, 1, [at], present=present)


def taxonomy_score(taxonomy: Taxonomy, x: Expr, y: Expr) -> Expr:
    """`x` and `y` are places in the row of leaves."""
    ranks = taxonomy.mean_ranks
    return fn.where(fn.equal(x, y), ranks[-1], fn.range_min(ranks[taxonomy._joins], x, y))


def margins(tables: Sequence[Any]) -> list[Floats]:
    """Each term's mean and sd over all n^2 ordered pairs of the rows that have the column.

    And the unit that a numeric column is measured in, since its term holds fourth powers.
    """
    count = tables[0].shape[1]
    mean, sd, unit = np.zeros(count), np.zeros(count), np.ones(count)
    for at, facts in enumerate(tables[0].schema):
        kind = facts["type"]
        values = np.empty(0) if kind == "ignore" else stacked(tables, at)
        if len(values) == 0 or values.min() == values.max():
            continue
        if kind == "numeric":
            unit[at] = power_of_two_near(np.ptp(values))
            m2, m4 = central_moments((values - values[0]) / unit[at], (2, 4))
            mean[at], sd[at] = of_squared_differences(m2, m4)
        elif kind == "ordinal":
            levels, counts = np.unique(values, return_counts=True)
            below = counts.cumsum()[:-1]
            mean[at] = 2 * np.diff(levels) @ (below / len(values) * (1 - below / len(values)))
            width = power_of_two_near(np.ptp(values))
            (m2,) = central_moments((values - values[0]) / width, (2,))
            sd[at] = width * math.sqrt(2 * m2 - (mean[at] / width) ** 2)
        elif kind in ("nominal", "binary"):
            counts = np.bincount(values.astype(np.intp))
            mean[at] = counts @ (len(values) - counts) / len(values) ** 2
            sd[at] = math.sqrt(mean[at] * (counts @ counts) / len(values) ** 2)
        else:
            counts = np.bincount(values.astype(np.intp), minlength=len(kind.categories))
            shares, ranks = kind._class_shares(counts / len(values)), kind.mean_ranks
            # From a score that occurs, so that a single one has a variance of exactly 0.
            offsets = ranks - ranks[shares.argmax()]
            mean[at] = -(shares @ ranks)
            sd[at] = math.sqrt(shares @ (offsets - shares @ offsets) ** 2)
    return [mean, sd, unit]


def sparse_margins(tables: Sequence[Any]) -> dict[str, Floats]:
    """As `margins`, for the used columns of sparse rows."""
    columns = stored_columns(tables)
    sums = columns.central_sums((2, 4), np.ones(columns.width))
    mean, sd = of_squared_differences(*(total / columns.known for total in sums))
    return {"mean": mean, "sd": sd}


def of_squared_differences(m2: Any, m4: Any) -> tuple[Any, Any]:
    """Their mean and sd, from the values' central moments."""
    return 2 * m2, np.sqrt(2 * (m4 + m2**2))


def central_moments(values: Floats, orders: Sequence[int]) -> list[float]:
    squares = (values - values.mean()) ** 2
    return [float((squares ** (order // 2)).mean()) for order in orders]


def reduction(weights: Floats, found: Moments) -> tuple[float, float]:
    """The mean and sd over the pairs of the call. The mean is small, so no digits cancel."""
    number = found.number or math.nan
    center, square = found.total / number, found.squares / number
    if not square - center**2 > 1e-13 * square + (1e-13 * weights.sum()) ** 2:
        raise EquallyAlike(
            "LLA compares each pair with all the others, but here all pairs are equally alike. "
            "It needs at least 3 rows and a column that varies; for new rows, fit it first."
        )
    return center, math.sqrt(square - center**2)
