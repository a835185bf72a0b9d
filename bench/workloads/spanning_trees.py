"""Minimum spanning trees, plain and of mutual reachability, and HDBSCAN on a table."""

from functools import partial

import simfuse as sf
from bench import data, threads
from bench.declarations import OURS, Call, Workload
from bench.targets import AtLeast

SUITE = "spanning"
MIN_CLUSTER_SIZE = 10
APART = partial(data.blobs, spread=10)  # so far that no row has a neighbour in another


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
        for name, recipe in (("uniform", data.uniform), ("blobs", APART)):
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
        data.segments(10_000),
        Call(OURS, our_labels),
        [peer],
        [AtLeast(10)],
        budget=1.5,
    )
