"""The silhouette width of each row (Rousseeuw 1987), for one partition or several."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from simfuse.cluster.distances import Distances, sums_too_large
from simfuse.cluster.given import read_distances
from simfuse.cluster.partitions import read_partitions
from simfuse.composing import Measure
from simfuse.engine.expression import Floats
from simfuse.engine.schedule import Indices
from simfuse.engine.sinks.sums import Members, deliver_sums, sums_by_group
from simfuse.options import NanPolicy, read_options

# Sums are kept for all rows while they are so few. Otherwise each pair is scored twice.
MOST_SUMS, SUMS_PER_ROW = 1 << 24, 64
MOST_SCATTERED = 256  # groups, unless their rows follow each other


def silhouette(
    X: Any,
    labels: Any,
    metric: str | Measure = "euclidean",
    *,
    checks: bool = True,
    dtype: DTypeLike | None = None,
    workers: int | None = None,
    progress: bool = False,
    nan_policy: NanPolicy = "propagate",
    **params: Any,
) -> NDArray[Any]:
    """How well each row fits its cluster, from -1 to 1, without the matrix of distances.

    The width is (b - a) / max(a, b), where a is the row's mean distance to the others of its
    cluster, and b its least mean distance to another cluster. It is 0 for a row that is alone,
    and where both are 0. These are the values of `sklearn.metrics.silhouette_samples`.

    Parameters
    ----------
    X : array, frame, sparse rows or Bits; or a condensed vector or a square matrix
    labels : array_like of shape (n,) or (m, n)
        Of any type. Every value is a cluster, and so is -1. Several partitions share one pass
        over the pairs: give a list of them, or an array with a row for each.
    metric : str or Measure
        Any symmetric measure, or "precomputed" for a square matrix.
    checks : bool
        As in `kmedoids`.
    dtype, workers, progress, nan_policy, **params
        As in `simfuse.pdist`.

    Returns
    -------
    ndarray, of the shape of `labels`

    Raises
    ------
    ValueError
        If a label is missing, or a partition has only one cluster. If a pair is NaN, infinite
        or negative.

    Examples
    --------
    >>> X = [[0], [2], [10], [30]]
    >>> sf.cluster.silhouette(X, ["a", "a", "b", "b"]).round(2)
    array([ 0.9 ,  0.89, -0.55,  0.31])
    >>> sf.cluster.silhouette(X, [[0, 0, 1, 1], [0, 0, 0, 1]]).mean(axis=1).round(2)
    array([0.39, 0.54])
    """
    options = read_options(workers, progress, dtype, nan_policy, params)
    distances = read_distances(X, metric, params, options, "silhouette", checks)
    codes, is_several = read_partitions(labels, distances.n)
    widths = find_widths(distances, codes).astype(options.dtype, copy=False)
    return widths if is_several else widths[0]


def find_widths(distances: Distances, codes: Indices) -> Floats:
    """`codes` has a row for each partition, which uses each number from 0 to its greatest."""
    n, counts = distances.n, codes.max(axis=1) + 1
    order = np.arange(n)
    if not distances.is_stored:  # which are quickest to read in their order
        order = np.lexsort(codes[np.argsort(-counts, kind="stable")])
        distances = distances.take(order)
    # The groups of all partitions are numbered in one run.
    starts = np.append(0, counts.cumsum())
    groups = codes[:, order] + starts[:-1, None]
    sizes, widths = np.bincount(groups.ravel()), np.empty(codes.shape)

    def deliver(sums: Floats, rows: slice) -> None:
        if not sums.max() < np.inf:
            raise sums_too_large()
        own, columns = groups[:, rows], np.arange(sums.shape[1])
        a = sums[own, columns] / np.maximum(sizes[own] - 1, 1)
        sums /= sizes[:, None]
        sums[own, columns] = np.inf
        b = np.array([means.min(axis=0) for means in np.split(sums, starts[1:-1])])
        larger = np.maximum(a, b)
        is_defined = (sizes[own] > 1) & (larger > 0)
        widths[:, order[rows]] = np.divide(
            b - a, larger, out=np.zeros_like(a), where=is_defined
        )

    members, pairs = Members(groups.T, len(sizes)), distances.pairs
    most = max(MOST_SUMS // n, SUMS_PER_ROW)
    if distances.is_stored or len(codes) > 1:
        most = min(most, MOST_SCATTERED)
    if len(sizes) <= most:
        deliver(sums_by_group(pairs, members, distances.error, distances.options), slice(None))
    else:
        pairs = pairs._replace(right=pairs.left, own=np.arange(n))
        deliver_sums(pairs, members, distances.error, distances.options, deliver)
    return widths
