"""SciPy's test_distance.py, run from the installed SciPy against our functions."""

from importlib.util import find_spec

from tests.support.swap_scipy import NAMES, run_swapped


def test_scipy_suite(tmp_path):
    module = "scipy.spatial.tests.test_distance"
    if find_spec(module) is None:  # where SciPy 2 keeps it
        module = "scipy.spatial.distance.tests.test_distance"
    counts = run_swapped(module, tmp_path)
    assert counts["deselected"] == 0
    assert counts["xfailed"] == 4
    assert counts["passed"] > 20 * counts["skipped"]
    assert counts["tests that reached us"] > 300
    assert all(counts[name] > 0 for name in NAMES)
