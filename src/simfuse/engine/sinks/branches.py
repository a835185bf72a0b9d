"""Sums over the pairs of rows that are in the order of a tree's leaves.

Each row but the first starts the right branch of one merge. So the rows after any row fall
into runs, each a whole branch that one merge joins to it.
"""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from simfuse.engine import schedule
from simfuse.engine.driver import Job
from simfuse.engine.expression import Floats
from simfuse.engine.schedule import LONGEST_BLOCK, SHORTEST_BLOCK, Block, Indices, Pairs, Sink
from simfuse.options import Options

SHARES = 16  # of a short job


class BranchSums(Sink):
    kind = "branches"

    def __init__(self, stops: Indices) -> None:
        self.state = (np.ascontiguousarray(stops, np.int64),)
        self.by_branch, self.by_row = np.zeros((2, len(stops)))
        self.squares = 0.0

    def blocks(self, job: Job, threads: int) -> Iterator[Block]:
        """Squares, which have the smallest parts. No sum may depend on the `threads`."""
        duration = min(max(job.duration / SHARES, SHORTEST_BLOCK), LONGEST_BLOCK)
        unit, n = math.lcm(job.tile_rows, job.tile_columns, job.panel_rows), job.n_left
        side = max(round(math.sqrt(duration / job.pair_cost) / unit), 1) * unit
        for top in range(0, n - 1, side):
            for start in range(top, n, side):
                yield Block(top, min(top + side, n), start, min(start + side, n))

    def digest(
        self, block: tuple[int, int, int, int], part: memoryview
    ) -> tuple[tuple[int, int, int, int], Floats]:
        return block, np.frombuffer(part).copy()

    def merge(self, part: tuple[Block, Floats]) -> None:
        (top, bottom, start, stop), sums = part
        end_of_rows = 1 + 3 * (bottom - top)
        rows, early_totals, early_branches = sums[1:end_of_rows].reshape(-1, 3).T
        columns, branches = sums[end_of_rows:].reshape(2, -1)
        self.squares += sums[0]
        self.by_row[top:bottom] += rows
        self.by_row[start:stop] += columns
        self.by_branch[start:stop] += branches
        np.add.at(self.by_branch, early_branches.astype(np.intp), early_totals)


def sum_by_branch(pairs: Pairs, stops: Indices, options: Options) -> BranchSums:
    """Of a float64 program. The branch that starts at row j > 0 ends before row stops[j]."""
    schedule.run(pairs.job(), sink := BranchSums(stops), options)
    return sink
