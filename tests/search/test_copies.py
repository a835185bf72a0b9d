"""A search leaves out a row's surplus copies, and that changes no result."""

import numpy as np
import pytest

import simfuse as sf
from simfuse.search import copies, neighbors
from tests.support.full_matrix import assert_nearest, check_distances, full


@pytest.fixture
def searched(monkeypatch):
    """Lists how many rows each search was left with."""
    sizes, search = [], neighbors.screened_best

    def watched(task, k):
        sizes.append(task.pairs.rows.shape[0])
        return search(task, k)

    monkeypatch.setattr(neighbors, "screened_best", watched)
    return sizes


@pytest.mark.parametrize("metric", ["euclidean", "canberra", "hamming", "kl"])
@pytest.mark.parametrize("stored", ["f8", "f4", "i1"])
@pytest.mark.parametrize("n_queries", [None, 30])
def test_any_measure_and_layout(metric, stored, n_queries, rng, searched, monkeypatch):
    monkeypatch.setattr(copies, "saves_time", lambda task, k: True)
    X = np.asfortranarray(rng.choice([1, 2, 3], (200, 2), p=[0.7, 0.2, 0.1]).astype(stored))
    check_distances(X, metric, n_queries and rng.integers(1, 5, (n_queries, 2)))
    assert max(searched) <= 9 * 8


def test_gaps_and_a_limit(rng, searched):
    X = rng.integers(2, size=(1200, 2)) * 1.0
    X[::7, 0] = np.nan
    matrix = full(X, "euclidean")
    assert_nearest(sf.kneighbors(X, 4, radius=0.5), np.where(matrix <= 0.5, matrix, np.nan), 4)
    assert searched == [6 * 5]


def test_an_index_serves_each_k(rng, searched):
    X = rng.integers(2, size=(1200, 2)) * 1.0
    index, matrix = sf.Index(X), full(X, "euclidean")
    for k in (3, 20, 2):
        assert_nearest(index.kneighbors(k=k), matrix, k)
    assert searched == [4 * 4, 4 * 32, 4 * 4]


def test_integers_that_round_alike_are_no_copies(rng, monkeypatch):
    monkeypatch.setattr(copies, "saves_time", lambda task, k: True)
    X = np.append(0, 2**60 + rng.permutation(100))[:, None]
    assert_nearest(sf.kneighbors(X, 2, "hamming"), full(X, "hamming"), 2)


def test_rows_whose_hashes_clash_are_no_copies(rng, monkeypatch):
    monkeypatch.setattr(np, "einsum", lambda _, words, factors: np.zeros(len(words), np.uint64))
    places = copies.places_among_copies(np.array([[1.0], [1], [2], [3], [3], [3]]))
    assert places.tolist() == [0, 1, 0, 0, 1, 2]


def test_an_index_leaves_out_copies_for_a_few_queries(rng, searched):
    X = rng.integers(2, size=(10_000, 2)) * 1.0
    assert_nearest(sf.Index(X).kneighbors(X[:9], 4), full(X, "euclidean", X[:9]), 4)
    assert searched == [4 * 4]
