"""Coefficients of the 2 x 2 table of two rows of truth values."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any, Literal, TypeAlias

import numpy as np

from simfuse.engine import functions as fn
from simfuse.engine.expression import Apply, Constant, Expr, Floats, Input
from simfuse.engine.isa import Op
from simfuse.inputs.arrays.domains import FUZZY
from simfuse.inputs.arrays.rows import as_truth
from simfuse.measures.formula import Formula, Tables, Traits
from simfuse.measures.parameters import by_position
from simfuse.measures.scope import Scope
from simfuse.measures.score import Addends, Breakdown, Score, Terms, require_overlap
from simfuse.measures.terms.columns import Columns, input_columns
from simfuse.measures.terms.counts import Counts

Undefined: TypeAlias = float | Literal["identity"] | Callable[[Counts], Expr]


def is_linear(node: Expr) -> bool:
    if not isinstance(node, Apply):
        return True
    scales = node.op == Op.MULTIPLY and isinstance(node.arguments[1], Constant)
    return (scales or node.op == Op.ADD) and all(map(is_linear, node.arguments))


def truth_columns(scope: Scope) -> Columns:
    return Columns(scope, lambda values: np.where(np.isnan(values), np.nan, values != 0))


def mismatches(scope: Scope, weights: Floats | None) -> Sequence[Terms]:
    columns = truth_columns(scope)
    return Addends.of(columns.apply(Op.MISMATCH), weights, columns).terms()


@dataclass(frozen=True)
class Binary(Formula):
    """The similarity A / (A + D), or if signed (A - D) / (A + D).

    `balance` gives the agreement A and the disagreement D. Stated so, neither the
    similarity nor the distance cancels, and equal counts give equal bits.
    """

    balance: Callable[[Counts], tuple[Expr, Expr]]
    absences: float = 0.0  # what a 0-0 match counts for, beside a 1-1 match
    signed: bool = False
    # The distance where A + D = 0. "identity": 0 for equal rows, and else 1.
    undefined: Undefined = "identity"
    is_monotone: bool = True  # in a, for given margins
    w: Any = None
    costs: tuple[float, float] | None = None  # of a count in b and one in c, if they differ

    @functools.cached_property
    def traits(self) -> Traits:
        counts: Any = SimpleNamespace(**{name: Input(0) for name in Counts.__annotations__})
        return Traits(
            "truth",
            is_symmetric=self.costs is None,
            is_directed=self.costs is not None,
            grows_with_overlap=self.is_monotone and self.w is None,
            is_count_ratio=all(map(is_linear, self.balance(counts))),
        )

    def steps(self) -> tuple[str, str, str]:
        return "both true", "count", "coefficient of a, b, c, d"

    def score(self, scope: Scope) -> Score:
        weights = scope.weights(self.w, relative=True)
        counts = Counts(scope, weights)
        agreement, disagreement = self.balance(counts)
        whole = agreement + disagreement
        if self.signed:
            agreement, disagreement = agreement - disagreement, disagreement * 2
        rule = self.undefined
        undefined: Expr | float = (
            counts.mismatches > 0
            if isinstance(rule, str)
            else rule(counts)
            if callable(rule)
            else rule
        )
        if undefined is np.nan:
            distance, similarity = disagreement / whole, agreement / whole
        else:
            distance = fn.quotient(disagreement, whole, undefined)
            similarity = fn.quotient(agreement, whole, 1 - undefined)
        score = Score(
            distance,
            lambda: self.breakdown(scope, counts, weights, similarity),
            similarity,
            self.signed,
        )
        if self.is_mean_of_mismatches:
            score.addends = Addends(lambda: mismatches(scope, weights), counts.mismatches)
        return require_overlap(score, scope, weights)

    @functools.cached_property
    def is_mean_of_mismatches(self) -> bool:
        """Whether it is a ratio of sums in which nothing else keeps two rows apart."""
        if not self.traits.is_count_ratio or callable(self.undefined):
            return False
        matches: Any = SimpleNamespace(a=1, b=0, c=0, d=1, mismatches=0, n=2)
        return not self.balance(matches)[1]

    def breakdown(
        self, scope: Scope, counts: Counts, weights: Floats | None, similarity: Expr
    ) -> Breakdown:
        """The matches share the similarity, and the mismatches the rest of the weight."""
        columns = truth_columns(scope)
        total = (1 + similarity) / 2 if self.signed else similarity
        matches = counts.a + counts.d * self.absences
        match = fn.where(columns.x, 1, self.absences)
        mismatch = fn.quotient(1 - total, counts.mismatches, 0)
        if self.costs is not None:
            cost = counts.b * self.costs[0] + counts.c * self.costs[1]
            mismatch = fn.quotient(
                (1 - total) * fn.where(columns.x, *self.costs), cost, mismatch
            )
        weight = fn.where(
            columns.apply(Op.MISMATCH),
            mismatch,
            fn.quotient(total * match, matches, fn.quotient(total, counts.d, 0)),
        ) * fn.present(columns.x, columns.y)
        if weights is not None:
            weight = weight * Constant(weights)
        terms = Terms(1 - columns.apply(Op.ABSDIFF), weight, scope.count)
        meaning = "(1 + similarity) / 2" if self.signed else "the similarity"
        return Breakdown([terms], total, meaning, of_closenesses=True)


@dataclass(frozen=True)
class Dice(Binary):
    """On numbers between 0 and 1, SciPy's two fuzzy forms, which its tests require."""

    balance: Callable[[Counts], tuple[Expr, Expr]] = lambda n: (2 * n.a, n.mismatches)
    undefined: Undefined = np.nan

    def read(self, *given: Any, **how: Any) -> tuple[Any, ...]:
        """On 0 and 1 the unweighted forms agree to the bit."""
        tables = super().read(*given, **how)
        return tuple(map(as_truth, tables)) if self.w is None else tables

    def check(self, tables: Tables, needs_every_cell: bool, similarity: bool) -> None:
        super().check(tables, needs_every_cell, similarity)
        if self.w is not None:  # a wrong keyword is the first thing to report
            by_position(self.w, tables[0].names, tables[0].shape[1], "w")
        for table in tables:
            FUZZY.check(table, "dice")

    def score(self, scope: Scope) -> Score:
        if input_columns(scope).holds_truth:
            return super().score(scope)
        columns, weights = input_columns(scope), scope.weights(self.w, relative=True)
        x, y = columns.x, columns.y
        if weights is None:
            differ = x * (1 - y) + y * (1 - x)
            agreement = 2 * columns.sum(x * y, None)
        else:
            differ = columns.apply(Op.MISMATCH)
            agreement = 2 * Counts(scope, weights).a
        disagreement = columns.sum(differ, weights)
        whole = agreement + disagreement

        def breakdown() -> Breakdown:
            weight = Constant(1.0 if weights is None else weights) / whole
            terms = Terms(differ, weight * fn.present(x, y), scope.count)
            return Breakdown([terms], disagreement / whole, "the distance")

        score = Score(disagreement / whole, breakdown, agreement / whole)
        score.addends = Addends.of(differ, weights, columns)
        return require_overlap(score, scope, weights)
