"""What docs/limits.md states: input at a limit works, and input past it is refused."""

import copy
import pickle

import joblib
import numpy as np
import pytest
from conftest import assert_close

import simfuse as sf

X = np.random.default_rng(0).random((5, 3))


def test_more_parts_than_python_has_frames():
    assert_close(sf.psim(X, sf.Combine(["cityblock"] * 1100)) + 1, sf.psim(X, "cityblock") + 1)


def test_the_deepest_nesting():
    measure, expected = sf.measure("cityblock"), sf.psim(X, "cityblock")
    for _ in range(16):
        measure = sf.Combine([measure, "cosine"])
        expected = (expected + sf.psim(X, "cosine")) / 2
    fitted = measure.fit(X)
    for same in (measure, copy.deepcopy(fitted), pickle.loads(pickle.dumps(fitted))):
        assert_close(sf.psim(X, same), expected)
    assert_close(fitted.explain(X[0], X[1]).similarity, expected[0])
    assert joblib.hash(fitted) != joblib.hash(measure)
    with pytest.raises(ValueError, match="nests at most 16 deep"):
        sf.Combine([measure])


def test_the_most_parts():
    full = sf.Combine([sf.Combine(["cosine"] * 100)] * 100)
    with pytest.raises(ValueError, match="at most 10000 parts"):
        sf.Combine([full, "cosine"])


@pytest.mark.parametrize(
    "call",
    [lambda rows: next(sf.pdist_chunks(rows)), lambda rows: sf.radius_neighbors(rows, 1)],
)
def test_too_many_rows(call):
    with pytest.raises(ValueError, match="pairs are too many"):
        call(np.broadcast_to(0.0, (2**31 + 1, 1)))
