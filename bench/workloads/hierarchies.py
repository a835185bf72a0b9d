"""Linkages, beside our `pdist` followed by fastcluster."""

from functools import partial

import numpy as np
from scipy.cluster import hierarchy

import simfuse as sf
from bench import data
from bench.agreement import same_values
from bench.declarations import OURS, Call, Workload
from bench.targets import AtLeast, AtMost
from bench.workloads.spanning_trees import quitefastmst_lengths

SUITE, SHAPE = "hierarchies", (14_000, 32)
SHAPES = {"uniform": data.uniform, "blobs": data.blobs}
HARD = {
    "50 distinct rows": lambda rng: rng.normal(size=(50, 32))[rng.integers(50, size=14_000)],
    "all ties": lambda rng: rng.integers(2, size=SHAPE) * 1.0,
    "a chain": lambda rng: np.cumsum(np.linspace(1, 3, 14_000))[:, None] * np.ones(32),
    "one giant cluster": lambda rng: rng.normal(size=SHAPE) * rng.lognormal(size=(14_000, 1)),
}


def by_fastcluster(y, method, metric=None):
    import fastcluster

    if metric is None:
        return fastcluster.linkage(y, method)
    return fastcluster.linkage(sf.pdist(y, metric), method, preserve_input=False)


def similar_heights(Z, expected, tolerance):
    """Ties let valid trees differ."""
    same_values(Z[:, 2].mean(), expected[:, 2].mean(), 0.01)


def ours(method, metric="euclidean"):
    return Call(OURS, partial(sf.cluster.linkage, method=method, metric=metric))


def from_rows(name, recipe, method, metric, factor, check=same_values, others=()):
    run = partial(by_fastcluster, method=method, metric=metric)
    peer = Call("pdist, then fastcluster", run, module="fastcluster", check=check)
    name, peers = f"{method} {metric} {name}", [peer, *others]
    return Workload(
        name, SUITE, recipe, ours(method, metric), peers, [AtLeast(factor)], budget=2
    )


def from_distances(n, method, factor):
    peers = [Call("SciPy", partial(hierarchy.linkage, method=method))] if n <= 1000 else []
    peers.append(
        Call("fastcluster", partial(by_fastcluster, method=method), module="fastcluster")
    )
    return Workload(
        f"{method} from the distances of {n} objects",
        SUITE,
        lambda rng: (sf.pdist(data.blobs((n, 32))(rng)[0]),),
        ours(method),
        peers,
        [AtLeast(factor, "SciPy" if n < 100 else "fastcluster")],
        budget=2 if n > 1000 else 0.25,
    )


def packed_fingerprints(rng):
    return (sf.Bits(np.packbits(data.fingerprints(20_000, 2048)(rng)[0], axis=1), 2048),)


def workloads(rng):
    tree = Call(
        "quitefastmst",
        partial(quitefastmst_lengths, neighbors=0),
        module="quitefastmst",
        check=lambda lengths, Z, tolerance: same_values(lengths, Z[:, 2], tolerance),
    )
    for name, recipe in SHAPES.items():
        name, rows = f"14000x32, {name}", recipe(SHAPE)
        for method in ("average", "complete", "ward"):
            yield from_rows(name, rows, method, "euclidean", 5)
        yield from_rows(name, rows, "single", "euclidean", 3, others=[tree])
    yield from_rows("10000x20", data.segments(10_000), "average", "gower", 3)
    yield from_rows(
        "20000x2048", packed_fingerprints, "average", "tanimoto", 3, similar_heights
    )
    yield from_rows("8000x768", data.blobs((8000, 768)), "average", "cosine", 1.5)
    for n, factor in ((14_000, 3), (1000, 1), (12, 1)):
        for method in ("single", "average", "ward"):
            yield from_distances(n, method, factor)
    for name, rows in HARD.items():
        for method in ("single", "average", "ward"):
            run = partial(sf.cluster.linkage, method=method)
            yield Workload(
                f"{method} euclidean 14000x32, {name}",
                SUITE,
                lambda rng, rows=rows: (rows(rng), rng.random(SHAPE)),
                Call(OURS, lambda hard, _, run=run: run(hard)),
                [Call("uniform rows", lambda _, usual, run=run: run(usual), baseline=True)],
                [AtMost(3, "uniform rows")],
            )
