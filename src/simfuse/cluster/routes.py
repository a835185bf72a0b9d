"""The two ways in which a spanning tree reaches its pairs: by passes, or through boxes.

Each lists the rows' nearest neighbours, and finds the edges that those lists leave open.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from simfuse.cluster.distances import Distances
from simfuse.engine.expression import Floats
from simfuse.engine.schedule import Indices, Pairs
from simfuse.engine.sinks import abreast
from simfuse.engine.sinks.bridges import Bridges, Grouped, bridges
from simfuse.engine.sinks.nearest import nearest
from simfuse.engine.sinks.strictly_nearest import NanPair, strictly_nearest
from simfuse.search import bit_counts, boxes, byte_products, inverted_lists
from simfuse.search.kept import take_rows
from simfuse.search.neighbors import FEWEST_ROWS, own_values
from simfuse.search.task import Best, Task

# Under their measures a pair is NaN only if one of its rows is NaN with itself.
SCREENS: list[Any] = [byte_products, bit_counts, inverted_lists]
# A table of the edges between each two components may have so many cells for each row. It may
# have more, up to a limit, while they take less time than a pass, at so many nanoseconds each.
CELLS_PER_ROW, MOST_SPARE_CELLS, CELL_COST = 16, 1 << 21, 350.0
ROUNDS_PER_TABLE = 3  # that such a table saves, about
SAMPLE_GROWTH = 16
SCATTERED_READ = 8  # the cost of a stored pair out of its order


def task_of(distances: Distances) -> Task | None:
    """If a screen may serve: see `Distances.nearest`."""
    if distances.plan is None or distances.plan.definition.learnt or distances.n < FEWEST_ROWS:
        return None
    return Task(distances.plan, distances.pairs)


class Passes(NamedTuple):
    distances: Distances
    spare_neighbors: int = 0  # beyond those that the cores need

    @property
    def order(self) -> Indices:
        return np.arange(self.distances.n)

    def against_all(self, rows: Indices) -> Pairs:
        pairs = self.distances.pairs
        return pairs._replace(left=take_rows(pairs.left, rows), right=pairs.left, own=rows)

    def nearest(self, k: int, rows: Indices | None = None) -> Best:
        """Refuses any NaN pair of these rows, which by default are all."""
        distances = self.distances
        if rows is None and (best := self.screened(k)) is not None:
            return best
        pairs = distances.pairs if rows is None else self.against_all(rows)
        try:
            return strictly_nearest(pairs, k, distances.options)
        except NanPair as pair:
            i, j = pair.args
            raise distances.error(i if rows is None else rows[i], j, np.nan) from None

    def screened(self, k: int) -> Best | None:
        distances = self.distances
        for screen in SCREENS if (task := task_of(distances)) else ():
            if (best := screen.find_best(task, k)) is not None:
                own = own_values(distances.pairs, distances.options)[0]
                if len(suspects := np.flatnonzero(np.isnan(own))):
                    self.nearest(1, suspects)
                distances.check_short_rows(best[1])
                return best
        return None

    def bridges(self, all_rows: Grouped, searching: Indices, limits: Floats) -> Bridges:
        """Those from the `searching` rows that beat their component's limit. Where it pays,
        instead the shortest between each two components, which finish the tree."""
        distances, n, count = self.distances, self.distances.n, len(limits)
        sizes, is_stored = np.bincount(all_rows.groups), distances.plan is None
        whole = (n * n - (0 if is_stored else int(sizes @ sizes))) / 2
        part = len(searching) * n * (SCATTERED_READ if is_stored else 1)
        worth = min(whole * distances.pairs.program.pair_cost / CELL_COST, MOST_SPARE_CELLS)
        fits = count * count <= max(CELLS_PER_ROW * n, worth)
        if fits and whole < part * min(ROUNDS_PER_TABLE, count - 1):
            limits = np.full((count, count), np.inf)
        elif part < whole:
            pairs, left = self.against_all(searching), all_rows.take(searching)
            found = bridges(pairs, left, all_rows, limits, distances.options)
            return found._replace(left=searching[found.left])
        if is_stored:
            return bridges(distances.pairs, all_rows, all_rows, limits, distances.options)
        # Sorted by component, a row needs only the rows beyond its own.
        order = np.argsort(all_rows.groups, kind="stable")
        in_order = all_rows.take(order)
        reach = sizes.cumsum()[in_order.groups], np.full(n, n)
        pairs = distances.take(order).pairs
        found = bridges(pairs, in_order, in_order, limits, distances.options, reach)
        return found._replace(left=order[found.left], right=order[found.right])


class Boxed(NamedTuple):
    """Its rows are numbered in the order of their k-d tree."""

    walk: boxes.Walk
    spare_neighbors: int = 2  # they cost less than the walks that they save

    @property
    def order(self) -> Indices:
        return self.walk.tree.order

    def nearest(self, k: int, rows: Indices | None = None) -> Best:
        pairs = self.walk.pairs if rows is None else self.walk.some(rows)
        find = abreast.nearest_abreast if abreast.suits(pairs, k) else nearest
        return find(pairs, k, self.walk.task.options)

    def bridges(self, all_rows: Grouped, searching: Indices, limits: Floats) -> Bridges:
        """Those from the `searching` rows that beat their component's limit."""
        (task, tree, *_), limits = self.walk, limits.copy()
        owners, ends = tree.owners(all_rows.groups), np.full((2, len(limits)), -1)
        leaves = 0.0  # that a tile of the last sample has met, to size the blocks
        for rows in stages(searching, limits[all_rows.groups[searching]] == np.inf):
            pairs, left = self.walk.some(rows), all_rows.take(rows)
            assert pairs.boxes is not None and task.embedding is not None
            masked = pairs.boxes._replace(
                leaves_in_reach=max(pairs.boxes.leaves_in_reach, leaves),
                groups=left.groups,
                owners=owners,
                widest=tree.widest_gaps(task, task.embedding, limits),
            )
            options = task.options._replace(
                progress=task.options.progress and rows is searching
            )
            found = bridges(pairs._replace(boxes=masked), left, all_rows, limits, options)
            ends[:, found.cells] = rows[found.left], found.right
            limits[found.cells] = found.lengths
            leaves = masked.visits.sum() / max(len(masked.visits), 1)
        cells = np.flatnonzero(ends[0] >= 0)
        return Bridges(cells, ends[0, cells], ends[1, cells], limits[cells], are_all=False)


def stages(rows: Indices, is_unbounded: NDArray[np.bool_]) -> list[Indices]:
    """Ever larger samples of the rows that know of no edge yet, and then all rows.

    During a walk the reach falls only in steps of up to 6%, and that share of the way to a
    far cluster may take in all its rows. Between two walks it is set exactly.
    """
    found, sample = [rows], rows[is_unbounded]
    while len(sample := sample[::SAMPLE_GROWTH]) >= SAMPLE_GROWTH // 2:
        found.insert(0, sample)
    return found


def route_for(distances: Distances, k: int) -> Passes | Boxed:
    task = task_of(distances)
    walk = task and boxes.Walk.of(task, k)
    # The tree leaves out the rows that have a NaN, which a pass refuses at once.
    if walk is None or len(walk.tree.order) < distances.n:
        return Passes(distances)
    pairs = walk.probed(lambda sample, options: nearest(sample, k, options))
    return Passes(distances) if pairs is None else Boxed(walk._replace(pairs=pairs))
