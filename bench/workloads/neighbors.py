"""Nearest neighbours, and the pairs above a threshold."""

from dataclasses import replace
from functools import partial

import numpy as np

import simfuse as sf
from bench import data
from bench.agreement import same_graph
from bench.declarations import OURS, Call, Workload, ours
from bench.peers import faiss, numkong, scipy, sklearn
from bench.targets import AtLeast, AtMost

K = 10
BITS, THRESHOLD = 2048, 0.8
BRUTE_FORCE = [  # dtype, metric, peer, its shrink, target
    (np.float32, "euclidean", faiss, 1, 2),
    (np.float32, "cityblock", faiss, 1, 4),
    (np.float64, "euclidean", sklearn, 1, 4),
    (np.float64, "cityblock", sklearn, 4, 20),
]


def tanimoto():
    pack = partial(np.packbits, axis=1)

    def graph(bits):
        return sf.radius_neighbors(bits, metric="tanimoto", min_similarity=THRESHOLD)

    peer = Call(
        numkong.NAME,
        partial(numkong.tanimoto_graph, threshold=THRESHOLD),
        module="numkong",
        prepare=pack,
        check=partial(same_graph, threshold=THRESHOLD),
        tolerance=1e-6,
        shrink=2,
    )
    return Workload(
        f"radius_neighbors tanimoto >= {THRESHOLD} 50000x{BITS}",
        "neighbors",
        data.fingerprints(50_000, BITS),
        Call(OURS, graph, prepare=lambda table: sf.Bits(pack(table), BITS)),
        [peer],
        [AtLeast(4, peer.name)],
    )


def workloads(rng):
    for dtype, metric, peer, shrink, factor in BRUTE_FORCE:
        yield Workload(
            f"kneighbors {metric} 20000x64, {dtype.__name__}",
            "neighbors",
            data.uniform((20_000, 64), dtype=dtype),
            ours("kneighbors", k=K, metric=metric, dtype=dtype),
            [replace(call, shrink=shrink) for call in peer.neighbors(K, metric)],
            [AtLeast(factor, peer.NAME)],
        )
    yield Workload(
        "kneighbors euclidean 500000x3",
        "neighbors",
        data.uniform((500_000, 3)),
        Call(OURS, partial(sf.kneighbors, k=K)),
        [scipy.tree(K, "euclidean")],
        [AtMost(1.5, "SciPy")],
    )
    yield tanimoto()
