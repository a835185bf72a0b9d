"""For each row, the number of its pairs within a limit. A NaN stops the job."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from simfuse.engine import schedule
from simfuse.engine.driver import Job
from simfuse.engine.schedule import LONGEST_BLOCK, SHORTEST_BLOCK, Block, Indices, Pairs, Sink
from simfuse.engine.sinks.strictly_within import raise_nan_pair
from simfuse.options import Options

BLOCKS_PER_THREAD = 16


@functools.lru_cache(16)
@np.errstate(all="ignore")
def exact_limits(
    limit: float, arithmetic: np.dtype[Any], result: np.dtype[Any]
) -> tuple[float, float]:
    """The greatest value, and the greatest square, whose `result` is within the limit."""
    real, wanted = arithmetic.type, result.type(limit)

    def greatest(guess: Any, finish: Any) -> Any:
        while guess < np.inf and result.type(finish(guess)) <= wanted:
            guess = np.nextafter(guess, real(np.inf))
        while result.type(finish(guess)) > wanted:
            guess = np.nextafter(guess, real(-np.inf))
        return guess

    if not np.isfinite(wanted):
        return float(wanted), float(wanted)
    step = np.nextafter(wanted, result.type(np.inf)) - wanted
    if np.isinf(step):  # the greatest float
        step = wanted - np.nextafter(wanted, result.type(0))
    value = greatest(real(wanted) + real(step) / 2, real)
    return float(value), float(greatest(value * value, np.sqrt)) if value >= 0 else -1.0


class Degrees(Sink):
    kind = "degrees"

    def __init__(self, job: Job, limit: float, options: Options) -> None:
        self.dtype, self.bounds = job.program.dtype, limit
        self.by_row, self.by_column = np.zeros((2, job.n_left), np.int64)
        self.state = *exact_limits(limit, self.dtype, options.dtype), self.by_row

    def blocks(self, job: Job, threads: int) -> Iterable[Block]:
        """Squares, whose parts are short for their pairs."""
        if not job.triangle:
            return super().blocks(job, threads)
        share = job.duration / (threads * BLOCKS_PER_THREAD)
        side = math.sqrt(min(max(share, SHORTEST_BLOCK), LONGEST_BLOCK) / job.pair_cost)
        height, width, n = job.tile_rows, job.tile_columns, job.n_left
        height, width = height * math.ceil(side / height), width * math.ceil(side / width)
        return (
            Block(top, min(top + height, n), start, min(start + width, n))
            for top in range(0, n, height)
            for start in range(top - top % job.panel_rows, n, width)
        )

    def digest(self, block: tuple[int, int, int, int], part: memoryview) -> Any:
        return part and (*block[2:], bytes(part))

    def merge(self, part: tuple[int, int, bytes]) -> None:
        start, stop, counts = part
        raise_nan_pair(counts)
        self.by_column[start:stop] += np.frombuffer(counts, self.dtype, stop - start).astype(
            int
        )


def degrees(pairs: Pairs, limit: float, options: Options) -> Indices:
    """Raises NanPair. In a rectangle a row's `own` pair counts too, unless it is NaN."""
    schedule.run(job := pairs.job(), sink := Degrees(job, limit, options), options)
    return sink.by_row + sink.by_column
