"""MaxMin, and the input that it shares with Butina's rule."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist, squareform

import simfuse as sf
from simfuse.cluster import butina, farthest, maxmin, picking
from tests.support.common import as_bits
from tests.support.picking import KINDS, fingerprints, plain_maxmin, with_thin_rows
from tests.support.thread_spy import shared_by_threads

BOTH = pytest.mark.parametrize("call", [partial(maxmin, k=2), partial(butina, radius=1)])


@pytest.fixture(autouse=True)
def short_steps(monkeypatch):
    """So that small inputs are as lazy as large ones."""
    monkeypatch.setattr(farthest, "SHORTEST_STEP", 0)


def assert_picks(found, D, k, first=(0,)):
    picks, gaps = plain_maxmin(D, k, first)
    assert found[0].tolist() == picks
    assert found[1].tolist() == gaps


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("n", "k"), [(1, 1), (2, 2), (40, 1), (300, 300), (900, 70)])
def test_the_plain_rule(kind, n, k):
    X, metric = KINDS[kind](np.random.default_rng(n), n)
    found = maxmin(X, k, metric, first=n // 2)
    assert_picks(found, squareform(sf.pdist(X, metric)), k, [n // 2])


@pytest.mark.parametrize(("held", "k"), [(3, 3), (3, 20), (600, 650)])
def test_rows_already_held_lead_the_result(held, k):
    rng = np.random.default_rng(0)
    X, first = rng.integers(9, size=(800, 4)), rng.permutation(800)[:held].tolist()
    for form in (list, pd.Series, partial(np.array, dtype=np.uint16)):
        found = maxmin(X, k, "cityblock", first=form(first))
        assert_picks(found, squareform(pdist(X, "cityblock")), k, first)


def test_more_picks_than_distinct_rows():
    picks, gaps = maxmin([[1], [1], [4], [1], [4]], 5, "euclidean", first=3)
    assert (picks.tolist(), gaps.tolist()) == ([3, 2, 0, 1, 4], [np.inf, 3, 0, 0, 0])


@pytest.mark.parametrize("metric", ["hamming", "russellrao"])
def test_many_copies(metric):
    rng = np.random.default_rng(0)
    X = (rng.random((60, 16)) < 0.6)[rng.integers(60, size=1500)]
    assert_picks(maxmin(X, 200, metric), squareform(pdist(X, metric)), 200)


@pytest.mark.parametrize("rows", [np.float32, np.float64])
def test_float32_ties_as_pdist_rounds_it(rows):
    X = (np.random.default_rng(0).integers(12, size=(400, 3)) * 0.1).astype(rows)
    found = maxmin(X, 200, "euclidean", dtype=np.float32)
    assert found[1].dtype == np.float32
    assert_picks(found, squareform(sf.pdist(X, dtype=np.float32)), 200)


@pytest.mark.parametrize(("distinct", "share"), [(20_000, 1 / 4), (400, 1 / 25)])
def test_most_pairs_are_skipped(distinct, share, monkeypatch):
    X = np.random.default_rng(0).normal(size=(distinct, 16))[np.arange(20_000) % distinct]
    sizes, least = [], picking.Scorer.least

    def counted(scorer, few, rows):
        sizes.append(len(few) * len(rows))
        return least(scorer, few, rows)

    monkeypatch.setattr(picking.Scorer, "least", counted)
    maxmin(X, 300, "euclidean")
    assert 20_000 < sum(sizes) < 300 * 20_000 * share


def test_threads_change_nothing(monkeypatch):
    X = np.random.default_rng(0).integers(3, size=(500, 8))
    monkeypatch.setattr(picking, "SHORTEST_TASK", 10)
    with shared_by_threads(picking):
        found = maxmin(X, 60, "hamming", workers=3)
    assert_picks(found, squareform(pdist(X, "hamming")), 60)


def test_progress(capsys):
    maxmin(np.arange(50)[:, None] % 7, 20, "euclidean", first=[1, 2], progress=True)
    assert "100%" in capsys.readouterr().err


def test_stored_distances():
    values = pdist(np.random.default_rng(0).integers(9, size=(300, 3)))
    for stored in (values, squareform(values)):
        assert_picks(maxmin(stored, 90, "precomputed"), squareform(values), 90)


@pytest.mark.parametrize("first", [[1], [0], [3, 7, 4]])
def test_thin_rows_are_neither_picked_nor_neighbours(first):
    X, thin, _ = with_thin_rows()
    D = squareform(sf.pdist(X, "gower"))
    assert_picks(maxmin(X, 30, "gower", first=first, min_overlap=1), D, 30, first)
    with pytest.warns(UserWarning, match="3 thin row") as warnings:
        found = maxmin(X, 77, "gower", first=first)
    D[thin], D[:, np.setdiff1d(thin, first)] = np.inf, -1
    if first == [0]:
        D[0, thin] = -1
    assert_picks(found, D, 77, first)
    assert len(warnings) == 1


def test_thin_rows_do_not_count_towards_k():
    with pytest.warns(UserWarning, match="thin"), pytest.raises(ValueError, match="at most 77"):
        maxmin(with_thin_rows()[0], 78, "gower", first=1)


@pytest.mark.parametrize("first", [[2], [2, 33], [2, 40, 33]])
def test_a_missing_cell_names_its_row(first):
    X = np.random.default_rng(0).random((99, 3))
    X[33, 1] = np.nan
    with pytest.raises(ValueError, match=r"Rows 2 and 33 of X are NaN.*row 33, column 1"):
        maxmin(X, 5, "euclidean", first=first)


@pytest.mark.parametrize("n", [5, 300])
def test_a_lone_nan_pair_is_named(n):
    X = np.random.default_rng(0).random((n, 2))
    X[1, 0] = X[4, 1] = np.nan
    with pytest.raises(ValueError, match="Rows 1 and 4 of X are NaN"):
        maxmin(X, n, "euclidean", nan_policy="omit")


@pytest.mark.parametrize(
    ("given", "error", "message"),
    [
        ({"k": 0}, ValueError, "k must be at least 1"),
        ({"k": 4}, ValueError, "k must be at most the 3 rows"),
        ({"k": 2.0}, TypeError, "k must be an integer"),
        ({"k": 1, "first": [0, 1]}, ValueError, "k counts the 2 rows in first.*k=3"),
        ({"first": 3}, ValueError, "first has row 3, but those of X are 0 to 2"),
        ({"first": [-1]}, ValueError, "first has row -1"),
        ({"first": [1, 1]}, ValueError, "first has row 1 more than once"),
        ({"first": []}, ValueError, "first must have at least one row"),
        ({"first": [True, False, True]}, TypeError, "flatnonzero"),
        ({"first": [0.5, 2.0]}, TypeError, "first must be a row's position"),
        ({"first": None}, TypeError, "first must be a row's position"),
        ({"metric": "inner_product"}, ValueError, "Rows 0 and 1 of X are at the distance -11"),
    ],
)
def test_bad_arguments(given, error, message):
    with pytest.raises(error, match=message):
        maxmin([[1, 2], [3, 4], [5, 6]], **{"k": 2, "metric": "euclidean"} | given)


@BOTH
@pytest.mark.parametrize(
    ("X", "metric", "message"),
    [
        ([[0.5, 0.5], [0.1, 0.9]], "kl", "directed"),
        (np.empty((0, 2)), "euclidean", "X has no rows"),
        ([1, 2, np.nan], "precomputed", "nan for rows 1 and 2"),
        ([1, 2, -3], "precomputed", "negative for rows 1 and 2"),
        ([1.0, 2, 3], "euclidean", 'vector.*metric="precomputed"'),
        ([[0, 3], [3, 0]], "euclidean", 'metric="precomputed".*checks=False'),
        ([1, np.nan, 3], "precomputed", "nan for rows 0 and 2"),
        ([1, 2, -3], "precomputed", "negative for rows 1 and 2"),
        ([[0, 3], [2, 0]], "precomputed", "symmetric"),
    ],
)
def test_bad_input(call, X, metric, message):
    with pytest.raises(ValueError, match=message):
        call(X, metric=metric)


@BOTH
def test_rows_that_look_like_distances(call):
    assert sorted(call([[0, 3], [3, 0]], metric="euclidean", checks=False)[0]) == [0, 1]


@pytest.mark.parametrize("first", [[0], [9, 4, 200]])
def test_as_rdkit(first):
    pickers = pytest.importorskip("rdkit.SimDivFilters")
    X = fingerprints(np.random.default_rng(0), 400, 256)
    D = squareform(sf.pdist(X, "tanimoto"))
    theirs = pickers.MaxMinPicker().LazyPick(lambda i, j: D[i, j], 400, 120, first)
    assert maxmin(as_bits(X), 120, "tanimoto", first=first)[0].tolist() == list(theirs)
