"""SciPy, which has one thread and no settings but for its `KDTree`."""

from functools import partial

import numpy as np
from scipy.spatial import KDTree, distance

from bench import threads
from bench.declarations import Call
from bench.peers.forms import neighbor_call

NAME = "SciPy"
POWERS = {"euclidean": 2, "cityblock": 1, "chebyshev": np.inf}


def call(function, *, shrink=1, **keywords):
    run = partial(getattr(distance, function), **keywords)
    return Call(NAME, run, module="scipy", shrink=shrink)


def calls(function, metric):
    return [call(function, metric=metric)]


def tree(k, metric):
    """Building the tree is timed too. Only the query can use threads."""

    def search(X, queries, k):
        index = KDTree(X, balanced_tree=False)  # quicker to build
        return index.query(queries, k, p=POWERS[metric], workers=threads.count())

    return neighbor_call(NAME, search, k, setting="KDTree", module="scipy")


def brute_force(k, **keywords):
    def search(X, queries, k):
        matrix = distance.cdist(queries, X, **keywords)
        nearest = np.argpartition(matrix, k - 1, axis=1)[:, :k]
        values = np.take_along_axis(matrix, nearest, axis=1)
        order = values.argsort(axis=1)
        return tuple(np.take_along_axis(each, order, axis=1) for each in (values, nearest))

    return neighbor_call(NAME, search, k, setting="cdist", module="scipy")
