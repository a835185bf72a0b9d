"""Reads an `X` that may be rows, a condensed vector or a square matrix of distances."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from simfuse.cluster.distances import (
    Distances,
    as_stored,
    is_vector,
    read_condensed,
    read_rows,
)
from simfuse.cluster.mirroring import find_unlike
from simfuse.inputs import frames
from simfuse.inputs.arrays import numbers
from simfuse.inputs.arrays.compressed import Compressed, is_sparse
from simfuse.messages import warn
from simfuse.options import Options
from simfuse.pairs.condensed import in_bands, is_rounding, noise_in

ROUNDING = 1e-6  # of the largest cell, as after float32 or a matrix product


def is_precomputed(metric: Any) -> bool:
    return isinstance(metric, str) and metric == "precomputed"


def read_distances(
    X: Any, metric: Any, params: dict[str, Any], options: Options, function: str, checks: bool
) -> Distances:
    """Values that are negative or not finite are left for the pass over the pairs to find."""
    X = frames.collected(X, "X")
    if not (is_vector(X) or is_precomputed(metric)):
        if checks:
            refuse_a_matrix(X)
        return read_rows(X, metric, params, options, function, "X")
    if params:
        raise TypeError(f"{next(iter(params))} is for rows, but X holds the distances already")
    if is_vector(X):
        if not (isinstance(metric, str) and metric in ("euclidean", "precomputed")):
            raise ValueError(
                f"X has one dimension, as a condensed vector of distances has, but the metric "
                f"{metric!r} is for rows. Leave it out, or give X as a table of one column."
            )
        if metric != "precomputed" and frames.is_series(X) and getattr(X, "name", None):
            raise ValueError(
                f"X is the column {X.name!r}. If it holds condensed distances, pass "
                'metric="precomputed". If it has one value for each row, make it a frame.'
            )
        return Distances.of_condensed(*read_condensed(X, "X"), options, "X")
    square = read_matrix(X)
    if not square.shape[0] == square.shape[1] > 0:
        raise ValueError(
            f'With metric="precomputed", X must be square and have rows, not the shape '
            f"{square.shape}"
        )
    is_by_column = square.strides[0] == square.itemsize != square.strides[1]
    stored = as_stored(square.T if is_by_column else square)
    distances = Distances.of_square(stored, options, "X")
    if checks:
        check_square(square, stored, distances)
    return distances


def looks_like_a_matrix(X: Any, is_hollow: bool = True) -> bool:
    """Whether rows of numbers are square and symmetric, as the values of all pairs are."""
    shape: Any = getattr(X, "shape", ())
    if isinstance(X, list | tuple) and all(hasattr(row, "__len__") for row in X):
        shape = (len(X), *set(map(len, X)))
    if len(shape) != 2 or not 1 < shape[0] == shape[1] or isinstance(X, Compressed):
        return False
    try:
        values: Any = X.tocsr() if is_sparse(X) else numbers.read_rows(X, "X").values
    except ValueError:  # which the measure may read, or else will name
        return False
    if values.dtype.kind not in "iuf":
        return False
    # The first row nearly always settles it.
    parts = [slice(None)] if is_sparse(X) else range(shape[0])
    cells = values.data if is_sparse(X) else values[0]
    slack = ROUNDING * np.abs(cells[np.isfinite(cells)], dtype=float).max(initial=0)
    if is_hollow and (np.abs(values.diagonal(), dtype=float) > slack).any():
        return False
    with np.errstate(invalid="ignore", over="ignore"):
        for part in parts:
            row, column = values[part].astype(float), values.T[part].astype(float)
            is_unlike = abs(row - column) - ROUNDING * abs(row) > slack
            is_unlike += (row != row) != (column != column)  # NaN on one side
            if is_unlike.sum() or (is_hollow and (row < -slack).sum()):
                return False
    return True


def warn_of_a_matrix(X: Any, argument: str) -> None:
    """As SciPy's linkage does."""
    if looks_like_a_matrix(X):
        from scipy.cluster.hierarchy import ClusterWarning

        warn(
            f"{argument} is square, symmetric and 0 on its diagonal, and so looks suspiciously "
            "like an uncondensed distance matrix. It is read as rows. simfuse.squareform would "
            "condense it, for linkage.",
            ClusterWarning,
        )


def refuse_a_matrix(X: Any) -> None:
    if looks_like_a_matrix(X):
        raise ValueError(
            "X is square, symmetric and 0 on its diagonal, like a matrix of distances. If it "
            'is one, pass metric="precomputed". If it holds rows, pass checks=False.'
        )


def read_matrix(X: Any) -> NDArray[Any]:
    try:
        values = numbers.read_rows(X, "X").values
    except numbers.NotNumeric:
        raise ValueError('With metric="precomputed", X must hold only numbers') from None
    if isinstance(values, Compressed):
        raise ValueError("X must be dense: a sparse matrix leaves most distances unsaid")
    return values


def check_square(square: NDArray[Any], stored: NDArray[Any], distances: Distances) -> None:
    """It allows the rounding that `squareform` does. `stored` may be its transpose."""
    noise, own = noise_in(square), square.diagonal()
    if (wrong := (own != 0) & ~is_rounding(own, 0, noise)).any():
        at = int(wrong.argmax())
        raise ValueError(
            f"X must have 0 on its diagonal, but X[{at}, {at}] is {own[at]}. It must hold "
            "distances, not similarities. checks=False reads the diagonal as 0."
        )
    unlike = []

    def compare(top: int, bottom: int) -> None:
        unlike.append(find_unlike(stored, top, bottom, *(noise or (0, 0))))

    in_bands(len(square), compare, distances.options.workers)
    if pair := min(filter(None, unlike), default=None):
        i, j = pair
        for value in (square[i, j], square[j, i]):
            if not np.isfinite(value):
                raise distances.error(i, j, value)
        raise ValueError(
            f"X must be symmetric, but X[{i}, {j}] is {square[i, j]} and X[{j}, {i}] is "
            f"{square[j, i]}"
        )
