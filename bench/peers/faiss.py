"""faiss, in float32. It returns squared distances, and is not charged for the roots."""

import numpy as np

from bench.declarations import Call
from bench.machine import THREADS
from bench.peers.forms import from_matrix

NAME = "faiss"


def squared_distances(*tables):
    import faiss

    faiss.omp_set_num_threads(THREADS)
    return faiss.pairwise_distances(tables[0], tables[-1])


def calls(function, metric):
    def convert(squares):
        return np.sqrt(from_matrix(function)(squares))

    if metric != "euclidean":
        return []
    return [Call(NAME, squared_distances, module="faiss", convert=convert, tolerance=1e-4)]
