"""How many threads the contenders get, and the wait for those that they leave spinning."""

import os
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from unittest.mock import patch

from threadpoolctl import threadpool_limits

import simfuse as sf

THREADS = sf.show_config("dicts")["workers"]  # the peers get as many as simfuse takes
GLANCE = 0.012  # seconds: over a tick of the clock that counts other threads' time


def count():
    return min(THREADS, int(os.environ.get("OMP_NUM_THREADS", str(THREADS)).partition(",")[0]))


@contextmanager
def limited(threads, libraries=True):
    """Holds simfuse, `count`, and the BLAS and OpenMP that are already loaded, to `threads`."""
    with (
        patch.dict(os.environ, OMP_NUM_THREADS=str(threads)),
        threadpool_limits(threads) if libraries and threads < THREADS else nullcontext(),
    ):
        yield


def each(function, *arguments):
    """`map`, on the threads."""
    if count() == 1 or len(arguments[0]) == 1:
        return list(map(function, *arguments))
    with ThreadPoolExecutor(count()) as pool:
        return list(pool.map(function, *arguments))


def settle(longest):
    """BLAS and OpenMP threads spin after a call, on the cores that the next one needs."""
    deadline = time.perf_counter() + longest
    while time.perf_counter() < deadline:
        before = time.process_time()
        time.sleep(GLANCE)
        if time.process_time() - before < GLANCE / 10:
            return
