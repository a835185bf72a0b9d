"""What SciPy computes for us: callables, `test_` names and long doubles. Nothing else."""

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from scipy.spatial import distance

import simfuse as sf
from tests.support import oracles
from tests.support.common import (
    CASTING,
    METRICS,
    STRICT,
    assert_close,
    assert_same,
    from_scipy,
    sample,
)

X = sample("euclidean", 6, 3)


def gap(u, v, times=1):
    return abs(u - v).sum() * times


def test_callable_with_keywords():
    assert_close(sf.pdist(X, gap, times=2), 2 * oracles.pdist(X, "cityblock"))
    assert_close(sf.cdist(X[:2], X, gap, workers=2), oracles.cdist(X[:2], X, "cityblock"))


def test_callable_gets_each_pair_once_in_its_own_dtype():
    seen = []
    actual = sf.pdist([["a"], ["b"], ["c"]], lambda u, v: seen.append(u[0] + v[0]))
    assert seen == ["ab", "ac", "bc"]
    assert_same(actual, np.full(3, np.nan))


def test_callable_with_dtype_and_out():
    expected, out = oracles.pdist(X, "cityblock").astype(np.float32), np.empty(15, np.float32)
    assert_same(sf.pdist(X, gap, dtype=np.float32), expected)
    assert sf.pdist(X, gap, out=out) is out
    assert_same(out, expected)


def test_callable_on_reordered_frames():
    XA = pd.DataFrame(X, columns=list("abc"))
    assert_close(sf.cdist(XA, XA[list("cab")], gap), oracles.cdist(X, X, "cityblock"))


def test_exception_of_a_callable():
    with pytest.raises(ZeroDivisionError):
        sf.pdist(X, lambda u, v: 1 / 0)


def test_callable_and_missing_cells():
    masked = np.ma.array([[1, 2], [3, 4], [5, 9]], mask=[[0, 1], [0, 0], [0, 0]])
    assert_close(sf.pdist(masked, gap), [np.nan, np.nan, 7])
    assert_close(sf.pdist(masked.astype(object), gap), [np.nan, np.nan, 7])
    with pytest.raises(ValueError, match="row 0, column 1"):
        sf.pdist(masked, gap, nan_policy="raise")
    with pytest.raises(ValueError, match="nan_policy"):
        sf.pdist(masked, gap, nan_policy="omit")


def test_raise_accepts_complete_text():
    actual = sf.pdist([["a"], ["b"]], lambda u, v: u[0] != v[0], nan_policy="raise")
    assert_close(actual, [1])


@pytest.mark.parametrize("metric", METRICS)
def test_python_route(metric):
    X = sample(metric, 12, 6)
    X[:, 0] = np.arange(1, 13)  # SciPy's functions warn or raise on two all-false rows
    for route in (f"test_{metric}", getattr(distance, metric)):
        assert_same(sf.pdist(X, route), from_scipy(X, metric=route))
        assert_same(sf.cdist(X, X[:2], route), from_scipy(X, X[:2], metric=route))


@pytest.mark.skipif(np.longdouble().itemsize == 8, reason="a long double is a float64 here")
@pytest.mark.parametrize("metric", STRICT)
def test_long_double_is_kept(metric):
    X = sample(metric, 6, 5)
    long, w = X.astype(np.longdouble), np.arange(1, 6, dtype=np.longdouble)
    assert_same(sf.pdist(long, metric), from_scipy(long, metric=metric))
    assert_same(sf.cdist(X, long, metric), from_scipy(X, long, metric=metric))
    assert_same(sf.pdist(X, metric, w=w), from_scipy(X, metric=metric, w=w))
    long[0, 1] = np.nan
    assert_close(sf.pdist(long, metric), oracles.pdist(long, metric))


def test_long_double_with_our_own_options():
    w = np.arange(1, 4, dtype=np.longdouble)
    assert_close(sf.pdist(X, "L1", w=w), oracles.pdist(X, "cityblock", w=w))
    long = X.astype(np.longdouble)
    assert_close(sf.pdist(long, nan_policy="omit"), oracles.pdist(X, "euclidean"))
    assert sf.pdist(long, dtype=np.float32).dtype == np.float32


def test_long_double_with_weights_by_column():
    actual = sf.pdist(X.astype(np.longdouble), w={1: 2})
    assert_close(actual, oracles.pdist(X, "euclidean", w=[1, 2, 1]))


@pytest.mark.parametrize("metric", CASTING)
def test_long_double_is_cast(metric):
    X = sample(metric, 9, 3)
    actual = sf.pdist(X.astype(np.longdouble), metric)
    assert actual.dtype == np.float64
    assert_close(actual, oracles.pdist(X, metric), metric)


@pytest.mark.parametrize("metric", METRICS)
def test_names_never_reach_scipy(monkeypatch, metric):
    monkeypatch.delattr(distance, "pdist")
    monkeypatch.delattr(distance, "cdist")
    X = sample(metric, 9, 3)
    assert_close(sf.pdist(X, metric), oracles.pdist(X, metric), metric)
    assert_close(sf.cdist(X, X, metric), oracles.cdist(X, X, metric), metric)


def test_a_function_needs_dense_rows():
    for X in (csr_array(np.eye(3)), sf.Bits(np.ones((3, 1), np.uint8), 8)):
        with pytest.raises(ValueError, match="needs dense rows, but X is a"):
            sf.pdist(X, lambda u, v: 0.0)
