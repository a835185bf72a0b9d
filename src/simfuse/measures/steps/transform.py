"""The third step: what becomes of the aggregate."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from simfuse.engine import functions as fn
from simfuse.engine.bound import derive
from simfuse.engine.expression import Apply, Expr, Floats, Repair
from simfuse.measures.embedding import below_one, through
from simfuse.measures.parameters import Step, check_similarities
from simfuse.measures.scope import Scope
from simfuse.measures.score import Score
from simfuse.options import positive


@dataclass(frozen=True, repr=False)
class Transform(Step):
    """One that `reverses` makes a similarity of a distance. The others keep the order."""

    reverses: bool = True
    apply: Callable[[Score, Scope], Score] = field(compare=False, kw_only=True)


def complement(t: Score, scope: Scope) -> Score:
    d = t.distance
    distance = fn.snap(d, 1, scope.limits) if t.overshoots else fn.at_most(d, 1)
    embedding = through(t.embedding, below_one(np.asarray))
    return replace(t, distance=distance, similarity=1 - distance, embedding=embedding)


def reciprocal(t: Score, scope: Scope) -> Score:
    finite = fn.at_most(t.distance, 1e30)  # inf / inf would be NaN
    return Score(
        finite / (1 + finite),
        t.breakdown,
        1 / (1 + t.distance),
        log_similarity=lambda: -fn.log(1 + t.distance),
        far=t.distance,
        embedding=through(t.embedding, below_one(lambda value: value / (1 - value))),
    )


def over_max_d(t: Score, scope: Scope) -> Score:
    largest = scope.learn("max_d", scope.from_pairs(lambda m: max(m.largest, 0), t.distance))
    # Without any distance to learn from, all others are as large as can be.
    divisor = derive(lambda d: d or 5e-324, largest, is_table=False)
    share = t.distance / divisor
    if scope.extrapolates:
        limit = derive(lambda d: np.inf if d else 1.0, largest, is_table=False)
        share = fn.at_most(share, limit)
    embedding = through(t.embedding, np.multiply, largest)
    shares = replace(t, distance=share, overshoots=scope.extrapolates, embedding=embedding)
    if t.addends and (unit := t.addends.unit):  # under a fit, the pairs beyond it are clipped
        scaled = None if scope.frozen else lambda: unit() / divisor
        shares.addends = t.addends._replace(unit=scaled)
    return complement(shares, scope)


def exp(rate: float = 1.0) -> Transform:
    """The similarity e^(-rate t).

    Parameters
    ----------
    rate : float
        How fast the similarity falls, above 0.

    Examples
    --------
    >>> rbf = sf.Measure("sqdiff", "sum", sf.steps.exp(0.5))
    >>> sf.psim([[0, 0], [1, 1]], rbf)
    array([0.36787944])
    """
    rate = positive(rate, "rate")

    def apply(t: Score, scope: Scope) -> Score:
        exponent = t.distance * -rate
        distance = fn.one_minus_exp(t.distance * rate)
        score = Score(distance, t.breakdown, fn.exp(exponent), log_similarity=lambda: exponent)
        score.embedding = through(t.embedding, below_one(lambda v: np.log1p(-v) / -rate))
        return score

    return Transform("exp", (rate,), apply=apply)


def root(p: float = 2.0) -> Transform:
    """The transform t^(1/p). A distance stays a distance, and a similarity a similarity.

    Parameters
    ----------
    p : float
        Which root, above 0.

    Examples
    --------
    >>> euclidean = sf.Measure("sqdiff", "sum", sf.steps.root(2))
    >>> sf.pdist([[0, 0], [3, 4]], euclidean)
    array([5.])
    """
    p = positive(p, "p")

    def apply(t: Score, scope: Scope) -> Score:
        t = t if p == 1 else replace(t, addends=None)
        if t.similarity is None:
            embedding = through(t.embedding, np.power, p) if p >= 1 / 8 else None
            return replace(t, distance=fn.power(t.distance, 1 / p), embedding=embedding)
        similarity = fn.power(t.similarity, 1 / p)
        distance: Expr = Repair(
            1 - similarity,
            t.distance < fn.cancellation_limit(scope.limits),
            lambda: fn.one_minus_exp(fn.log1p(-t.distance) / -p),
        )
        if t.overshoots:  # a negative similarity has no root
            distance = fn.where(t.similarity < 0, t.distance, distance)
            similarity = fn.where(t.similarity < 0, t.similarity, similarity)
        logarithm = t.log_similarity
        rooted = replace(t, distance=distance, similarity=similarity, embedding=None)
        rooted.log_similarity = logarithm and (lambda: logarithm() / p)
        return rooted

    return Transform("root", (p,), reverses=False, apply=apply)


def own_transform(function: Callable[..., Any], of_similarity: bool) -> Transform:
    """A function of a distance gives a distance if it keeps 0, and else a similarity."""
    try:
        with np.errstate(all="ignore"):
            ends = np.asarray(function(np.array([[0.0, 1.0]])), float)
    except (TypeError, ValueError) as error:
        raise TypeError(f"transform must broadcast over a NumPy array: {error}") from error
    if ends.shape != (1, 2):
        raise TypeError(f"transform must keep its argument's shape, (1, 2), not {ends.shape}")
    reverses = bool(ends[0, 1] < ends[0, 0] if of_similarity else ends[0, 0] != 0)

    def apply(t: Score, scope: Scope) -> Score:
        if t.similarity is None and not reverses:
            distance = Apply(function, t.distance)
            return Score(distance, t.breakdown, is_unchecked=True, before_users=t.key)
        given = t.similarity or t.distance
        if t.overshoots and t.similarity:
            given = fn.at_least(given, 0)
        similarity = Apply(check_similarities(function, "transform"), given)
        return Score(1 - similarity, t.breakdown, similarity, before_users=t.key)

    name = getattr(function, "__name__", "function")
    return Transform(name, (function,), reverses, apply=apply)


def check_distances(transform: Transform, values: Floats) -> Floats:
    highest = 1 + 1e-6 if transform == COMPLEMENT else np.inf
    wrong = (values < -1e-6) | (values > highest)
    if wrong.any():
        raise ValueError(
            f'"{transform!r}" got {values[wrong][0]:g}, so its result is no similarity in '
            '[0, 1]. Return no negative value, and for one above 1 use "reciprocal" or "exp".'
        )
    return np.maximum(values, 0)


def apply_all(transforms: Sequence[Transform], t: Score, scope: Scope) -> Score:
    for transform in transforms:
        if t.is_unchecked and transform.reverses and not transform.is_own:
            check = functools.partial(check_distances, transform)
            t = replace(t, distance=Apply(check, t.distance), is_unchecked=False)
        t = transform.apply(t, scope)
    return t


COMPLEMENT = Transform("complement", apply=complement)
MAX_D = Transform("max_d", apply=over_max_d)
NAMED = {
    step.name: step
    for step in (COMPLEMENT, MAX_D, Transform("reciprocal", apply=reciprocal), exp(), root())
} | {"sqrt": root()}
CONSTRUCTORS = {"exp": exp, "root": root}
