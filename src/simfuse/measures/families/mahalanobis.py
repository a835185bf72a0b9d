"""Mahalanobis distance: Euclidean distance after whitening, where that can be vouched for."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from simfuse.engine import functions as fn
from simfuse.engine.contract import Aggregate
from simfuse.engine.expression import Apply, Constant, Expr, Floats, Fold, Repair
from simfuse.engine.isa import Op
from simfuse.inputs.rows import stack
from simfuse.inputs.statistics import largest_magnitudes, power_of_two_near
from simfuse.measures.aggregates import norm
from simfuse.measures.columns import Columns
from simfuse.measures.formula import Breakdown, Formula, Score, Terms, refuse_omit, spread_of
from simfuse.measures.scope import Scope

# Whitening errs by about 1e-16 of a row's distance from the centre, and a sum with
# negative eigenvalues by as much of the sum of its terms' sizes.
SMALLEST_TRUSTED_SHARE = 1e-4


@dataclass(frozen=True)
class Mahalanobis(Formula):
    VI: Any = None

    def steps(self) -> tuple[str, str, str]:
        return "sqdiff of whitened rows", "sum", "root(2)"

    def score(self, scope: Scope) -> Score:
        refuse_omit(scope, "mahalanobis")
        scope.session.single = False
        count = scope.count
        if self.VI is None:
            units, center, VI = scope.learn("VI", lambda: estimate(complete_rows(scope)))
        else:
            VI = np.atleast_2d(self.VI) if count == 1 else self.VI
            if VI.shape != (count, count):
                raise ValueError(f"VI must have shape {(count, count)}, not {VI.shape}")
            units = np.ones(count)
            center = scope.learn("center", lambda: middle(complete_rows(scope)), matters=False)
        VI = VI / 2 + VI.T / 2
        raw = Columns(scope, None if (units == 1).all() else lambda values: values / units)
        difference = raw.apply(Op.SUBTRACT)
        image = Fold(difference, count, weights=VI)  # row k of VI, times the difference

        def careful() -> Expr:
            largest = Fold(raw.apply(Op.ABSDIFF), count, Aggregate.MAX)
            unit = Apply(Op.BINADE, fn.at_most(largest, 1e308))
            form = Fold((difference / unit) * (image / unit), count)
            # Duplicates are common, and need no work that grows with the columns squared.
            apart = Fold(raw.apply(Op.ABSDIFF), count)
            zero = 0.0 if np.isfinite(VI).all() else np.nan
            return Repair(Constant(zero), 1 - fn.equal(apart, 0), lambda: unit * fn.sqrt(form))

        def breakdown() -> Breakdown:
            own = np.where(VI.diagonal() == 0, 1, VI.diagonal())
            terms = Terms(difference * image / Constant(own), own, count)
            square = distance * distance
            return Breakdown(
                [terms], square, "the squared distance", spread=spread_of(scope, 2, units)
            )

        if np.isfinite(VI).all() and count:
            distance: Expr = Repair(*whitened(scope, units, center, VI), careful)
        else:
            distance = careful()
        return Score(distance, None, breakdown)


def whitened(scope: Scope, units: Floats, center: Floats, VI: Floats) -> tuple[Expr, Expr]:
    """The distance, and 1 for the pairs where it may have lost digits."""
    sizes = np.sqrt(np.abs(VI.diagonal()))
    sizes[sizes == 0] = 1
    balanced = VI / sizes / sizes[:, None]
    try:
        factor, eigenvalues = np.linalg.cholesky(balanced), None
    except np.linalg.LinAlgError:
        eigenvalues, factor = np.linalg.eigh(balanced)

    def standardize(values: Any) -> Floats:
        return (values / units - center) * sizes

    def error_bound(values: Any) -> Floats:
        size = np.abs(standardize(values)).max(axis=1, keepdims=True) * np.sqrt(scope.count)
        return size * SMALLEST_TRUSTED_SHARE

    white = Columns(scope, lambda values: standardize(values) @ factor)
    left, right = scope.operand(error_bound, columns=1).cells(0)
    length = norm(white.attributes(white.apply(Op.ABSDIFF), None), 2, scope.limits)
    suspect = (length < left + right) + fn.equal(left + right, np.inf)
    if eigenvalues is None:
        return length, suspect
    form = white.sum(white.apply(Op.SQDIFF), eigenvalues)
    floor = length * length * (SMALLEST_TRUSTED_SHARE * np.abs(eigenvalues).max()) + 1e-290
    return fn.sqrt(form), suspect + (1 - (abs(form) > floor)) * fn.present(left, right)


def complete_rows(scope: Scope) -> Floats:
    values = stack(scope.tables)
    gaps = np.isnan(values).any(axis=1)
    return values[~gaps] if gaps.any() else values


def middle(values: Floats) -> Floats:
    """Any point near the data will do."""
    with np.errstate(all="ignore"):
        return np.nan_to_num(values.sum(axis=0) / len(values), posinf=0, neginf=0)


def estimate(values: Floats) -> list[Any]:
    """Units for the columns, and in them the centre and the inverse covariance."""
    rows, count = values.shape
    if rows <= count:
        raise ValueError(
            f"Estimating VI for {count} columns needs at least {count + 1} complete rows, "
            f"not {rows}: the covariance matrix is singular. Pass VI, or more rows."
        )
    units = np.ones(count)
    with np.errstate(all="ignore"):
        covariance = np.cov(values.T).reshape(count, count)
        if not ((covariance.diagonal() > 1e-200) & (covariance.diagonal() < 1e200)).all():
            units = power_of_two_near(largest_magnitudes(values))
            values = values / units
            covariance = np.cov(values.T).reshape(count, count)
    try:
        return [units, middle(values), np.linalg.inv(covariance)]
    except np.linalg.LinAlgError:
        raise np.linalg.LinAlgError(
            "Singular matrix: VI cannot be estimated, because a column is constant or a "
            "combination of others. Drop it, or pass VI."
        ) from None
