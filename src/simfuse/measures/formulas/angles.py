"""The cosine of two rows, and the measures that are made of it."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from simfuse.engine import functions as fn
from simfuse.engine.expression import Apply, Constant, Expr, Floats, Repair
from simfuse.engine.isa import Op
from simfuse.measures.embedding import of_directions, through
from simfuse.measures.formula import Formula
from simfuse.measures.scope import Scope
from simfuse.measures.score import Breakdown, Overlap, Score, Terms, require_overlap
from simfuse.measures.terms.directions import directions
from simfuse.measures.terms.sparse_cells import are_parallel, omits_few_cells, where_complete

VERSINES: dict[str, Callable[[Any], Any]] = {  # 1 - cos at each kind of distance
    "1 - cos": np.asarray,
    "chord": lambda chord: chord * chord / 2,
    "angle": lambda angle: 2 * np.sin(np.minimum(angle, np.pi) / 2) ** 2,
    "angle / pi": lambda share: 2 * np.sin(np.minimum(share, 1) * np.pi / 2) ** 2,
}


@dataclass(frozen=True)
class Angle(Formula):
    """A dot product gives the cosine. Near 1 that cancels, and |u - v|^2 / 2 replaces it."""

    rows: Literal["plain", "centred", "ranked"] = "plain"
    distance: Literal["1 - cos", "chord", "angle", "angle / pi"] = "1 - cos"
    w: Any = None

    def steps(self) -> tuple[str, str, str]:
        prefix = "" if self.rows == "plain" else f"{self.rows}, "
        return f"product of {prefix}unit rows", "sum", self.distance

    def score(self, scope: Scope) -> Score:
        if self.rows == "ranked":
            scope.refuse_omit("spearman")
        score = self.on_every_pair(scope)
        if not omits_few_cells(scope):
            return score
        # Only the pairs with a gap need norms of their own.
        plain = scope.for_complete_pairs().state(self)
        return replace(
            score,
            distance=where_complete(scope, plain.distance, score.distance),
            similarity=plain.similarity
            and where_complete(scope, plain.similarity, score.similarity),
        )

    def on_every_pair(self, scope: Scope) -> Score:
        weights = self.weights(scope)
        rows = directions(
            scope, self.rows != "plain", weights, ranks if self.rows == "ranked" else None
        )
        dot, left, right = rows[:3]
        is_parallel = self.rows != "ranked" and are_parallel(scope)
        # On so few columns, too many pairs are nearly parallel for a repair to pay.
        is_cramped = 0 < scope.count <= (1 if self.rows == "plain" else 3) and rows.carry_nan
        limit = fn.cancellation_limit(scope.limits)
        if self.distance == "1 - cos" and not scope.layout.single:
            limit /= 16  # still 11 digits, where SciPy has no more than the dot product

        # The two forms differ by far less than this margin, unless tiny weights underflow.
        # An angle needs the dot product for its other half in any case.
        is_plain = weights is None or not ((weights > 0) & (weights < 1e-12)).any()
        is_provable = rows.carry_nan and is_plain and not self.distance.startswith("angle")

        def repaired(value: Expr, gap: Expr, careful: Callable[[], Expr]) -> Expr:
            suspect = (gap < limit) + rows.unreliable if rows.unreliable else gap < limit
            sure = 0.95 * limit if is_provable and value is gap else None
            return Repair(value, suspect, careful, sure)

        def versine(sign: int) -> Expr:
            def careful() -> Expr:
                is_small = rows.carry_nan and not is_cramped  # as only suspects get it
                return rows.gap(sign) if is_small else fn.at_most(rows.gap(sign), 2)

            if is_parallel and sign == 1:  # a row without a direction has an infinite factor
                return careful() + left * 0 + right * 0
            gap = Apply(Op.VERSINE, dot, left * sign, right)
            return careful() if is_cramped else repaired(gap, gap, careful)

        def similarity() -> Expr:
            if is_parallel:
                return 1 - versine(1)
            cosine = dot * (left * right)
            return repaired(
                fn.at_least(cosine, -1), 1 - cosine, lambda: fn.at_least(1 - rows.gap(1), -1)
            )

        def breakdown() -> Breakdown:
            _, u, v = rows.unit_rows()
            size = (u * u + v * v) * 0.5
            weight = size if weights is None else size * Constant(weights)
            terms = Terms(
                fn.quotient(u * v, size, 1), fn.where(fn.present(u, v), weight, 0), scope.count
            )
            return Breakdown([terms], similarity(), "the cosine", of_closenesses=True)

        def or_orthogonal(value: Expr, orthogonal: float) -> Expr:
            """A row of zeros has an infinite factor, and makes the value NaN."""
            if self.rows != "plain" or not scope.layout.zero_rows_are_orthogonal:
                return value
            of_zeros = fn.equal(left * right, np.inf) * (1 - fn.present(value, value))
            return fn.where(of_zeros, orthogonal, value)

        if self.distance == "1 - cos":
            distance = or_orthogonal(versine(1), 1)
            score = Score(distance, breakdown, or_orthogonal(similarity(), 0), True)
        elif self.distance == "chord":
            score = Score(fn.sqrt(versine(1) * 2), breakdown)
        else:
            half_angle = fn.angle(fn.sqrt(versine(1)), fn.sqrt(versine(-1)))
            score = Score(
                half_angle / (0.5 if self.distance == "angle" else math.pi / 2), breakdown
            )
        if self.rows != "ranked":
            keeps_zeros = self.rows == "plain" and scope.layout.zero_rows_are_orthogonal
            error = 2e-5 if scope.layout.single else 1e-10
            points = of_directions(weights, self.rows == "centred", keeps_zeros, error, limit)
            score.embedding = through(points, VERSINES[self.distance])
        if self.rows == "plain" and weights is None:
            versine_at = VERSINES[self.distance]
            score.overlap = Overlap("cosine", lambda d: 1 - versine_at(d), score.distance)
        return require_overlap(score, scope, weights)

    def weights(self, scope: Scope) -> Floats | None:
        # SciPy's cosine takes a single weight for all columns.
        if self.rows == "plain" and np.shape(self.w) == (1,) and 0 < self.w[0] < np.inf:
            return None
        return scope.weights(self.w, relative=True)


def ranks(values: Any) -> Floats:
    from scipy.stats import rankdata

    return rankdata(values, axis=1) if values.size else np.empty(values.shape)
