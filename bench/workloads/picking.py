"""Butina's clustering and MaxMin picking, beside RDKit and beside plain uses of our own."""

from functools import partial

import numpy as np
from scipy.sparse import csr_array

import simfuse as sf
from bench import data
from bench.declarations import OURS, Call, Workload
from bench.targets import AtLeast
from bench.workloads.fingerprint_search import BITS, fingerprints

SUITE, PICKS = "picking", 1000


def molecules(n):
    return lambda rng: (fingerprints(rng)[1][:n],)


def as_bits(packed):
    return sf.Bits(packed, BITS)


def bit_vectors(packed):
    from rdkit.DataStructs import CreateFromBinaryText

    return [CreateFromBinaryText(row.tobytes()) for row in packed]


def rdkit_centers(vectors, radius):
    """It is quicker on a square array than on the usual list."""
    from rdkit.DataStructs import BulkTanimotoSimilarity
    from rdkit.ML.Cluster.Butina import ClusterData

    n = len(vectors)
    D = np.zeros((n, n))
    for i in range(1, n):
        D[i, :i] = D[:i, i] = BulkTanimotoSimilarity(vectors[i], vectors[:i], True)
    return np.array([rows[0] for rows in ClusterData(D, n, radius, isDistData=True)])


def rdkit_picks(vectors):
    from rdkit.SimDivFilters import MaxMinPicker

    return np.array(MaxMinPicker().LazyBitVectorPick(vectors, len(vectors), PICKS, [0]))


def our_centers(X, metric, radius):
    return sf.cluster.butina(X, metric, radius)[1]


def our_picks(X, metric, k=PICKS):
    return sf.cluster.maxmin(X, k, metric)[0]


def against_first(X, metric, k):
    return sf.kneighbors(X[:k], 1, metric, queries=X)


def copies(rng):
    return (rng.normal(size=(500, 32))[rng.integers(500, size=30_000)],)


def sparse_molecules(rng):
    return (csr_array(np.unpackbits(molecules(10_000)(rng)[0], axis=1)) * 1.0,)


# The rows, the metric, a radius and a number of picks.
OTHERS = {
    "200x8": (data.uniform((200, 8)), "euclidean", 0.5, 20),
    "100000x3": (data.uniform((100_000, 3)), "euclidean", 0.02, PICKS),
    "20000x32": (data.uniform((20_000, 32)), "euclidean", 1.4, 10_000),
    "500 distinct rows in 30000x32": (copies, "euclidean", 1, PICKS),
    "sparse 10000x2048": (sparse_molecules, "cosine", 0.3, PICKS),
    "mixed table of 15000": (data.segments(15_000), "gower", 0.1, PICKS),
}


def workloads(rng):
    # Neither radius is a ratio of two counts, which the two libraries might round apart.
    for radius, targets in ((0.3501, [AtLeast(100, "RDKit")]), (0.8501, [])):
        run = partial(our_centers, metric="tanimoto", radius=radius)
        theirs = partial(rdkit_centers, radius=radius)
        peer = Call("RDKit", theirs, module="rdkit", prepare=bit_vectors, once=True)
        name, ours = f"butina tanimoto {radius:.2f}", Call(OURS, run, prepare=as_bits)
        yield Workload(f"{name}, 12000x{BITS}", SUITE, molecules(12_000), ours, [peer], targets)
    yield Workload(
        f"maxmin tanimoto, {PICKS} of 60000x{BITS}",
        SUITE,
        molecules(60_000),
        Call(OURS, partial(our_picks, metric="tanimoto"), prepare=as_bits),
        [Call("RDKit", rdkit_picks, module="rdkit", prepare=bit_vectors)],
        [AtLeast(3, "RDKit")],
    )
    for name, (recipe, metric, radius, k) in OTHERS.items():
        search = partial(sf.radius_neighbors, radius=radius, metric=metric)
        ours = Call(OURS, partial(our_centers, metric=metric, radius=radius))
        peers = [Call("simfuse radius_neighbors", search, baseline=True)]
        yield Workload(f"butina {metric}, {name}", SUITE, recipe, ours, peers)
        search = partial(against_first, metric=metric, k=k)
        ours = Call(OURS, partial(our_picks, metric=metric, k=k))
        peers = [Call("simfuse kneighbors among k rows", search, baseline=True)]
        yield Workload(f"maxmin {metric}, {k} of {name}", SUITE, recipe, ours, peers)
