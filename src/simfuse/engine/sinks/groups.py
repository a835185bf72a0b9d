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
TALLEST, MOST_CELLS = 256, 1 << 18  # of a block and of its part, which should stay in cache
SLOWEST_BLOCK = 30e6  # nanoseconds, for one that a large right group makes wide


class Reduction(NamedTuple):
    aggregate: int
    of_squares: bool = False
    mean: int = 0  # the address of a `contract.Mean`, which takes the place of the sum


class Groups(Sink):
    """For groups of consecutive rows, which begin at the `starts` and end at the last of them.

    It calls deliver(cells, first left group, first right group) for blocks that cover the
    pairs of groups i < j. No block depends on the threads, and so no sum does. A left group
    that is too tall for a block is cut into pieces, whose cells `add_part` joins, given the new
    piece's share of the rows so far.
    """

    kind, label = "groups", "linking"

    def __init__(
        self,
        starts: Indices,
        weights: Floats,  # of the rows, in a sum
        reduction: Reduction,
        deliver: Callable[[Floats, int, int], None],
        add_part: Callable[[Floats, Floats, float], None],
    ) -> None:
        self.starts, self.weights, self.reduction = starts, weights, reduction
        self.deliver, self.add_part = deliver, add_part
        self.unfinished: dict[int, Floats] = {}  # by first right group

    def run(self, pairs: Pairs, options: Options, tallest: int) -> None:
        job, starts = pairs._replace(right=pairs.left).job(), self.starts
        sizes = np.diff(starts)
        height = SLOWEST_BLOCK / job.pair_cost / sizes.max()
        self.height = int(min(max(height // 4 * 4, 4), tallest))
        tall = np.flatnonzero(sizes > self.height)
        cuts = [np.arange(starts[group], starts[group + 1], self.height) for group in tall]
        right = grouping(starts)
        left = grouping(np.unique(np.concatenate([starts, *cuts]))) if cuts else right
        weights = np.append(self.weights, np.zeros(PADDING)).astype(job.program.dtype)
        self.groups, self.state = right[0], (*left, weights, *right, weights, *self.reduction)
        schedule.run(job, self, options, is_cut=True)

    def bands(self) -> Iterator[tuple[int, int, int]]:
        """Their first group, and their top and bottom rows."""
        starts, group = self.starts, 0
        while group < len(starts) - 2:
            top = int(starts[group])
            end = max(int(starts.searchsorted(top + self.height, "right")) - 1, group + 1)
            for row in range(top, starts[end], self.height):
                yield group, row, min(row + self.height, int(starts[end]))
            group = end

    def blocks(self, job: Job, threads: int) -> list[Block]:
        return list(self.cut(job))

    def cut(self, job: Job) -> Iterator[Block]:
        starts, panel, rows = self.starts, job.panel_rows, min(self.height, job.n_left)
        width = max(int(LONGEST_BLOCK / 2 / job.pair_cost / rows), 4 * job.tile_columns)
        # A block starts on a panel, and its first group is the first that starts within it.
        cuts, group = [], 0
        while group < len(starts) - 1:
            cuts.append(int(starts[group]) // panel * panel)
            end = int(starts.searchsorted(starts[group] + width))
            group = min(end, group + MOST_CELLS // rows)
        stops = [*starts[starts.searchsorted(cuts[1:])].tolist(), job.n_right]
        for group, top, bottom in self.bands():
            first = int(starts[group + 1])
            for start, stop in zip(cuts, stops, strict=True):
                if stop > first:
                    yield Block(top, bottom, max(start, first // panel * panel), stop)

    def digest(self, block: tuple[int, int, int, int], part: memoryview) -> Any:
        top, bottom, start, stop = block
        starts, groups = self.starts, self.groups
        leading, group = int(groups[start]), int(starts.searchsorted(top, "right")) - 1
        first = leading + bool(starts[leading] < start)
        cells = np.frombuffer(part).reshape(-1, groups[stop - 1] + 1 - leading)
        cells = cells[:, first - leading :]
        if starts[group] == top and starts[group + 1] <= bottom:
            return self.deliver(cells, group, first)
        return cells[0].copy(), group, first, top, bottom

    def merge(self, part: Any) -> None:
        cells, group, first, top, bottom = part
        start, stop = self.starts[group : group + 2]
        if top > start:
            self.add_part(self.unfinished[first], cells, (bottom - top) / (bottom - start))
        else:
            self.unfinished[first] = cells
        if bottom == stop:
            self.deliver(self.unfinished.pop(first)[None], group, first)


def grouping(starts: Indices) -> tuple[Indices, Indices, Indices]:
    """The first fields of the kernel's `Grouping`."""
    sizes = np.diff(starts)
    changes = np.flatnonzero(np.diff(sizes, prepend=0, append=0))
    groups = np.repeat(np.arange(len(sizes)), sizes)
    return groups, starts, np.repeat(changes[1:], np.diff(changes))
