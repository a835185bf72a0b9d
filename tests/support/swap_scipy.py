"""A pytest plugin that makes SciPy's own tests import our functions.

SciPy gets its own back after collection, or the calls that we hand to it would return to us.
The counts of calls and of tests go to `swapped.json` in the working directory.
"""

import functools
import json
from collections import Counter
from pathlib import Path

import pytest
from scipy._lib import _array_api
from scipy.cluster import hierarchy
from scipy.spatial import distance

import simfuse
from tests.support.common import run_python, scipy_is_before

NAMES = ("pdist", "cdist", "squareform")
FEEDING_DICE = ("test_pdist_out", "test_striding", "test_modifies_input")
counts = Counter()


def counted(module, name):
    function = getattr(module, name)

    @functools.wraps(function)
    def call(*arguments, **keywords):
        counts[name] += 1
        return function(*arguments, **keywords)

    return call


@pytest.hookimpl(wrapper=True)
def pytest_collection(session):
    with pytest.MonkeyPatch.context() as patch:
        if "hierarchy" in session.config.args[0]:
            ours = counted(simfuse.cluster, "linkage")
            # The suite looks up which kinds of array each function takes.
            kinds = getattr(_array_api, "xp_capabilities_table", {})
            kinds[ours] = kinds.get(hierarchy.linkage)
            patch.setattr(hierarchy, "linkage", ours)
        else:
            for name in NAMES:
                patch.setattr(distance, name, counted(simfuse, name))
        return (yield)


def pytest_collection_modifyitems(items):
    reason = "dice refuses values outside [0, 1], for which SciPy's is no distance"
    for item in items:
        metric = getattr(getattr(item, "callspec", None), "params", {}).get("metric")
        name = item.originalname
        feeds_dice = name in FEEDING_DICE and "TestCdist::test_striding" not in item.nodeid
        if name == "test_gh_17703" or (feeds_dice and metric == "dice"):
            item.add_marker(pytest.mark.xfail(reason=reason, raises=ValueError, strict=True))
        if metric == "jaccard" and name.endswith("conventions") and scipy_is_before(1, 15):
            item.add_marker(pytest.mark.skip("this SciPy's jaccard compares the numbers"))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    before = sum(counts[name] for name in (*NAMES, "linkage"))
    try:
        return (yield)
    finally:
        counts["tests that reached us"] += (
            sum(counts[name] for name in (*NAMES, "linkage")) > before
        )


def pytest_terminal_summary(terminalreporter):
    for outcome in ("passed", "skipped", "deselected", "xfailed"):
        counts[outcome] = len(terminalreporter.stats.get(outcome, []))
    Path("swapped.json").write_text(json.dumps(counts))


def run_swapped(module, folder):
    """Returns the counts."""
    result = run_python(
        *("-m", "pytest", "-q", "-p", __name__, "-p", "no:cacheprovider", "--pyargs", module),
        cwd=folder,
        PYTEST_ADDOPTS="",
        PYTEST_DISABLE_PLUGIN_AUTOLOAD="1",
    )
    assert result.returncode == 0, result.stdout[-6000:] + result.stderr[-2000:]
    return json.loads((folder / "swapped.json").read_text())
