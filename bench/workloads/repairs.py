"""Rows on which a shortcut fails for many pairs, beside rows on which it holds."""

from dataclasses import replace

import numpy as np

import simfuse as sf
from bench import data
from bench.declarations import OURS, Call, Workload, baseline, ours
from bench.peers import scipy, sklearn
from bench.targets import AtLeast, AtMost

SUITE, EASY = "corners", "easy rows"


def normal(shape, change=lambda X: X):
    return lambda rng: (change(rng.normal(size=shape)),)


def far(X):
    return X + 1e4


def parallel(X):
    return X[0] + 1e-4 * X


def either_way(X):
    return parallel(X) * np.sign(X[:, :1])


def copies(count):
    return lambda X: X[np.random.default_rng(1).integers(count, size=len(X))]


def beside_easy(name, shape, hard, finish=lambda X: X, **keywords):
    """`hard` changes normal rows, and `finish` both kinds."""
    return Workload(
        f"pdist {keywords['metric']} {shape[0]}x{shape[1]}, {name}",
        SUITE,
        normal(shape),
        ours("pdist", prepare=lambda X: finish(hard(X)), **keywords),
        [replace(baseline(EASY, "pdist", **keywords), prepare=finish)],
        [AtMost(3, EASY)],
    )


def in_chunks(X):
    parts = [values for _, values in sf.pdist_chunks(X, "cosine")]
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def workloads(rng):
    for name, recipe, factor in [
        ("7000x2, positive", data.uniform((7000, 2)), 4),
        ("1500x128, far from the origin", normal((1500, 128), far), 6),
    ]:
        yield Workload(
            f"pdist cosine {name}",
            SUITE,
            recipe,
            ours("pdist", metric="cosine"),
            [scipy.call("pdist", metric="cosine")],
            [AtLeast(factor, "SciPy")],
        )
    yield Workload(
        "pdist_chunks cosine 470x1700, far from the origin",
        SUITE,
        normal((470, 1700), far),
        Call(OURS, in_chunks),
        sklearn.calls("pdist", "cosine"),
        [AtLeast(1)],
    )
    yield beside_easy("far from the origin", (2000, 32), far, metric="cosine")
    yield beside_easy("copies of 5 rows", (2000, 128), copies(5), metric="cosine")
    yield beside_easy("nearly parallel", (1500, 128), parallel, metric="correlation")
    yield beside_easy("parallel or opposite", (1000, 128), either_way, metric="angular")
    omit = {"finish": data.with_gaps, "metric": "correlation", "nan_policy": "omit"}
    yield beside_easy("omitted, skewed", (600, 2000), lambda X: np.exp(2 * X), **omit)
    yield beside_easy("omitted, nearly parallel", (300, 1000), parallel, **omit)
    yield beside_easy(
        "correlated columns", (1000, 200), lambda X: X[:, :1] + 1e-3 * X, metric="mahalanobis"
    )
    yield beside_easy("copies of 400 rows", (1000, 200), copies(400), metric="mahalanobis")
    yield beside_easy("copies of 5 rows", (1000, 100), copies(5), np.exp, metric="aitchison")
    yield beside_easy("nearly parallel", (600, 100), parallel, np.exp, metric="jensenshannon")
