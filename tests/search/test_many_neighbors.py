"""The k best are the same for every k, however they are kept and whatever a sample suggests."""

import numpy as np
import pytest

import simfuse as sf
from simfuse.search import samples
from tests.support.full_matrix import assert_nearest, full
from tests.support.mixed_tables import frame, people
from tests.support.screens import spy_on

ROWS = {
    "noise": lambda rng, n: rng.random((n, 3)),
    "sorted": lambda rng, n: np.arange(n)[:, None] ** 1.5,
    "ties": lambda rng, n: rng.integers(0, 3, (n, 2)),
    "copies": lambda rng, n: np.ones((n, 2)),
}


@pytest.mark.parametrize("kind", ROWS)
@pytest.mark.parametrize("k", [1, 2, 15, 16, 17, 33, 100, 248, 249, 250, 300])
def test_every_size_of_list(each_isa, rng, kind, k):
    X = ROWS[kind](rng, 250)
    assert_nearest(sf.kneighbors(X, k, "canberra"), full(X, "canberra"), k)
    assert_nearest(sf.kneighbors(X, k, queries=X[:9]), full(X, "euclidean", X[:9]), k)


@pytest.mark.parametrize("kind", ROWS)
@pytest.mark.parametrize("expected", [samples.EXPECTED, 25], ids=["as it is", "often too near"])
def test_limits_from_a_sample(rng, monkeypatch, kind, expected):
    monkeypatch.setattr(samples, "FEWEST_PAIRS", 0)
    monkeypatch.setattr(samples, "EXPECTED", expected)
    answers, X = spy_on(samples, monkeypatch), ROWS[kind](rng, 1100)
    matrix = full(X, "cityblock")
    for k in (40, 64):
        assert_nearest(sf.kneighbors(X, k, "cityblock", workers=3), matrix, k)
    capped = np.where(matrix <= 0.3, matrix, np.nan)
    assert_nearest(sf.kneighbors(X, 50, "cityblock", radius=0.3), capped, 50)
    assert answers == ["find_best"] * 3


def test_a_sample_of_a_typed_table(rng, monkeypatch):
    monkeypatch.setattr(samples, "FEWEST_PAIRS", 0)
    monkeypatch.setattr(samples, "EXPECTED", 25)
    answers, table = spy_on(samples, monkeypatch), frame(people(700, gaps=0))
    assert_nearest(sf.kneighbors(table, 40, "gower"), full(table, "gower"), 40)
    assert answers == ["find_best"]


SPREADS = {
    "even": lambda rng, n: rng.random(n),
    "over many magnitudes": lambda rng, n: 2 ** rng.uniform(-100, 100, n),
    "few values": lambda rng, n: rng.integers(4, size=n),
    "subnormal": lambda rng, n: rng.integers(99, size=n) * 5e-324,
    "some infinite": lambda rng, n: np.where(rng.random(n) < 0.1, np.inf, rng.random(n)),
}


@pytest.mark.parametrize("kind", SPREADS)
@pytest.mark.parametrize("dtype", ["f8", "f4"])
def test_long_lists_are_in_order(kind, dtype, rng):
    X = SPREADS[kind](rng, 5000).astype(dtype)[:, None]
    for k in (17, 2500, 5000):
        found = sf.kneighbors(X, k, "cityblock", queries=np.zeros_like(X[:1]), dtype=dtype)
        assert_nearest(found, X.T, k)
