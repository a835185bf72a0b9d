"""SciPy's seven linkages."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from simfuse.cluster import agglomeration
from simfuse.cluster.distances import (
    Distances,
    is_vector,
    looks_like_a_matrix,
    read_condensed,
    read_rows,
)
from simfuse.cluster.links import OF_SQUARES, Criterion, too_large
from simfuse.cluster.merging import Method, Tree
from simfuse.composing import Measure, definition_of, resolve
from simfuse.engine.expression import Floats
from simfuse.engine.memory import allocate
from simfuse.messages import unknown, warn
from simfuse.options import FLOAT64, NanPolicy, Options, read_options
from simfuse.pairs import delegated
from simfuse.pairs.condensed import pair_index

CRITERIA = {
    name: Criterion(Method[name.upper()])
    for name in ("single", "complete", "average", "weighted", "ward", "centroid", "median")
}
LARGEST = np.finfo(np.float64).max
WITHOUT_A_MATRIX = '"single", "complete", "average", "weighted" and "ward" need no matrix.'


def linkage(
    y: Any,
    method: str = "single",
    metric: str | Measure | Callable[..., Any] = "euclidean",
    optimal_ordering: bool = False,
    *,
    memory: float | None = None,
    checks: bool = True,
    dtype: DTypeLike | None = None,
    workers: int | None = None,
    progress: bool = False,
    nan_policy: NanPolicy = "propagate",
    **params: Any,
) -> Floats:
    """Agglomerative clustering, as `scipy.cluster.hierarchy.linkage`, under any measure.

    Without ties the tree is SciPy's. With ties each merge is one of the best at its time.

    Parameters
    ----------
    y : condensed vector, or array_like, data frame, sparse array or Bits of rows
    method : {"single", "complete", "average", "weighted", "ward", "centroid", "median"}
        The first five need no matrix of distances. The last two store one.
    metric : str, Measure or callable
        For rows: any symmetric one that `pdist` takes. A function of two rows
        stores the matrix.
    optimal_ordering : bool
        Have SciPy order the leaves so that neighbours are close. That stores the matrix, and
        is slow beyond a few thousand rows.
    memory : number, optional
        The most bytes for stored distances: by default 1 GB, or for work that must store the
        matrix whatever is available. It changes the time, and which tie wins.
    checks : bool
        As SciPy does, refuse "ward", "centroid" and "median" on rows under another metric than
        the Euclidean, and warn of rows that look like a square matrix of distances.
    dtype : {float64, float32}, optional
        With float32 rows, float32 computes the distances in that precision.
    workers, progress, nan_policy, **params
        As in `pdist`. No tree depends on `workers`.

    Returns
    -------
    ndarray, shape (n - 1, 4)
        Row i merges two clusters, at a height, into cluster n + i of a size.

    Examples
    --------
    >>> sf.cluster.linkage([[0], [1], [10], [13]], "average")
    array([[ 0.,  1.,  1.,  2.],
           [ 2.,  3.,  3.,  2.],
           [ 4.,  5., 11.,  4.]])
    """
    if not isinstance(method, str) or method not in CRITERIA:
        raise unknown("method", str(method), CRITERIA)
    options = read_options(workers, progress, dtype, nan_policy, params)
    criterion, limit = CRITERIA[method], agglomeration.read_memory(memory)
    if not is_vector(y):
        if checks:
            check_rows(y, method, metric, params)
        stores = "optimal_ordering" if optimal_ordering else f"{method} linkage"
        if delegated.is_python_metric(metric):
            y = through_scipy(y, metric, params, options, limit)
        else:
            distances = read_rows(y, metric, params, options, "linkage", "y")
            if (n := distances.n) < 2:
                raise ValueError(f"y must have at least 2 rows, not {n}")
            if optimal_ordering or not criterion.is_reducible:
                advice = "Leave it out." if criterion.is_reducible else WITHOUT_A_MATRIX
                agglomeration.check_matrix_fits(n, limit, stores, advice)
            if not optimal_ordering:
                return as_matrix(tree_of_rows(distances, criterion, limit))
            y = all_distances(distances, criterion)
    elif params:
        raise TypeError(f"{next(iter(params))} is for rows, but y holds the distances already")
    values, n = read_condensed(y, "y")
    values = np.ascontiguousarray(values, np.float64)
    Z = as_matrix(tree_of_condensed(values, n, criterion, options, limit))
    if not optimal_ordering:
        return Z
    from scipy.cluster.hierarchy import optimal_leaf_ordering

    return optimal_leaf_ordering(Z, values)


def check_rows(rows: Any, method: str, metric: Any, params: dict[str, Any]) -> None:
    if CRITERIA[method].method in OF_SQUARES and not is_euclidean(metric, params):
        raise ValueError(
            f"`method={method}` requires the distance metric to be Euclidean, not {metric!r}: "
            "it treats rows as points with centres. To apply its update to other distances, "
            "as is common with Ward on Gower, pass checks=False."
        )
    if looks_like_a_matrix(rows):
        from scipy.cluster.hierarchy import ClusterWarning

        warn(
            "y is square, symmetric and 0 on its diagonal, and so looks suspiciously like an "
            "uncondensed distance matrix. It is read as rows; simfuse.squareform condenses it.",
            ClusterWarning,
        )


def is_euclidean(metric: Any, params: dict[str, Any]) -> bool:
    if delegated.is_python_metric(metric):
        return False
    entry = getattr(definition_of(resolve(metric, params)).formula, "entry", None)
    return entry is not None and entry.name == "euclidean"


def through_scipy(
    rows: Any, metric: Any, params: dict[str, Any], options: Options, limit: float | None
) -> Floats:
    advice = "A name from the catalog, or a Measure, needs no matrix."
    n = rows.shape[0] if hasattr(rows, "shape") else len(rows)
    agglomeration.check_matrix_fits(n, limit, "A Python function as the metric", advice)
    values = delegated.call_scipy((rows,), ("y",), metric, params, None, options)
    if (values < 0).any():
        i, j = pair_index(n, at := (values < 0).argmax())
        raise ValueError(f"Rows {i} and {j} of y are at the negative distance {values[at]:g}")
    return values


def all_distances(distances: Distances, criterion: Criterion) -> Floats:
    if criterion.method == Method.SINGLE:
        distances.refuse_thin_rows()
    values = distances.condensed(allocate((distances.n * (distances.n - 1) // 2,), FLOAT64))
    if (
        place := first_outside(values, 0 if distances.may_be_negative else -LARGEST)
    ) is not None:
        raise distances.error(*pair_index(distances.n, place), values[place])
    return values


def first_outside(values: Floats, lowest: float) -> int | None:
    """The first that is below the `lowest`, or not finite."""
    if values.min() >= lowest and values.max() <= LARGEST:
        return None
    return int(((values >= lowest) & (values <= LARGEST)).argmin())


def tree_of_rows(distances: Distances, criterion: Criterion, limit: float | None) -> Tree:
    if not agglomeration.is_merged_at_once(distances.n, criterion, limit):
        return agglomeration.merge_distances(distances, criterion, limit)
    values = all_distances(distances, criterion)
    return agglomeration.merge_condensed(
        values, distances.n, criterion, distances.options, True
    )


def tree_of_condensed(
    values: Floats, n: int, criterion: Criterion, options: Options, limit: float | None
) -> Tree:
    is_at_once = agglomeration.is_merged_at_once(n, criterion, limit)
    if not criterion.is_reducible:
        what = f"{criterion.method.name.lower()} linkage"
        agglomeration.check_matrix_fits(n, limit, what, WITHOUT_A_MATRIX)
    # The other ways meet every value, in a sum or a maximum, and the least ones in their lists.
    if is_at_once or criterion.method == Method.SINGLE:
        lowest = 0 if criterion.method in OF_SQUARES else -LARGEST
        if (place := first_outside(values, lowest)) is not None:
            distances = Distances.of_condensed(values, n, options, "y")
            raise distances.error(*pair_index(n, place), values[place])
    if is_at_once:
        return agglomeration.merge_condensed(values, n, criterion, options, False)
    distances = Distances.of_condensed(values, n, options, "y")
    return agglomeration.merge_distances(distances, criterion, limit)


def as_matrix(tree: Tree) -> Floats:
    Z = tree.as_matrix()
    if tree.method in OF_SQUARES:
        heights = Z[:, 2]
        if not heights[-1] < LARGEST:
            raise too_large()
        np.sqrt(np.maximum(heights, 0), out=heights)
    return Z
