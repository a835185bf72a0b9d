"""Rows as points, between which a plain length bounds the measure. Screens work on those."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from simfuse.engine.bound import derive
from simfuse.engine.expression import Floats

PRODUCT = 0  # in place of an order p: the length is minus the inner product


def as_points(values: Any) -> Floats:
    return np.array(values, np.float64)


class Embedding(NamedTuple):
    p: float  # the order of the Minkowski length
    # The greatest length at which a pair can have this distance or less. It takes arrays.
    length: Callable[[Any], Any] = np.asarray
    points: Callable[[Any], Floats] = as_points  # a new array; NaN for a row without any pair
    error: float = 0.0  # of a point, as a share of its norm


def through(embedding: Any, inverse: Callable[..., Any], *numbers: Any) -> Any:
    """The embedding after one more step, which inverse(value, *numbers) undoes."""

    def composed(before: Embedding | None, *numbers: Any) -> Embedding | None:
        if before is None:
            return None
        return before._replace(length=lambda value: before.length(inverse(value, *numbers)))

    return embedding and derive(composed, embedding, *numbers)


def below_one(inverse: Callable[..., Any]) -> Callable[..., Any]:
    """For a step that gives 1 to all that lie beyond some distance."""
    return lambda value, *numbers: np.where(value < 1, inverse(value, *numbers), np.inf)


@np.errstate(all="ignore")
def of_powers(
    p: float, degree: float, weights: Any, scale: Any, divisor: float, single: bool
) -> Embedding | None:
    """For the sum of w (|x - y| / scale)^degree over `divisor`; if p is inf, the maximum."""
    factors = 1.0 if scale is None else 1 / scale
    if weights is not None:
        factors = factors * (weights > 0 if p == np.inf else np.abs(weights) ** (1 / p))
    sizes = np.abs(np.frexp(factors)[1])
    if not (np.isfinite(factors).all() and np.all(sizes * degree < 80) and divisor > 0):
        return None
    if weights is not None and weights.min(initial=0) < 0:
        return None

    def length(value: Any) -> Any:
        underflow = 1e-25 if single else 1e-250
        return (np.maximum(value, 0) * divisor + underflow) ** (1 / degree)

    if scale is None is weights:
        return Embedding(p, length)
    return Embedding(p, length, lambda values: as_points(values) * factors, 1e-15)


def of_directions(
    weights: Floats | None, centred: bool, keeps_zeros: bool, error: float, repaired: float
) -> Embedding | None:
    """For 1 - cos, with this `error`. Values below `repaired` have it only in their chord.

    If it `keeps_zeros`, a row of them is the origin.
    """
    if weights is not None and not (np.isfinite(weights).all() and weights.any()):
        return None

    def unit_rows(values: Any) -> Floats:
        points = as_points(values)
        if weights is not None:
            points *= weights > 0
        if (
            centred or weights is not None or values.dtype == np.float64
        ):  # keep squares in range
            largest = np.maximum(points.max(axis=1, initial=0), -points.min(axis=1, initial=0))
            points = np.ldexp(points, -np.frexp(largest)[1][:, None], out=points)
        if centred:
            points -= points[:, 0 if weights is None else int(weights.argmax()), None].copy()
            points -= np.average(points, 1, weights, keepdims=True)
        if weights is not None:
            points *= np.sqrt(weights)
        squares = np.einsum("ij,ij->i", points, points)
        points *= 1 / np.sqrt(np.where(squares == 0, keeps_zeros, squares))[:, None]
        return points

    def chord(value: Any) -> Any:
        value = np.maximum(value, 0)
        return np.sqrt(2 * (value + error * np.minimum(value / repaired, 1))) + error

    return Embedding(2, chord, unit_rows, 1e-12)
