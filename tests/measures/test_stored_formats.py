"""What an earlier format stored still opens, and gives the values that it gave then."""

import json
import pickle
import sys
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure

from simfuse import plot
from tests.support import stored_cases

FOLDERS = {n: Path(__file__).parents[1] / "data" / f"format_{n}" for n in (1, 2)}
VALUES = {n: json.loads((folder / "values.json").read_text()) for n, folder in FOLDERS.items()}


def load(version, name):
    return pickle.loads((FOLDERS[version] / f"{name.replace(' ', '_')}.pickle").read_bytes())


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.filterwarnings("ignore:.*short of neighbours")
@pytest.mark.parametrize("stored_again", [False, True])
@pytest.mark.parametrize(("version", "name"), [(n, name) for n in VALUES for name in VALUES[n]])
def test_earlier_formats(version, name, stored_again, monkeypatch):
    monkeypatch.setitem(sys.modules, "stored_cases", stored_cases)  # its name at the time
    stored = load(version, name)
    if stored_again:
        stored = pickle.loads(pickle.dumps(stored))
    found = stored_cases.observe(name, stored)
    assert found.keys() == VALUES[version][name].keys()
    assert repr(stored)
    for key, expected in VALUES[version][name].items():
        if key == "text":
            assert found[key] == expected
        else:
            rtol = 1e-10 if name in ("mahalanobis", "given VI") else 1e-12
            np.testing.assert_allclose(found[key], expected, rtol, 1e-14, err_msg=key)


@pytest.mark.parametrize("version", FOLDERS)
def test_old_explanations_and_weights_have_no_values_or_shares(version):
    for name in "explanation", "explanation of parts":
        old = load(version, name)
        assert all(each.x is each.y is None for each in (old, *old.parts))
        assert repr(old).split()[:2] == ["attribute", "comparison"]
        assert set(old.to_dict(values=True)["x"]) == {None}
        assert not plot.explanation(old, ax=Figure().subplots()).child_axes
    weights = load(version, "weights")
    assert weights.shares is None
    assert "share" not in repr(weights) + weights._repr_html_()
    assert len(plot.implied_weights(weights, ax=Figure().subplots()).patches) == len(weights)
