"""The shortest edge from each group of rows to any other, or to every other."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from simfuse.engine import schedule
from simfuse.engine.driver import Job
from simfuse.engine.expression import Floats
from simfuse.engine.schedule import Block, Indices, Pairs, Reach, Sink
from simfuse.options import Options

NO_EDGE = np.iinfo(np.int64).max


class Grouped(NamedTuple):
    """The rows of one side."""

    groups: Indices
    cores: NDArray[Any]  # no edge of a row is shorter

    def take(self, rows: Indices) -> Grouped:
        return Grouped(self.groups[rows], self.cores[rows])


class Bridges(NamedTuple):
    cells: Indices  # the flat places in `limits` that have an edge
    left: Indices
    right: Indices
    lengths: Floats
    are_all: bool  # one between each two groups


class Shortest(Sink):
    kind = "bridges"

    def __init__(
        self, job: Job, left: Grouped, right: Grouped, limits: NDArray[Any], reach: Reach | None
    ) -> None:
        count, dtype = len(limits), job.program.dtype
        self.bounds, self.ends = limits.astype(dtype), np.full(limits.shape, NO_EDGE)
        self.ends[limits < np.inf] = -1  # which wins every tie
        if pitch := count * (limits.ndim == 2):
            np.fill_diagonal(self.bounds, np.nan)
        cores = (np.ascontiguousarray(side.cores, dtype) for side in (left, right))
        kept = self.bounds, self.ends, np.zeros(count, np.int8)
        # Rows that are sorted by group need only the upper half of a matrix.
        is_mutual = job.triangle and not (pitch and reach)
        self.state = left.groups, right.groups, *cores, *kept, pitch, is_mutual
        self.reach, self.label = reach, f"{count} components"

    def blocks(self, job: Job, threads: int) -> Iterable[Block]:
        return list(schedule.cut(job, 0, job.n_left, 16 * threads, False, self.reach))


def bridges(
    pairs: Pairs,
    left: Grouped,
    right: Grouped,
    limits: NDArray[Any],
    options: Options,
    reach: Reach | None = None,
) -> Bridges:
    """The edges that beat the `limits`: one for each group, or a matrix for each two.

    Any edge beats inf. Among equals the lowest rows win. A `reach` is for a triangle of rows
    that are sorted by group.
    """
    job = pairs.job()
    schedule.run(job, sink := Shortest(job, left, right, limits, reach), options)
    is_found = (sink.ends >= 0) & (sink.ends != NO_EDGE)
    cells = np.flatnonzero(np.triu(is_found) if limits.ndim == 2 else is_found)
    ends, lengths = sink.ends.ravel()[cells], sink.bounds.ravel()[cells].astype(np.float64)
    return Bridges(cells, ends >> 32, ends & 0xFFFFFFFF, lengths, limits.ndim == 2)
