"""Sample data and comparisons that the test files share."""

import os
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pytest
import scipy
from scipy.spatial import distance

import simfuse
from tests.support import oracles

METRICS = list(oracles.FORMULAS)
BOOLEAN = ["jaccard", "dice", "rogerstanimoto", "russellrao", "sokalsneath", "yule"]
CASTING = ["cosine", "correlation", "seuclidean", "mahalanobis", "jensenshannon"]
STRICT = [name for name in METRICS if name not in CASTING]
WEIGHTED = [*STRICT, "cosine", "correlation"]
OMITTING = [*WEIGHTED, "seuclidean"]
# Each metric without weights, and with them if it takes them.
FORMS = [pytest.param(name, False, id=name) for name in METRICS] + [
    pytest.param(name, True, id=f"{name}-w") for name in WEIGHTED
]
SENTINEL = -12345.0


def sample(metric, n, d, seed=0):
    """float64 rows in the metric's domain, with some zeros."""
    rng = np.random.default_rng([seed, n, d])
    if metric in BOOLEAN:
        return (rng.random((n, d)) < 0.45).astype(float)
    if metric == "hamming":
        return rng.integers(0, 3, (n, d)).astype(float)
    X = rng.normal(0.3, 1, (n, d))
    X[:, 1:][rng.random(X[:, 1:].shape) < 0.1] = 0
    return abs(X) if metric == "jensenshannon" else X


def admitted(metric, X):
    """Dice refuses what lies outside [0, 1]. The other metrics take any number."""
    X = np.asarray(X)
    return np.where((X < 0) | (X > 1), X.dtype.type(0.5), X) if metric == "dice" else X


def with_gaps(X, share=0.25):
    return np.where(np.random.default_rng(1).random(X.shape) < share, np.nan, X)


def parameters(metric, d, weighted=False):
    """Keywords that leave nothing to be learnt from the data. One weight is 0."""
    rng = np.random.default_rng(d)
    if metric == "seuclidean":
        return {"V": rng.uniform(0.5, 2, d)}
    if metric == "mahalanobis":
        root = rng.normal(size=(d, d))
        return {"VI": root @ root.T / max(d, 1) + np.eye(d)}
    params = {"p": 3} if metric == "minkowski" else {}
    if weighted:
        params["w"] = rng.uniform(0.1, 3, d) * (np.arange(d) != 2)
    return params


def scipy_is_before(*version):
    return tuple(map(int, scipy.__version__.split(".")[:2])) < version


def from_scipy(*tables, metric, **params):
    """SciPy's `pdist` of one table or `cdist` of two, without its warnings."""
    if metric == "yule" and params.get("w") is not None and scipy_is_before(1, 17):
        pytest.skip("this SciPy's weighted yule is wrong")
    if metric == "jaccard" and scipy_is_before(1, 15):  # which compares the numbers themselves
        tables = [(X != 0).astype(X.dtype) for X in map(np.asarray, tables)]
    compute = distance.pdist if len(tables) == 1 else distance.cdist
    with warnings.catch_warnings(action="ignore"):
        return compute(*tables, metric, **params)


def assert_close(actual, expected, metric="", single=False):
    """To the promised tolerance, with NaN and inf in the same places.

    `single` allows for float32 arithmetic.
    """
    actual, expected = np.asarray(actual, float), np.asarray(expected, float)
    assert actual.shape == expected.shape
    rtol = 2e-5 if single else 1e-10 if metric == "mahalanobis" else 1e-12
    atol = 0
    if metric in ("cosine", "correlation", "jensenshannon"):
        atol = 2e-6 if single else 1e-14
    if metric == "jensenshannon":
        actual, expected = actual * abs(actual), expected**2
    np.testing.assert_allclose(actual, expected, rtol=rtol, atol=atol)


def assert_same(actual, expected):
    """Equal in shape, dtype and every value."""
    np.testing.assert_array_equal(actual, expected, strict=True)


def run_python(*arguments, cwd=None, **environment):
    """A fresh interpreter that finds this simfuse and these tests."""
    paths = [Path(__file__).parents[2], Path(simfuse.__file__).parents[1]]
    environment["PYTHONPATH"] = os.pathsep.join(map(str, paths))
    return subprocess.run(
        [sys.executable, *arguments],
        env=os.environ | environment,
        cwd=cwd,
        capture_output=True,
        text=True,
        timeout=600,
    )


def as_bits(X):
    return simfuse.Bits(np.packbits(X, axis=1), X.shape[1])
