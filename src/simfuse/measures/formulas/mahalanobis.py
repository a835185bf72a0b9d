"""Mahalanobis distance: Euclidean distance after whitening, where that can be vouched for."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from simfuse.engine import functions as fn
from simfuse.engine.bound import derive, item
from simfuse.engine.contract import Aggregate
from simfuse.engine.expression import Apply, Constant, Expr, Floats, Fold, Repair
from simfuse.engine.isa import Op
from simfuse.inputs.arrays.covariance import estimate, middle
from simfuse.measures.formula import Formula, Traits
from simfuse.measures.parameters import Labelled
from simfuse.measures.scope import Scope, bind
from simfuse.measures.score import Breakdown, Score, Terms, spread_of
from simfuse.measures.steps.aggregate import norm
from simfuse.measures.terms.columns import Columns
from simfuse.measures.terms.whitening import SMALLEST_TRUSTED_SHARE, Whitening, factorize

WORTH_WHITENING = 300_000  # products in the quadratic forms of a whole rectangle


@dataclass(frozen=True)
class Mahalanobis(Formula):
    VI: Any = None
    traits = Traits("differences", learns="both", has_similarity=False, needs_float64=True)

    def steps(self) -> tuple[str, str, str]:
        return "sqdiff of whitened rows", "sum", "root(2)"

    def score(self, scope: Scope) -> Score:
        scope.refuse_omit("mahalanobis")
        count = scope.count
        if self.VI is None:
            learnt = scope.learn("VI", scope.from_rows(estimate))
            units, center, VI = (item(learnt, at) for at in range(3))
        else:
            VI = in_column_order(self.VI, scope) if isinstance(self.VI, Labelled) else self.VI
            VI = np.atleast_2d(VI) if count == 1 else VI
            if VI.shape != (count, count):
                raise ValueError(f"VI must have shape {(count, count)}, not {VI.shape}")
            units, center = np.ones(count), scope.learn("center", scope.from_rows(middle), None)
        is_small = scope.decide(scope.from_rows(is_small_job))
        has_units = scope.decide(derive(lambda u: u.tolist().count(1) < count, units))
        is_finite = scope.decide(derive(lambda VI: bool(np.isfinite(VI).all()), VI))
        symmetric = derive(lambda VI: VI / 2 + VI.T / 2, VI)
        raw = Columns(scope, bind(lambda u, values: values / u, units) if has_units else None)
        difference = raw.apply(Op.SUBTRACT)
        image = Fold(difference, count, weights=symmetric, is_nested=True)  # VI difference

        def quadratic_form() -> Expr:
            largest = Fold(raw.apply(Op.ABSDIFF), count, Aggregate.MAX)
            unit = Apply(Op.BINADE, fn.at_most(largest, 1e308))
            return unit * fn.sqrt(Fold((difference / unit) * (image / unit), count))

        def careful() -> Expr:
            return raw.unless_same(quadratic_form, 0.0 if is_finite else np.nan)

        def breakdown() -> Breakdown:
            own = derive(lambda VI: np.where(VI.diagonal() == 0, 1, VI.diagonal()), VI)
            terms = Terms(difference * image / Constant(own), own, count)
            square, spread = distance * distance, spread_of(scope, 2, units)
            return Breakdown([terms], square, "the squared distance", spread=spread)

        embedding = None
        if not (is_finite and count):
            distance = careful()
        elif is_small:
            distance = quadratic_form()
        else:
            whitening = derive(factorize, units if has_units else None, center, symmetric)
            distance = Repair(*whitened(scope, whitening), careful)
            embedding = derive(Whitening.embedding, whitening)
        return Score(distance, breakdown, embedding=embedding)


def is_small_job(tables: Sequence[Any]) -> bool:
    """The same for `pdist(X)` and `cdist(X, X)`, so that they agree to the bit."""
    (n, count), m = tables[0].shape, tables[-1].shape[0]
    return n * m * count**2 < WORTH_WHITENING


def in_column_order(rows: Labelled, scope: Scope) -> Floats:
    if len(rows) != scope.count:
        return rows.in_order()
    numbered = Labelled(zip(rows, range(1, len(rows) + 1), strict=True))
    order = scope.per_column(numbered, "VI").astype(np.intp) - 1
    return rows.in_order()[np.ix_(order, order)]


def whitened(scope: Scope, whitening: Any) -> tuple[Expr, Expr]:
    """The distance, and 1 for the pairs where it may have lost digits."""
    white = Columns(scope, bind(Whitening.apply, whitening), count=scope.count + 1)
    white.count = scope.count
    left, right = white.operand.cells(scope.count)
    length = norm(white.groups(white.apply(Op.ABSDIFF), None), 2, scope.limits)
    bound = left + right
    suspect = (length < bound) + fn.equal(bound, np.inf)
    eigenvalues = derive(lambda found: found.eigenvalues, whitening)
    if scope.decide(derive(lambda found: found is None, eigenvalues)):
        return length, suspect
    form = white.sum(white.apply(Op.SQDIFF), eigenvalues)
    share = derive(lambda e: SMALLEST_TRUSTED_SHARE * abs(e).max(), eigenvalues, is_table=False)
    floor = length * length * share + 1e-290
    return fn.sqrt(form), suspect + (1 - (abs(form) > floor)) * fn.present(left, right)
