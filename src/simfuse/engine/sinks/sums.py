"""For each row, the sum of its distances to each group of rows."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from simfuse.engine import schedule
from simfuse.engine.driver import Job
from simfuse.engine.expression import Floats
from simfuse.engine.memory import allocate
from simfuse.engine.schedule import LONGEST_BLOCK, Block, Indices, Pairs, Sink
from simfuse.engine.sinks.groups import PADDING, SLOWEST_BLOCK
from simfuse.options import FLOAT64, Options

LONGEST_SIDE, FEWEST_BLOCKS, PAIRS_PER_SUM = 2048, 12, 32
QUICKEST_BLOCK = 200e3  # nanoseconds
CELLS_IN_CACHE = 1 << 18
BAD_PAIR, BAD_VALUE = slice(8, 10), 10  # in the words of a part: see `SumsHeader`

# Makes the error for a left row and a right row whose value is negative or not finite.
Refusal = Callable[[int, int, float], Exception]


class Members(NamedTuple):
    """The right rows. It is quickest if those with the same groups follow each other."""

    groups: Indices  # a row for each, with its group in each partition
    group_count: int  # in all partitions
    # For one partition: a lower and an upper cap, and a weight. A group's sum is then that of
    # weight * (min(d, upper) - min(d, lower)). A last sum is of all weight * min(d, lower).
    caps: tuple[Floats, Floats, Floats] | None = None


class Lines(NamedTuple):
    """What one block adds to the sums of some rows."""

    first: int  # group
    rows: slice
    cells: Floats  # groups x rows


class Sums(Sink):
    """No block depends on the threads, and so no sum does. A row's `own` pair counts as 0."""

    kind, label = "sums", "summing"

    def __init__(self, members: Members, refusal: Refusal) -> None:
        self.members, self.refusal = members, refusal

    def run(self, pairs: Pairs, options: Options) -> None:
        job, groups = pairs.job(), np.ascontiguousarray(self.members.groups, np.int64)
        ends = np.flatnonzero(np.append((groups[1:] != groups[:-1]).any(axis=1), True)) + 1
        caps = [None] * 3
        if self.members.caps is not None:
            caps = [*np.zeros((3, len(groups) + PADDING), job.program.dtype)]
            for padded, values in zip(caps, self.members.caps, strict=True):
                padded[:-PADDING] = values  # type: ignore[index]
        self.state = groups, np.repeat(ends, np.diff(ends, prepend=0)), groups.shape[1], *caps
        schedule.run(job, self, options)

    def lines_in(self, block: tuple[int, int, int, int], part: memoryview) -> Any:
        """For each side that has any. Or an error, which must wait for its turn."""
        if not part:
            return []
        cells, words = np.frombuffer(part), np.frombuffer(part, np.int64, BAD_VALUE).tolist()
        if words[BAD_PAIR][0] >= 0:
            return self.refusal(*words[BAD_PAIR], cells[BAD_VALUE])  # type: ignore[call-arg]
        found = []
        for side, (top, bottom) in enumerate((block[:2], block[2:])):
            first, count, pitch, place = words[4 * side : 4 * side + 4]
            if count:
                lines = cells[place : place + count * pitch].reshape(count, pitch)
                found.append(Lines(first, slice(top, bottom), lines[:, : bottom - top]))
        return found


class AllSums(Sums):
    """Adds them to a `table` of groups x left rows. In a triangle, a pair serves both rows."""

    table: Floats

    def blocks(self, job: Job, threads: int) -> list[Block]:
        time = min(max(job.duration / FEWEST_BLOCKS, QUICKEST_BLOCK), LONGEST_BLOCK)
        side = min(math.sqrt(time / job.pair_cost), LONGEST_SIDE)
        height = width = rounded(side, job.tile_columns if side > 256 else job.panel_rows * 4)
        if not job.triangle:  # a left row's sums should be few beside its pairs
            flat = side * side / min(PAIRS_PER_SUM * self.members.group_count, job.n_right)
            height = min(height, job.n_left, rounded(flat, max(job.tile_rows, 16)))
            width = rounded(side * side / height, job.tile_columns)
        return [
            Block(top, min(top + height, job.n_left), start, min(start + width, job.n_right))
            for top in range(0, job.n_left, height)
            for start in range(top if job.triangle else 0, job.n_right, width)
        ]

    def digest(self, block: tuple[int, int, int, int], part: memoryview) -> Any:
        if isinstance(found := self.lines_in(block, part), Exception):
            return found
        return [lines._replace(cells=lines.cells.copy()) for lines in found]

    @np.errstate(over="ignore")
    def merge(self, part: Any) -> None:
        if isinstance(part, Exception):
            raise part
        for first, rows, cells in part:
            if self.members.caps is not None:
                self.table[-1, rows] += cells[-1]
                cells = cells[:-1]
            self.table[first : first + len(cells), rows] += cells


class PassingSums(Sums):
    """Keeps none: on any thread, `deliver` gets all the sums of a few left rows at a time."""

    deliver: Callable[[Floats, slice], None]

    def blocks(self, job: Job, threads: int) -> list[Block]:
        in_time = SLOWEST_BLOCK / job.pair_cost / job.n_right
        height = min(
            in_time, max(CELLS_IN_CACHE / self.members.group_count, 32), job.n_left / 8
        )
        height = rounded(height, 8)
        tops = range(0, job.n_left, height)
        return [Block(top, min(top + height, job.n_left), 0, job.n_right) for top in tops]

    def digest(self, block: tuple[int, int, int, int], part: memoryview) -> Any:
        if isinstance(found := self.lines_in(block, part), Exception):
            return found
        return self.deliver(found[0].cells, found[0].rows)

    def merge(self, part: Any) -> None:
        raise part


def rounded(size: float, unit: int) -> int:
    return max(int(size) // unit, 1) * unit


def sums_by_group(pairs: Pairs, members: Members, refusal: Refusal, options: Options) -> Floats:
    """A line for each group, with a cell for each left row."""
    sink, lines = AllSums(members, refusal), members.group_count + (members.caps is not None)
    sink.table = allocate((lines, pairs.left.shape[0]), FLOAT64, "Ask for fewer clusters.")
    sink.table.fill(0)
    sink.run(pairs, options)
    return sink.table


def deliver_sums(
    pairs: Pairs,
    members: Members,
    refusal: Refusal,
    options: Options,
    deliver: Callable[[Floats, slice], None],
) -> None:
    """For a rectangle, and groups that all have members. `deliver` may change the sums."""
    sink = PassingSums(members, refusal)
    sink.deliver = deliver
    sink.run(pairs, options)
