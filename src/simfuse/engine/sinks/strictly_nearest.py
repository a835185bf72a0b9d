"""Each left row's k least values, for those who need every pair: a NaN stops the job."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from simfuse.engine import schedule
from simfuse.engine.schedule import Indices, Pairs
from simfuse.engine.sinks.nearest import Best, Labels
from simfuse.options import FLOAT32, Options


class NanPair(Exception):
    """Its arguments are the left and the right row."""


class StrictlyBest(Best):
    kind = "strictly_nearest"

    def merge(self, part: bytes) -> None:
        raise NanPair(*np.frombuffer(part, np.int64))


def strictly_nearest(
    pairs: Pairs, k: int, options: Options, limit: Any = np.inf
) -> tuple[NDArray[Any], Indices]:
    """As `nearest`, but it raises NanPair."""
    job = pairs.job()
    labels = Labels(None, None, job.n_left, job.n_right)
    sink = StrictlyBest(job, k, options.dtype == FLOAT32, limit, labels)
    schedule.run(job, sink, options)
    return sink.in_order(job, options)
