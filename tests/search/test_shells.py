"""Queries are projected onto the sphere that the rows lie on, and that changes no result."""

import numpy as np
import pytest

import simfuse as sf
from simfuse.search import shells
from tests.support.full_matrix import assert_nearest, full
from tests.support.screens import spy_on


@pytest.fixture
def answers(monkeypatch):
    monkeypatch.setattr(shells, "suits", lambda task, k: True)
    return spy_on(shells, monkeypatch)


def sphere(rng, columns):
    X = rng.normal(size=(400, columns))
    return X / np.linalg.norm(X, axis=1, keepdims=True)


@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean"])
@pytest.mark.parametrize("columns", [2, 3])
@pytest.mark.parametrize(("offset", "thickness"), [(0, 0), (1e6, 0), (0, 4e-7)])
def test_queries_at_any_depth(metric, columns, offset, thickness, rng, answers):
    X = sphere(rng, columns) * (1 + thickness * rng.random((400, 1))) + offset
    X[50:60] = X[7]
    queries = sphere(rng, columns) * 10 ** rng.uniform(-17, 4, (400, 1)) + offset
    queries[0], queries[1] = offset, (X[7] + offset) / 2
    assert_nearest(sf.kneighbors(X, 4, metric, queries=queries), full(X, metric, queries), 4)
    assert answers == ["find_best"]


def test_the_shortlists_settle_ordinary_queries(rng, answers, monkeypatch):
    searches, search = [], shells.by_boxes
    monkeypatch.setattr(shells, "by_boxes", lambda *a: searches.append(a[1]) or search(*a))
    X, queries = sphere(rng, 2), sphere(rng, 2) / 100
    X[::9] = np.nan
    matrix = full(X, "euclidean", queries)
    found = sf.kneighbors(X, 3, queries=queries, radius=0.990003)
    assert_nearest(found, np.where(matrix <= 0.990003, matrix, np.nan), 3)
    assert searches == [3 + shells.SPARE]


def test_one_row_inside_is_not_overlooked(rng, answers):
    X, queries = sphere(rng, 2), sphere(rng, 2) / 100
    X[1] /= 2
    assert (sf.kneighbors(X, 2, queries=queries)[1][:, 0] == 1).all()
