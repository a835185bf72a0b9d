"""For each right row its least value, or the first left row that is within a limit."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from simfuse.engine import schedule
from simfuse.engine.schedule import Pairs, Sink
from simfuse.engine.sinks.degrees import exact_limits
from simfuse.options import ONE_THREAD


class Least(Sink):
    kind = "least"


def least(pairs: Pairs, dtype: np.dtype[Any], limit: float | None = None) -> NDArray[Any]:
    """On one thread. NaN if any value is; or with a limit, inf if no left row is within it."""
    job, sink = pairs.job(), Least()
    found = np.full(job.n_right + job.panel_rows, np.inf, job.program.dtype)
    limits = (0.0, 0.0) if limit is None else exact_limits(limit, found.dtype, dtype)
    sink.state = found, limit is not None, *limits
    schedule.run(job, sink, ONE_THREAD)
    return found[: job.n_right]
