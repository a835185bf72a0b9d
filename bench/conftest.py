"""Options, the choice of workloads, and the hooks that write the report."""

import os
import shlex
from fnmatch import fnmatchcase
from pathlib import Path

import pytest

from bench import machine, records, report, survey, workloads
from bench.jobs import JOBS
from bench.results import Result

RESULTS = pytest.StashKey()
VARIABLES = ("SIMFUSE_ISA", "OMP_NUM_THREADS")


def pytest_addoption(parser):
    add = parser.getgroup("simfuse benchmarks").addoption
    add("--suite", action="append", help="run only this suite (repeatable)")
    add("--workload", action="append", help="only names that hold this pattern (repeatable)")
    add("--peer", action="append", help="time only this peer beside ours (repeatable)")
    add("--seed", type=int, default=0, help="of the data, and of any drawn shapes")
    add("--cells", type=int, default=150, help="how many the survey has")
    add("--pause", type=float, default=0.5, help="most seconds to wait for spinning threads")
    add("--jobs", action="store_true", help="only the whole jobs that the manual shows")
    add("--report", type=Path, help="write the report to this Markdown file")


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config):
    config.option.benchmark_quiet = True  # the report replaces the plugin's own tables
    declared = workloads.load(config.option.seed)
    declared += survey.draw(config.option.seed, config.option.cells)
    config.stash[RESULTS] = [Result(workload) for workload in declared]
    for option, known in (
        ("suite", {workload.suite for workload in declared}),
        ("peer", {call.name for workload in declared for call in workload.peers}),
    ):
        if unknown := set(config.getoption(option) or ()) - known:
            raise pytest.UsageError(f"--{option} takes {sorted(known)}, not {sorted(unknown)}")


def is_selected(workload, call, option):
    return (
        (workload.suite in option.suite if option.suite else workload.suite != survey.SUITE)
        and any(fnmatchcase(workload.name, f"*{part}*") for part in option.workload or [""])
        and (not option.jobs or f"{workload.suite}/{workload.name}" in JOBS.values())
        and (not option.peer or call.name in option.peer or call is workload.ours)
    )


def pytest_generate_tests(metafunc):
    cases = [
        pytest.param(result, call, id=f"{result.workload.key}/{call.label}")
        for result in metafunc.config.stash[RESULTS]
        for call in result.workload.calls
    ]
    metafunc.parametrize(("result", "call"), cases)


def pytest_collection_modifyitems(config, items):
    selected, others = [], []
    for item in items:
        case = item.callspec.params
        wanted = is_selected(case["result"].workload, case["call"], config.option)
        (selected if wanted else others).append(item)
    config.hook.pytest_deselected(items=others)
    items[:] = selected


def record_run(config):
    calls = [call for result in config.stash[RESULTS] for call in result.workload.calls]
    command = " ".join(["python -m pytest", *map(shlex.quote, config.invocation_params.args)])
    settings = [f"{name}={os.environ[name]}" for name in VARIABLES if name in os.environ]
    facts = machine.describe({call.module for call in calls})
    facts["Command"] = f"`{' '.join([*settings, command])}`"
    return records.of_run(config.stash[RESULTS], facts)


def pytest_terminal_summary(terminalreporter, config):
    results = config.stash[RESULTS]
    if any(result.seconds or result.problems for result in results):
        terminalreporter.section("simfuse beside its peers")
        terminalreporter.write_line(text := report.markdown(record_run(config)))
        if config.option.report:
            config.option.report.write_text(text + "\n", encoding="utf-8")


def pytest_benchmark_update_json(config, output_json):
    output_json["simfuse"] = record_run(config)
