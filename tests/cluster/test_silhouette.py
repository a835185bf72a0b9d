"""silhouette, against scikit-learn's on SciPy's matrix."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from scipy.spatial.distance import pdist, squareform
from sklearn.metrics import silhouette_samples

from simfuse.cluster import silhouette, silhouettes
from tests.support.common import as_bits
from tests.support.medoids import blobs
from tests.support.thread_spy import pairs_shared_by_threads

N = 811
X, RNG = blobs(N), np.random.default_rng(0)
CONDENSED = pdist(X)
PARTITIONS = np.array([RNG.integers(k, size=N) for k in (2, 3, 7, 40)])
CODES = PARTITIONS[1]
WORDS = np.array(["b", "a", "c"])[CODES].tolist()


def assert_as_theirs(widths, condensed, labels, tolerance=1e-12):
    square = squareform(np.asarray(condensed, float))
    expected = [
        silhouette_samples(square, one, metric="precomputed") for one in np.atleast_2d(labels)
    ]
    assert widths.shape == np.shape(labels)
    np.testing.assert_allclose(np.atleast_2d(widths), expected, rtol=0, atol=tolerance)


@pytest.fixture(params=["kept", "passing"])
def way(request, monkeypatch):
    """Leaves one of the two ways to sum."""
    if request.param == "kept":
        monkeypatch.delattr(silhouettes, "deliver_sums")
    else:
        monkeypatch.delattr(silhouettes, "sums_by_group")
        monkeypatch.setattr(silhouettes, "MOST_SUMS", 0)
        monkeypatch.setattr(silhouettes, "SUMS_PER_ROW", 0)


@pytest.mark.parametrize("labels", [CODES, PARTITIONS, PARTITIONS[:1]])
@pytest.mark.parametrize("form", ["rows", "vector", "square", "float32"])
def test_forms(way, form, labels):
    given = {
        "rows": (X, labels),
        "vector": (CONDENSED, labels),
        "square": (squareform(CONDENSED), labels, "precomputed"),
        "float32": (X.astype("f"), labels),
    }[form]
    widths = silhouette(*given, dtype=(dtype := "f" if form == "float32" else "d"))
    assert widths.dtype == dtype
    assert_as_theirs(widths, CONDENSED, labels, 1e-6 if dtype == "f" else 1e-12)


@pytest.mark.parametrize("n", [3, 5, 17, 64, 130])
def test_small_wide_rows_with_copies(way, n):
    rows, labels = blobs(n, 70)[np.arange(n) // 2], np.arange(n) % (n // 4 + 2)
    assert_as_theirs(silhouette(rows, labels, "cityblock"), pdist(rows, "cityblock"), labels)


@pytest.mark.parametrize(
    ("metric", "hold"),
    [("jaccard", as_bits), ("cosine", sparse.csr_array), ("russellrao", np.asarray)],
)
def test_other_inputs(way, metric, hold):
    bits, labels = np.random.default_rng(0).random((300, 50)) < 0.3, CODES[:300]
    assert_as_theirs(silhouette(hold(bits), labels, metric), pdist(bits, metric), labels)


def test_very_many_groups():
    labels = np.random.default_rng(0).integers(600, size=(2, N))
    assert_as_theirs(silhouette(X, labels), CONDENSED, labels)
    assert_as_theirs(silhouette(X, labels[0]), CONDENSED, labels[0])
    assert not silhouette(X, np.arange(N)).any()
    assert not silhouette(np.ones((6, 2)), [0, 1] * 3).any()


def test_one_result_for_any_workers(way):
    with pairs_shared_by_threads():
        shared = silhouette(X, PARTITIONS, workers=3, progress=True)
    np.testing.assert_array_equal(shared, silhouette(X, PARTITIONS, workers=1))


def test_a_nan_pair_names_its_rows(way):
    rows = X.copy()
    rows[[400, 650], [0, 1]] = rows[[400, 650], [2, 2]] = np.nan
    with pytest.raises(ValueError, match="Rows 400 and 650 of X are NaN"):
        silhouette(rows, CODES, nan_policy="omit")


def test_labels_of_any_type():
    forms = [
        WORDS,
        tuple(WORDS),
        np.array(WORDS),
        CODES - 1.5,
        CODES + 2**62,
        CODES.astype("M8[ns]"),
        [(code, "x") for code in CODES],
        [(1, "1", 2.5)[code] for code in CODES],
        pd.Series(WORDS, index=range(N, 0, -1)),
        pd.Categorical(WORDS, list("zcba")),
        pd.Series(CODES, dtype="Int8"),
        pd.cut(CODES, 3),
        pd.Index(WORDS),
        pl.Series(WORDS, dtype=pl.Categorical),
        pl.Series(WORDS, dtype=pl.Enum(list("zabc"))),
        pa.array(WORDS).dictionary_encode(),
        pa.chunked_array([WORDS[:5], WORDS[5:]]),
    ]
    assert_as_theirs(np.array([silhouette(X, one) for one in forms]), CONDENSED, [CODES] * 17)
    assert_as_theirs(silhouette(X, forms), CONDENSED, [CODES] * 17)


@pytest.mark.parametrize(
    ("labels", "error", "message"),
    [
        ([0, 1, 0], ValueError, "labels has 3 labels, but X has 4 rows"),
        ([[0, 1, 0, 1], [0, 1]], ValueError, r"labels\[1\] has 2 labels"),
        ([[0, 1, 0, 1], 1], ValueError, r"labels\[1\] must be one run"),
        (np.eye(4)[:, :2], ValueError, "Transpose"),
        ([7] * 4, ValueError, "at least 2 clusters, not 1"),
        (pd.Categorical(["a"] * 4, ["a", "b"]), ValueError, "at least 2 clusters"),
        (["a", "b", None, "a"], ValueError, "missing for row 2"),
        (np.array([0, 1, np.nan, 1]), ValueError, "missing for row 2"),
        (np.ma.array([0, 1, 0, 1], mask=[0, 0, 1, 0]), ValueError, "missing for row 2"),
        (pd.Series([0, 1, None, 1], dtype="Int8"), ValueError, "missing for row 2"),
        (pd.Categorical(["a", "b", None, "a"]), ValueError, "missing for row 2"),
        (pl.Series([0, 1, None, 1]), ValueError, "missing for row 2"),
        (pa.array([0, 1, None, 1]), ValueError, "missing for row 2"),
        (pd.DataFrame(np.eye(4)), TypeError, "must not be a frame"),
        ("abab", TypeError, "a label for each row"),
    ],
)
def test_bad_labels_are_named_before_any_pair(monkeypatch, labels, error, message):
    monkeypatch.delattr(silhouettes, "find_widths")
    with pytest.raises(error, match=message):
        silhouette(X[:4], labels)


def test_labels_a_nanosecond_apart():
    rows, labels = blobs(12), np.arange(12) % 3
    found = silhouette(rows, pl.Series(labels.astype("M8[ns]")))
    np.testing.assert_allclose(found, silhouette_samples(rows, labels))
