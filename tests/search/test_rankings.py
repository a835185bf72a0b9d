"""Sorting each query's values gives what keeping the best so far does."""

import numpy as np
import pytest

import simfuse as sf
from simfuse.engine.sinks import ranked
from simfuse.search import rankings
from tests.support.full_matrix import assert_nearest, full
from tests.support.screens import HOSTILE, spy_on

pytestmark = pytest.mark.filterwarnings("ignore:.*short of neighbours")


@pytest.mark.parametrize("kind", HOSTILE)
@pytest.mark.parametrize("k", [17, 150, 299, 400])
def test_hostile_rows(each_isa, rng, monkeypatch, kind, k):
    monkeypatch.setattr(ranked, "PAIRS_PER_BLOCK", 15_000)
    answers, X = spy_on(rankings, monkeypatch), HOSTILE[kind](rng, 300, 3)
    assert_nearest(sf.kneighbors(X, k, workers=3), full(X, "euclidean"), k)
    assert_nearest(sf.kneighbors(X, k, "cosine", queries=X[:3]), full(X, "cosine", X[:3]), k)
    assert answers == ["find_best"] * 2


@pytest.mark.parametrize("given", ["f8", "f4"])
def test_values_tie_and_meet_the_limit_once_rounded(given, rng, monkeypatch):
    answers = spy_on(rankings, monkeypatch)
    X = (rng.integers(1, 9, (200, 1)) / 10 + rng.random((200, 1)) * 1e-10).astype(given)
    matrix = X.T.astype("f4")
    found = sf.kneighbors(X, 150, "cityblock", queries=X[:1] * 0, radius=0.3, dtype="f4")
    assert_nearest(found, np.where(matrix <= np.float32(0.3), matrix, np.nan), 150)
    assert answers == ["find_best"]


@pytest.mark.filterwarnings("ignore:.*min_overlap replaces this rule")
def test_a_thin_row_is_no_neighbour(rng, monkeypatch):
    answers, X = spy_on(rankings, monkeypatch), rng.random((100, 6))
    X[5, 1:] = np.nan
    matrix = full(X, "gower")
    matrix[:, 5] = np.nan
    assert_nearest(sf.kneighbors(X, 90, "gower"), matrix, 90)
    assert answers == ["find_best"]
