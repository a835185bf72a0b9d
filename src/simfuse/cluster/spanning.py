"""The minimum spanning tree, by Borůvka's rule: each component takes its shortest edge.

One search for each row's nearest neighbours answers most rounds. Only the rows whose lists
leave room for a shorter edge search again, outside their own component.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from simfuse.cluster.distances import Distances, read_rows
from simfuse.cluster.forest import Forest
from simfuse.cluster.given import warn_of_a_matrix
from simfuse.cluster.routes import Boxed, Passes, route_for
from simfuse.composing import Measure
from simfuse.engine.expression import Floats
from simfuse.engine.schedule import Indices
from simfuse.engine.sinks.bridges import Grouped
from simfuse.engine.threads import count_workers, run_tasks
from simfuse.options import NanPolicy, read_options, whole_number

FEWEST_NEIGHBORS, MOST_KEPT = 6, 32  # in a row's list
LISTS_PER_TASK = 1 << 14
ENTRIES_AT_ONCE = 1 << 22  # of longer lists, which serve only to find the cores


def spanning_tree(
    X: Any,
    metric: str | Measure = "euclidean",
    *,
    min_samples: int = 1,
    dtype: DTypeLike | None = None,
    workers: int | None = None,
    progress: bool = False,
    nan_policy: NanPolicy = "propagate",
    **params: Any,
) -> tuple[Indices, NDArray[Any]]:
    """The exact minimum spanning tree of the rows, without the matrix of distances.

    Where lengths tie it is one of the minimum trees, and the same one for any `workers`.

    Parameters
    ----------
    X : array, frame, sparse rows or Bits
    metric : str or Measure
        Any symmetric measure.
    min_samples : int
        Above 1, the tree is that of mutual reachability, as in HDBSCAN. A row's core distance
        is that to its `min_samples`-th nearest row, counting itself. An edge is as long as the
        greatest of its rows' distance and their two core distances.
    dtype, workers, progress, nan_policy, **params
        As in `simfuse.pdist`.

    Returns
    -------
    edges : ndarray of shape (n - 1, 2)
        The two rows of each edge, the lower one first.
    lengths : ndarray of shape (n - 1,)
        Shortest first.

    Raises
    ------
    ValueError
        If a pair is NaN or negative, or an edge is infinite. Also for a row with under half
        the cells of the median row, under a measure such as Gower's, unless `min_overlap`
        is given.

    Examples
    --------
    >>> edges, lengths = sf.cluster.spanning_tree([[0], [10], [1], [3]])
    >>> edges.tolist(), lengths.tolist()
    ([[0, 2], [2, 3], [1, 3]], [1.0, 2.0, 7.0])
    >>> sf.cluster.spanning_tree([[0], [10], [1], [3]], min_samples=3)[1]
    array([3., 3., 9.])
    """
    options = read_options(workers, progress, dtype, nan_policy, params)
    min_samples = whole_number(min_samples, "min_samples")
    warn_of_a_matrix(X, "X")
    distances = read_rows(X, metric, params, options, "spanning_tree", "X")
    edges, lengths = minimum_tree(distances, min_samples)
    return edges, lengths.astype(options.dtype, copy=False)


def minimum_tree(distances: Distances, min_samples: int = 1) -> tuple[Indices, Floats]:
    """As `spanning_tree`, with float64 lengths. Only stored distances may be infinite."""
    n, plan = distances.n, distances.plan
    if n == 0:
        raise ValueError(f"{distances.argument} has no rows")
    if min_samples > n:
        raise ValueError(
            f"min_samples must be at most the {n} rows of {distances.argument}, "
            f"not {min_samples}"
        )
    distances.refuse_thin_rows()
    distances.refuse_negative()
    firsts = distances.first_copies()
    edges, lengths = tree_with_copies(distances, firsts, min_samples)
    if lengths.min(initial=0) < 0 and (firsts < np.arange(n)).any():
        # A copy, at 0, is then not a row's nearest.
        edges, lengths = tree_with_copies(distances, np.arange(n), min_samples)
    order = np.argsort(lengths)
    (i, j), lengths = edges.take(order, axis=0).T, lengths[order]
    if plan is not None and n > 1 and lengths[-1] == np.inf:
        for row in (i[-1:], j[-1:]):  # the infinite pair may be that of a core distance
            distances.refuse_bad_pair(row, np.arange(n))
    return np.column_stack([np.minimum(i, j), np.maximum(i, j)]), lengths


def tree_with_copies(
    distances: Distances, firsts: Indices, min_samples: int
) -> tuple[Indices, Floats]:
    """The tree of the distinct rows, on which each copy hangs by its first."""
    is_first = firsts == np.arange(distances.n)
    distinct, copies = np.flatnonzero(is_first), np.flatnonzero(~is_first)
    hanging = np.column_stack([firsts[copies], copies])
    if len(distinct) == 1:
        return hanging, np.zeros(len(copies))
    k = min(max(min_samples - 1, FEWEST_NEIGHBORS), len(distinct) - 1)
    route = route_for(distances.take(distinct) if len(copies) else distances, k)
    rows, k = distinct[route.order], min(k + route.spare_neighbors, len(distinct) - 1)
    counts = np.bincount(firsts)[rows] if len(copies) else None
    values, neighbors, cores = lists_and_cores(route, k, min_samples, counts)
    grow(forest := Forest(values, neighbors, cores), route, cores, distances.options.workers)
    if len(copies) == 0:
        return rows[forest.edges], forest.lengths
    by_row = np.empty(distances.n)
    by_row[rows] = np.maximum(cores, 0)
    return np.vstack([hanging, rows[forest.edges]]), np.append(
        by_row[firsts[copies]], forest.lengths
    )


def lists_and_cores(
    route: Passes | Boxed, k: int, min_samples: int, counts: Indices | None
) -> tuple[Floats, Indices, Floats]:
    """A row stands for so many `counts` of equal ones, or for one."""
    n, kept = len(route.order), min(k, MOST_KEPT)

    def of(rows: Indices | None) -> tuple[Floats, Indices, Floats]:
        values, neighbors = route.nearest(k, rows)
        if min_samples == 1:
            cores = np.full(len(values), -np.inf)
        elif counts is None:
            cores = values[:, min_samples - 2].astype(np.float64)
        else:
            lacking = min_samples - (counts if rows is None else counts[rows])
            places = (counts[neighbors].cumsum(axis=1) < lacking[:, None]).sum(axis=1)
            cores = np.where(lacking > 0, values[np.arange(len(values)), places], np.float64(0))
        values = np.ascontiguousarray(values[:, :kept], np.float64)
        return values, np.ascontiguousarray(neighbors[:, :kept]), cores

    step = ENTRIES_AT_ONCE // k + 1
    if k == kept or n <= step:
        return of(None)
    parts = [of(np.arange(top, min(top + step, n))) for top in range(0, n, step)]
    values, neighbors, cores = map(np.concatenate, zip(*parts, strict=True))
    return values, neighbors, cores


def grow(forest: Forest, route: Passes | Boxed, cores: Floats, workers: int | None) -> None:
    """Edges that tie may form a cycle. All its edges are equal, so any one can be left out."""
    n, threads = len(cores), count_workers(workers)

    def read_lists(top: int) -> None:
        forest.read_lists(top, min(top + LISTS_PER_TASK, n))

    while forest.count > 1:
        run_tasks(range(0, n, LISTS_PER_TASK), lambda: read_lists, threads)
        edges, lengths, floors = forest.shortest_listed()
        if len(sure := np.flatnonzero((lengths <= floors) & (edges[:, 0] >= 0))):
            forest.join(edges, lengths, sure)
        else:
            forest.join(*searched(forest, route, cores, edges, lengths))


def searched(
    forest: Forest, route: Passes | Boxed, cores: Floats, edges: Indices, lengths: Floats
) -> tuple[Indices, Floats, Indices]:
    """The listed edges as a search has improved them, and which of them to join in turn."""
    # The largest component has the most rows to search, and can wait for the others.
    largest = np.bincount(forest.components).argmax()
    bounds = np.where(edges[:, 0] < 0, np.nan, lengths)  # without an edge, every row searches
    bounds[largest] = -np.inf
    searching = np.flatnonzero(~(forest.floors >= bounds.take(forest.components)))
    found = route.bridges(Grouped(forest.components, cores), searching, lengths)
    ends = np.column_stack([found.left, found.right])
    if found.are_all:
        return ends, found.lengths, np.argsort(found.lengths)
    edges[found.cells], lengths[found.cells] = ends, found.lengths
    return edges, lengths, np.flatnonzero(np.arange(forest.count) != largest)
