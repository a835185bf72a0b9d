"""Sparse rows with a full column, a missing cell or few zeros, each beside its easy case."""

from functools import partial

import numpy as np
from scipy import sparse

import simfuse as sf
from bench import data
from bench.declarations import OURS, Call, Workload, ours
from bench.targets import AtLeast, AtMost

SUITE, EASY = "corners", "the easy case"


def corner(name, recipe, run, easy):
    """The recipe makes the hard table and the easy one."""
    hard = Call(OURS, lambda X, _: run(X))
    baseline = Call(EASY, lambda _, X: easy(X), baseline=True)
    return Workload(name, SUITE, recipe, hard, [baseline], [AtMost(3, EASY)])


def beside(shape, density, harden, ease=lambda X: X):
    def make(rng):
        (X,) = data.sparse(shape, density)(rng)
        return harden(X, rng), ease(X)

    return make


def with_years(X, rng):
    return sparse.hstack([X, rng.integers(1990, 2025, (X.shape[0], 1))], "csr")


def with_a_gap(X, rng):
    X = X.copy()
    X.data[rng.integers(X.nnz)] = np.nan
    return X


def as_it_is(X, rng):
    return X


def spread_out(X, rng):
    places = X.indices * (2**24 // X.shape[1])
    return sparse.csr_array((X.data, places, X.indptr), (X.shape[0], 2**24))


def one_query(X, metric):
    return sf.cdist(X[:1], X, metric)


def sklearn_cosine(XA, XB):
    from sklearn.metrics import pairwise_distances

    return pairwise_distances(XA, XB, metric="cosine")


def few_columns(left, right):
    def make(rng):  # no row is empty, since the two differ on those
        tables = (rng.random(shape) for shape in (left, right))
        return tuple(
            sparse.csr_array(X * (X.max(axis=1, keepdims=True) * 0.7 <= X)) for X in tables
        )

    name = f"sparse cdist cosine {left[0]} by {right[0]}x{right[1]}"
    peer = Call("scikit-learn", sklearn_cosine, module="sklearn")
    return Workload(name, SUITE, make, ours("cdist", metric="cosine"), [peer], [AtLeast(1)])


def workloads(rng):
    for metric in ("euclidean", "cosine"):
        run, recipe = partial(sf.pdist, metric=metric), beside((3000, 50_000), 1e-3, with_years)
        yield corner(f"sparse {metric} 3000x50000, a column of years", recipe, run, run)
        run = partial(sf.kneighbors, k=5, metric=metric)
        yield corner(f"sparse {metric} 3000x50000, years, 5 neighbours", recipe, run, run)
    for policy in ("propagate", "omit"):
        for metric in ("euclidean", "cosine"):
            run = partial(sf.pdist, metric=metric, nan_policy=policy)
            recipe = beside((2000, 20_000), 1e-3, with_a_gap)
            yield corner(f"sparse {metric} 2000x20000, one NaN, {policy}", recipe, run, run)
    yield corner(
        "sparse seuclidean, one query on 20000x40000",
        beside((20_000, 40_000), 5e-4, as_it_is),
        partial(one_query, metric="seuclidean"),
        partial(one_query, metric="euclidean"),
    )
    run = partial(sf.pdist, metric="jaccard")
    for width in (2000, 50):
        recipe = beside((2000, width), 0.03, lambda X, _: X != 0, lambda X: X.toarray() != 0)
        yield corner(f"sparse jaccard 2000x{width}, 3% stored", recipe, run, run)
    run = partial(sf.kneighbors, k=5, metric="jaccard")
    recipe = beside((2000, 2000), 0.03, lambda X, _: X != 0, lambda X: X.toarray() != 0)
    yield corner("sparse jaccard 2000x2000, 3% stored, 5 neighbours", recipe, run, run)
    for left, right, width in [(2, 14_000, 2), (1571, 341, 14)]:
        yield few_columns((left, width), (right, width))
    halves = sf.Combine([(slice(0, None, 2), "cosine"), (slice(1, None, 2), "cosine")])
    for name, measure in {"gower": "gower", "lla": "lla", "Combine": halves}.items():
        run, recipe = partial(sf.pdist, metric=measure), beside((2000, 4000), 5e-3, spread_out)
        yield corner(f"sparse {name} 2000x2^24", recipe, run, run)
