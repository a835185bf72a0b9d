"""One test for each contender of each workload: check its result, then time it."""

import functools
import importlib
import importlib.util
import time

import numpy as np
import pytest

from bench import limits, operations, threads
from bench.agreement import agrees

MOST_ROUNDS = 200
OUR_FEWEST_ROUNDS = 2  # after the first call
SHORTEST_ROUND = 1e-4  # seconds: quicker calls are repeated within a round
TIMED = {}  # a peer's seconds, for other workloads with the same tables and call


@functools.lru_cache(maxsize=1)
def make_tables(recipe, seed):
    return recipe(np.random.default_rng(seed))


def timed(run):
    start = time.perf_counter()
    values = run()
    return values, time.perf_counter() - start


def best_round(benchmark, run, first, budget, fewest):
    """The first call counts as a round, but it may have been cold: so it sets no count."""
    seconds = min(first, timed(run)[1]) if first < budget else first
    iterations = max(1, int(SHORTEST_ROUND / seconds))
    rounds = min(MOST_ROUNDS, max(fewest, int(budget / seconds)))
    benchmark.pedantic(run, rounds=rounds, iterations=iterations)
    return min(seconds, benchmark.stats["min"]) if benchmark.enabled else None


def measure(benchmark, result, call, tables, pause):
    workload = result.workload
    is_ours = call is workload.ours
    if call.shrink > 1:
        tables = [table[: table.shape[0] // call.shrink] for table in tables]
    run = call.bind(tables)
    benchmark.group = workload.key
    benchmark.extra_info["scale"] = call.shrink**2

    threads.settle(pause)
    values, seconds = timed(functools.partial(benchmark.pedantic, run) if call.once else run)
    exact = is_ours or call.baseline or agrees(call, values, workload.ours.bind(tables)())
    size = limits.size_of(values) if is_ours else None
    del values

    if not call.once:
        fewest = OUR_FEWEST_ROUNDS if call.module == "simfuse" else 1
        seconds = best_round(benchmark, run, seconds, workload.budget, fewest)
    if benchmark.enabled:
        result.seconds[call.label] = seconds * call.shrink**2
        if is_ours:
            threads.settle(pause)
            result.limit = limits.limit(size, operations.total(call, tables))
    return exact


@pytest.mark.filterwarnings("ignore:.*medoids are at 0")  # drawn rows may all be alike
def test_speed(request, pytestconfig, result, call):
    package = call.module.partition(".")[0]
    if importlib.util.find_spec(package) is None:
        result.problems[call.label] = "missing"
        pytest.skip(f"{package} is not installed")
    workload, option = result.workload, pytestconfig.option
    key = workload.data, call
    if key in TIMED:
        result.seconds[call.label] = TIMED[key]
        return
    result.problems[call.label] = "FAILED"  # until it has been measured
    importlib.import_module(call.module)

    tables = make_tables(workload.data, option.seed)
    with threads.limited(workload.threads):
        exact = measure(
            request.getfixturevalue("benchmark"), result, call, tables, option.pause
        )
    if not exact:
        result.problems[call.label] = "inexact"
        return
    del result.problems[call.label]
    if call.label in result.seconds:
        TIMED[key] = result.seconds[call.label]
