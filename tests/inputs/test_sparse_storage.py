"""Every way to store sparse rows is read, left alone, and never made dense as a whole."""

import pickle
import tracemalloc

import numpy as np
import pytest
from scipy import sparse

import simfuse as sf
from tests.support.common import BOOLEAN, assert_close, assert_same, from_scipy

FOLLOW_NON_ZEROS = [
    *("euclidean", "sqeuclidean", "cityblock", "chebyshev", "minkowski", "cosine"),
    *("correlation", "canberra", "braycurtis", "hamming", "jensenshannon", *BOOLEAN),
]


def counts(density, shape=(25, 60)):
    rng = np.random.default_rng(0)
    return rng.integers(1, 9, shape) * (rng.random(shape) < density)


def peak_of(function, *arguments, **keywords):
    tracemalloc.start()
    try:
        return function(*arguments, **keywords), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "bsr", "dia", "dok", "lil"])
@pytest.mark.parametrize("kind", ["array", "matrix"])
@pytest.mark.parametrize("density", [0, 0.03, 0.5])
def test_formats(layout, kind, density):
    X = counts(density)
    held = getattr(sparse, f"{layout}_{kind}")(X)
    assert_close(sf.pdist(held, "cityblock"), from_scipy(X, metric="cityblock"))


@pytest.mark.parametrize("dtype", ["?", "i1", "u1", "i8", "u8", "f4", "g"])
@pytest.mark.parametrize("density", [0.03, 0.5])
def test_dtypes(dtype, density):
    X = (counts(density) * 15).astype(dtype)
    assert_close(sf.pdist(sparse.csr_array(X)), from_scipy(X.astype(float), metric="euclidean"))


@pytest.mark.parametrize("layout", ["csr", "csc", "coo"])
@pytest.mark.parametrize("name", ["euclidean", "cosine", "jaccard", "hamming"])
@pytest.mark.parametrize("width", [12, 400])
def test_unsorted_and_repeated_entries_and_stored_zeros(layout, name, width, rng):
    places = np.tile(rng.integers(0, width, (20, 5)), 2).ravel()
    values = rng.integers(-1, 2, 200).astype(float)
    held = sparse.csr_array((values, places, np.arange(21) * 10), (20, width)).asformat(layout)
    expected, before = from_scipy(held.toarray(), metric=name), pickle.dumps(held)
    assert_close(sf.pdist(held, name), expected, name)
    assert pickle.dumps(held) == before


def corrupt(layout, place):
    held = sparse.csr_array(np.eye(4)).asformat(layout)
    if layout == "lil":
        held.rows[1][0] = place
    else:
        (held.col if layout == "coo" else held.indices)[1] = place
    return held


@pytest.mark.parametrize("layout", ["csr", "csc", "bsr", "coo", "lil"])
@pytest.mark.parametrize("place", [-1, 4])
def test_an_index_out_of_range_is_refused(layout, place):
    with pytest.raises(ValueError, match="XB is not a valid sparse matrix"):
        sf.cdist(np.eye(4), corrupt(layout, place))


@pytest.mark.parametrize("bad", [np.ones(3), np.eye(3) * 1j])
def test_vectors_and_complex_numbers_are_refused(bad):
    with pytest.raises(ValueError, match="X must be 2-dimensional and real"):
        sf.pdist(sparse.coo_array(bad))


@pytest.mark.parametrize(
    ("cell", "options"), [(np.nan, {"nan_policy": "raise"}), (-1, {"metric": "hellinger"})]
)
def test_a_bad_cell_is_named(cell, options):
    X = counts(0.05) + np.eye(25, 60)
    X[7, 41] = cell
    with pytest.raises(ValueError, match="X, row 7, column 41"):
        sf.pdist(sparse.csr_array(X), **options)


@pytest.mark.parametrize("name", FOLLOW_NON_ZEROS)
def test_a_hundred_million_columns(name, rng):
    narrow = sparse.csr_array(counts(0.2, (300, 60)) + np.eye(60)[rng.integers(0, 60, 300)])
    if name in BOOLEAN:
        narrow = narrow.sign()
    wide = sparse.csr_array((narrow.data, narrow.indices * 10**6, narrow.indptr), (300, 10**8))
    actual, peak = peak_of(sf.pdist, wide, name, workers=2)
    assert peak < 20e6
    if name in ("correlation", "hamming", "rogerstanimoto", "russellrao", "yule"):
        assert np.isfinite(actual).all()  # these count the columns of zeros
    else:
        assert_close(actual, from_scipy(narrow.toarray(), metric=name), name)
    nearest, peak = peak_of(sf.kneighbors, wide, 1, name, queries=wide[:3], workers=2)
    assert peak < 20e6
    assert_same(nearest[0][:, 0], sf.cdist(wide[:3], wide, name).min(axis=1))


@pytest.mark.parametrize(
    ("name", "density"),
    [
        ("euclidean", 0.1),
        *((name, 0.005) for name in ("seuclidean", "spearman", "exponential", "mahalanobis")),
    ],
)
def test_dense_tiles_are_small(name, density, rng):
    X = sparse.random_array((50_000, 250), density=density, format="csr", random_state=rng)
    queries = sparse.random_array((30, 250), density=0.1, format="csr", random_state=rng)
    _, peak = peak_of(sf.kneighbors, X, 1, name, queries=queries, workers=2)
    assert peak < 8 * np.prod(X.shape) / 2
