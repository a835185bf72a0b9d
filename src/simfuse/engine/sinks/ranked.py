"""Each left row's k least values, by sorting all of them."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from simfuse.engine import memory, schedule
from simfuse.engine.driver import Job
from simfuse.engine.progress import progress_bar
from simfuse.engine.schedule import Block, Indices, Pairs, Sink
from simfuse.engine.sinks.nearest import FEWER
from simfuse.engine.threads import count_workers
from simfuse.options import FLOAT32, Options

PAIRS_PER_BLOCK, FEWEST_ROWS = 1 << 17, 4
SORTING = 6.0  # nanoseconds for a pair


class Ranked(Sink):
    kind, label = "ranked", "searching"

    def __init__(self, job: Job, k: int, single: bool, limit: float) -> None:
        m, dtype = job.n_left, job.program.dtype
        memory.check_room(m * k * (dtype.itemsize + 8), FEWER)
        self.values, self.indices = np.empty((m, k), dtype), np.empty((m, k), np.int64)
        self.state = self.values, self.indices, k, float(limit), single

    def blocks(self, job: Job, threads: int) -> list[Block]:
        m, n = job.n_left, job.n_right
        rows = min(PAIRS_PER_BLOCK // n, int(schedule.LONGEST_BLOCK / (n * job.pair_cost + 1)))
        height = min(max(rows - rows % FEWEST_ROWS, FEWEST_ROWS), -(-m // threads))
        return [Block(top, min(top + height, m), 0, n) for top in range(0, m, height)]


def ranked(
    pairs: Pairs, k: int, options: Options, limit: float
) -> tuple[NDArray[Any], Indices]:
    """As `nearest` gives them, for a rectangle that is not empty."""
    job, threads = pairs.job(), 1
    if not job.program.calls_python:
        worth = int((job.duration + job.pair_count * SORTING) / schedule.WORTH_A_THREAD)
        threads = min(count_workers(options.workers), worth) if worth > 1 else 1
    sink = Ranked(job, k, options.dtype == FLOAT32, limit)
    job.attach(sink.kind, sink.state, sink.bounds)
    schedule.pack_ahead(job, options)
    with progress_bar(job.pair_count, options.progress, sink.label) as advance:
        blocks = sink.blocks(job, threads)
        schedule.run_blocks(job, sink, blocks, threads, advance if options.progress else None)
    return sink.values, sink.indices
