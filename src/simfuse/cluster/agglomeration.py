"""Chooses the stages that merge a tree within the memory, and runs them."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simfuse.cluster.distances import Distances
from simfuse.cluster.links import Criterion, Links, too_large
from simfuse.cluster.merging import (
    Matrix,
    Method,
    Rising,
    ShortLists,
    Stage,
    Status,
    Tree,
    prim,
)
from simfuse.cluster.spanning import minimum_tree
from simfuse.engine import memory
from simfuse.engine.expression import Floats
from simfuse.engine.progress import progress_bar
from simfuse.engine.schedule import Indices
from simfuse.options import FLOAT64, Options, number

DEFAULT_MEMORY = 10**9
FEW = 1000  # clusters, whose whole matrix is quicker than a pass to list their best links
LINK_COST, GATHER_COST = 33.0, 14.0  # nanoseconds, as pairs count them: see `Agglomeration`
FEWEST_LISTED, USUALLY_LISTED, MOST_LISTED, BYTES_PER_LISTED = 8, 16, 512, 56
ROWS_PER_LISTED = 600  # then listing costs about a third of its pass
DEAR_PAIR = 6.0  # nanoseconds, beyond which reading a stored distance is quicker
STORED_SHARE = 0.6  # of the memory, that the rows' own matrix may take
LEAST_YIELD, FRONT_YIELD, FRONT_SHARE, DENSE_FRONT = 0.2, 0.25, 1 / 3, 0.5
FEWEST_IN_A_MATRIX = 64  # whatever the memory
LINKS_PER_STEP, ALL_AT_ONCE = 1 << 22, 100  # so few rows take one step
LESS_MEMORY = "Pass a smaller memory."


def read_memory(given: Any) -> float | None:
    if given is None:
        return None
    if isinstance(given, bool) or not number(given, "memory") >= 0:
        raise ValueError(f"memory must be a number of bytes, at least 0, not {given!r}")
    return float(given)


def check_matrix_fits(n: int, limit: float | None, what: str, advice: str) -> None:
    """For work that must store it. Only a `limit` that the caller has set holds it back."""
    size = 4 * n * (n - 1)
    needs = f"{what} stores the matrix of {n} rows, which takes {memory.describe_size(size)}"
    if limit is not None and size > limit:
        raise MemoryError(f"{needs}, more than memory={limit:.0f}. {advice}")
    if size > memory.ALWAYS_FITS and size > memory.available_bytes():
        raise MemoryError(f"{needs}, more than is available. {advice}")


def or_default(limit: float | None) -> float:
    return DEFAULT_MEMORY if limit is None else limit


def may_store(n: int, limit: float | None) -> bool:
    return 4 * n * (n - 1) <= STORED_SHARE * or_default(limit)


def left_by_matrix(n: int, limit: float | None) -> float:
    return or_default(limit) - 4 * n * (n - 1)


def is_merged_at_once(
    n: int, criterion: Criterion, limit: float | None, is_stored: bool = False
) -> bool:
    """From the condensed vector, by `merge_condensed`. A pass is dearer on stored values."""
    is_few = n <= FEW * (2 if is_stored else 1.4) and 12 * n * n <= or_default(limit)
    return is_few or not criterion.is_reducible


def merge_condensed(
    values: NDArray[Any], n: int, criterion: Criterion, options: Options, is_own: bool
) -> Tree:
    """The values must be finite, unless the criterion has a link. Its own it overwrites."""
    tree = Tree(n, criterion.method, criterion.epsilon)
    if criterion.is_reducible:
        values = np.ascontiguousarray(values, np.float64)
    if criterion.method == Method.SINGLE and criterion.link is None:
        tree.join(*prim(values, n))
        return tree
    if criterion.is_reducible:
        stage: Any = Matrix(tree, None, np.inf, np.empty((n, n)))
        if criterion.link is not None:
            values = criterion.links(values, values if is_own else None)
        stage.take_condensed(values)
    else:
        out = values if is_own else memory.allocate(values.shape, FLOAT64)
        stage = Rising(
            tree, None, criterion.links(values, out, options._replace(progress=False))
        )
    if n <= ALL_AT_ONCE and not options.progress:
        status = stage.advance(LINKS_PER_STEP)
    else:
        with merging_bar(tree, options) as report:
            status = run_stage(stage, report)
    if status != Status.DONE:
        raise too_large()
    return tree


@contextlib.contextmanager
def merging_bar(tree: Tree, options: Options) -> Iterator[Callable[[], None]]:
    """Counts down the pairs of clusters that are left, at each call."""
    left = math.comb(tree.n, 2)
    with progress_bar(left, options.progress, "merging") as advance:

        def report() -> None:
            nonlocal left
            advance(left - (left := math.comb(tree.count, 2)))

        report()
        yield report


def run_stage(stage: Stage, report: Callable[[], None]) -> Status:
    """Until it halts."""
    while (status := stage.advance(LINKS_PER_STEP)) == Status.GOING:
        report()
    report()
    return status


def merge_distances(distances: Distances, criterion: Criterion, limit: float | None) -> Tree:
    """For a reducible criterion."""
    n, room, cost = distances.n, or_default(limit), distances.pairs.job().pair_cost
    tree = Tree(n, criterion.method, criterion.epsilon)
    if criterion.method == Method.SINGLE and criterion.epsilon == 0:
        edges, lengths = minimum_tree(distances)
        tree.join(np.ascontiguousarray(edges, np.int64), criterion.links(lengths))
        return tree
    if criterion.link is None:
        firsts = distances.first_copies()
        copies = np.flatnonzero(firsts < np.arange(n))
        tree.join(np.column_stack([firsts[copies], copies]), np.zeros(len(copies)), True)
    if cost > DEAR_PAIR and distances.plan and may_store(n, limit) and tree.count > 0.7 * n:
        distances, room = distances.stored(), left_by_matrix(n, limit)
    distances.refuse_negative()
    with merging_bar(tree, distances.options) as report:
        stages = Agglomeration(Links(distances, criterion, tree), room, report)
        stages.merge(tree.left_of(np.arange(n), 0), np.inf, False)
    return tree


class Agglomeration:
    """Each stage takes a pass over the pairs of its clusters' rows.

    Lists merge about half of the clusters, until a matrix can finish. But where all rows are
    nearest to the same few, as with heavy tails, only those few can merge. Then the clusters
    with the lowest floors are a problem of their own, up to the lowest floor of the others.
    """

    def __init__(self, links: Links, room: float, report: Callable[[], None]) -> None:
        self.links, self.tree, self.room, self.report = links, links.tree, room, report
        distances, self.rows = links.distances, links.tree.count
        # For so few clusters, merging in a matrix takes less than another pass would save.
        self.pair_cost = distances.pairs.job().pair_cost
        cost = GATHER_COST if distances.is_stored else self.pair_cost + 1
        few = max(FEW, self.rows * math.sqrt(min(cost, GATHER_COST) / LINK_COST))
        self.few = int(min(few, max(math.sqrt(room / 8), FEWEST_IN_A_MATRIX)))
        self.front = int(min(self.few, max(FEW, DENSE_FRONT * few)))

    def merge(self, clusters: Indices, ceiling: float, is_stalled: bool) -> None:
        tree = self.tree
        while (count := len(clusters)) > self.few:
            merges = tree.merges
            if is_stalled:
                size = max(int(FRONT_SHARE * count), self.front)
                front, lowest = self.lowest(clusters, size)
                self.merge(front, min(lowest, ceiling), True)
                clusters = tree.left_of(clusters, merges)
                is_stalled = tree.merges - merges >= FRONT_YIELD * size
            else:
                clusters = tree.left_of(self.merge_in_lists(clusters, ceiling), tree.merges)
                is_stalled = len(clusters) > (1 - LEAST_YIELD) * count
        if count > 1:
            self.merge_in_matrix(clusters, ceiling)

    def lowest(self, clusters: Indices, count: int) -> tuple[Indices, float]:
        """Those with the lowest floors, and the lowest of the others."""
        floors = self.tree.floors(clusters)
        order = np.argsort(floors, kind="stable")
        return clusters[np.sort(order[:count])], floors[order[count]]

    def merge_in_matrix(self, clusters: Indices, ceiling: float) -> None:
        links = memory.allocate((len(clusters),) * 2, FLOAT64, LESS_MEMORY)
        stage = Matrix(self.tree, clusters, ceiling, links)
        self.links.each_block(clusters, stage.take_block)
        if run_stage(stage, self.report) != Status.DONE:
            raise too_large()
        stage.close()

    def merge_in_lists(self, clusters: Indices, ceiling: float) -> Indices:
        """Returns those that may yet merge below the ceiling."""
        links, count, k = self.links, len(clusters), USUALLY_LISTED
        rows = self.tree.count_rows(clusters)
        if count < rows or not links.distances.is_stored:
            k = min(max(rows**2 // count // ROWS_PER_LISTED, k), MOST_LISTED)
        k = int(min(k, max(self.room / count / BYTES_PER_LISTED, FEWEST_LISTED), count - 1))
        stage = ShortLists(
            self.tree, clusters, ceiling, *self.best_keys(clusters, k), links.asking
        )
        # Listed pairs are dearer for sparse rows, which then have no lists by column.
        dearness = max(links.asking.pair_cost / self.pair_cost, 1)
        stage.budget = int(rows * (rows / 8 + 60 * k) / dearness**0.5)
        if (status := run_stage(stage, self.report)) == Status.FAILED:
            raise links.asking.worker.failure()
        if status == Status.NOT_FINITE:
            raise links.not_finite(*stage.not_finite())
        return stage.close()

    def best_keys(self, clusters: Indices, k: int) -> tuple[Floats, Indices]:
        links, criterion = self.links, self.links.criterion
        has_copies = self.rows < self.tree.n
        if len(clusters) < self.rows or (has_copies and criterion.method == Method.WARD):
            return links.best_keys(clusters, k)
        # Between single rows, the least keys are those of the nearest.
        rows = self.tree.members(clusters)[0]
        distances = links.distances.take(rows) if has_copies else links.distances
        values, others = distances.nearest(k)
        distances.check_short_rows(others)
        row = values[:, 0].argmin()
        if criterion.method == Method.WARD and values[row, 0] < 0:
            raise distances.error(row, others[row, 0], values[row, 0])
        keys = criterion.links(values.astype(np.float64, copy=False))
        if not np.isfinite(ends := keys[:, [0, -1]]).all():
            row, end = np.argwhere(~np.isfinite(ends))[0]
            raise links.not_finite(clusters[row], clusters[others[row, -end]])
        return keys, others
