"""Butina's (1999) clustering: the free row with the most neighbours takes those still free.

A search lists the neighbours if a sample says that they are few. Otherwise they are only
counted, and each centre then meets the rows that are still free. The answer is the same.
"""

from __future__ import annotations

import contextlib
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from simfuse.cluster import routes
from simfuse.cluster.copies import first_copies
from simfuse.cluster.distances import Distances
from simfuse.cluster.given import is_precomputed
from simfuse.cluster.greedy import Graph
from simfuse.cluster.picking import Scorer, read_input
from simfuse.composing import Measure
from simfuse.engine.progress import progress_bar
from simfuse.engine.schedule import Indices
from simfuse.engine.sinks.degrees import degrees
from simfuse.engine.sinks.strictly_nearest import NanPair, strictly_nearest
from simfuse.engine.sinks.strictly_within import strictly_within
from simfuse.engine.sinks.within import within
from simfuse.measures.formula import Traits
from simfuse.options import NanPolicy, Options, read_options
from simfuse.search import boxes
from simfuse.search.neighbors import NO_K, own_values, read_wanted
from simfuse.search.task import Found, Task

EDGES_PER_ROW = 32  # at most, in a graph that is listed
SAMPLED_PAIRS = 8  # for each row
SAMPLED_COPIES = 3  # as many are expected if a fifth of the rows are copies
FEWEST_FOR_COPIES = 2000  # rows, to pay for looking
FEWEST_CANDIDATES, MOST_CANDIDATES = 64, 512  # for centres, that are judged at a time


def butina(
    X: Any,
    metric: str | Measure,
    radius: float | None = None,
    *,
    min_similarity: float | None = None,
    checks: bool = True,
    dtype: DTypeLike | None = None,
    workers: int | None = None,
    progress: bool = False,
    nan_policy: NanPolicy = "propagate",
    **params: Any,
) -> tuple[Indices, Indices]:
    """Butina's clusters, each of the rows within a limit of its centre.

    Rows take turns by their number of neighbours, the most first, and on a tie the higher
    index. A row that is still free becomes a centre, and takes its free neighbours. That is
    RDKit's ``Butina.ClusterData`` without reordering. Memory is O(n) for any limit.

    Parameters
    ----------
    X : array, frame, sparse rows or Bits
        With ``metric="precomputed"``, a square matrix, or a condensed vector in the order of
        `simfuse.pdist`. RDKit's lists are in another order.
    metric : str or Measure
        Any symmetric measure.
    radius, min_similarity : float
        Give one. A pair exactly on it is within it.
    checks : bool
        Refuse rows that look like a square matrix of distances.
    dtype, workers, progress, nan_policy, **params
        As in `simfuse.pdist`. No cluster depends on `workers`.

    Returns
    -------
    labels : ndarray of shape (n,)
        From 0, in the order in which the clusters were formed.
    centers : ndarray of shape (n_clusters,)
        ``centers[label]`` is a row.

    Raises
    ------
    ValueError
        If a pair is NaN, or a distance is negative.

    Warns
    -----
    UserWarning
        Of rows with under half the cells of the median row, under a measure such as Gower's,
        unless `min_overlap` is given. They are no centre and no neighbour. Each joins its
        nearest centre, even beyond the limit.

    Examples
    --------
    >>> sf.cluster.butina([[0], [1], [2], [7], [8], [20]], "euclidean", 1)
    (array([0, 0, 0, 1, 1, 2]), array([1, 4, 5]))
    """
    options = read_options(workers, progress, dtype, nan_policy, params)
    wanted = read_wanted(options, Traits(has_range=False), None, NO_K, radius, min_similarity)
    if wanted.similarity and is_precomputed(metric):
        raise ValueError("A precomputed X holds distances, so give radius, not min_similarity")
    distances = read_input(X, metric, params, options, "butina", checks)
    traits = distances.plan.traits if distances.plan and wanted.similarity else Traits()
    read_wanted(options, traits, None, NO_K, radius, min_similarity)  # now for its range
    if wanted.similarity:
        distances = as_similarities(distances)
    else:
        distances.refuse_negative()
    spheres = Spheres(distances, wanted.limit, options)
    if (is_thin := distances.thin_rows("is no centre and no neighbour")) is None:
        return spheres.clusters()
    thin, others = np.flatnonzero(is_thin), np.flatnonzero(~is_thin)
    labels = np.empty(distances.n, np.int64)
    labels[others], centers = spheres.take(others).clusters()
    labels[thin] = spheres.nearest(thin, others[centers])
    return labels, others[centers]


def as_similarities(distances: Distances) -> Distances:
    """Minus those of `psim`, so that the least is still the nearest."""
    assert distances.plan is not None
    plan = distances.plan.using(similarity=True)
    plan.definition.formula.check(plan.tables, False, True)
    (program,), facts = plan.ready(("values",), False, None)
    pairs = distances.pairs._replace(program=program, bindings=facts)
    return distances._replace(pairs=pairs, plan=plan)


def in_turn(counts: Indices, rows: Indices | None = None) -> Indices:
    """The greatest count first, and among equals the one that stands for the highest row."""
    return np.argsort(-(counts << 31 | (np.arange(len(counts)) if rows is None else rows)))


def numbered(leaders: Indices, order: Indices) -> tuple[Indices, Indices]:
    """The labels and the centres, from each row's centre."""
    centers, labels = order[leaders[order] == order], np.empty(len(order), np.int64)
    labels[centers] = np.arange(len(centers))
    return labels[leaders], centers


class Spheres(NamedTuple):
    distances: Distances
    limit: float
    options: Options  # whose dtype is the caller's: values are rounded to it

    @property
    def quiet(self) -> Options:
        return self.options._replace(progress=False)

    def take(self, rows: Indices) -> Spheres:
        return self._replace(distances=self.distances.take(rows))

    @contextlib.contextmanager
    def naming_nan(self, left: Indices | None = None, right: Any = None) -> Iterator[None]:
        """For a job on these rows, which by default are all."""
        try:
            yield
        except NanPair as pair:
            i, j = pair.args
            i, j = i if left is None else left[i], j if right is None else right[j]
            raise self.distances.error(i, j, np.nan) from None

    def nearest(self, rows: Indices, others: Indices) -> Indices:
        """For each row, the place of the nearest among the others."""
        pairs = self.distances.take(rows).pairs
        pairs = pairs._replace(right=self.distances.take(others).pairs.left)
        with self.naming_nan(rows, others):
            return strictly_nearest(pairs, 1, self.quiet)[1][:, 0]

    def clusters(self) -> tuple[Indices, Indices]:
        n = self.distances.n
        if self.has_many_copies():
            return self.of_distinct_rows() or self.by_counting()
        if (graph := self.graph(n)) is None:
            return self.by_counting()
        order = in_turn(graph.totals(np.ones(n, np.int64)))
        return numbered(graph.leaders(order), order)

    def sample(self) -> Spheres:
        """A clump that it can miss has too few pairs to matter."""
        n = self.distances.n
        size = min(math.isqrt(2 * SAMPLED_PAIRS * n), n)
        return self.take(np.sort(np.random.default_rng(0).choice(n, size, replace=False)))

    def has_many_copies(self) -> bool:
        if self.distances.is_stored or self.distances.n < FEWEST_FOR_COPIES:
            return False
        firsts = first_copies(self.sample().distances.pairs.left)
        return len(firsts) - len(np.unique(firsts)) >= SAMPLED_COPIES

    def graph(self, n: int) -> Graph | None:
        """Unless it has too many edges for an input of n rows."""
        if self.edges_expected() > EDGES_PER_ROW * n:
            return None
        try:
            return Graph(self.distances.n, self.edges())
        except MemoryError:
            return None

    def edges_expected(self) -> float:
        n = self.distances.n
        if n <= 2 * EDGES_PER_ROW:
            return 0
        with (sample := self.sample()).naming_nan():
            counts = degrees(sample.distances.pairs, self.limit, self.quiet)
        return counts.sum() / 2 * (n / len(counts)) ** 2

    def task(self) -> Task | None:
        if (task := routes.task_of(self.distances)) is None:
            return None
        return Task(task.plan.using(options=self.options), task.pairs, self.limit)

    def edges(self) -> Found:
        for screen in (boxes, *routes.SCREENS) if (task := self.task()) else ():
            if (found := screen.find_within(task)) is not None:
                self.refuse_skipped_nan()
                return found
        with self.naming_nan():
            return strictly_within(self.distances.pairs, self.limit, self.options)

    def own_values(self) -> Any:
        return own_values(self.distances.pairs, self.quiet)[0][:, 0]

    def refuse_skipped_nan(self) -> None:
        """Under a screen's measures, such a pair has a row that is NaN with itself."""
        if len(suspects := np.flatnonzero(np.isnan(self.own_values()))):
            routes.Passes(self.distances._replace(options=self.quiet)).nearest(1, suspects)

    def of_distinct_rows(self) -> tuple[Indices, Indices] | None:
        """If their graph fits. Among copies, the last has the first turn."""
        n = self.distances.n
        rows, firsts = np.arange(n), first_copies(self.distances.pairs.left)
        copied, is_apart = np.flatnonzero(np.bincount(firsts) > 1), np.zeros(n, bool)
        is_apart[copied] = ~(self.take(copied).own_values() <= self.limit)
        firsts = np.where(is_apart[firsts], rows, firsts)
        distinct, places = np.flatnonzero(firsts == rows), (firsts == rows).cumsum()[firsts] - 1
        if (graph := self.take(distinct).graph(n)) is None:
            return None
        np.maximum.at(lasts := distinct.copy(), places, rows)
        order = in_turn(graph.totals(np.bincount(places)), lasts)
        labels, centers = numbered(graph.leaders(order), order)
        return labels[places], lasts[centers]

    def counts(self) -> Indices:
        """Of each row's neighbours."""
        task, limit, n = self.task(), self.limit, self.distances.n
        walk = task and boxes.Walk.of(task, 0)
        with self.naming_nan(walk and walk.queries, walk and walk.tree.order):
            pairs = walk and walk.probed(lambda sample, quiet: degrees(sample, limit, quiet))
            if walk and pairs and len(walk.queries) == n:
                self.refuse_skipped_nan()
                counts = np.empty(n, np.int64)
                counts[walk.queries] = degrees(pairs, limit, self.options)
                return counts - (self.own_values() <= limit)
        with self.naming_nan():
            return degrees(self.distances.pairs, limit, self.options)

    def by_counting(self) -> tuple[Indices, Indices]:
        order, n = in_turn(counts := self.counts()), self.distances.n
        leaders, free, size = np.arange(n), order[counts[order] > 0], FEWEST_CANDIDATES
        scorer = Scorer.of(self.distances, self.options.dtype)
        with progress_bar(len(free) * n, self.options.progress) as advance:
            while before := len(free):
                batch, free = free[:size], free[size:]
                edges = within(self.distances.take(batch).pairs, self.limit, self.quiet)
                leaders[batch] = batch[Graph(len(batch), edges).leaders(np.arange(len(batch)))]
                centers = batch[leaders[batch] == batch]
                places = scorer.least(centers, free, self.limit)
                is_taken = places < np.inf
                leaders[free[is_taken]] = centers[places[is_taken].astype(np.intp)]
                free, size = free[~is_taken], min(2 * size, MOST_CANDIDATES)
                advance((before - len(free)) * n)
        return numbered(leaders, order)
