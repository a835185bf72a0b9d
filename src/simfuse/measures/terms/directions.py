"""Rows as directions: the factors of their cosine, and their unit rows."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from simfuse.engine import functions as fn
from simfuse.engine.contract import Aggregate, Preparation
from simfuse.engine.expression import Apply, Constant, Expr, Floats, Repair, Value, as_expr
from simfuse.engine.isa import Op
from simfuse.inputs.arrays.statistics import largest_magnitudes, power_of_two_near
from simfuse.measures.scope import Scope
from simfuse.measures.terms.columns import Columns, input_columns

SAMPLED_CELLS = 48
FEW_COLUMNS = 4


class Directions(NamedTuple):
    dot: Expr  # the cosine is dot * left * right
    left: Expr
    right: Expr
    unit_rows: Callable[[], tuple[Columns, Expr, Expr]]
    weights: Floats | None
    unreliable: Expr | None = None  # 1 where the factors have lost their digits
    carry_nan: bool = False  # the unit rows alone are NaN for a row without a direction
    own_gap: Callable[[int], Expr] | None = None

    def gap(self, sign: int) -> Expr:
        """1 - sign * cos, as half a squared distance, which cannot cancel."""
        if self.own_gap is not None:
            return self.own_gap(sign)
        columns, u, v = self.unit_rows()
        term = Apply(Op.SQDIFF if sign == 1 else Op.SQSUM, u, v)
        if self.weights is None and self.carry_nan and columns.count <= FEW_COLUMNS:
            return columns.sum(term, np.full(columns.count, 0.5))  # saves a pass over the tile
        return columns.sum(term, self.weights) * 0.5


def directions(scope: Scope, centred: bool, weights: Floats | None, convert: Any) -> Directions:
    if scope.omit and scope.is_sparse:
        return on_shared_cells(scope, centred, weights)
    if scope.omit:
        return on_shared_columns(scope, centred, weights)
    center, is_sparse = Preparation.CENTER * centred, scope.is_sparse

    def rows(preparation: int, stay_sparse: bool = False) -> Columns:
        return Columns(scope, convert, center | preparation, weights, stay_sparse=stay_sparse)

    def unit_rows() -> tuple[Columns, Expr, Expr]:
        unit = rows(Preparation.UNIT_NORM)
        unit.are_close = True
        return unit, unit.x, unit.y

    may_stay = is_sparse and centred and weights is None and convert is None
    stays = may_stay and scope.decide(scope.from_rows(are_half_empty))
    columns = rows(Preparation.NORM, stays)
    dot = columns.sum(columns.x * columns.y, weights)
    if not stays:
        return Directions(dot, *columns.statistics(), unit_rows, weights, None, not is_sparse)

    # Centred rows are dense, but their sums follow from the raw rows' sums and means.
    def offsets(columns: Columns) -> list[Expr]:
        return [zero * math.sqrt(scope.count) for zero in columns.statistics(of_zeros=True)]

    def gap(_: int) -> Expr:
        unit = rows(Preparation.UNIT_NORM, True)
        square = unit.sum(unit.apply(Op.SQDIFF), None) - Apply(Op.SQDIFF, *offsets(unit))
        return fn.at_least(square, 0) * 0.5

    dot = dot - Apply(Op.MULTIPLY, *offsets(columns))
    return Directions(dot, *columns.statistics(), unit_rows, weights, own_gap=gap)


def on_shared_cells(scope: Scope, centred: bool, weights: Floats | None) -> Directions:
    """As `on_shared_columns`, for sparse rows. Only the `unreliable` pairs are made dense."""
    cells = input_columns(scope)
    x, y = cells.x, cells.y
    raw_xx, raw_yy, xy = (cells.sum(term, weights) for term in (x * x, y * y, x * y))
    xx, yy, offsets = raw_xx, raw_yy, []
    if centred:
        root = fn.sqrt(as_expr(cells.groups(x, weights).shared_weight))
        p, q = offsets = [cells.sum(term, weights) / root for term in (x, y)]
        xx, yy, xy = xx - p * p, yy - q * q, xy - p * q
    floor = float(scope.limits.tiny) ** 0.4
    is_sound = (xx > raw_xx / 64 + floor) * (yy > raw_yy / 64 + floor)
    unreliable = 1 - is_sound * (raw_xx + raw_yy < 1 / floor)
    dense = on_shared_columns(scope, centred, weights)

    def gap(sign: int) -> Expr:
        left, right = 1 / fn.sqrt(xx), sign / fn.sqrt(yy)
        square = cells.sum(Apply(Op.SQDIFF, x * left, y * right), weights)
        if offsets:
            square = square - Apply(Op.SQDIFF, offsets[0] * left, offsets[1] * right)
        return Repair(fn.at_least(square, 0) * 0.5, unreliable, lambda: dense.gap(sign))

    return dense._replace(dot=xy, left=1 / fn.sqrt(xx * yy), unreliable=unreliable, own_gap=gap)


def are_half_empty(tables: Sequence[Any]) -> bool:
    """Then centring a row takes at most half of its squared norm, so little cancels."""
    return 2 * max(rows.values.fullest for rows in tables) <= tables[0].shape[1]


def on_shared_columns(scope: Scope, centred: bool, weights: Floats | None) -> Directions:
    """Each pair has its own means and norms: sums over the columns that it shares."""

    def shifted(values: Any) -> Any:
        values = rescaled(values)
        return values - typical_cells(values)[:, None] if centred else values

    cells = Columns(scope, shifted)
    squares = Columns(scope, lambda values: shifted(values) ** 2)
    ones = Columns(scope, lambda values: np.where(np.isnan(values), np.float32(np.nan), 1))

    def total(left: Columns, right: Columns) -> Expr:
        return cells.sum(left.x * right.y, weights)

    raw_xx, raw_yy = total(squares, ones), total(ones, squares)
    xx, yy, xy = raw_xx, raw_yy, total(cells, cells)
    means: tuple[Value, Value] = 0.0, 0.0
    if centred:
        n = cells.groups(cells.x, weights).shared_weight
        x, y = total(cells, ones), total(ones, cells)
        xx, yy, xy = xx - x * x / n, yy - y * y / n, xy - x * y / n
        means = x / n, y / n
    floor = float(scope.limits.tiny) ** 0.4
    unreliable = 1 - (xx > raw_xx / 64 + floor) * (yy > raw_yy / 64 + floor)

    def unit_rows() -> tuple[Columns, Expr, Expr]:
        columns = input_columns(scope)
        u, v = (unit_on_shared(columns, c, weights, centred) for c in (columns.x, columns.y))
        return columns, u, v

    # The errors of the means and norms enter squared, and blur a gap below this.
    blur = float(scope.limits.eps) ** 1.25

    def by_unit_rows(sign: int) -> Expr:
        """In one pass, with the means and norms of the sums."""

        def unit(cell: Expr, mean: Value, factor: Expr) -> Expr:
            return Apply(Op.MULTIPLY_ADD, cell, factor, -(factor * mean))

        u = unit(cells.x, means[0], 1 / fn.sqrt(xx))
        v = unit(cells.y, means[1], sign / fn.sqrt(yy))
        quick = cells.sum(Apply(Op.SQDIFF, u, v), weights) * 0.5
        return Repair(quick, (quick < blur) + unreliable, lambda: found.gap(sign))

    def gap(sign: int) -> Expr:
        """For rows of one size, by fused sums: |x - y|^2 = (|x| - |y|)^2 + 2 |x| |y| gap."""
        if sign == -1:
            return by_unit_rows(sign)
        raw = input_columns(scope)
        units = scope.operand(row_units, columns=1).cells(0)
        sizes = fn.sqrt(xx) * units[0], fn.sqrt(yy) * units[1]
        apart, product = raw.sum(raw.apply(Op.SQDIFF), weights), sizes[0] * sizes[1]
        rest = apart - Apply(Op.SQDIFF, *sizes)
        if centred:
            rest = rest - fn.power(raw.sum(raw.apply(Op.SUBTRACT), weights), 2) / n
        quick, is_same = rest / (product * 2), fn.equal(apart, 0)
        has_digits = (rest > apart / 4) * (quick > blur) + is_same
        in_range = (product > floor) * (product < 1 / floor)
        suspect = 1 - has_digits * in_range + unreliable
        return Repair(fn.where(is_same, 0, quick), suspect, lambda: by_unit_rows(1))

    found = Directions(xy, 1 / fn.sqrt(xx * yy), Constant(1.0), unit_rows, weights, unreliable)
    return found._replace(own_gap=gap)


def typical_cells(values: Floats) -> Floats:
    """The median of some of each row's cells. However skewed a row is, it is near the mean."""
    if not values.size:
        return np.zeros(len(values))
    some = np.sort(values[:, :: values.shape[1] // SAMPLED_CELLS | 1], axis=1)  # NaN last
    known = np.add.reduce(some == some, axis=1)
    typical = some[np.arange(len(some)), known >> 1]
    if some.shape[1] < values.shape[1]:  # the sample may have missed all of a row's cells
        typical[known == 0] = np.fmax.reduce(values[known == 0], axis=1)
    return typical


def unit_on_shared(
    columns: Columns, cells: Expr, weights: Floats | None, centred: bool
) -> Expr:
    levels = None if weights is None else np.where(weights > 0, np.inf, -np.inf)
    aggregate = Aggregate.MAX if levels is None else Aggregate.MAX_MIN

    def greatest(values: Expr) -> Expr:
        return columns.groups(values, None).fold(aggregate, None, levels)

    cells = cells / Apply(Op.BINADE, greatest(abs(cells)))
    if centred:  # from one of its own cells first, so that a constant row is exactly 0
        cells = cells - greatest(cells)
        cells = cells - columns.groups(cells, weights).mean()
    cells = cells / greatest(abs(cells))
    return cells / fn.sqrt(columns.sum(cells * cells, weights))


def row_units(values: Any) -> Floats:
    return power_of_two_near(largest_magnitudes(np.asarray(values, np.float64).T))[:, None]


def rescaled(values: Any) -> Floats:
    values = np.asarray(values, np.float64)
    return values / row_units(values)
