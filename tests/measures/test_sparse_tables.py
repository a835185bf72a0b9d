"""Gower and LLA give sparse rows the values of typed columns, without making them dense."""

import pickle
import tracemalloc

import numpy as np
import pytest
from scipy import sparse

import simfuse as sf
from simfuse import cluster, lla
from simfuse.inputs.tables.selection import Source
from simfuse.measures.terms import sparse_table

csr, WIDTH = sparse.csr_array, 90
NAMES = pytest.mark.parametrize("name", ["gower", "lla"])
WEIGHTS = pytest.mark.parametrize("w", [None, np.arange(WIDTH) % 4])


@pytest.fixture(autouse=True)
def never_dense(monkeypatch):
    def dense(source):
        assert isinstance(source.table, np.ndarray)
        return source

    monkeypatch.setattr(sparse_table, "FEWEST_CELLS", 0)
    monkeypatch.setattr(Source, "dense", dense)


def tables(has_gaps=False):
    """Rows with a constant column and unused ones, and queries that use those."""
    rng = np.random.default_rng(0)
    X, Q = (rng.normal(size=(n, WIDTH)) * (rng.random((n, WIDTH)) < 0.05) for n in (60, 12))
    X[:, ::9], X[:, -2:], X[:, 4], Q[:6, 4] = 0, 0, 7, 7
    Q[1, 0] = Q[2, 0] = Q[3, -1] = Q[4, 5] = 30
    if has_gaps:
        X[3, 5] = X[8, 9] = Q[5, 18] = Q[6, 5] = np.nan
    return X, Q


def assert_alike(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=1e-10, atol=1e-13)


def test_gower_by_its_formula():
    X = tables()[0]
    i, j = np.triu_indices(len(X), 1)
    spans = np.ptp(X, axis=0)
    expected = (abs(X[i] - X[j]) / np.where(spans > 0, spans, 1)).mean(axis=1)
    assert_alike(sf.pdist(csr(X), "gower"), expected)


@NAMES
@WEIGHTS
@pytest.mark.parametrize("has_gaps", [False, True])
@pytest.mark.parametrize("nan_policy", ["propagate", "omit"])
def test_as_dense_rows(name, w, has_gaps, nan_policy):
    (X, Q), measure, how = tables(has_gaps), sf.measure(name, w=w), {"nan_policy": nan_policy}
    assert_alike(sf.psim(csr(X), measure, **how), sf.psim(X, measure, **how))
    assert_alike(sf.cdist(csr(Q), csr(X), measure, **how), sf.cdist(Q, X, measure, **how))
    assert_alike(sf.cdist(Q, csr(X), measure, **how), sf.cdist(Q, X, measure, **how))
    fitted, typed = pickle.loads(pickle.dumps(measure.fit(csr(X)))), measure.fit(X)
    index = pickle.loads(pickle.dumps(sf.Index(csr(X), measure, **how)))
    expected = sf.Index(X, measure, **how)
    for queries in (csr(Q), Q):
        assert_alike(sf.pdist(queries, fitted, **how), sf.pdist(Q, typed, **how))
        assert_alike(index.cdist(queries), expected.cdist(Q))
        assert_alike(index.kneighbors(queries, 3)[0], expected.kneighbors(Q, 3)[0])
    assert_alike(index.kneighbors(Q[0], 3)[0], expected.kneighbors(Q[0], 3)[0])


@NAMES
def test_a_fitted_measure_tells_the_same(name):
    X, Q = tables()
    fitted, typed = sf.measure(name).fit(csr(X)), sf.measure(name).fit(X)
    assert (fitted.types, fitted.ranges) == (typed.types, typed.ranges)
    assert "90 numeric columns" in repr(fitted)
    actual, expected = fitted.explain(csr(Q[[1]]), X[2]), typed.explain(Q[1], X[2])
    assert_alike(actual.contribution, expected.contribution)
    with pytest.raises(ValueError, match="same number of columns"):
        sf.pdist(csr(Q[:, 1:]), fitted)


def test_implied_weights_and_parts():
    X, gower = tables()[0], sf.measure("gower")
    actual, expected = gower.implied_weights(csr(X)), gower.implied_weights(X)
    assert_alike(np.asarray(actual), np.asarray(expected))
    assert_alike(np.asarray(actual.shares), np.asarray(expected.shares))
    both = sf.Combine([(slice(50), "gower"), (slice(30, None), "lla")])
    assert_alike(sf.pdist(csr(X), both), sf.pdist(X, both))
    index = pickle.loads(pickle.dumps(sf.Index(csr(X), both)))
    assert_alike(index.cdist(csr(X[:4])), sf.Index(X, both).cdist(X[:4]))


def test_clusterings():
    X = tables(has_gaps=True)[0]
    for method in ("single", "average"):
        actual, expected = (cluster.linkage(rows, method, "gower") for rows in (csr(X), X))
        assert_alike(actual[:, 2], expected[:, 2])
    assert_alike(lla.linkage(csr(X))[:, 2], lla.linkage(X)[:, 2])


def test_a_thin_row_is_no_neighbour():
    X = np.vstack([tables()[0]] * 2)
    X[7, 10:] = np.nan
    with pytest.warns(UserWarning, match="thin|few|half"):
        assert 7 not in sf.kneighbors(csr(X), 5, "gower")[1]


@pytest.mark.parametrize(("cell", "how"), [(np.inf, {}), (np.nan, {"nan_policy": "raise"})])
def test_a_bad_cell_is_named(cell, how):
    X, Q = tables()
    Q[2, 27] = cell
    for measure in ("lla", sf.measure("lla").fit(csr(X))):
        with pytest.raises(ValueError, match="XB, row 2, column 27 is"):
            sf.cdist(csr(X), csr(Q), measure, **how)


@NAMES
def test_memory_follows_the_stored_cells(name):
    X, width = tables()[0], 2**24
    narrow = csr(X)
    wide = csr((narrow.data, narrow.indices * (width // WIDTH), narrow.indptr), (60, width))
    tracemalloc.start()
    try:
        found, nearest = sf.pdist(wide, name), sf.Index(wide, name).kneighbors(wide[:3], 2)
        assert tracemalloc.get_traced_memory()[1] < 5e6
    finally:
        tracemalloc.stop()
    share = WIDTH / width if name == "gower" else 1
    assert_alike(found / share, sf.pdist(X, name))
    assert_alike(nearest[0] / share, sf.kneighbors(X, 2, name, queries=X[:3])[0])
