"""How well each level of a tree fits the similarities."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from simfuse.cluster.distances import Distances
from simfuse.engine.expression import Floats
from simfuse.engine.progress import progress_bar
from simfuse.engine.sinks.branches import sum_by_branch
from simfuse.inputs.arrays.statistics import power_of_two_near
from simfuse.inputs.trees import Tree, read_tree
from simfuse.lla.counting import sum_by_merge
from simfuse.lla.scores import is_table, read_scores, read_table
from simfuse.options import Options, read_options
from simfuse.pairs.condensed import row_start

PAIRS_PER_STEP = 1 << 21


class LevelStatistics(NamedTuple):
    """The result of `level_statistics`.

    Attributes
    ----------
    clusters : ndarray
        The levels, by their number of clusters: n, n - 1, ..., 2.
    global_statistic : ndarray
        The sum of z within clusters, in sds of that sum under random relabelling. NaN
        where that sd is 0, as it is for n clusters.
    local_statistic : ndarray
        How much the level's last merge raised it.
    significant : ndarray
        The numbers of clusters at which the local statistic peaks, the finest first.
        They are no test: noise has about as many. `ranked` has them best first.

    Examples
    --------
    >>> z = sf.lla.similarity([[0], [1], [10], [11], [30]])
    >>> sf.lla.level_statistics(sf.lla.linkage(z), z).clusters
    array([5, 4, 3, 2])
    """

    clusters: NDArray[np.intp]
    global_statistic: Floats
    local_statistic: Floats
    significant: NDArray[np.intp]

    @property
    def ranked(self) -> NDArray[np.intp]:
        """The `significant` numbers of clusters, the greatest local statistic first."""
        gains = self.local_statistic[np.isin(self.clusters, self.significant)]
        return self.significant[np.argsort(-gains, kind="stable")]


class Sums(NamedTuple):
    """Of z less its mean, in any unit."""

    by_merge: Floats  # over the pairs that each one joins
    by_row: Floats  # in any order
    squares: float


def level_statistics(
    Z: Any,
    z: Any,
    *,
    types: Any = None,
    w: Any = None,
    checks: bool = True,
    workers: int | None = None,
    progress: bool = False,
) -> LevelStatistics:
    """Lerman's global and local statistics for every level of a tree, in O(n^2) time.

    Parameters
    ----------
    Z : array_like, shape (n - 1, 4)
        A linkage matrix on at least 4 objects. Its levels follow its rows.
    z : array_like or data frame, or a list of tables
        The condensed similarities, as from `similarity` or `association`. Or the table
        that `similarity` would take, which needs only O(n) memory.
    types, w
        For a table, as in `similarity`.
    checks, progress
        As in `linkage`.
    workers : int, optional
        As in `simfuse.pdist`. A condensed vector is read on one thread.

    Examples
    --------
    >>> table = [[0], [1], [2], [10], [11], [12], [30], [32]]
    >>> levels = sf.lla.level_statistics(sf.lla.linkage(table), table)
    >>> levels.significant, levels.ranked
    (array([6, 2]), array([2, 6]))
    """
    tree, options = read_tree(Z, "Z"), read_options(workers, progress)
    if is_table(z):
        plan = read_table(z, types, w, options, checks)
        check_size(tree, plan.tables[0].shape[0])
        return statistics_of(tree, sum_computed(tree, Distances.of_plan(plan)))
    scores, n = read_scores(z, types, w, checks)
    check_size(tree, n)
    return statistics_of(tree, sum_stored(tree, scores, options))


def check_size(tree: Tree, n: int) -> None:
    if n != len(tree.leaves):
        raise ValueError(f"Z has {len(tree.leaves)} leaves, but z is for {n} objects")
    if n < 4:
        raise ValueError(f"Level statistics need at least 4 objects, not {n}")


def sum_computed(tree: Tree, distances: Distances) -> Sums:
    """The `distances` are z, whose mean is 0."""
    # With the smaller child on the left, at most log2(n) branches follow any leaf.
    n, sizes = distances.n, tree.sizes[tree.children]
    children = np.take_along_axis(tree.children, sizes.argsort(axis=1, kind="stable"), axis=1)
    tree = read_tree(np.column_stack([children, tree.heights, tree.sizes[n:]]), "Z")
    stops = np.arange(n) + np.append(0, sizes.max(axis=1)[tree.joins])
    sums = sum_by_branch(distances.take(tree.leaves).pairs, stops, distances.options)
    return Sums(sums.by_branch[1:][np.argsort(tree.joins)], sums.by_row, sums.squares)


def sum_stored(tree: Tree, z: NDArray[Any], options: Options) -> Sums:
    """In z's own order. In that of the leaves, nearly every pair would miss the cache."""
    lowest, highest = float(z.min()), float(z.max())
    if not math.isfinite(highest - lowest):
        raise ValueError("z must be finite")
    # The mean of equal values can round away from them, and that noise would get a statistic.
    mean = lowest if lowest == highest else float(z.mean(dtype=np.float64))
    unit = float(power_of_two_near(highest - lowest or 1))  # keeps the squares in range

    n = len(tree.leaves)
    by_merge, by_row, squares = np.zeros(n - 1), np.zeros(n), 0.0
    places, rows = np.argsort(tree.leaves), PAIRS_PER_STEP // n + 1
    with progress_bar(len(z), options.progress) as advance:
        for top in range(0, n, rows):
            bottom = min(top + rows, n)
            part = np.divide(z[row_start(n, top) : row_start(n, bottom)], unit, dtype=float)
            squares += sum_by_merge(
                part, top, bottom, mean / unit, places, tree.joins, by_merge, by_row
            )
            advance(len(part))
    return Sums(by_merge, by_row, squares)


def statistics_of(tree: Tree, sums: Sums) -> LevelStatistics:
    n, (by_merge, by_row, squares) = len(tree.leaves), sums

    def over_clusters(term: Floats) -> Floats:
        return np.append(0, (term[n:] - term[tree.children].sum(axis=1)).cumsum()[:-1])

    sizes = tree.sizes.astype(float)
    B, B2 = over_clusters(sizes * (sizes - 1)), over_clusters(sizes * (sizes - 1) ** 2)
    A2, A3 = by_row @ by_row, 2 * squares
    N2, N3, N4 = (float(math.perm(n, k)) for k in (2, 3, 4))
    first = 2 * A3 * B / N2
    variance = (
        first
        + 4 * (A2 - A3) * (B2 - B) / N3
        + (2 * A3 - 4 * A2) * (B * B - 4 * B2 + 2 * B) / N4
    )
    within = 2 * np.append(0, by_merge.cumsum()[:-1])
    statistic = within / np.sqrt(np.where(variance > 1e-13 * first, variance, np.nan))
    local = np.diff(statistic, prepend=np.nan)
    around = np.pad(np.nan_to_num(local, nan=-np.inf), 1, constant_values=-np.inf)
    clusters = np.arange(n, 1, -1)
    peaks = (local > around[:-2]) & (local >= around[2:])
    return LevelStatistics(clusters, statistic, local, clusters[peaks])
