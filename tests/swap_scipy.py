"""A pytest plugin that makes SciPy's own tests import our three functions.

SciPy gets its own back after collection, or the calls that we hand to it would return to us.
The counts of calls and of tests go to `swapped.json` in the working directory.
"""

import functools
import json
from collections import Counter
from pathlib import Path

import pytest
from scipy.spatial import distance

import simfuse

NAMES = ("pdist", "cdist", "squareform")
counts = Counter()


def counted(name):
    function = getattr(simfuse, name)

    @functools.wraps(function)
    def call(*arguments, **keywords):
        counts[name] += 1
        return function(*arguments, **keywords)

    return call


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    with pytest.MonkeyPatch.context() as patch:
        for name in NAMES:
            patch.setattr(distance, name, counted(name))
        return (yield)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    before = sum(counts[name] for name in NAMES)
    try:
        return (yield)
    finally:
        counts["tests that reached us"] += sum(counts[name] for name in NAMES) > before


def pytest_terminal_summary(terminalreporter):
    for outcome in ("passed", "skipped", "deselected"):
        counts[outcome] = len(terminalreporter.stats.get(outcome, []))
    Path("swapped.json").write_text(json.dumps(counts))
