"""The second step: how the comparisons of all attributes become one number."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, ClassVar, TypeAlias

import numpy as np

from simfuse.engine import functions as fn
from simfuse.engine.bound import derive
from simfuse.engine.contract import Aggregate
from simfuse.engine.expression import Apply, Constant, Expr, Floats, Repair
from simfuse.engine.isa import Op
from simfuse.measures.parameters import Step
from simfuse.measures.terms.groups import Group, Groups
from simfuse.options import positive

Limits: TypeAlias = "np.finfo[Any]"  # of the arithmetic


class Aggregation(Step):
    """M(z). All but the sum lie between the least and the greatest comparison."""

    is_mean: ClassVar[bool] = True
    is_linear: ClassVar[bool] = False
    is_extreme: ClassVar[bool] = False  # one attribute decides
    needs_non_negative: ClassVar[bool] = False

    @property
    def divides_by_weight(self) -> bool:
        return self.is_mean and not self.is_extreme

    def of(self, z: Groups, limits: Limits) -> Expr:
        raise NotImplementedError

    def complement(self, u: Groups, limits: Limits) -> Expr:
        """1 - M(1 - u), without the cancellation."""
        return self.of(u, limits)

    def of_closenesses(self, u: Groups, limits: Limits) -> Expr:
        """M(1 - u)."""
        if any(group.closeness for group in u.groups):
            return self.of(u.closenesses(), limits)
        return 1 - self.complement(u, limits)

    def of_logs(self, logs: Groups, limits: Limits) -> Expr:
        """log M(e^logs), for values so small that they may underflow."""
        peak = greatest(logs)
        scaled = logs.map(lambda group: fn.exp(fn.at_most(group.term - peak, 0)))
        return peak + fn.log(self.of(scaled, limits))

    def normalise(self, weights: Floats) -> Floats:
        """The weights as M uses them."""
        return weights / weights.sum()

    def shares(self, z: Floats, weights: Floats) -> Floats:
        """Each attribute's part in M(z): z times M's slope in it.

        Up to a common factor, unless M is linear.
        """
        return weights * z


class Sum(Aggregation):
    is_mean, is_linear = False, True

    def of(self, z: Groups, limits: Limits) -> Expr:
        return z.scale_up(z.sum())

    def normalise(self, weights: Floats) -> Floats:
        return weights


class Mean(Aggregation):
    is_linear = True

    def of(self, z: Groups, limits: Limits) -> Expr:
        return z.mean()


def greatest(z: Groups) -> Expr:
    weights = z.counted()
    # A zero weight hides a difference, but would not hide a negative term.
    if weights is None or all(getattr(g.term, "op", None) == Op.ABSDIFF for g in z.groups):
        return z.fold(Aggregate.MAX, weights)
    return z.fold(Aggregate.MAX_MIN, None, np.where(weights, np.inf, -np.inf))


def least(z: Groups) -> Expr:
    weights = z.counted()
    levels = None if weights is None else np.where(weights, 0, np.inf)
    return z.fold(Aggregate.MIN, None, levels)


def deciding(candidates: Floats, weights: Floats) -> Floats:
    """1 for the attributes whose candidate is the greatest."""
    return (weights > 0) & (candidates == candidates[weights > 0].max(initial=-np.inf))


class Max(Aggregation):
    is_extreme = True

    def of(self, z: Groups, limits: Limits) -> Expr:
        return greatest(z)

    def complement(self, u: Groups, limits: Limits) -> Expr:
        return least(u)

    def normalise(self, weights: Floats) -> Floats:
        return (weights > 0).astype(float)

    def shares(self, z: Floats, weights: Floats) -> Floats:
        return deciding(z, weights)


class Min(Max):
    def of(self, z: Groups, limits: Limits) -> Expr:
        return least(z)

    def complement(self, u: Groups, limits: Limits) -> Expr:
        return greatest(u)

    def of_logs(self, logs: Groups, limits: Limits) -> Expr:
        return least(logs)

    def shares(self, z: Floats, weights: Floats) -> Floats:
        return deciding(-z, weights)


class WeightedMax(Aggregation):
    """max(w z), with the greatest weight scaled to 1."""

    is_extreme = needs_non_negative = True

    def of(self, z: Groups, limits: Limits) -> Expr:
        if z.weights is None:
            return greatest(z)
        weights = self.normalise(z.weights)
        if not z.has_gaps:
            return self.weighted(z, weights)
        heaviest = z.map(lambda g: g.present or Constant(1)).fold(Aggregate.MAX, weights)
        terms = z.map(lambda g: self.term(g.value, Constant(g.select(weights)) / heaviest))
        return terms.fold(Aggregate.MAX)

    def complement(self, u: Groups, limits: Limits) -> Expr:
        if u.weights is None:
            return least(u)
        if u.has_gaps:
            return 1 - self.of(u.closenesses(), limits)
        return self.weighted_complement(u, self.normalise(u.weights))

    def term(self, z: Expr, weight: Expr) -> Expr:
        return weight * z

    def weighted(self, z: Groups, weights: Floats) -> Expr:
        return z.fold(Aggregate.MAX, weights)

    def weighted_complement(self, u: Groups, weights: Floats) -> Expr:
        return u.fold(Aggregate.MIN, weights, 1 - weights)

    def normalise(self, weights: Floats) -> Floats:
        return weights / weights.max(initial=0)

    def shares(self, z: Floats, weights: Floats) -> Floats:
        return deciding(weights * z, weights)


class MaxMin(WeightedMax):
    """max(min(w, z)), with the greatest weight scaled to 1."""

    def of(self, z: Groups, limits: Limits) -> Expr:
        return fn.at_most(greatest(z), 1) if z.weights is None else super().of(z, limits)

    def of_logs(self, logs: Groups, limits: Limits) -> Expr:
        return greatest(logs)

    def term(self, z: Expr, weight: Expr) -> Expr:
        return fn.at_most(z, weight)

    def weighted(self, z: Groups, weights: Floats) -> Expr:
        return z.fold(Aggregate.MAX_MIN, None, weights)

    def weighted_complement(self, u: Groups, weights: Floats) -> Expr:
        return u.fold(Aggregate.MIN_MAX, None, 1 - weights)

    def shares(self, z: Floats, weights: Floats) -> Floats:
        return deciding(np.minimum(weights, z), weights)


def mean_of_logs(logs: Groups) -> Expr:
    """A zero weight must hide log 0."""
    weights = logs.counted()
    if weights is None:
        return logs.mean()
    return logs.map(lambda g: fn.where(Constant(g.select(weights)), g.term, 0)).mean()


def log_closeness(group: Group) -> Expr:
    if group.log_closeness:
        return group.log_closeness
    return fn.log(group.closeness) if group.closeness else fn.log_complement(group.value)


def log_near_one(group: Group) -> Expr:
    """The same, with the digits of a closeness near 1."""
    return group.log_closeness or fn.where(
        group.value < 0.5, fn.log1p(-group.value), log_closeness(group)
    )


def is_near_one(similarity: Expr, limits: Limits) -> Expr:
    return similarity > 1 - fn.cancellation_limit(limits)


class Geometric(Aggregation):
    """Through logarithms, since a product of thousands of factors would underflow."""

    needs_non_negative = True

    def of(self, z: Groups, limits: Limits) -> Expr:
        return fn.exp(mean_of_logs(z.map(lambda group: fn.log(group.value))))

    def of_closenesses(self, u: Groups, limits: Limits) -> Expr:
        return fn.exp(mean_of_logs(u.map(log_closeness)))

    def of_logs(self, logs: Groups, limits: Limits) -> Expr:
        return mean_of_logs(logs)

    def complement(self, u: Groups, limits: Limits) -> Expr:
        similarity = self.of_closenesses(u, limits)
        return Repair(
            1 - similarity,
            is_near_one(similarity, limits),
            lambda: fn.one_minus_exp(-mean_of_logs(u.map(log_near_one))),
        )

    def shares(self, z: Floats, weights: Floats) -> Floats:
        return weights


class PowerMean(Aggregation):
    needs_non_negative = True

    def of(self, z: Groups, limits: Limits) -> Expr:
        return norm(z, self.parameters[0], limits, mean=True)

    def of_closenesses(self, u: Groups, limits: Limits) -> Expr:
        return self.of(u.closenesses(), limits)

    def complement(self, u: Groups, limits: Limits) -> Expr:
        p, similarity = self.parameters[0], self.of_closenesses(u, limits)

        def careful() -> Expr:
            shortfall = u.map(lambda group: fn.one_minus_exp(log_near_one(group) * -p)).mean()
            return fn.one_minus_exp(fn.log1p(-shortfall) / -p)

        return Repair(1 - similarity, is_near_one(similarity, limits), careful)

    def shares(self, z: Floats, weights: Floats) -> Floats:
        return weights * (z / z.max(initial=0)) ** self.parameters[0]


def is_extreme(values: Floats, exponent: int) -> bool:
    """Whether any lies beyond 2^exponent, or below its inverse. 0 and inf do not."""
    return bool(np.count_nonzero(abs(np.frexp(values)[1]) > exponent))


def norm(
    z: Groups, p: float, limits: Limits, mean: bool = False, powers: Groups | None = None
) -> Expr:
    """(sum of w z^p)^(1/p), or the same of their mean, wherever it is representable.

    `powers` is z^p, if the caller has it.
    """

    def finish(total: Expr) -> Expr:
        return total / z.shared_weight if mean else z.scale_up(total)

    def raised(group: Group) -> Group:
        factor = group.factor
        if factor is None or p > 3 or group.has_risk(derive(is_extreme, factor, 300)):
            return group.with_term(fn.power(group.value, p))
        return replace(group, term=fn.power(group.term, p), factor=derive(pow, factor, p))

    def rescaled() -> Expr:
        roots = None if z.weights is None else z.weights ** (1 / p)
        largest = fn.at_most(z.fold(Aggregate.MAX, roots), float(limits.max))
        if p == 2:  # a power of two, so that the scaling itself does not round
            unit: Expr = Apply(Op.BINADE, largest)
        else:
            unit = fn.at_least(largest, float(limits.smallest_subnormal))

        def term(g: Group) -> Expr:
            value = g.value if roots is None else fn.weighted(g.value, g.select(roots))
            return fn.power(value / unit, p)

        return unit * fn.power(finish(z.map(term).fold(Aggregate.SUM)), 1 / p)

    def out_of_range() -> Expr:
        heaviest = 1.0 if z.weights is None else max(z.weights.max(initial=0), 1.0)
        return 1 - (total > float(limits.tiny) * heaviest) * (total < np.inf)

    if powers is None or p > 3:
        powers = Groups([raised(group) for group in z.groups], z.weights)
    total = finish(powers.sum())
    if p <= 1:
        return fn.power(total, 1 / p)
    return fn.within_range(fn.power(total, 1 / p), out_of_range, rescaled)


def power_mean(p: float) -> Aggregation:
    """The aggregate (sum of w z^p)^(1/p), with weights that sum to 1.

    Parameters
    ----------
    p : float
        The exponent, above 0. 1 is the mean, and a large one nears the maximum.

    Examples
    --------
    >>> root_mean_square = sf.Measure("absdiff", sf.steps.power_mean(2))
    >>> sf.pdist([[0, 0], [1, 7]], root_mean_square)
    array([5.])
    """
    return PowerMean("power_mean", (positive(p, "p"),))


SUM, MEAN, MAX, MIN = Sum("sum"), Mean("mean"), Max("max"), Min("min")
OTHERS = Geometric("geometric"), WeightedMax("weighted_max"), MaxMin("max_min")
NAMED = {step.name: step for step in (SUM, MEAN, MAX, MIN, *OTHERS)}
CONSTRUCTORS = {"power_mean": power_mean}
