"""The share of a job that more cores would not shorten, and what that predicts for 16.

The job is cut up for 16 threads, but one thread runs all the tasks while a timer samples it.
"""

import ctypes
import signal
import sys
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np
from threadpoolctl import threadpool_limits

import simfuse as sf
from bench import data
from bench.limits import compile_library
from bench.report import duration
from simfuse.engine.threads import run_tasks

CORES, TICK, MOST_SERIAL = 16, 1e-4, 0.05
JOBS = {
    "pdist euclidean": (data.blobs, (20_000, 128), sf.pdist),
    "kneighbors euclidean, k=10": (data.blobs, (50_000, 32), partial(sf.kneighbors, k=10)),
    "kneighbors cosine, k=10": (
        data.blobs,
        (40_000, 384),
        partial(sf.kneighbors, k=10, metric="cosine"),
    ),
    "single linkage": (data.blobs, (35_000, 32), sf.cluster.linkage),
    "average linkage": (
        data.blobs,
        (14_000, 32),
        partial(sf.cluster.linkage, method="average"),
    ),
    "ward linkage": (data.blobs, (20_000, 32), partial(sf.cluster.linkage, method="ward")),
    "kmedoids, k=20": (data.blobs, (30_000, 32), partial(sf.cluster.kmedoids, k=20)),
    "pdist gower from a frame": (
        lambda shape: data.segments(shape[0]),
        (25_000, 20),
        partial(sf.pdist, metric="gower"),
    ),
}


def sample(run, ticks):
    """All ticks, those in tasks without the lock, and those shared among the threads."""
    parallel = shared = 0

    def in_turn(tasks, start_worker, threads):
        nonlocal parallel, shared
        tasks, before = list(tasks), ticks[0]
        run_tasks(tasks, start_worker, 1)
        if (threads := min(threads, len(tasks))) > 1:
            parallel += ticks[0] - before
            shared += (ticks[0] - before) / threads

    for name, module in list(sys.modules.items()):
        if name.startswith("simfuse.") and vars(module).get("run_tasks") is run_tasks:
            mock.patch.object(module, "run_tasks", in_turn).start()
    start = sum(ticks)
    signal.setitimer(signal.ITIMER_REAL, TICK, TICK)
    result = run(workers=CORES)
    signal.setitimer(signal.ITIMER_REAL, 0)
    del result
    mock.patch.stopall()
    return sum(ticks) - start, parallel, shared


def shares(options):
    library = compile_library(Path(__file__).with_name("sampler.c"))
    library.listen_for_ticks()
    ticks, rows = (ctypes.c_long * 2).in_dll(library, "ticks"), []
    for name, (recipe, (n, columns), run) in JOBS.items():
        n //= options.shrink
        (X,) = recipe((n, columns))(np.random.default_rng(options.seed))
        with threadpool_limits(1):
            run(X[: n // 4])  # which loads its modules
            total, parallel, shared = sample(partial(run, X), ticks)
        serial, gain = 1 - parallel / total, total / (total - parallel + shared)
        figure = (
            f"{serial:.1%} of {duration(total * TICK)}; predicts {gain:.2g}x on {CORES} cores"
        )
        check = f"{name}, {n}x{columns}: serial share"
        rows.append((check, figure, f"under {MOST_SERIAL:.0%}", serial < MOST_SERIAL))
    return rows
