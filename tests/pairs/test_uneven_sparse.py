"""Full columns and missing cells in sparse rows cost only themselves, and change no value."""

import pickle
import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from scipy.cluster import hierarchy

import simfuse as sf
from simfuse import cluster
from simfuse.inputs.arrays.compressed import Sparse
from simfuse.inputs.arrays.full_columns import Split, find_full_columns
from simfuse.inputs.arrays.numbers import read_rows
from tests.support.common import (
    BOOLEAN,
    FORMS,
    assert_close,
    assert_same,
    from_scipy,
    parameters,
)
from tests.support.full_matrix import CATALOG, COMPOSED, is_binary, measure_of
from tests.support.plain_catalog import condensed

csr = sparse.csr_array
WIDTH, FULL = 130, [0, 17, 119]


def uneven(n=70, full=FULL, seed=0):
    """With years in some columns, and a duplicate row."""
    rng = np.random.default_rng([seed, n])
    X = rng.uniform(0.5, 2, (n, WIDTH)) * (rng.random((n, WIDTH)) < 0.03)
    X[np.arange(n), rng.integers(20, 110, n)] = 1
    X[:, full] = rng.integers(2000, 2004, (n, len(full)))
    X[1] = X[0]
    return X


def with_gaps(X):
    X[4, 3] = X[9, 3] = X[9, 50] = X[11, 17] = np.nan
    return X


@pytest.fixture
def no_dense_tiles(monkeypatch):
    monkeypatch.delattr(Sparse, "_dense")


def test_which_columns_are_full():
    assert find_full_columns(csr(uneven(300, [17]))).tolist() == [17]
    assert find_full_columns(csr(uneven(300)).sign()).tolist() == FULL
    assert find_full_columns(csr(uneven(300, [17])).sign()).tolist() == []
    assert find_full_columns(csr(uneven(300, []))).tolist() == []
    wide = sparse.hstack([csr((300, 10**6)), csr(uneven(300, [17]))], "csr")
    assert find_full_columns(wide).tolist() == [10**6 + 17]
    halves = np.random.default_rng(0).random((300, 2000)) < np.repeat([0.5, 1e-3], [20, 1980])
    assert find_full_columns(csr(halves, dtype=float)).tolist() == list(range(20))
    words = np.random.default_rng(0).random((300, 2000)) < (4 / np.arange(1, 2001)) ** 0.7
    assert find_full_columns(csr(words, dtype=float)).tolist() == []


@pytest.mark.parametrize(("name", "weighted"), FORMS)
def test_full_columns_against_scipy(name, weighted):
    X, Y, params = uneven(), uneven(9), parameters(name, WIDTH, weighted)
    if name in BOOLEAN:
        X, Y = np.sign(X), np.sign(Y)
    assert_close(sf.pdist(csr(X), name, **params), from_scipy(X, metric=name, **params), name)
    for A, B in [(X, Y), (Y, X)]:
        expected = from_scipy(A, B, metric=name, **params)
        assert_close(sf.cdist(csr(A), csr(B), name, **params), expected, name)


@pytest.mark.parametrize(
    "name", sorted({*CATALOG, *COMPOSED} - {"haversine", "mahalanobis", "weighted"})
)
@pytest.mark.parametrize("nan_policy", ["propagate", "omit"])
def test_every_measure_with_gaps(name, nan_policy):
    X = with_gaps(np.sign(uneven(40)) if name in BOOLEAN or is_binary(name) else uneven(40))
    measure = measure_of(name)
    try:
        expected = condensed(X, measure, nan_policy=nan_policy)
    except ValueError:
        with pytest.raises(ValueError, match=r"omit|needs"):
            condensed(csr(X), measure, nan_policy=nan_policy)
    else:
        actual = condensed(csr(X), measure, nan_policy=nan_policy)
        np.testing.assert_allclose(actual, expected, rtol=1e-10, atol=1e-13)


@pytest.mark.parametrize("name", ["euclidean", "chebyshev", "cosine", "correlation", "jaccard"])
def test_full_columns_take_the_dense_loop(name, monkeypatch, no_dense_tiles):
    shapes, dense = set(), Split.dense
    monkeypatch.setattr(Split, "dense", lambda s, v: shapes.add(s.shape) or dense(s, v))
    X = with_gaps(uneven())
    expected = from_scipy(np.nan_to_num(X), metric=name)
    lacks, (i, j) = np.isnan(X).any(axis=1), np.triu_indices(len(X), 1)
    expected[lacks[i] | lacks[j]] = np.nan
    assert_close(sf.pdist(csr(X), name), expected, name)
    assert shapes == {(70, 3)}


@pytest.mark.parametrize("full", [[], FULL])
@pytest.mark.parametrize("w", [None, np.arange(WIDTH) % 7 / 3])
def test_omitted_cells_need_no_dense_tiles(full, w, no_dense_tiles):
    X, weights = with_gaps(uneven(full=full)), np.ones(WIDTH) if w is None else w
    i, j = np.triu_indices(len(X), 1)
    gaps = abs(X[i] - X[j])
    expected = np.nan_to_num(gaps) @ weights * weights.sum() / (~np.isnan(gaps) @ weights)
    assert_close(sf.pdist(csr(X), "cityblock", w=w, nan_policy="omit"), expected)


@pytest.mark.parametrize("name", ["cosine", "correlation", "jaccard", "yule"])
@pytest.mark.parametrize("w", [None, 1 + np.arange(WIDTH) % 7 / 3])
def test_omitted_cells_in_norms_and_counts(name, w, request):
    if w is None or name != "correlation":  # which takes dense tiles in any case
        request.getfixturevalue("no_dense_tiles")
    X = with_gaps(uneven(20, []))
    X[5] = np.nan_to_num(X[4]) * (1 + 1e-5 * np.arange(WIDTH) / WIDTH)
    X[2, 3] = 1e8  # which rows 4 and 9 lack
    X = np.sign(X) if name in BOOLEAN else X
    expected = []
    for i, j in zip(*np.triu_indices(len(X), 1), strict=True):
        known = ~np.isnan(X[i] + X[j])
        weights = {} if w is None else {"w": w[known]}
        expected.extend(from_scipy(X[[i, j]][:, known], metric=name, **weights))
    assert_close(sf.pdist(csr(X), name, w=w, nan_policy="omit"), np.array(expected), name)


@pytest.mark.parametrize("name", ["cosine", "correlation", "angular"])
@pytest.mark.parametrize("size", [1e-170, 1e170])
def test_omitted_cells_beside_extreme_ones(name, size):
    X = with_gaps(uneven(20, []))
    X[5], X[6] = np.nan_to_num(X[4]), -np.nan_to_num(X[9])
    expected = sf.pdist(X, name, nan_policy="omit")
    X[[4, 7]] *= size
    found = sf.pdist(csr(X), name, nan_policy="omit")
    np.testing.assert_allclose(found, expected, rtol=1e-12, atol=1e-14)


@pytest.mark.parametrize("name", ["euclidean", "cosine", "correlation"])
def test_a_query_changes_no_other(name):
    X, Q = csr(uneven(300, [])), with_gaps(uneven(40))  # only the queries have full columns
    found = sf.cdist(csr(Q), X, name, nan_policy="omit")
    assert_same(sf.Index(X, name, nan_policy="omit").cdist(csr(Q[20:23])), found[20:23])


@pytest.mark.parametrize(
    ("width", "density", "is_dense"),
    [
        (14, 0.01, True),
        (100, 0.07, True),
        (100, 0.01, False),
        (200, 0.3, True),
        (200, 0.1, False),
    ],
)
def test_narrow_or_full_rows_are_read_as_an_array(width, density, is_dense, rng):
    X = rng.random((200, width)) * (rng.random((200, width)) < density)
    assert isinstance(read_rows(csr(X), "X").values, np.ndarray) == is_dense
    expected = from_scipy(X[:2], X, metric="euclidean")
    assert_close(sf.cdist(csr(X[:2]), csr(X)), expected)
    assert_close(pickle.loads(pickle.dumps(sf.Index(csr(X)))).cdist(csr(X[:2])), expected)


def test_a_row_of_gaps_shares_nothing():
    X = uneven(full=[])
    X[0], X[2, 1:] = np.nan, np.nan
    w = np.r_[1e-20, np.ones(WIDTH - 1)]
    X[2, 0], X[3, 0] = 5, 2
    found = sf.squareform(sf.pdist(csr(X), "cityblock", w=w, nan_policy="omit"), checks=False)
    assert np.isnan(found[0, 1:]).all()
    assert found[2, 3] == pytest.approx(3 * w.sum(), rel=1e-12)


@pytest.mark.parametrize("name", ["euclidean", "cosine", "jaccard"])
@pytest.mark.parametrize("has_gaps", [False, True])
def test_searches_give_the_bits_of_the_matrix(name, has_gaps):
    X, Q = uneven(1100), uneven(40, [0, 5, 6, 17, 119])
    X[::2, FULL] *= [1, 2, 3]  # so that repairs list only some rows of a tile
    X, Q = csr(with_gaps(X) if has_gaps else X), csr(Q)
    matrix = sf.cdist(Q, X, name)
    np.testing.assert_allclose(matrix, sf.cdist(Q.toarray(), X.toarray(), name), rtol=1e-10)
    index = pickle.loads(pickle.dumps(sf.Index(X, name)))
    assert_same(index.cdist(Q), matrix)
    for rows in ([0, 1, 2], [5], list(range(12, 40))):
        expected = np.sort(matrix[rows], axis=1)[:, :5]
        assert_same(index.kneighbors(Q[rows], 5)[0], expected)
        assert_same(sf.kneighbors(X, 5, name, queries=Q[rows])[0], expected)
    if has_gaps:
        assert not np.isin(index.kneighbors(Q, 60)[1], [4, 9, 11]).any()
    Q.data[0] = np.nan
    matrix[0] = np.nan
    assert_same(index.cdist(Q), matrix)


@pytest.mark.parametrize("method", ["single", "average", "ward"])
def test_linkage(method):
    X = uneven(400)
    expected = hierarchy.linkage(X, method)[:, 2]
    assert_close(cluster.linkage(csr(X), method)[:, 2], expected)


def test_other_clusterings():
    X, labels = uneven(300), np.arange(300) % 4
    stored = sf.pdist(csr(X))
    assert_close(stored, from_scipy(X, metric="euclidean"))
    assert_same(cluster.spanning_tree(csr(X))[1], hierarchy.linkage(stored, "single")[:, 2])
    widths = cluster.silhouette(csr(X), labels)
    np.testing.assert_allclose(widths, cluster.silhouette(stored, labels), 0, 1e-14)
    assert_same(cluster.kmedoids(csr(X), 4).medoids, cluster.kmedoids(stored, 4).medoids)
    for pick, size in [(cluster.maxmin, {"k": 20}), (cluster.butina, {"radius": 3})]:
        expected = pick(stored, metric="precomputed", **size)
        for found, wanted in zip(
            pick(csr(X), metric="euclidean", **size), expected, strict=True
        ):
            assert_same(found, wanted)
    X = uneven(300, [])
    X[200, 3] = np.nan
    with pytest.raises(ValueError, match="200"):
        cluster.spanning_tree(csr(X))


@pytest.mark.parametrize("scale", ["std", "range", "iqr"])
@pytest.mark.parametrize("size", [1, 1e-200, 1e200])
@pytest.mark.parametrize("width", [WIDTH, 2000])
def test_scales_from_the_stored_cells(scale, size, width, monkeypatch):
    X = np.pad(uneven(), [(0, 0), (0, width - WIDTH)])
    X[:, 0], X[:, 17], X[::3, 5], X[::2, 6] = 0.1, X[:, 17] + 1e9, -2, np.nan
    spread = {
        "std": lambda: np.nanstd(X, axis=0, ddof=1),
        "range": lambda: np.nanmax(X, axis=0) - np.nanmin(X, axis=0),
        "iqr": lambda: np.subtract(*np.nanquantile(X[:, :WIDTH], [0.75, 0.25], axis=0)),
    }[scale]()[:WIDTH]
    rows = X[1::2, :WIDTH]
    expected = from_scipy(rows, metric="cityblock", w=1 / np.where(spread > 1e-9, spread, 1))
    if size != 1:  # a column without spread is not scaled
        X[:, :WIDTH] *= np.where(spread > 1e-9, 2.0 ** round(np.log2(size)), 1)
    if scale != "iqr":
        monkeypatch.delattr(Sparse, "_dense")
    fitted = sf.Measure("absdiff", "sum", scale=scale).fit(csr(X))
    monkeypatch.undo()
    assert_close(sf.pdist(X[1::2], fitted), expected)


@pytest.mark.parametrize("density", [0.05, 0.4])
@pytest.mark.parametrize("width", [64, 131])
def test_fuller_tables_are_counted_as_bits(density, width, rng, monkeypatch, no_dense_tiles):
    packed, words = [], Sparse._words
    monkeypatch.setattr(Sparse, "_words", lambda rows: packed.append(len(rows)) or words(rows))
    X, Y = (rng.random((n, width)) < density for n in (50, 20))
    assert_close(sf.cdist(csr(X), csr(Y), "yule"), from_scipy(X, Y, metric="yule"))
    assert sorted(packed) == [20, 50]
    expected = np.sort(from_scipy(Y, X, metric="jaccard"))[:, :3]
    assert_close(sf.kneighbors(csr(X), 3, "jaccard", queries=csr(Y))[0], expected)
    assert len(packed) == 4


def test_combine_on_very_wide_rows():
    X, step = uneven(), 2**24 // WIDTH
    narrow = csr(X)
    wide = csr((narrow.data, narrow.indices * step, narrow.indptr), (len(X), 2**24))
    parts = [slice(60 * step), slice(118 * step, 0, -2 * step), [119 * step, 0, 17 * step]]
    measure = sf.Combine([(own, "cosine") for own in (*parts, None, "numeric")])
    chosen = [X[:, :60], X[:, 118:0:-2], X[:, FULL], X, X]
    with np.errstate(invalid="ignore"):
        expected = np.mean([from_scipy(own, metric="cosine") for own in chosen], axis=0)
    tracemalloc.start()
    try:
        found = sf.pdist(wide, measure)
        index = pickle.loads(pickle.dumps(sf.Index(wide, measure)))
        square = index.cdist(wide)
        assert tracemalloc.get_traced_memory()[1] < 8e6
    finally:
        tracemalloc.stop()
    assert_close(found, expected, "cosine")
    assert_close(square[np.triu_indices(len(X), 1)], expected, "cosine")


@pytest.mark.parametrize("name", ["cosine", "correlation"])
def test_rows_that_one_column_makes_parallel(name, no_dense_tiles):
    X = uneven(full=[17])
    X[3], X[5, 17], X[6] = 0, 0, -X[7]
    assert Sparse.of(csr(X), "X").are_parallel
    expected, found = from_scipy(X, metric=name), sf.pdist(csr(X), name)
    assert_close(found, expected, name)
    assert found[0] == 0
    assert_close(sf.psim(csr(X), name), 1 - expected, name)
