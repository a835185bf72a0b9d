"""The memory of a linkage, and its time in passes: visits to all pairs that store nothing."""

import time
from functools import partial

import numpy as np
from scipy.cluster.hierarchy import is_valid_linkage

import simfuse as sf
from bench import data
from bench.report import duration
from bench.scale import memory

NOISE = 1.1


def timed(run):
    start = time.perf_counter()
    result, extra = memory.with_extra_memory(run)
    return result, time.perf_counter() - start, extra


def per_pair(seconds, n):
    return seconds / n / (n - 1) * 2


def in_passes(what, run, rows, measure, most):
    """The row of the report, and the time for a pair."""
    one_pass = timed(partial(sf.measure(measure).fit, rows))[1]
    Z, seconds, extra = timed(partial(run, rows))
    assert is_valid_linkage(Z)
    figure = f"{seconds / one_pass:.2g} passes ({duration(seconds)}), {extra / 1e6:.0f} MB"
    is_met = seconds <= most * one_pass and extra < 2e9
    check = "{} of {}x{}".format(what, *rows.shape)
    return (check, figure, f"{most} passes, under 2 GB", is_met), per_pair(seconds, len(rows))


def linkage_memory(options):
    (X,) = data.blobs((14_000 // options.shrink, 32))(np.random.default_rng(options.seed))
    found, tenth = [], 0.1 * 8 * len(X) ** 2
    sf.cluster.linkage(X[:2000], "average")
    for method in ("single", "average", "complete", "ward"):
        extra = timed(partial(sf.cluster.linkage, X, method))[2]
        target = f"{tenth / 1e6:.0f} MB, a tenth of pdist and its copy"
        check = f"{method} linkage of {len(X)}x32: extra memory"
        found.append((check, f"{extra / 1e6:.0f} MB", target, extra <= tenth))
    return found


def large_linkage(options):
    (X,) = data.blobs((200_000 // options.shrink, 32))(np.random.default_rng(options.seed))
    run, few = partial(sf.cluster.linkage, method="average"), X[: len(X) // 10]
    before = min(per_pair(timed(partial(run, few))[1], len(few)) for _ in range(3))
    row, after = in_passes("average linkage", run, X, "euclidean", 8)
    check = f"the same from {len(few)} rows: time per pair at 100 times the pairs"
    figure = f"{before * 1e9:.3g} ns, then {after * 1e9:.3g} ns"
    return [row, (check, figure, f"at most {NOISE}x", after <= NOISE * before)]


def large_lla(options):
    (table,) = data.segments(200_000 // options.shrink)(np.random.default_rng(options.seed))
    return [in_passes("lla.linkage", sf.lla.linkage, table, "lla", 15)[0]]
