"""Bad input raises an exception that names it, before anything is written to `out`."""

import numpy as np
import pytest
from scipy.spatial import distance

import simfuse as sf
from tests.support.common import METRICS, SENTINEL, STRICT, WEIGHTED, sample

X = sample("euclidean", 5, 3)
BAD_TABLES = {
    "scalar": 1.0,
    "none": None,
    "vector": [1.0, 2.0, 3.0],
    "empty list": [],
    "3-D": np.ones((5, 3, 1)),
    "ragged": [[1, 2, 3], [1, 2]],
    "text": np.full((5, 3), "a"),
    "text objects": np.full((5, 3), "a", object),
    "records": np.zeros((5, 3), "f8,f8"),
}


def assert_refused(error, message, metric="euclidean", table=X, **params):
    for compute, tables, shape in ((sf.pdist, [table], 10), (sf.cdist, [table, table], (5, 5))):
        out = np.full(shape, SENTINEL)
        with pytest.raises(error, match=message):
            compute(*tables, metric, out=out, **params)
        assert (out == SENTINEL).all()


@pytest.mark.parametrize("kind", BAD_TABLES)
@pytest.mark.parametrize("metric", ["euclidean", "hamming", "cosine"])
def test_bad_table(kind, metric):
    if metric == "hamming" and kind.startswith("text"):  # labels, but not beside numbers
        with pytest.raises(ValueError, match=r"XB, column 0 holds text"):
            sf.cdist(X, BAD_TABLES[kind], metric)
        return
    assert_refused(ValueError, r"^XA?\b", metric, BAD_TABLES[kind])
    with pytest.raises(ValueError, match=r"^XB\b"):
        sf.cdist(X, BAD_TABLES[kind], metric)


@pytest.mark.parametrize("metric", STRICT)
def test_strict_metrics_do_not_cast(metric):
    labels = () if metric == "hamming" else (str, "datetime64[s]", "timedelta64[s]")
    for dtype in (complex, *labels):
        assert_refused(ValueError, r"^XA?\b", metric, np.ones((5, 3), int).astype(dtype))


@pytest.mark.parametrize("metric", METRICS)
def test_unequal_column_counts(metric):
    with pytest.raises(ValueError, match=r"XA and XB.*3 and 2"):
        sf.cdist(X, X[:, :2], metric)


@pytest.mark.parametrize("name", ["", " euclidean", "wminkowski", "kulsinski"])
def test_unknown_metric(name):
    assert_refused(ValueError, "Unknown metric", name)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("name", ["kulczynski1", "sokalmichener"])
def test_names_that_only_older_scipy_has(name):
    bits = np.tri(5, dtype=bool)
    if hasattr(distance, name):
        np.testing.assert_array_equal(sf.pdist(bits, name), distance.pdist(bits, name))
    else:
        assert_refused(ValueError, "Unknown metric", name)


@pytest.mark.parametrize(("typo", "meant"), [("euclidian", "euclidean"), ("Jacard", "jaccard")])
def test_unknown_metric_suggests_the_nearest(typo, meant):
    assert_refused(ValueError, f"Did you mean.*'{meant}'", typo)


@pytest.mark.parametrize("metric", [None, b"euclidean", 2, ["euclidean"]])
def test_metric_of_the_wrong_type(metric):
    assert_refused(TypeError, "metric", metric)


@pytest.mark.parametrize("metric", METRICS)
def test_keywords_that_do_not_apply(metric):
    takers = {"w": WEIGHTED, "p": ["minkowski"], "V": ["seuclidean"], "VI": ["mahalanobis"]}
    for key in ("w", "p", "V", "VI", "base", "name"):
        if metric not in takers.get(key, []):
            assert_refused(TypeError, f"'{key}'", metric, **{key: 2})


def test_options_are_keyword_only():
    with pytest.raises(TypeError, match="positional"):
        sf.pdist(X, "minkowski", 3)
    with pytest.raises(TypeError, match="positional"):
        sf.cdist(X, X, "minkowski", 3)


@pytest.mark.parametrize("metric", WEIGHTED)
def test_bad_weights(metric):
    for w in ([1, 2], [], [[1, 2, 3]], 2, [1, -1, 1], [np.nan, -1, 1], list("abc"), [1j, 1, 1]):
        assert_refused(ValueError, r"^w\b", metric, w=w)


@pytest.mark.parametrize(
    ("metric", "key", "values", "error"),
    [
        ("minkowski", "p", [0, -1, np.nan], ValueError),
        ("minkowski", "p", [None, "3", [1, 2], np.array([1, 2]), 2j], TypeError),
        ("seuclidean", "V", [[1, 2], np.eye(3), 1, list("abc")], ValueError),
        (
            "mahalanobis",
            "VI",
            [np.eye(2), np.eye(4), np.ones(9), np.ones((3, 2)), 1],
            ValueError,
        ),
        ("euclidean", "workers", [0, -2], ValueError),
        ("euclidean", "workers", [1.5, "2"], TypeError),
        ("euclidean", "nan_policy", ["skip", None], ValueError),
        ("euclidean", "min_overlap", [0, -1], ValueError),
        ("euclidean", "min_overlap", [1.5, "2"], TypeError),
        ("euclidean", "dtype", [int, np.float16, complex, bool], ValueError),
    ],
)
def test_bad_keyword(metric, key, values, error):
    for value in values:
        assert_refused(error, rf"^{key}\b", metric, **{key: value})


def test_covariance_that_has_no_inverse():
    assert_refused(ValueError, "VI", "mahalanobis", sample("euclidean", 5, 10))
    assert_refused(np.linalg.LinAlgError, "VI", "mahalanobis", X * [1, 0, 1])


def test_refusals_of_missing_cells():
    assert_refused(ValueError, "row 0, column 1", table=X * [1, np.nan, 1], nan_policy="raise")
    assert_refused(ValueError, "nan_policy", "jensenshannon", nan_policy="omit")
