"""Ratios of two sums, such as Bray-Curtis and the min coefficients."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from simfuse.engine import functions as fn
from simfuse.engine.contract import Aggregate, Preparation
from simfuse.engine.expression import Apply, Constant, Expr, Repair
from simfuse.engine.isa import Op
from simfuse.measures.formula import Formula
from simfuse.measures.scope import Scope
from simfuse.measures.score import Addends, Breakdown, Overlap, Score, Terms, require_overlap
from simfuse.measures.terms.columns import Columns, input_columns

Term = Callable[[Expr, Expr], Expr]


def proportions(scope: Scope, root: bool = False) -> tuple[Columns, Expr, Expr]:
    """Each row over its sum: under "omit", over the sum of the shared columns."""
    if not scope.omit:
        columns = Columns(scope, preparation=Preparation.UNIT_SUM | (root and Preparation.ROOT))
        return columns, columns.x, columns.y
    columns = input_columns(scope)
    p, q = (cells / columns.sum(cells, None) for cells in (columns.x, columns.y))
    return (columns, fn.sqrt(p), fn.sqrt(q)) if root else (columns, p, q)


@dataclass(frozen=True)
class Shares(Formula):
    """The distance D / W, with D the sum of `differ` and W = factor * sum of `agree` + D.

    With `whole`, W is the sum of that term instead, and 0 / 0 stays NaN.
    """

    words: str
    differ: Term
    agree: Term
    factor: float = 1.0
    whole: bool = False
    of_proportions: bool = False
    w: Any = None

    def steps(self) -> tuple[str, str, str]:
        return self.words, "two sums", "ratio"

    def score(self, scope: Scope) -> Score:
        if self.of_proportions:
            columns, x, y = proportions(scope)
        else:
            columns = input_columns(scope)
            x, y = columns.x, columns.y
        weights, limits = scope.weights(self.w, relative=True), scope.limits

        def sums(x: Expr, y: Expr) -> tuple[Expr, Expr, Expr]:
            differ = columns.sum(self.differ(x, y), weights)
            agree = columns.sum(self.agree(x, y), weights) * self.factor
            if self.whole:
                return differ, agree - differ, agree
            return differ, agree, agree + differ

        def rescaled(numerator: int) -> Expr:
            sizes = columns.groups(Apply(Op.MAXIMUM, abs(x), abs(y)), None)
            unit = Apply(Op.BINADE, fn.at_most(sizes.fold(Aggregate.MAX), float(limits.max)))
            scaled = sums(x / unit, y / unit)
            return scaled[numerator] / scaled[2]

        def ratio(numerator: int) -> Expr:
            value = fn.within_range(
                plain[numerator] / whole,
                lambda: 1 - (whole > float(limits.tiny)) * (whole < np.inf),
                lambda: rescaled(numerator),
            )
            if self.whole:
                return value

            def undefined() -> Expr:
                """For 0 / 0: equal rows are as alike as can be, and others not at all."""
                differ = columns.sum(columns.apply(Op.MISMATCH), weights)
                again = rescaled(numerator)
                otherwise = fn.where(fn.present(again, again), again, 1 - numerator)
                return fn.where(differ, otherwise, numerator)

            return Repair(value, fn.equal(whole, 0), undefined)

        def breakdown() -> Breakdown:
            differ, size = self.differ(x, y), self.agree(x, y) * self.factor
            size = size if self.whole else size + differ
            weight = size * Constant(1.0 if weights is None else weights)
            # Where every size is 0, the attributes weigh the same.
            weight = fn.where(fn.present(x, y), fn.quotient(weight, whole, 1 / scope.count), 0)
            terms = Terms(1 - fn.quotient(differ, size, 0), weight, scope.count)
            return Breakdown([terms], ratio(1), "the similarity", of_closenesses=True)

        plain = sums(x, y)
        whole = plain[2]
        score = Score(ratio(0), breakdown, ratio(1))
        if getattr(differ := self.differ(x, y), "op", None) in (Op.ABSDIFF, Op.SQDIFF):
            score.addends = Addends.of(differ, weights, columns)
        if weights is None and not self.of_proportions:
            score.overlap = self.overlap(x, y, score.distance)
        return require_overlap(score, scope, weights)

    def overlap(self, x: Expr, y: Expr, distance: Expr) -> Overlap | None:
        """If D is the two rows' own sums, less twice that of their minima or products."""
        ops = [
            term.op if isinstance(term, Apply) and term.arguments == [x, y] else None
            for term in (self.differ(x, y), self.agree(x, y))
        ]
        if self.whole:
            is_plain = ops == [Op.ABSDIFF, Op.ABSSUM] and self.factor == 1
            return Overlap.ratio(True, 0.5, 0.5, distance) if is_plain else None
        if ops not in ([Op.ABSDIFF, Op.SMALLER], [Op.SQDIFF, Op.MULTIPLY]):
            return None
        return Overlap.ratio(ops[1] == Op.SMALLER, 1 / self.factor, 1 / self.factor, distance)
