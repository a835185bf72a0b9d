"""The pairs within a limit, for those who need every pair: a NaN stops the job."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from simfuse.engine import schedule
from simfuse.engine.schedule import Pairs
from simfuse.engine.sinks.strictly_nearest import NanPair
from simfuse.engine.sinks.within import Within
from simfuse.options import Options


def raise_nan_pair(part: bytes) -> None:
    """If the part holds one. Any other part is longer than two indices."""
    if len(part) == 16:
        raise NanPair(*np.frombuffer(part, np.int64))


class StrictlyWithin(Within):
    kind = "strictly_within"

    def merge(self, part: bytes) -> None:
        raise_nan_pair(part)
        super().merge(part)


def strictly_within(pairs: Pairs, limit: float, options: Options) -> list[NDArray[Any]]:
    """As `within`, but it raises NanPair."""
    schedule.run(pairs.job(), sink := StrictlyWithin(limit, options), options)
    return sink.found
