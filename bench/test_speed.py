"""One test for each contender of each workload: check its result, then time it."""

import functools
import importlib
import importlib.util
import time

import numpy as np
import pytest

from bench.agreement import check_agreement

SLOW_SECONDS = 0.3  # longer calls get a fixed, small number of rounds
SLOW_ROUNDS = 3


@functools.lru_cache(maxsize=1)
def make_tables(recipe, seed):
    return recipe(np.random.default_rng(seed))


def test_speed(benchmark, pytestconfig, result, call):
    package = call.module.partition(".")[0]
    if importlib.util.find_spec(package) is None:
        result.problems[call.label] = "missing"
        pytest.skip(f"{package} is not installed")
    result.problems[call.label] = "FAILED"  # until the last line
    importlib.import_module(call.module)

    workload = result.workload
    tables = make_tables(workload.data, pytestconfig.getoption("seed"))
    if call.shrink > 1:
        tables = [table[: table.shape[0] // call.shrink] for table in tables]
    run = call.bind(tables)

    start = time.perf_counter()
    values = run()
    slow = time.perf_counter() - start > SLOW_SECONDS
    if call is not workload.ours and not call.baseline:
        check_agreement(call, values, workload.ours.bind(tables)())
    del values

    if benchmark.enabled:
        # BLAS and OpenMP threads spin after a call, on the cores that this one needs.
        time.sleep(pytestconfig.getoption("pause"))
        benchmark.group = workload.key
        benchmark.extra_info["scale"] = call.shrink**2
        if slow:
            benchmark.pedantic(run, rounds=SLOW_ROUNDS)
        else:
            benchmark(run)
        result.seconds[call.label] = benchmark.stats["min"] * call.shrink**2
    else:
        benchmark(lambda: None)  # it warns if it is left unused
    del result.problems[call.label]
