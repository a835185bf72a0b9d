"""The k least values of rows that walk their own boxes, if any of equal values will do."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simfuse.engine import isa, schedule
from simfuse.engine.driver import Job
from simfuse.engine.schedule import Block, Indices, Pairs, Sink
from simfuse.options import Options

MOST_ABREAST = 32  # as in the kernel


class Abreast(Sink):
    kind = "abreast"

    def __init__(self, job: Job, k: int) -> None:
        tiles, dtype = -(-job.n_left // job.tile_rows), job.program.dtype
        self.job, shape = job, (tiles * job.tile_rows, k)
        self.values, self.indices = np.empty(shape, dtype), np.empty(shape, np.int64)
        self.bounds, is_begun = np.full(shape[0], np.inf, dtype), np.zeros(tiles, bool)
        self.state = self.values, self.indices, self.bounds, is_begun, k, job.tile_rows

    def blocks(self, job: Job, threads: int) -> Iterable[Block]:
        return list(schedule.cut(job, 0, job.n_left, 16 * threads))

    def digest(self, block: tuple[int, int, int, int], part: memoryview) -> None:
        self.job.finish(*block[:2])


def suits(pairs: Pairs, k: int) -> bool:
    assert pairs.boxes is not None
    dtype = pairs.program.dtype
    fills_lanes = pairs.boxes.height % isa.kernels(dtype.itemsize == 4).lanes == 0
    return (
        fills_lanes and k <= MOST_ABREAST and pairs.rows.shape[0] <= 2 ** np.finfo(dtype).nmant
    )


def nearest_abreast(pairs: Pairs, k: int, options: Options) -> tuple[NDArray[Any], Indices]:
    """As `nearest`, but among equals the first to be met stays, and inf has the index 0."""
    job = pairs.job()
    schedule.run(job, sink := Abreast(job, k), options)
    return sink.values[: job.n_left], sink.indices[: job.n_left]
