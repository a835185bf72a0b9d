"""Minimum spanning trees, plain and of mutual reachability, and HDBSCAN on a table."""

from functools import partial

import numpy as np

import simfuse as sf
from bench import data, threads
from bench.declarations import OURS, Call, Workload
from bench.targets import AtLeast

SUITE = "spanning"
MIN_CLUSTER_SIZE = 10


def blobs(shape, count=20):
    """So far apart that no row has a neighbour in another."""

    def make(rng):
        centers = 10 * rng.normal(size=(count, shape[1]))
        return (centers[rng.integers(count, size=shape[0])] + rng.normal(size=shape),)

    return make


def kinds_of_rows(rng, rows=10_000, each=10, count=8):
    """A mixed table, whose labels are those of their row's kind four times in five."""
    import pandas as pd

    kinds, shape = rng.integers(count, size=rows), (rows, each)
    numbers = 3 * rng.normal(size=(count, each))[kinds] + rng.normal(size=shape)
    usual, others = rng.integers(5, size=(count, each))[kinds], rng.integers(5, size=shape)
    labels = np.array(list("abcde"))[np.where(rng.random(shape) < 0.8, usual, others)]
    return (pd.DataFrame(numbers).add_prefix("x").join(pd.DataFrame(labels).add_prefix("c")),)


def our_lengths(X, neighbors):
    return sf.cluster.spanning_tree(X, min_samples=neighbors + 1)[1]


def quitefastmst_lengths(X, neighbors):
    import quitefastmst

    quitefastmst.omp_set_num_threads(threads.count())
    return quitefastmst.mst_euclid(X, neighbors)[0]


def fastcluster_lengths(X):
    import fastcluster

    return fastcluster.linkage_vector(X, "single")[:, 2]


def our_labels(table):
    return sf.sklearn.HDBSCAN(MIN_CLUSTER_SIZE, metric="gower").fit_predict(table)


def hdbscan_labels(table):
    import hdbscan

    # Its min_samples does not count the row itself.
    model = hdbscan.HDBSCAN(MIN_CLUSTER_SIZE, MIN_CLUSTER_SIZE - 1, metric="precomputed")
    return model.fit_predict(sf.cdist(table, table, "gower"))


def same_clusters(labels, expected, tolerance):
    from sklearn.metrics import adjusted_rand_score

    assert adjusted_rand_score(labels, expected) >= 1 - tolerance


def workloads(rng):
    for shape, neighbors, factor in (
        ((14_000, 32), 0, 3),
        ((15_000, 30), 10, 4),
        ((200_000, 3), 10, 1),
    ):
        run = partial(quitefastmst_lengths, neighbors=neighbors)
        peers = [Call("quitefastmst", run, module="quitefastmst")]
        if not neighbors:
            peers.append(Call("fastcluster", fastcluster_lengths, module="fastcluster"))
        for name, recipe in (("uniform", data.uniform), ("blobs", blobs)):
            yield Workload(
                "spanning_tree min_samples={} {}x{}, {}".format(neighbors + 1, *shape, name),
                SUITE,
                recipe(shape),
                Call(OURS, partial(our_lengths, neighbors=neighbors)),
                peers,
                [AtLeast(factor)],
                budget=1.5,
            )
    peer = Call(
        "square matrix, then hdbscan",
        hdbscan_labels,
        module="hdbscan",
        check=same_clusters,
        tolerance=0.02,
    )
    yield Workload(
        "HDBSCAN gower 10000x20",
        SUITE,
        kinds_of_rows,
        Call(OURS, our_labels),
        [peer],
        [AtLeast(10)],
        budget=1.5,
    )
