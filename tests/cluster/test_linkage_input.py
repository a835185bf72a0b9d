"""What `linkage` reads, and what it refuses."""

import array
import collections

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist, squareform

import simfuse as sf
from tests.support.hierarchies import EACH_WAY, METHODS, REDUCIBLE, assert_same_tree

linkage = sf.cluster.linkage
X = np.random.default_rng(0).normal(size=(150, 4))
WHOLE = np.random.default_rng(0).permutation(10**6)[:4950] % 60_000
each_way = pytest.mark.parametrize(("method", "memory"), EACH_WAY)


@pytest.mark.parametrize(
    "held",
    [
        lambda y: y.tolist(),
        lambda y: tuple(y),
        lambda y: y.astype(np.uint16),
        lambda y: y.astype(np.float32),
        lambda y: y.astype(">f8"),
        lambda y: y.repeat(2).astype(float)[::2],
        np.ma.masked_array,
        lambda y: array.array("d", y),
        collections.deque,
        lambda y: y.astype(str),
        pd.Series,
        pl.Series,
    ],
)
@pytest.mark.parametrize("memory", [None, 0])
def test_a_vector_as_users_hold_it(held, memory):
    assert_same_tree(
        linkage(held(WHOLE), "ward", memory=memory), hierarchy.linkage(WHOLE, "ward")
    )


@pytest.mark.parametrize(
    "held", [np.asfortranarray, np.ndarray.tolist, list, pd.DataFrame, pl.DataFrame]
)
def test_rows_as_users_hold_them(held):
    assert_same_tree(linkage(held(X), "average", memory=0), hierarchy.linkage(X, "average"))


@pytest.mark.parametrize("memory", [None, 0])
@pytest.mark.parametrize("method", REDUCIBLE[:4])
def test_stored_distances_may_be_negative(method, memory):
    y = pdist(X) - 100
    assert_same_tree(linkage(y, method, memory=memory), hierarchy.linkage(y, method))


@each_way
@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_a_stored_value_that_is_not_finite(method, memory, value):
    y = pdist(X)
    y[sf.condensed_index(150, 20, 90)] = value
    with pytest.raises(
        ValueError, match=f"finite values, but it is {value} for rows 20 and 90"
    ):
        linkage(y, method, memory=memory)


@each_way
def test_a_missing_cell(method, memory):
    rows = np.vstack([X[:5], X])
    rows[77, 2] = np.nan
    with pytest.raises(ValueError, match=r'77.* row 77, column 2 is missing.*"omit"'):
        linkage(rows, method, memory=memory)


@each_way
def test_one_pair_without_a_common_column(method, memory):
    rows = X.copy()
    rows[31, :2] = rows[120, 2:] = np.nan
    with pytest.raises(
        ValueError, match=r"Rows 31 and 120 of y are NaN.*too few columns.*drop"
    ):
        linkage(rows, method, "gower", memory=memory, checks=False)


@pytest.mark.parametrize("memory", [None, 0])
def test_only_single_linkage_refuses_thin_rows(memory):
    rows = X.copy()
    rows[9, 1:] = np.nan
    with pytest.raises(ValueError, match=r"y has 1 thin row.*row 9.*min_overlap"):
        linkage(rows, "single", "gower", memory=memory)
    y = sf.pdist(rows, "gower")
    found = linkage(rows, "single", "gower", memory=memory, min_overlap=1)
    assert_same_tree(found, hierarchy.linkage(y, "single"))
    found = linkage(rows, "average", "gower", memory=memory)
    assert_same_tree(found, hierarchy.linkage(y, "average"))


@pytest.mark.parametrize(("method", "memory"), [*EACH_WAY[4:7], ("ward", 0)])
def test_squares_beyond_the_floats(method, memory):
    with pytest.raises(ValueError, match="Scale the data down"):
        linkage(pdist(X) * 1e200, method, memory=memory)
    with pytest.raises(ValueError, match="Scale the data up"):
        linkage(X * 1e-160, method, memory=memory)
    with pytest.raises(ValueError, match="Scale the data up"):
        linkage(np.float32(X * 1e-22), method, memory=memory, dtype="f4")
    with pytest.raises(ValueError, match="negative for rows 0 and 1"):
        linkage([-1.0, 2, 3], method, memory=memory)


@pytest.mark.parametrize("memory", [None, 0])
def test_single_linkage_refuses_only_the_infinite_pairs_that_it_needs(memory):
    Z = linkage([[1, 0], [0.5, 0.5], [0, 1]], "single", "bhattacharyya", memory=memory)
    np.testing.assert_allclose(Z[:, 2], np.log(2) / 2)
    with pytest.raises(ValueError, match=r"Rows . and 2 of y are at the distance inf"):
        linkage([[1, 0, 0], [0.5, 0.5, 0], [0, 0, 1]], "single", "bhattacharyya", memory=memory)


@pytest.mark.parametrize("method", METHODS[4:])
def test_centres_need_the_euclidean_metric(method):
    with pytest.raises(ValueError, match=r"Euclidean, not 'gower'.*checks=False"):
        linkage(X, method, "gower")
    with pytest.raises(ValueError, match=r"negative for rows 0 and 1"):
        linkage([-1.0, 2, 3], method)
    for metric in ("Euclidean", sf.measure("euclidean")):
        assert_same_tree(linkage(X, method, metric), hierarchy.linkage(X, method))
    expected = hierarchy.linkage(pdist(X, "cityblock"), method)
    assert_same_tree(linkage(X, method, "cityblock", checks=False), expected)


@pytest.mark.parametrize("method", ["centroid", "median"])
def test_a_matrix_that_cannot_fit_is_refused(method):
    for y, memory in ((X, 1000), (pdist(X), 1000), (np.zeros((3_000_000, 1)), None)):
        with pytest.raises(MemoryError, match=r'stores the matrix.*"average".*need no matrix'):
            linkage(y, method, memory=memory)


def test_a_square_matrix_of_distances_draws_scipy_s_warning():
    square = squareform(pdist(X[:9]))
    with pytest.warns(hierarchy.ClusterWarning, match="squareform"):
        found = linkage(square)
    assert_same_tree(found, hierarchy.linkage(pdist(square)))
    assert_same_tree(linkage(square, checks=False), found)


@pytest.mark.parametrize(
    ("arguments", "keywords", "error", "message"),
    [
        ((X, "avg"), {}, ValueError, "Unknown method 'avg'"),
        ((X[:1],), {}, ValueError, "at least 2 rows, not 1"),
        (([],), {}, ValueError, "2 or more objects"),
        (([1, 2],), {}, ValueError, "y has 2 entries"),
        ((3.0,), {}, ValueError, "y must be"),
        ((X[None],), {}, ValueError, "y must be"),
        ((abs(X), "average", "kl"), {}, ValueError, "directed"),
        ((X, "average", "inner_product"), {}, ValueError, "Rows .* at least 0"),
        ((X[:9], "average", np.dot), {}, ValueError, "Rows .* negative"),
        ((X, "average", np.dot), {"memory": 0}, MemoryError, "Python function"),
        ((X, "average", "cosine", True), {"memory": 0}, MemoryError, "optimal_ordering"),
        ((X,), {"memory": -1}, ValueError, "memory must be"),
        ((X,), {"memory": np.nan}, ValueError, "memory must be"),
        ((X,), {"memory": "1 GB"}, TypeError, "memory must be"),
        (
            (X, "average", sf.Measure(lambda x, y: abs(x - y / 2), "sum")),
            {},
            ValueError,
            "symmetric",
        ),
        (([[1, 2], [3]],), {}, ValueError, "y must"),
        ((X, "average", "precomputed"), {}, ValueError, "squareform"),
        (([1, 2, 3],), {"p": 3}, TypeError, "p is for rows"),
    ],
)
def test_bad_input(arguments, keywords, error, message):
    with pytest.raises(error, match=message):
        linkage(*arguments, **keywords)


def test_float32_arithmetic_fills_a_float64_matrix():
    rows = np.random.default_rng(0).random((50, 3), np.float32)
    heights = linkage(rows, "average", dtype=np.float32)[:, 2]
    np.testing.assert_allclose(heights, hierarchy.linkage(rows, "average")[:, 2], rtol=1e-5)
