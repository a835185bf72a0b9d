"""Columns are matched by what they are called: in keywords, between tables, and by role."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest

import simfuse as sf
from simfuse.inputs import frames
from tests.support import oracles
from tests.support.common import assert_close

X = np.array([[0.0, 10], [1, 30], [4, 20]])
FIRST_ONLY = oracles.pdist(X[:, :1], "cityblock")


@pytest.mark.parametrize(
    ("names", "w"),
    [
        ([2020, 2021], pd.Series({2021: 0, 2020: 1})),
        ([2020, 2021], pd.Series({2021: 0})),
        (["2020", "2021"], pd.Series({2021: 0, 2020: 1})),
        (["age", "pay"], pd.Series({"Pay": 0, "Age ": 1})),
        ([1, 0], pd.Series([0, 1])),
        ([2020, 2021], pd.Series([1, 0])),  # no label is a column's, so by position
        ([1, 2], pd.Series([1, 0])),
        (None, pd.Series([1, 0], [7, 7])),
    ],
)
def test_a_series_of_weights(names, w):
    table = pd.DataFrame(X, columns=names)
    assert_close(sf.pdist(table, "cityblock", w=w), FIRST_ONLY)
    stored = pickle.loads(pickle.dumps(sf.measure("cityblock", w=w)))
    assert_close(sf.pdist(table, stored), FIRST_ONLY)


def test_a_label_that_is_no_column_is_no_position():
    with pytest.raises(ValueError, match="w names column 0"):
        sf.pdist(pd.DataFrame(X, columns=[5, 6]), w=pd.Series({6: 1, 0: 2}))


def test_labelled_variances_and_inverse_covariances():
    table = pd.DataFrame(X, columns=[2020, 2021])
    assert_close(sf.pdist(table, "se", V=table.var()[::-1]), oracles.pdist(X, "seuclidean"))
    VI = np.linalg.inv(np.cov(X.T))
    labelled = pd.DataFrame(VI, table.columns, table.columns)
    expected = oracles.pdist(X, "mahalanobis", VI=VI)
    for given in (labelled.iloc[::-1, ::-1], labelled.iloc[::-1], pd.DataFrame(VI)):
        stored = pickle.loads(pickle.dumps(sf.measure("mahalanobis", VI=given)))
        assert_close(sf.pdist(table, stored), expected, "mahalanobis")


@pytest.mark.parametrize("measure", [sf.measure("gower"), sf.measure("se"), sf.Combine(["se"])])
def test_two_frames_under_a_fit_on_an_array(measure):
    fitted, table = measure.fit(X), pl.DataFrame(X, ["a", "b"])
    assert_close(sf.cdist(table, table["b", "a"], fitted), sf.cdist(X, X, fitted))
    assert sf.kneighbors(table, 1, fitted, queries=table["b", "a"])[0].tolist() == [[0]] * 3


@pytest.mark.parametrize("names", [["B", "A"], ["b ", " a"]])
def test_names_in_another_spelling(names):
    found = sf.cdist(
        pd.DataFrame(X, columns=["a", "b"]), pd.DataFrame(X[:, ::-1], columns=names)
    )
    assert_close(found, oracles.cdist(X, X, "euclidean"))


CITIES = np.radians([[48.8566, 2.3522], [52.52, 13.405]])  # Paris and Berlin


@pytest.mark.parametrize(
    "names",
    [("longitude", "latitude"), ("LON", "Lat"), ("lng", "lat"), ("stopLon", "stop_lat")],
)
@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame])
def test_haversine_reads_the_names(names, library):
    table = library(dict(zip(names, CITIES.T[::-1], strict=True)))
    usual = pd.DataFrame(CITIES, columns=["latitude", "longitude"])
    fitted = sf.measure("haversine").fit(table)
    found = [
        sf.pdist(table, "haversine")[0],
        sf.pdist(table, fitted)[0],
        sf.cdist(table, usual, "haversine")[0, 1],
        sf.cdist(CITIES, table, "haversine")[0, 1],
        sf.kneighbors(table, 1, "haversine")[0][0, 0],
    ]
    assert np.round(np.multiply(found, 6371)).tolist() == [877] * 5
    explained = sf.Combine([fitted]).explain(table[:1], table[1:])
    assert explained.attributes == names[::-1]
    assert_close(explained.comparison, np.sin((CITIES[0] - CITIES[1]) / 2) ** 2)


def test_a_latitude_out_of_range_suggests_both_causes():
    with pytest.raises(ValueError, match=r"degrees.*swapped"):
        sf.pdist([[2.4, 0.6], [0, 0]], "haversine")


AGGREGATES = ["sum", "mean", "min", "max", "geometric", sf.steps.power_mean(3)]


@pytest.mark.parametrize("aggregate", AGGREGATES, ids=str)
@pytest.mark.parametrize("compare", ["absdiff", "sqdiff", np.subtract], ids=str)
def test_implied_weights_by_column_are_those_of_one_comparison(aggregate, compare):
    by_column = sf.Measure({"numeric": compare}, aggregate).implied_weights(X)
    assert_close(by_column, sf.Measure(compare, aggregate).implied_weights(X))
    if compare == "absdiff":
        power = {"min": -1, "geometric": 0, "power_mean(3)": 3}.get(str(aggregate), 1)
        sizes = X.std(axis=0) ** power
        assert_close(
            by_column, sizes / (sizes.max() if aggregate in ("min", "max") else sizes.sum())
        )


def test_a_norm_by_column_holds_over_the_whole_range():
    measure = sf.Measure({"numeric": "sqdiff"}, "sum", "sqrt")
    assert_close(sf.pdist(X * 1e200, measure), oracles.pdist(X, "euclidean") * 1e200)


def test_a_wide_frame_of_several_dtypes(rng, monkeypatch):
    cells = rng.integers(2, size=(12, 90)) * rng.integers(1, 4, (12, 90))
    cells[:, 3::6] = cells[:, 3::6] > 0
    kinds = ["f8", "i8", "f4", "bool", "Int64", "u1"] * 15
    table = pd.DataFrame(cells).astype(dict(enumerate(kinds))).add_prefix("x")
    w = pd.Series(rng.random(90), table.columns)
    w["x7"] = 0
    asked, native_column = [], frames.native_column
    monkeypatch.setattr(
        frames, "native_column", lambda *a: asked.append(a[2]) or native_column(*a)
    )
    found = sf.cdist(table, table.iloc[:, ::-1], "gower", w=w[::-1], types={"x7": "ignore"})
    terms = abs(cells[:, None] - cells) / np.ptp(cells, axis=0)
    assert_close(found, np.average(terms, axis=2, weights=w))
    assert set(asked) == set(table.columns[4::6])


def test_a_series_may_change_between_calls():
    table, w = pd.DataFrame(X, columns=["a", "b"]), pd.Series({"b": 1.0, "a": 1.0})
    assert_close(sf.pdist(table, "cityblock", w=w), oracles.pdist(X, "cityblock"))
    w["b"] = 0
    assert_close(sf.pdist(table, "cityblock", w=w), FIRST_ONLY)
