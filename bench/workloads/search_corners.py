"""Searches on hard rows, and frames of thousands of columns, each beside its easy case."""

from functools import partial

import numpy as np

import simfuse as sf
from bench import data
from bench.declarations import OURS, Call, Workload
from bench.targets import AtMost

SUITE, EASY, K = "corners", "the easy case", 10


def corner(name, recipe, run, easy):
    easy = Call(EASY, easy, baseline=True)
    return Workload(name, SUITE, recipe, Call(OURS, run), [easy], [AtMost(3, EASY)])


def sorted_matrix(*tables, **keywords):
    return sf.cdist(tables[0], tables[-1], **keywords).argsort(axis=1)


def sphere(X, queries):
    return (X - 0.5) / np.linalg.norm(X - 0.5, axis=1, keepdims=True), (queries - 0.5) / 100


# From uniform rows and queries.
HARD = {
    "a sphere, queries near its centre": sphere,
    "binary columns": lambda X, queries: (X.round(), queries.round()),
    "sorted rows": lambda X, queries: (X[X[:, 0].argsort()], queries),
    "sorted columns": lambda X, queries: (np.sort(X, axis=0), np.sort(queries, axis=0)),
}


def hard_search(name, shape):
    def recipe(rng):
        easy = data.uniform(shape, 2)(rng)
        return *HARD[name](*easy), *easy

    return corner(
        "kneighbors {}x{}, {}".format(*shape, name),
        recipe,
        lambda X, queries, *_: sf.kneighbors(X, K, queries=queries),
        lambda *tables: sf.kneighbors(tables[2], K, queries=tables[3]),
    )


def gower(X, **keywords):
    return sf.pdist(X, "gower", **keywords)


# Each takes a frame and weights in a Series. First by name, then the easy case.
BY_NAME = {
    "pdist, w as a Series": (
        lambda X, w: sf.pdist(X, w=w),
        lambda X, w: sf.pdist(X, w=w.to_numpy()),
    ),
    "cdist, columns in another order": (
        lambda X, w: sf.cdist(X, X.iloc[:, ::-1]),
        lambda X, w: sf.cdist(X, X),
    ),
    "gower, types by name": (
        lambda X, w: gower(X, types=dict.fromkeys(X.columns.tolist(), "numeric")),
        lambda X, w: gower(X, types="numeric"),
    ),
    "gower, ranges by name": (
        lambda X, w: gower(X, ranges=dict.fromkeys(X.columns.tolist(), (0, 1))),
        lambda X, w: gower(X),
    ),
    "Combine, columns by type": (
        lambda X, w: sf.pdist(X, sf.Combine([("numeric", "gower")])),
        lambda X, w: gower(X),
    ),
    "pdist, comparisons by type": (
        lambda X, w: sf.pdist(X, sf.Measure({"numeric": "absdiff"}, "mean")),
        lambda X, w: sf.pdist(X.to_numpy(), sf.Measure({"numeric": "absdiff"}, "mean")),
    ),
    "gower, fit to a frame": (
        lambda X, w: sf.measure("gower").fit(X),
        lambda X, w: sf.measure("gower").fit(X.to_numpy()),
    ),
    "gower, implied_weights with shares": (
        lambda X, w: sf.measure("gower").implied_weights(X),
        lambda X, w: sf.measure("gower").implied_weights(X, shares=False),
    ),
}


def wide_frame(name, rows, columns):
    def recipe(rng):
        import pandas as pd

        X = pd.DataFrame(rng.random((rows, columns))).add_prefix("x")
        return X, pd.Series(rng.uniform(0.5, 2, columns), X.columns)

    return corner(f"{name}, frame of {rows}x{columns}", recipe, *BY_NAME[name])


def workloads(rng):
    every_other = partial(sf.kneighbors, k=1999)
    yield corner(
        "kneighbors 2000x16, k = n - 1", data.uniform((2000, 16)), every_other, sorted_matrix
    )
    yield corner(
        "kneighbors 2000x16, k = n - 1, binary columns",
        data.levels((2000, 16), count=2),
        every_other,
        sorted_matrix,
    )
    for name in HARD:
        yield hard_search(name, (20_000, 2))
    yield corner(
        "kneighbors cosine 30000x3, far from the origin",
        lambda rng: ((X := rng.random((30_000, 3))) + 1e6, X),
        lambda far, _: sf.kneighbors(far, K, "cosine"),
        lambda _, near: sf.kneighbors(near, K, "cosine"),
    )
    for name in BY_NAME:
        yield wide_frame(name, 600 if "shares" in name else 20, 16_000)
