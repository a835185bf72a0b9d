"""Boxes skip tiles of narrow rows, and change no result."""

import numpy as np
import pytest

import simfuse as sf
from simfuse.measures.embedding import of_directions
from simfuse.search import boxes
from tests.support.full_matrix import (
    assert_graph,
    assert_nearest,
    check_distances,
    full,
    values_at,
    warning_if_short,
)
from tests.support.screens import HOSTILE, spy_on

NORMS = {
    **{name: name for name in ("euclidean", "sqeuclidean", "cityblock", "chebyshev")},
    "minkowski": sf.measure("minkowski", p=3),
    "haversine": "haversine",
}


@pytest.fixture
def walks(monkeypatch):
    """Makes boxes worth their while on few rows. Lists the searches that they answered."""
    monkeypatch.setattr(boxes, "saves_time", lambda task, k: True)
    return spy_on(boxes, monkeypatch)


def lattice(rng, n):
    """Ties at every distance, a crowd of copies, and gaps."""
    X = rng.integers(0, 12, (n, 2)) / 10
    X[rng.random(n) < 0.4] = 0.5
    X[::17, 1] = np.nan
    return X


@pytest.mark.parametrize("name", NORMS)
@pytest.mark.parametrize(("stored", "dtype"), [("f8", "f8"), ("f8", "f4"), ("f4", "f4")])
@pytest.mark.parametrize("n_queries", [None, 90])
def test_boxes(name, stored, dtype, n_queries, rng, walks):
    X = lattice(rng, 300).astype(stored)
    queries = n_queries and lattice(rng, n_queries).astype(stored)
    check_distances(X, NORMS[name], queries, dtype=dtype)
    matrix = full(X, NORMS[name], queries, dtype=dtype)
    (radius,) = values_at(matrix[matrix > 0], 0.02)
    walks.remove("find_best")
    graph = sf.radius_neighbors(X, radius, NORMS[name], queries=queries, dtype=dtype)
    assert_graph(graph, matrix, matrix <= radius)
    assert (walks[0], walks[-1]) == ("find_best", "find_within")


@pytest.mark.parametrize("name", [name for name in NORMS if name != "haversine"])
@pytest.mark.parametrize("scale", [1e-320, 1e-160, 1e-42, 1e-23, 1e16, 1e19, 1e80, 1e300])
@pytest.mark.parametrize("dtype", ["f8", "f4"])
def test_boxes_at_the_ends_of_the_range(name, scale, dtype, rng, walks):
    X = rng.integers(0, 12, (150, 2)) * scale
    check_distances(X, NORMS[name], dtype=dtype)


def test_boxes_across_the_date_line_and_the_poles(rng, walks):
    X = np.radians(rng.integers(-6, 7, (300, 2)) * [15, 30])
    check_distances(X, "haversine")
    assert set(walks) == {"find_best", "find_within"}


@pytest.mark.parametrize(
    "options", [{"w": [9, 0.01]}, {"metric": "minkowski", "p": 0.5}, {"nan_policy": "omit"}]
)
def test_measures_that_plain_points_would_get_wrong(options, rng, walks):
    check_distances(lattice(rng, 200), **{"metric": "euclidean"} | options)


MEASURES = {
    **{name: name for name in ("euclidean", "cityblock", "chebyshev", "seuclidean", "average")},
    **{name: name for name in ("cosine", "correlation", "chord", "geodesic", "angular")},
    "weighted": sf.measure("minkowski", p=1.5, w=[9, 0, 0.01, 1]),
    "weighted maximum": sf.measure("chebyshev", w=[9, 0, 0.01, 1]),
    "weighted correlation": sf.measure("correlation", w=[9, 0, 0.01, 1]),
    "mean": sf.Measure("sqdiff", "mean", "reciprocal", w=[1, 2, 3, 4], scale="iqr"),
    "rbf": sf.Measure("sqdiff", "sum", sf.steps.exp(3)),
}


@pytest.mark.parametrize("name", MEASURES)
@pytest.mark.parametrize("kind", HOSTILE)
def test_rows_that_are_built_to_defeat_them(each_isa, rng, walks, name, kind):
    rows = HOSTILE[kind](rng, 260, 4)
    if name in ("chord", "geodesic", "angular"):
        rows[~rows.any(axis=1)] = 1  # they refuse a row of zeros
    X, queries, index = rows[:220], rows[220:], sf.Index(rows[:220], MEASURES[name])
    for similarity in (False, True) if name not in ("mean", "rbf") else ():
        matrix = -index.csim(queries) if similarity else index.cdist(queries)
        with warning_if_short(matrix, 7, False):
            values, indices = index.kneighbors(queries, 7, similarity=similarity)
        assert_nearest((-values if similarity else values, indices), matrix, 7)
    matrix = index.cdist(X)
    np.fill_diagonal(matrix, np.nan)
    (radius,) = values_at(matrix, 0.03)
    assert_graph(index.radius_neighbors(None, radius), matrix, matrix <= radius)
    matrix = index.csim(queries)
    (least,) = values_at(matrix, 0.97)
    assert_graph(index.radius_neighbors(queries, min_similarity=least), matrix, matrix >= least)
    assert walks[-2:] == ["find_within"] * 2


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_a_weight_on_float32_rows_far_from_the_origin(each_isa, rng, walks, dtype):
    X = (rng.integers(0, 40, (400, 2)) + 1e6).astype("f4")
    check_distances(X, "euclidean", w=[0.3, 1.7], dtype=dtype)
    assert set(walks) == {"find_best", "find_within"}


def test_many_narrow_rows_meet_few_others(rng, monkeypatch):
    met, nearest = [], boxes.nearest

    def spy(pairs, *given):
        found = nearest(pairs, *given)
        met.append(pairs.boxes.visits.sum() * pairs.boxes.height * pairs.boxes.leaf_rows)
        return found

    monkeypatch.setattr(boxes, "nearest", spy)
    X = rng.integers(0, 100, (20_000, 2))
    distances, indices = sf.kneighbors(X, 3)
    matrix = sf.cdist(X[:200], X)
    np.fill_diagonal(matrix, np.nan)
    assert_nearest((distances[:200], indices[:200]), matrix, 3)
    assert 3 * len(X) < met[-1] < 300 * len(X)


def test_they_give_way_where_nothing_can_be_skipped(rng, walks):
    X = rng.random((3000, 20))
    found = sf.kneighbors(X, 5)
    assert_nearest(found, full(X, "euclidean"), 5)
    assert walks == []


@pytest.mark.parametrize("metric", ["cosine", "correlation", "chord", "angular"])
@pytest.mark.parametrize(("dtype", "spread"), [("f8", 1e-6), ("f8", 1e-11), ("f4", 1e-3)])
def test_nearly_parallel_rows(metric, dtype, spread, rng, walks):
    X = ([1, 2, 4, 9] + rng.random((600, 4)) * spread).astype(dtype)
    found = sf.kneighbors(X, 4, metric, dtype=dtype)
    assert_nearest(found, full(X, metric, dtype=dtype), 4)
    assert walks == ["find_best"]


def test_the_reach_of_a_small_cosine_is_small():
    embedding = of_directions(None, False, False, 1e-10, 2.0**-14)
    assert 1e-7 < embedding.length(1e-14 / 2) < 1.01e-7
