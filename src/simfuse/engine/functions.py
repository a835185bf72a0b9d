"""Functions of expressions, made from the kernels' operations."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from simfuse.engine.expression import (
    Apply,
    Constant,
    Expr,
    Floats,
    Repair,
    Summable,
    Table,
    Tabulated,
    Value,
    as_expr,
)
from simfuse.engine.isa import Op, TableOp

MAX_EXACT_POWER = 1024
SQUARES: dict[Any, int] = {
    Op.CLIPPED_DIFF: Op.CLIPPED_SQDIFF,
    Op.RELATIVE_DIFF: Op.SQUARED_RELATIVE,
}
RANGE_BLOCK = 16  # as in tables.pxi


def summed_as(term: Expr, op: int, *arguments: Value | Floats) -> Expr:
    """`term`, which a sum over dense rows replaces by this operation of their two cells."""
    return Summable(term, Apply(op, *arguments))


def where(condition: Expr, yes: Value, no: Value) -> Expr:
    return Apply(Op.WHERE, condition, yes, no)


def equal(x: Value, y: Value) -> Expr:
    return Apply(Op.EQUAL, x, y)


def present(x: Expr, y: Expr) -> Expr:
    """1 where neither is NaN."""
    return Apply(Op.PRESENT, x, y)


def at_least(x: Value, low: Value) -> Expr:
    """max(x, low), and NaN where x is NaN."""
    return Apply(Op.LARGER, low, x)


def at_most(x: Value, high: Value) -> Expr:
    """min(x, high), and NaN where x is NaN."""
    return Apply(Op.SMALLER, high, x)


def clip(x: Value, low: Value, high: Value) -> Expr:
    return at_most(at_least(x, low), high)


def snap(x: Expr, high: float, limits: np.finfo[Any]) -> Expr:
    """x, but `high` where only rounding has carried it beyond."""
    return Apply(Op.SNAP, x, high, high + rounding_slack(limits))


def rounding_slack(limits: np.finfo[Any]) -> float:
    """More than a sum of terms within [0, 1] can err by."""
    return 1e-10 if limits.bits == 64 else 1e-5


def quotient(numerator: Value, denominator: Expr, undefined: Value) -> Expr:
    return where(equal(denominator, 0), undefined, numerator / denominator)


def sqrt(x: Value) -> Expr:
    return Apply(Op.SQRT, x)


def log(x: Value) -> Expr:
    plain = Apply(Op.LOG, x)
    match x:
        case Apply(op=Op.RATIO, arguments=cells):
            return summed_as(plain, Op.LOG_RATIO, *cells)
    scaled = as_scaled_difference(x)
    return plain if scaled is None else summed_as(plain, Op.LOG_DIFF, *scaled)


def log_complement(x: Expr) -> Expr:
    """log(1 - x), and -inf where x passes 1."""
    plain, scaled = log(at_least(1 - x, 0)), as_scaled_difference(x)
    return plain if scaled is None else summed_as(plain, Op.LOG_CLOSENESS, *scaled)


def as_scaled_difference(term: Value) -> list[Value] | None:
    """x, y, c and any limit, if the term is c |x - y| or c min(|x - y|, limit)."""
    factor: Value = 1.0
    match term:
        case Apply(op=Op.MULTIPLY, arguments=[scaled, Constant() as factor]):
            term = scaled
    match term:
        case Apply(op=Op.ABSDIFF | Op.CLIPPED_DIFF, arguments=[x, y, *limit]):
            return [x, y, factor, *limit]
    return None


def exp(x: Value) -> Expr:
    return Apply(Op.EXP, x)


def log1p(x: Expr) -> Expr:
    # log(u) / (u - 1) is smooth, so the rounding of u = 1 + x cancels.
    u = 1 + x
    plain = where(equal(u, 1) + equal(u, math.inf), x, log(u) * (x / (u - 1)))
    if isinstance(x, Apply) and x.op == Op.ABSDIFF:
        return summed_as(plain, Op.LOG1P_DIFF, *x.arguments)
    return plain


def power(x: Expr, p: float) -> Expr:
    """x^p for x >= 0 and p > 0. Whole powers multiply, so whole numbers stay exact."""
    if isinstance(x, Apply) and x.op == Op.MISMATCH:
        return x
    if p == 0.5:
        return sqrt(x)
    if p in (2, 3) and isinstance(x, Apply) and x.op == Op.ABSDIFF:
        return Apply(Op.SQDIFF if p == 2 else Op.CUBEDIFF, *x.arguments)
    if p > MAX_EXACT_POWER or 2 * p != math.floor(2 * p):
        plain = exp(log(x) * p)
        if isinstance(x, Apply) and x.op == Op.ABSDIFF:
            return summed_as(plain, Op.POWER_DIFF, *x.arguments, p)
        return plain
    if p == 2 and isinstance(x, Apply) and x.op in SQUARES:
        return summed_as(x * x, SQUARES[x.op], *x.arguments)
    if p == 1:
        return x
    if p % 1:
        return power(x, p - 0.5) * sqrt(x)
    if p % 2:
        return power(x, p - 1) * x
    half = power(x, p / 2)
    return half * half


def within_range(
    value: Expr, suspect: Callable[[], Expr], careful: Callable[[], Value]
) -> Expr:
    """`value`, with the suspect pairs repaired where a step overflowed or underflowed.

    The CPU's own flags say whether one did, so ordinary data never pays for `suspect`.
    """
    return Repair(value, None, lambda: Repair(value, suspect(), lambda: as_expr(careful())))


def weighted(term: Expr, weights: Table) -> Expr:
    """weights * term, even where the term is |x - y| and overflows by itself."""
    value = term * Constant(weights)
    if not (isinstance(term, Apply) and term.op == Op.ABSDIFF):
        return value
    x, y = term.arguments
    halved = Apply(Op.ABSDIFF, x * 0.5, y * 0.5) * Constant(weights)
    return where(term < math.inf, value, halved * 2)


def polynomial(x: Expr, coefficients: Sequence[float] | Floats) -> Expr:
    """The constant term comes first."""
    return Tabulated(TableOp.POLYNOMIAL, np.array(coefficients), len(coefficients), x)


def lookup(table: Any, index: Expr, count: int | None = None) -> Expr:
    return Tabulated(TableOp.LOOKUP, table, len(table) if count is None else count, index)


def range_min(values: Floats, x: Expr, y: Expr) -> Expr:
    """The least of values[min(x, y) : max(x, y)], for x != y, in O(1) from O(n) numbers."""
    blocks = np.full((len(values) // RANGE_BLOCK + 1, RANGE_BLOCK), np.inf)
    blocks.flat[: len(values)] = values
    to_end = np.minimum.accumulate(blocks[:, ::-1], axis=1)[:, ::-1]
    from_start, spans = np.minimum.accumulate(blocks, axis=1), [to_end[:, 0]]
    for level in range(len(blocks).bit_length() - 1):
        spans.append(np.minimum(spans[-1], np.roll(spans[-1], -(2**level))))
    table = np.concatenate([blocks, to_end, from_start, *spans], None)
    return Tabulated(TableOp.RANGE_MIN, table, blocks.size, x, y)


def pair_in(values: Table, offsets: Table, form: Table, x: Expr, y: Expr) -> Expr:
    """For the left row's number x and the right one's y; 0 if they are equal.

    `form` holds the true itemsize and ndim of the floats that begin where `values` does. A
    vector has the pair at offsets[min] + max, and a matrix at offsets[x] + y.
    """
    return Tabulated(TableOp.PAIR, (values, offsets, form), 1, x, y)


def one_minus_exp(t: Expr) -> Expr:
    """1 - e^-t, with all its digits near 0."""
    return Apply(Op.ONE_MINUS_EXP, t)


def sine(t: Expr) -> Expr:
    """|sin t| for |t| <= 2 pi."""
    t = abs(t)
    t = at_most(t, abs(abs(t - 1.5 * math.pi) - 0.5 * math.pi))
    return t * polynomial(t * t, [(-1) ** k / math.factorial(2 * k + 1) for k in range(11)])


def angle(rise: Expr, run: Expr) -> Expr:
    """atan2(rise, run) for arguments >= 0."""
    steep = rise > run
    low, high = where(steep, run, rise), where(steep, rise, run)
    # atan r = pi/4 + atan((r - 1) / (r + 1)) keeps the series' argument within tan(pi/8).
    turned = low > high * math.tan(math.pi / 8)
    r = (low - turned * high) / (high + turned * low)
    series = polynomial(r * r, [(-1) ** k / (2 * k + 1) for k in range(20)])
    lesser = turned * (math.pi / 4) + r * series
    return where(steep, math.pi / 2 - lesser, lesser)


def cancellation_limit(limits: np.finfo[Any]) -> float:
    """A difference of terms near 1 that is below this has lost too many digits."""
    return 2.0**-10 if limits.bits == 64 else 2.0**-5
