"""Measures between rows read as distributions: each is first divided by its sum."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from simfuse.engine import functions as fn
from simfuse.engine.expression import Apply, Expr, Repair
from simfuse.engine.isa import Op
from simfuse.measures.formula import Formula, Traits
from simfuse.measures.formulas.shares import proportions
from simfuse.measures.scope import Scope
from simfuse.measures.score import Addends, Breakdown, Score, Terms, require_overlap


@dataclass(frozen=True)
class JensenShannon(Formula):
    def steps(self) -> tuple[str, str, str]:
        return "entropy gap of proportions", "sum", "root(2)"

    def score(self, scope: Scope) -> Score:
        scope.refuse_omit("jensenshannon")
        columns, p, q = proportions(scope)

        def x_log_x(x: Expr) -> Expr:
            return Apply(Op.X_LOG_X, x)

        # One logarithm for each pair and column: the other two belong to the rows.
        mean = p * 0.5 + q * 0.5
        gap = (x_log_x(p) * 0.5 + x_log_x(q) * 0.5) - x_log_x(mean)
        square = columns.sum(fn.summed_as(gap, Op.ENTROPY_GAP, p, q), None)

        exact_gap = Apply(Op.MIXING_ENTROPY, p, q)  # the same, in a form that cannot cancel
        limit = fn.cancellation_limit(scope.limits) * 2
        square = Repair(
            square, square < limit, lambda: columns.sum(exact_gap, None), sure=0.95 * limit
        )
        left, right = columns.statistics()
        # Rounding can take disjoint rows past the bound.
        distance = fn.where(left + right, np.inf, fn.sqrt(fn.at_most(square, math.log(2))))
        terms = Terms(fn.quotient(exact_gap, mean, 0), mean, scope.count)
        return Score(distance, lambda: Breakdown([terms], square, "the squared distance"))


@dataclass(frozen=True)
class KullbackLeibler(Formula):
    traits = Traits(is_symmetric=False, is_directed=True)

    def steps(self) -> tuple[str, str, str]:
        return "p log(p / q) of proportions", "sum", "none"

    def score(self, scope: Scope) -> Score:
        columns, p, q = proportions(scope)
        # Both logarithms belong to the rows, so a pair needs none.
        term = fn.where(fn.equal(p, 0), 0, p * (fn.log(p) - fn.log(q)))
        plain = columns.sum(term, None)

        def excess() -> Expr:
            """The term less p - q, which sums to 0. No column is then below 0, so none cancels.

            With s = (p - q) / (p + q), that is (p + q)(s^2 + (1 + s)(atanh s - s)).
            """
            s = (p - q) / (p + q)
            series = fn.polynomial(s * s, [1 / (2 * k + 3) for k in range(13)])
            near = (p + q) * (s * s) * (1 + (1 + s) * s * series)
            return fn.where(abs(s) < 0.25, near, term - (p - q))

        # The logarithms are several times as large as 1.
        has_cancelled = plain < fn.cancellation_limit(scope.limits) * 16
        total = Repair(plain, has_cancelled, lambda: columns.sum(excess(), None))

        def breakdown() -> Breakdown:
            terms = Terms(excess(), fn.present(p, q), scope.count)
            return Breakdown([terms], total, "the distance", by_size=True)

        addends = Addends(lambda: breakdown().terms, total)
        return require_overlap(Score(total, breakdown, addends=addends), scope)


@dataclass(frozen=True)
class OnProportions(Formula):
    """`finish` of the sum of `term` over the proportions, or over their roots."""

    words: tuple[str, str]
    term: Callable[[Expr, Expr], Expr]
    finish: Callable[[Expr], Expr]
    of_roots: bool = False
    is_linear: bool = True  # `finish` only scales
    shortcut: int | None = None  # an operation for the term, which loses close pairs' digits

    def steps(self) -> tuple[str, str, str]:
        return f"{self.words[0]} of proportions", "sum", self.words[1]

    def score(self, scope: Scope) -> Score:
        columns, p, q = proportions(scope, self.of_roots)
        term = self.term(p, q)
        total = careful = columns.sum(term, None)
        if self.shortcut is not None and columns.sparse is None and not scope.omit:
            quick = columns.sum(fn.summed_as(term, self.shortcut, p, q), None)
            limit = fn.cancellation_limit(scope.limits)
            total = Repair(quick, quick < limit, lambda: careful, sure=0.95 * limit)
        breakdown = Breakdown(
            [Terms(term, fn.present(p, q), scope.count)], total, "the sum", by_size=True
        )
        addends = Addends(lambda: breakdown.terms, total) if self.is_linear else None
        score = Score(self.finish(total), lambda: breakdown, addends=addends)
        return require_overlap(score, scope)


@dataclass(frozen=True)
class Bhattacharyya(Formula):
    def steps(self) -> tuple[str, str, str]:
        return "product of roots of proportions", "sum", "-log"

    def score(self, scope: Scope) -> Score:
        columns, p, q = proportions(scope, root=True)
        total = columns.sum(p * q, None)
        distance = -fn.log(total)

        def close() -> Expr:  # the sum is 1 - |sqrt p - sqrt q|^2 / 2
            return -fn.log1p(columns.sum(Apply(Op.SQDIFF, p, q), None) * -0.5)

        terms = Terms(p * q, fn.present(p, q), scope.count)
        score = Score(
            Repair(distance, distance < fn.cancellation_limit(scope.limits), close),
            lambda: Breakdown([terms], total, "e^-distance", by_size=True),
        )
        return require_overlap(score, scope)
