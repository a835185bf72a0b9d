"""SciPy's seven linkages."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from simfuse.cluster import agglomeration
from simfuse.cluster.distances import Distances, is_vector, read_condensed, read_rows
from simfuse.cluster.given import warn_of_a_matrix
from simfuse.cluster.links import OF_SQUARES, Criterion, too_large
from simfuse.cluster.merging import Method, Tree
from simfuse.composing import Measure, definition_of, resolve
from simfuse.engine.expression import Floats
from simfuse.engine.memory import allocate
from simfuse.messages import unknown
from simfuse.options import FLOAT64, NanPolicy, Options, read_options
from simfuse.pairs import delegated
from simfuse.pairs.condensed import pair_index

CRITERIA = {
    name: Criterion(Method[name.upper()])
    for name in ("single", "complete", "average", "weighted", "ward", "centroid", "median")
}
LARGEST, LEAST_SQUARE = float(np.finfo(np.float64).max), {4: 1e-26, 8: 1e-280}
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
    if is_vector(y):
        if params:
            raise TypeError(f"{next(iter(params))} is for rows, but y holds the distances")
    else:
        if checks:
            check_metric(method, metric, params)
            warn_of_a_matrix(y, "y")
        if delegated.is_python_metric(metric):
            y = through_scipy(y, metric, params, options, limit)
        else:
            distances = read_rows(y, metric, params, options, "linkage", "y")
            if distances.n < 2:
                raise ValueError(f"y must have at least 2 rows, not {distances.n}")
            if not optimal_ordering:
                return of_rows(distances, criterion, limit)
            agglomeration.check_matrix_fits(distances.n, limit, "optimal_ordering", "Omit it.")
            y = all_distances(distances, criterion)
    values, n = read_condensed(y, "y")
    Z = of_condensed(values, n, criterion, options, limit)
    if not optimal_ordering:
        return Z
    from scipy.cluster.hierarchy import optimal_leaf_ordering

    return optimal_leaf_ordering(Z, values)


def check_metric(method: str, metric: Any, params: dict[str, Any]) -> None:
    if CRITERIA[method].method in OF_SQUARES and not is_euclidean(metric, params):
        raise ValueError(
            f"`method={method}` requires the distance metric to be Euclidean, not {metric!r}: "
            "it treats rows as points with centres. To apply its update to other distances, "
            "as is common with Ward on Gower, pass checks=False."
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
    is_single = criterion.method == Method.SINGLE
    if is_single:
        distances.refuse_thin_rows()
    values = distances.condensed(allocate((distances.n * (distances.n - 1) // 2,), FLOAT64))
    lowest = 0 if distances.may_be_negative else -LARGEST
    if (place := first_outside(values, lowest, np.inf if is_single else LARGEST)) is not None:
        raise distances.error(*pair_index(distances.n, place), values[place])
    return values


def first_outside(values: NDArray[Any], lowest: float, highest: float = LARGEST) -> int | None:
    if float(values.min()) >= lowest and float(values.max()) <= highest:
        return None
    values = values.astype(np.float64, copy=False)
    return int(((values >= lowest) & (values <= highest)).argmin())


def check_room(n: int, criterion: Criterion, limit: float | None) -> None:
    if not criterion.is_reducible:
        what = f"{criterion.method.name.lower()} linkage"
        agglomeration.check_matrix_fits(n, limit, what, WITHOUT_A_MATRIX)


def of_rows(distances: Distances, criterion: Criterion, limit: float | None) -> Floats:
    check_room(n := distances.n, criterion, limit)
    if agglomeration.is_merged_at_once(n, criterion, limit):
        values = all_distances(distances, criterion)
        tree = agglomeration.merge_condensed(values, n, criterion, distances.options, True)
    else:
        tree = agglomeration.merge_distances(distances, criterion, limit)
    return as_matrix(tree, lambda: distances, distances.options.dtype)


def of_condensed(
    values: NDArray[Any], n: int, criterion: Criterion, options: Options, limit: float | None
) -> Floats:
    def distances() -> Distances:
        return Distances.of_condensed(values, n, options, "y")

    check_room(n, criterion, limit)
    # The stages of many rows meet each value in a sum or a maximum, and the least in a list.
    is_at_once = agglomeration.is_merged_at_once(n, criterion, limit, is_stored=True)
    if is_at_once or n <= agglomeration.FEW or criterion.method == Method.SINGLE:
        lowest = 0 if criterion.method in OF_SQUARES else -LARGEST
        if (place := first_outside(values, lowest)) is not None:
            raise distances().error(*pair_index(n, place), values[place])
    if is_at_once:
        tree = agglomeration.merge_condensed(values, n, criterion, options, False)
    else:
        tree = agglomeration.merge_distances(distances(), criterion, limit)
    return as_matrix(tree, distances, FLOAT64)


def as_matrix(tree: Tree, distances: Callable[[], Distances], dtype: np.dtype[Any]) -> Floats:
    """Refuses a last merge that the arithmetic, in this dtype, has no room for."""
    Z = tree.as_matrix()
    heights, has_squares = Z[:, 2], tree.method in OF_SQUARES
    if not heights[-1] < LARGEST:
        distances().refuse_bad_pair(
            *(tree.members(np.array([c]))[0] for c in tree.last_parts())
        )
        raise too_large()
    is_tiny = has_squares and heights[-1] < LEAST_SQUARE[dtype.itemsize]
    if is_tiny and distances().between(np.arange(1), np.arange(1, tree.n)).any():
        raise ValueError(
            "The distances are so small that squares lose digits. Scale the data up."
        )
    if has_squares:
        np.sqrt(np.maximum(heights, 0), out=heights)
    return Z
