"""k-medoids and silhouettes, from rows and from a stored matrix."""

from functools import partial

import numpy as np

import simfuse as sf
from bench import data, threads
from bench.declarations import OURS, Call, Workload, baseline
from bench.targets import AtLeast, AtMost

SUITE, K, SEEDS = "medoids", 20, range(3)
FASTERPAM, SKLEARN = "FasterPAM", "scikit-learn"
OVERLAPPING = partial(data.blobs, count=30, spread=1)


def square(X):
    return sf.cdist(X, X, "cityblock", dtype=np.float32)


def our_loss(X, metric):
    return np.mean([sf.cluster.kmedoids(X, K, metric, rng=seed).loss for seed in SEEDS])


def fasterpam_loss(X, is_stored, is_parallel):
    import kmedoids

    fit = partial(kmedoids.fasterpam, n_cpu=threads.count() if is_parallel else 1)
    return np.mean([fit(X if is_stored else square(X), K, random_state=s).loss for s in SEEDS])


def no_lower(loss, ours, tolerance):
    assert ours <= loss * (1 + tolerance)


def fasterpam(is_stored):
    return [
        Call(
            FASTERPAM,
            partial(fasterpam_loss, is_stored=is_stored, is_parallel=is_parallel),
            setting="all threads" if is_parallel else "one thread",
            module="kmedoids",
            prepare=square if is_stored else None,
            check=no_lower,
            tolerance=1e-3,
            once=True,
        )
        for is_parallel in (False, True)
    ]


def partitioned(n, stored=False):
    """With a partition for each k from 2 to 10."""

    def make(rng):
        (X,) = OVERLAPPING((n, 32))(rng)
        centers = (X[rng.choice(n, k, replace=False)] for k in range(2, 11))
        labels = np.array([sf.cdist(X, rows).argmin(axis=1) for rows in centers])
        return square(X) if stored else X, labels

    return make


def our_widths(X, labels, metric="euclidean"):
    return sf.cluster.silhouette(X, labels[-1], metric)


def sklearn_widths(X, labels, metric="euclidean"):
    from sklearn.metrics import silhouette_samples

    return silhouette_samples(X, labels[-1], metric=metric)


def workloads(rng):
    shape = 15_000, 32
    for name, recipe in (("uniform", data.uniform(shape)), ("blobs", OVERLAPPING(shape))):
        yield Workload(
            f"kmedoids cityblock 15000x32, k={K}, 3 seeds, {name}",
            SUITE,
            recipe,
            Call(OURS, partial(our_loss, metric="cityblock")),
            fasterpam(is_stored=False),
            [AtLeast(5)],
        )
    yield Workload(
        f"kmedoids on a float32 matrix of 15000, k={K}, 3 seeds",
        SUITE,
        recipe,
        Call(OURS, partial(our_loss, metric="precomputed"), prepare=square),
        fasterpam(is_stored=True),
    )
    one_pass = baseline("one pass", "kneighbors", k=1, metric="gower")
    yield Workload(
        "kmedoids gower 32561x14, k=8",
        SUITE,
        data.segments(32_561, each=7),
        Call(OURS, lambda table: sf.cluster.kmedoids(table, 8, "gower").loss),
        [one_pass],
        [AtMost(12, one_pass.name)],
    )
    recipe = partitioned(25_000)
    yield Workload(
        "silhouette 25000x32",
        SUITE,
        recipe,
        Call(OURS, our_widths),
        [Call(SKLEARN, sklearn_widths, module="sklearn", tolerance=1e-7)],
        [AtLeast(12)],
        budget=2,
    )
    one = Call("one partition", our_widths, baseline=True)
    yield Workload(
        "silhouette 25000x32, nine partitions",
        SUITE,
        recipe,
        Call(OURS, sf.cluster.silhouette),
        [one],
        [AtMost(3, one.name)],
    )
    stored = partial(sklearn_widths, metric="precomputed")
    yield Workload(
        "silhouette on a float32 matrix of 15000",
        SUITE,
        partitioned(15_000, stored=True),
        Call(OURS, partial(our_widths, metric="precomputed")),
        [Call(SKLEARN, stored, module="sklearn", tolerance=1e-5)],
    )
