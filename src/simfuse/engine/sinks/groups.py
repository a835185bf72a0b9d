"""The sum, the least or the greatest value of the pairs between two groups of rows."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from simfuse.engine import schedule
from simfuse.engine.driver import Job
from simfuse.engine.expression import Floats
from simfuse.engine.schedule import LONGEST_BLOCK, Block, Indices, Pairs, Sink
from simfuse.options import Options

PADDING = 64  # the widest group of vectors that reads weights
TALLEST, MOST_CELLS = 256, 1 << 16  # of a block and of its part, which should stay in cache
SLOWEST_BLOCK = 30e6  # nanoseconds, for one that a large right group makes wide


class Grouping(NamedTuple):
    """Of consecutive rows."""

    starts: Indices  # of each group, and the end of the last
    weights: Floats  # of the rows, in a sum


class Reduction(NamedTuple):
    aggregate: int
    of_squares: bool = False
    mean: int = 0  # the address of a `contract.Mean`, which takes the place of the sum


class Groups(Sink):
    """Calls deliver(cells, first left group, first right group) for blocks of groups.

    No block depends on the threads, and so no sum does. A left group that is too tall for one
    is cut into pieces, whose cells `add_part` joins, given the new piece's share of the rows.
    """

    kind, label = "groups", "linking"

    def __init__(
        self,
        left: Grouping,
        right: Grouping,
        reduction: Reduction,
        deliver: Callable[[Floats, int, int], None],
        add_part: Callable[[Floats, Floats, float], None],
        is_triangle: bool,
    ) -> None:
        self.left, self.right, self.reduction = left, right, reduction
        self.deliver, self.add_part, self.is_triangle = deliver, add_part, is_triangle
        self.unfinished: dict[int, Floats] = {}  # by first right group

    def run(self, pairs: Pairs, options: Options, tallest: int = TALLEST) -> None:
        job, starts = pairs.job(), self.left.starts
        self.cost = job.pair_cost
        height = SLOWEST_BLOCK / self.cost / np.diff(self.right.starts).max()
        self.height = int(min(max(height // 4 * 4, 4), tallest))
        sizes = np.diff(starts)
        cuts = [
            np.arange(*starts[g : g + 2], self.height)
            for g in np.flatnonzero(sizes > self.height)
        ]
        self.pieces = np.unique(np.concatenate([starts, *cuts])) if cuts else starts
        fields = []
        for ends, weights in ((self.pieces, self.left.weights), self.right):
            groups = np.repeat(np.arange(len(ends) - 1), np.diff(ends))
            padded = np.append(weights, np.zeros(PADDING)).astype(job.program.dtype, copy=False)
            sizes = np.diff(ends)
            changes = np.flatnonzero(np.diff(sizes, prepend=0, append=0))
            fields += [groups, ends, np.repeat(changes[1:], np.diff(changes)), padded]
        self.state = (*fields, *self.reduction)
        schedule.run(job, self, options, is_cut=True)

    def bands(self) -> Iterator[tuple[int, int, int]]:
        """Their first group, and their top and bottom rows."""
        starts, group = self.left.starts, 0
        while group < len(starts) - 1 - self.is_triangle:
            top = int(starts[group])
            end = max(int(starts.searchsorted(top + self.height, "right")) - 1, group + 1)
            for row in range(top, starts[end], self.height):
                yield group, row, min(row + self.height, int(starts[end]))
            group = end

    def blocks(self, job: Job, threads: int) -> list[Block]:
        starts, panel = self.right.starts, job.panel_rows
        rows = min(self.height, job.n_left)
        width = max(int(LONGEST_BLOCK / 4 / self.cost / rows), 4 * job.tile_columns)
        most = max(MOST_CELLS * job.n_left // rows // len(self.left.starts), 2 * panel)
        # A block starts on a panel, and its first group is the first that starts within it.
        cuts, group = [], 0
        while group < len(starts) - 1:
            cuts.append(int(starts[group]) // panel * panel)
            group = min(int(starts.searchsorted(starts[group] + width)), group + most)
        stops = [*starts[starts.searchsorted(cuts[1:])].tolist(), job.n_right]
        blocks = []
        for group, top, bottom in self.bands():
            first = int(starts[group + 1]) if self.is_triangle else 0
            blocks += [
                Block(top, bottom, max(start, first // panel * panel), stop)
                for start, stop in zip(cuts, stops, strict=True)
                if stop > first
            ]
        return blocks

    def digest(self, block: tuple[int, int, int, int], part: memoryview) -> Any:
        top, bottom, start, stop = block
        starts, groups = self.left.starts, self.state[4]
        leading, group = int(groups[start]), int(starts.searchsorted(top, "right")) - 1
        first = leading + bool(self.right.starts[leading] < start)
        cells = np.frombuffer(part).reshape(-1, groups[stop - 1] + 1 - leading)
        cells = cells[:, first - leading :]
        if starts[group] == top and starts[group + 1] <= bottom:
            return self.deliver(cells, group, first)
        return cells[0].copy(), group, first, top, bottom

    def merge(self, part: Any) -> None:
        cells, group, first, top, bottom = part
        start, stop = self.left.starts[group : group + 2]
        if top > start:
            self.add_part(self.unfinished[first], cells, (bottom - top) / (bottom - start))
        else:
            self.unfinished[first] = cells
        if bottom == stop:
            self.deliver(self.unfinished.pop(first)[None], group, first)
