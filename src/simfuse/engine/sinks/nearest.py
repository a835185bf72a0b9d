"""Each left row's k least values."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from simfuse.engine import memory, schedule
from simfuse.engine.driver import Job, Worker
from simfuse.engine.expression import Expr
from simfuse.engine.schedule import Block, Indices, Pairs, Sink
from simfuse.engine.sinks.store import compile_map
from simfuse.engine.threads import count_workers, run_tasks
from simfuse.options import FLOAT32, Options

VALUES_PER_SORT = 1 << 17
PADDING = 64  # the widest group of vectors that reads bounds
MOST_IN_ORDER = 16
FEWER = "Ask for fewer neighbours (k), or fewer queries at a time."


class Labels(NamedTuple):
    """For rows in another order: the number that each had, on a side of so many."""

    left: Indices | None
    right: Indices | None
    n_left: int
    n_right: int
    # Among equals row i then prefers the least i XOR j, so that not all rows take the same.
    scatters_ties: bool = False


class Best(Sink):
    kind, label = "nearest", "searching"

    def __init__(self, job: Job, k: int, single: bool, limit: Any, labels: Labels) -> None:
        n, dtype, room = job.n_left, job.program.dtype, k
        if k > MOST_IN_ORDER:
            room += max(min(k, 64 + k // 4, job.n_right - k), 1)
        memory.check_room(
            max(labels.n_left, 1) * (room + k * (room > k)) * (dtype.itemsize + 8), FEWER
        )
        shape = labels.n_left, room
        self.values, self.indices = np.empty(shape, dtype), np.empty(shape, np.int64)
        if n < labels.n_left:
            self.values[:], self.indices[:] = np.inf, labels.n_right
        self.bounds, standings = np.zeros(n + PADDING, dtype), np.zeros((n, 2), np.int64)
        self.bounds[:n], standings[:, 0] = limit, 2 * labels.n_right
        kept = self.values, self.indices, k, room, self.bounds, standings
        indexing = *labels[:2], -labels.scatters_ties, labels.n_right
        self.state = *kept, *indexing, single, not job.goes_by_row
        self.k = k

    def blocks(self, job: Job, threads: int) -> Iterable[Block]:
        # From the last rows up, so that each meets its neighbours in the input first. In
        # sorted data the other order would make every pair the best so far.
        shares = threads * (16 if job.triangle or job.goes_by_row else 3)
        return list(schedule.cut(job, 0, job.n_left, shares, shrink=False))[::-1]

    def in_order(self, job: Job, options: Options) -> tuple[NDArray[Any], Indices]:
        n, k, step = job.n_left, self.k, VALUES_PER_SORT // self.k + 1
        if n <= step:
            job.finish(0, n)
        else:
            tops, threads = range(0, n, step), count_workers(options.workers)
            run_tasks(tops, lambda: lambda top: job.finish(top, min(top + step, n)), threads)
        if k <= MOST_IN_ORDER:
            return self.values, self.indices
        return self.values[:, :k].copy(), self.indices[:, :k].copy()


class BestOfBlocks(Best):
    """Of a symmetric matrix whose upper half comes in blocks, from any thread."""

    def __init__(self, n: int, k: int) -> None:
        self.pairs = Pairs(compile_map(unchanged), None, np.empty((n, 0)))
        super().__init__(self.pairs.job(), k, False, np.inf, Labels(None, None, n, n, True))

    def job(self) -> Job:
        (job := self.pairs.job()).attach(self.kind, self.state)
        return job

    def take_block(self, values: NDArray[np.float64], top: int, start: int) -> None:
        (job := self.job()).read_from(values, top, start)
        Worker(job).run(top, top + len(values), start, start + values.shape[1])


def unchanged(value: Expr) -> Expr:
    return value


def nearest(
    pairs: Pairs, k: int, options: Options, limit: Any = np.inf, labels: Labels | None = None
) -> tuple[NDArray[Any], Indices]:
    """The values and their right rows, in order, padded with inf and the number of rows.

    None is above the `limit`, which may differ by left row.
    """
    job = pairs.job()
    labels = labels or Labels(None, None, job.n_left, job.n_right)
    sink = Best(job, k, options.dtype == FLOAT32, limit, labels)
    schedule.run(job, sink, options)
    return sink.in_order(job, options)
