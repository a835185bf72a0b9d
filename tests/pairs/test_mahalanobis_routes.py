"""Small calls take the quadratic form, and others whiten the rows. Both keep their digits."""

import numpy as np
import pytest

import simfuse as sf
from simfuse.measures.formulas import mahalanobis
from tests.support import oracles
from tests.support.common import assert_close, with_gaps


@pytest.fixture(params=[True, False], ids=["whitened", "quadratic form"])
def each_route(request, monkeypatch, each_isa):
    whitenings, factorize = [], mahalanobis.factorize
    monkeypatch.setattr(mahalanobis, "WORTH_WHITENING", 0 if request.param else np.inf)
    monkeypatch.setattr(
        mahalanobis, "factorize", lambda *given: whitenings.append(1) or factorize(*given)
    )
    yield
    assert bool(whitenings) == request.param


ROWS = {
    "plain": lambda X: X,
    "duplicates": lambda X: np.vstack([X, X[:5]]),
    "near copies": lambda X: np.vstack([X, X[:5] * (1 + 1e-13)]),
    "far from the origin": lambda X: X + 1e6,
    "mixed magnitudes": lambda X: X * [1e-8, 1, 1e3, 1e9],
    "gaps": with_gaps,
}


@pytest.mark.parametrize("kind", ROWS)
def test_estimated_covariance(each_route, rng, kind):
    X = ROWS[kind](rng.random((40, 4)))
    VI = np.linalg.inv(np.cov(X[~np.isnan(X).any(axis=1)].T))
    found = sf.pdist(X, sf.measure("mahalanobis"))
    assert_close(found, oracles.pdist(X, "mahalanobis", VI=VI), "mahalanobis")


@pytest.mark.parametrize("exponent", [-600, 600])
def test_the_ends_of_the_range(each_route, rng, exponent):
    X = rng.random((40, 4))
    found = sf.pdist(X * 2.0**exponent, sf.measure("mahalanobis"))
    assert_close(found, oracles.pdist(X, "mahalanobis"), "mahalanobis")


@pytest.mark.parametrize("eigenvalues", [[1, 2, 3, 4], [1, 2, 0, 0], [1, -2, 3, -1]])
def test_a_given_matrix(each_route, rng, eigenvalues):
    X, turn = rng.random((40, 4)), np.linalg.qr(rng.normal(size=(4, 4)))[0]
    VI = turn * eigenvalues @ turn.T
    found = sf.pdist(X, sf.measure("mahalanobis", VI=VI))
    assert_close(found, oracles.pdist(X, "mahalanobis", VI=VI), "mahalanobis")


def test_pdist_and_cdist_take_the_same_route(rng):
    VI = np.eye(7) + 0.3
    for n in range(50, 110, 5):
        X = rng.integers(-9, 10, (n, 7))  # whose centre is the same for both
        square = sf.cdist(X, X, "mahalanobis", VI=VI)
        assert (
            sf.pdist(X, "mahalanobis", VI=VI).tolist() == square[np.triu_indices(n, 1)].tolist()
        )
