"""The columns of a numeric matrix as a group, with the shortcuts that its storage allows."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from simfuse.engine import functions as fn
from simfuse.engine.contract import Aggregate, Preparation
from simfuse.engine.expression import Apply, Expr, Floats, Fold, Operand, Value
from simfuse.engine.isa import Op
from simfuse.measures.groups import Attributes, Group
from simfuse.measures.scope import Scope

# On 0 and 1 these are all the same: 1 for a mismatch.
DIFFERENCES = (Op.ABSDIFF, Op.SQDIFF, Op.CUBEDIFF, Op.MISMATCH, Op.RELATIVE_DIFF)
WORTH_BITS = 8  # columns


class Columns:
    """The cells `x` and `y` of a pair of rows, at whichever column a fold has reached."""

    def __init__(
        self,
        scope: Scope,
        convert: Callable[[Any], Any] | None = None,
        preparation: int = Preparation.AS_IS,
        weights: Floats | None = None,
        count: int | None = None,
        gaps: bool | None = None,
    ) -> None:
        """`gaps` says whether to pass over missing cells. By default, the call decides."""
        self.scope, self.convert = scope, convert
        self.is_input = convert is None and preparation == Preparation.AS_IS
        self.operand = scope.operand(convert, preparation, weights, count)
        self.count = self.operand.columns
        self.x, self.y = self.operand.cells()
        gaps = scope.omit if gaps is None else gaps
        self.known = fn.present(self.x, self.y)
        self.present = self.known if gaps else None

    def group(self, term: Expr, **details: Any) -> Group:
        details |= {"present": self.present, "known": self.known, "fold": self.fold}
        return Group(term, self.count, **details)

    def attributes(self, term: Expr, weights: Floats | None) -> Attributes:
        return Attributes([self.group(term)], weights)

    def sum(self, term: Expr, weights: Floats | None) -> Expr:
        """Over the columns that both rows have, not scaled up."""
        return self.attributes(term, weights).sum()

    def apply(self, op: int) -> Expr:
        return Apply(op, self.x, self.y)

    def fold(
        self,
        term: Expr,
        count: int,
        aggregate: int,
        weights: Floats | None = None,
        levels: Floats | None = None,
        present: Expr | None = None,
    ) -> Expr:
        if aggregate == Aggregate.SUM and weights is None:
            if term is self.present:
                return self.overlap
            if self.is_input and self.scope.storage == "bool" and self.is_difference(term):
                return Counts(self.scope, None).mismatches
        plain = Fold(term, count, aggregate, weights, levels, present)
        if weights is None or levels is not None or getattr(term, "op", None) != Op.ABSDIFF:
            return plain
        return fn.within_range(
            plain,
            lambda: 1 - (plain < np.inf),
            lambda: Fold(fn.weighted(term, weights), count, aggregate, present=present),
        )

    def is_difference(self, term: Expr) -> bool:
        return (
            isinstance(term, Apply)
            and term.op in DIFFERENCES
            and term.arguments == [self.x, self.y]
        )

    @functools.cached_property
    def overlap(self) -> Expr:
        """How many columns both rows have."""
        if self.count < WORTH_BITS or self.scope.session.single:
            return Fold(fn.present(self.x, self.y), self.count)
        convert = self.convert or np.asarray
        known = self.scope.operand(
            lambda values: ~np.isnan(convert(values)), Preparation.BITS, columns=self.count
        )
        return shared_bits(known, known)


def input_columns(scope: Scope) -> Columns:
    """The input as it is. Steps share it, so that it is packed once."""
    if "columns" not in scope.cache:
        scope.cache["columns"] = Columns(scope)
    return scope.cache["columns"]


def shared_bits(left: Operand, right: Operand) -> Expr:
    return Fold(Apply(Op.SHARED_BITS, left.cells()[0], right.cells()[1]), left.depth)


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
        if weights is None and (not scope.omit or scope.storage == "bool"):
            self.from_row_counts(scope)
        else:
            self.from_four_sums(scope, weights)

    def from_row_counts(self, scope: Scope) -> None:
        bits = scope.operand(preparation=Preparation.BITS)
        left, right = bits.statistics()
        self.a, self.n = shared_bits(bits, bits), scope.count
        self.b, self.c = left - self.a, right - self.a
        ones = left + right
        self.either, self.mismatches = ones - self.a, Apply(Op.MULTIPLY_ADD, self.a, -2, ones)
        self.d = self.n - self.either

    def from_four_sums(self, scope: Scope, weights: Floats | None) -> None:
        # Differences of weighted sums would cancel, so each cell has a sum of its own.
        def indicator(truth: bool) -> Operand:
            def convert(values: Any) -> Any:
                flags = (values != 0) == truth
                missing = np.isnan(values)
                if scope.omit or not missing.any():
                    return flags & ~missing
                return np.where(missing, np.float32(np.nan), flags)

            bits = Preparation.BITS if weights is None else Preparation.AS_IS
            return scope.operand(convert, bits)

        def count(left: Operand, right: Operand) -> Expr:
            if weights is None:
                return shared_bits(left, right)
            return Fold(left.cells()[0] * right.cells()[1], scope.count, weights=weights)

        true, false = indicator(True), indicator(False)
        self.a, self.b = count(true, true), count(true, false)
        self.c, self.d = count(false, true), count(false, false)
        self.mismatches = self.b + self.c
        self.either = self.a + self.mismatches
        self.n = self.either + self.d
