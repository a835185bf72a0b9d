"""The four counts that every binary coefficient is made of."""

from __future__ import annotations

from typing import Any

import numpy as np

from simfuse.engine import functions as fn
from simfuse.engine.contract import Preparation
from simfuse.engine.expression import Apply, Expr, Floats, Fold, Operand, Repair, Value
from simfuse.engine.isa import Op
from simfuse.measures.scope import Scope
from simfuse.measures.terms.columns import Columns, count_ones, input_columns, shared_bits


class Counts:
    """The 2 x 2 table of a pair of rows, reading non-zero as true. Weights replace counts.

    a: true in both; b: in the first only; c: in the second only; d: in neither.
    """

    a: Expr
    b: Expr
    c: Expr
    d: Expr
    n: Value
    mismatches: Expr  # b + c
    either: Expr  # a + b + c

    def __init__(self, scope: Scope, weights: Floats | None) -> None:
        if weights is None and (not scope.omit or scope.layout.storage == "bool"):
            self.from_row_counts(scope)
        elif weights is None and scope.is_sparse:
            self.from_shared_columns(scope)
        elif weights is not None and scope.is_sparse:
            self.from_three_sums(scope, weights)
        else:
            self.from_four_sums(scope, weights)

    def from_row_counts(self, scope: Scope) -> None:
        self.from_margins(*count_ones(scope), scope.count)

    def from_shared_columns(self, scope: Scope) -> None:
        """For sparse rows with omitted cells."""
        truth, x, y = sparse_truth(scope)
        a, left, right = (truth.sum(term, None) for term in (x * y, x, y))
        self.from_margins(a, left, right, truth.groups(x, None).shared_weight)

    def from_margins(self, a: Expr, left: Expr, right: Expr, n: Value) -> None:
        self.a, self.n = a, n
        self.b, self.c = left - self.a, right - self.a
        ones = left + right
        self.either, self.mismatches = ones - self.a, Apply(Op.MULTIPLY_ADD, self.a, -2, ones)
        self.d = self.n - self.either

    def from_three_sums(self, scope: Scope, weights: Floats) -> None:
        """For sparse rows, where d is the rest of the weight, and seldom little of it."""
        truth, x, y = sparse_truth(scope)
        self.a, self.b, self.c = (
            truth.sum(t, weights) for t in (x * y, x * (1 - y), y * (1 - x))
        )
        self.mismatches = self.b + self.c
        self.either = self.a + self.mismatches
        total, false = float(weights.sum()), indicator(scope, False, weights)
        rest = (truth.groups(x, weights).shared_weight if scope.omit else total) - self.either
        has_cancelled = rest < total * fn.cancellation_limit(scope.limits)
        self.d = Repair(rest, has_cancelled, lambda: count(false, false, weights))
        self.n = self.either + self.d

    def from_four_sums(self, scope: Scope, weights: Floats | None) -> None:
        # Differences of weighted sums would cancel, so each cell has a sum of its own.
        true, false = indicator(scope, True, weights), indicator(scope, False, weights)
        self.a, self.b = count(true, true, weights), count(true, false, weights)
        self.c, self.d = count(false, true, weights), count(false, false, weights)
        self.mismatches = self.b + self.c
        self.either = self.a + self.mismatches
        self.n = self.either + self.d


def sparse_truth(scope: Scope) -> tuple[Columns, Expr, Expr]:
    """The columns, and the two rows' cells as 0 or 1."""
    if not scope.omit:
        truth = Columns(scope, preparation=Preparation.BITS)
        return truth, truth.x, truth.y
    cells = input_columns(scope)
    return cells, Apply(Op.MISMATCH, cells.x, 0), Apply(Op.MISMATCH, cells.y, 0)


def indicator(scope: Scope, truth: bool, weights: Floats | None) -> Operand:
    """1 for each cell with that truth value."""
    omit = scope.omit

    def convert(values: Any) -> Any:
        flags = (values != 0) == truth
        missing = np.isnan(values)
        if omit or not missing.any():
            return flags & ~missing
        return np.where(missing, np.float32(np.nan), flags)

    return scope.operand(convert, Preparation.BITS if weights is None else Preparation.AS_IS)


def count(left: Operand, right: Operand, weights: Floats | None) -> Expr:
    if weights is None:
        return shared_bits(left, right)
    return Fold(left.cells()[0] * right.cells()[1], left.columns, weights=weights)
