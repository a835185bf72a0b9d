"""faiss, in float32. It returns squared distances, and is not charged for the roots."""

from functools import partial

import numpy as np

from bench import threads
from bench.declarations import Call
from bench.peers.forms import from_matrix, neighbor_call

NAME = "faiss"
METRICS = {"euclidean": "METRIC_L2", "cityblock": "METRIC_L1", "chebyshev": "METRIC_Linf"}


def roots(squares):
    return np.sqrt(np.maximum(squares, 0))  # cancellation can leave them negative


def squared_distances(*tables):
    import faiss

    faiss.omp_set_num_threads(threads.count())
    return faiss.pairwise_distances(tables[0], tables[-1])


def knn(X, queries, k, metric):
    import faiss

    faiss.omp_set_num_threads(threads.count())
    return faiss.knn(queries, X, k, getattr(faiss, METRICS[metric]))


def neighbors(k, metric):
    if metric not in METRICS:
        return []
    finish = roots if metric == "euclidean" else np.asarray
    search = partial(knn, metric=metric)
    return [neighbor_call(NAME, search, k, finish, module="faiss", tolerance=1e-4)]


def calls(function, metric):
    def convert(squares):
        return roots(from_matrix(function)(squares))

    if metric != "euclidean":
        return []
    return [Call(NAME, squared_distances, module="faiss", convert=convert, tolerance=1e-4)]
