"""Chooses the stages that merge a tree within the memory, and runs them."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from simfuse.cluster.distances import Distances
from simfuse.cluster.links import Criterion, Links, too_large
from simfuse.cluster.merging import FullRows, Method, Rising, ShortLists, Stage, Status, Tree
from simfuse.cluster.row_cache import RowCache
from simfuse.engine import memory
from simfuse.engine.expression import Floats
from simfuse.engine.progress import progress_bar
from simfuse.engine.schedule import Indices
from simfuse.options import FLOAT64, Options, number

DEFAULT_MEMORY = 10**9
FEW = 1000  # clusters, whose whole matrix is quicker than a pass to list their best links
LINK_COST, GATHER_COST = 33.0, 14.0  # nanoseconds, as pairs count them: see `Agglomeration`
FEWEST_LISTED, USUALLY_LISTED, MOST_LISTED, BYTES_PER_LISTED = 8, 16, 128, 64
ROWS_PER_LISTED = 600  # then listing costs about a third of its pass
DEAR_PAIR = 6.0  # nanoseconds, beyond which reading a stored distance is quicker
STORED_SHARE = 0.6  # of the memory, that the rows' own matrix may take
MOST_PASSES = 8  # beyond which rows in a cache are expected to be quicker
LINKS_PER_STEP = 1 << 22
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


def is_merged_at_once(n: int, criterion: Criterion, limit: float | None) -> bool:
    """From the condensed vector, by `merge_condensed`."""
    return not criterion.is_reducible or (n <= FEW and 12 * n * n <= or_default(limit))


def merge_condensed(
    values: Floats, n: int, criterion: Criterion, options: Options, is_own: bool
) -> Tree:
    """The values must be finite, unless the criterion has a link. Its own it overwrites."""
    tree = Tree(n, criterion.method, criterion.epsilon)
    if criterion.is_reducible:
        stage: Any = FullRows(tree, None, np.empty((n, n)))
        stage.take_condensed(criterion.links(values, values if is_own else None))
    else:
        out = values if is_own else memory.allocate(values.shape, FLOAT64)
        stage = Rising(
            tree, None, criterion.links(values, out, options._replace(progress=False))
        )
    run_stage(stage, options)
    return tree


def run_stage(
    stage: Stage, options: Options, resume: Callable[[Status], bool] | None = None
) -> None:
    """`resume` says whether to go on after the stage has halted."""
    status, left = stage.advance(0 if options.progress else LINKS_PER_STEP), stage.count
    if status == Status.DONE:
        return
    with progress_bar(math.comb(left, 2), options.progress, "merging") as advance:
        while status != Status.DONE:
            if status != Status.GOING and not (resume or refuse)(status):
                break
            status = stage.advance(LINKS_PER_STEP)
            advance(math.comb(left, 2) - math.comb(stage.count, 2))
            left = stage.count
        advance(math.comb(left, 2))


def refuse(_: Status) -> bool:
    raise too_large()


def merge_distances(distances: Distances, criterion: Criterion, limit: float | None) -> Tree:
    """For a reducible criterion."""
    n, room, cost = distances.n, or_default(limit), distances.pairs.job().pair_cost
    tree = Tree(n, criterion.method, criterion.epsilon)
    if criterion.method == Method.SINGLE and criterion.epsilon == 0:
        from simfuse.cluster.spanning import minimum_tree

        edges, lengths = minimum_tree(distances)
        if criterion.link is None and (is_bad := ~np.isfinite(lengths)).any():
            raise distances.error(*edges[is_bad.argmax()], lengths[is_bad.argmax()])
        tree.join(np.ascontiguousarray(edges, np.int64), criterion.links(lengths.astype(float)))
        return tree
    if criterion.link is None:
        firsts = distances.first_copies()
        copies = np.flatnonzero(firsts < np.arange(n))
        tree.join(np.column_stack([firsts[copies], copies]), np.zeros(len(copies)), True)
    # A user's function may not be symmetric, and only a stored pair has its sides in order.
    is_dear = cost > DEAR_PAIR or not (
        distances.plan is None or distances.plan.traits.is_symmetric
    )
    if distances.plan and is_dear and may_store(n, limit) and tree.count > 0.7 * n:
        distances, room = distances.stored(), left_by_matrix(n, limit)
    Agglomeration(Links(distances, criterion, tree), room).run()
    return tree


class Agglomeration:
    def __init__(self, links: Links, room: float) -> None:
        self.links, self.tree, self.room = links, links.tree, room
        self.options, self.rows = links.distances.options, links.tree.count

    def run(self) -> None:
        tree, fitting = self.tree, max(math.sqrt(min(self.room, 1e18) / 8), 2 * FEWEST_LISTED)
        # For so few clusters, merging in a matrix takes less than another pass would save.
        distances = self.links.distances
        cost = GATHER_COST if distances.is_stored else distances.pairs.job().pair_cost + 1
        few = max(FEW, self.rows * math.sqrt(min(cost, GATHER_COST) / LINK_COST))
        shrinking = math.inf  # the logarithm of the factor by which the last lists did
        while (count := tree.count) > 1:
            if count <= fitting and (count <= few or shrinking < 0.3):
                self.merge_in_matrix(tree.roots())
            elif math.log(count / fitting) > MOST_PASSES * shrinking:
                self.merge_in_cache(tree.roots())
                shrinking = math.inf
            else:
                self.merge_in_lists(tree.roots())
                shrinking = math.log(count / tree.count)

    def merge_in_matrix(self, clusters: Indices) -> None:
        matrix = memory.allocate((len(clusters),) * 2, FLOAT64, LESS_MEMORY)
        stage = FullRows(self.tree, clusters, matrix)
        self.links.each_block(self.links.side(clusters), stage.take_block)
        run_stage(stage, self.options)

    def merge_in_cache(self, clusters: Indices) -> None:
        count = len(clusters)
        rows = min(max(int(self.room / 8 / count), FEWEST_LISTED), count - 1, 4096)
        matrix = memory.allocate((rows, count), FLOAT64, LESS_MEMORY)
        cache = RowCache(self.links, clusters, matrix, MOST_PASSES // 2 * self.rows)
        run_stage(
            cache.stage,
            self.options,
            lambda s: cache.fetch() if s == Status.WAITING else refuse(s),
        )

    def merge_in_lists(self, clusters: Indices) -> None:
        links, count = self.links, len(clusters)
        k = USUALLY_LISTED
        if len(clusters) < self.rows or not links.distances.is_stored:
            k = min(max(self.rows**2 // count // ROWS_PER_LISTED, k), MOST_LISTED)
        k = int(min(k, max(self.room / count / BYTES_PER_LISTED, FEWEST_LISTED), count - 1))
        stage = ShortLists(self.tree, clusters, *self.best_keys(clusters, k), links.asking)
        stage.budget = self.rows * (self.rows // 8 + 300 * k)

        def refuse_link(status: Status) -> bool:
            if status == Status.FAILED:
                raise links.asking.worker.failure()
            raise links.not_finite(*stage.not_finite())

        run_stage(stage, self.options, refuse_link)

    def best_keys(self, clusters: Indices, k: int) -> tuple[Floats, Indices]:
        links, criterion = self.links, self.links.criterion
        has_copies = self.rows < self.tree.n
        if len(clusters) < self.rows or (has_copies and criterion.method == Method.WARD):
            return links.best_keys(clusters, k)
        # Between single rows, the least keys are those of the nearest.
        rows = self.tree.members(clusters)[0]
        distances = links.distances.take(rows) if has_copies else links.distances
        values, others = distances.nearest(k, scatters_ties=True)
        distances.check_short_rows(others)
        keys = criterion.links(values.astype(np.float64, copy=False))
        if not np.isfinite(ends := keys[:, [0, -1]]).all():
            row, end = np.argwhere(~np.isfinite(ends))[0]
            raise links.not_finite(clusters[row], clusters[others[row, -end]])
        return keys, others
