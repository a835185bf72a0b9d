"""Peers' results in our form. Peers without a condensed form are not charged for this."""

import numpy as np
from scipy.spatial.distance import squareform

from bench.agreement import same_neighbors
from bench.declarations import Call


def upper_triangle(square):
    return squareform(np.asarray(square), checks=False)


def from_matrix(function):
    return upper_triangle if function == "pdist" else np.asarray


def neighbor_call(name, search, k, finish=np.asarray, **options):
    """From `search(X, queries, k)`. Without queries it finds one more: the row itself."""

    def run(*tables):
        alone = len(tables) == 1
        return search(tables[-1], tables[0], k + alone)

    def convert(found):
        distances, indices = (each.reshape(len(each), -1) for each in found)
        if indices.shape[1] > k:
            itself = indices == np.arange(len(indices))[:, None]
            itself[~itself.any(axis=1), -1] = True  # crowded out by its duplicates
            distances, indices = (each[~itself].reshape(-1, k) for each in (distances, indices))
        return finish(distances), indices

    return Call(name, run, convert=convert, check=same_neighbors, **options)
