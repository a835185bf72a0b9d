"""PyTorch's p-norms. Its `cdist` goes through BLAS for p = 2, so it may beat its `pdist`."""

import math
from functools import partial

from bench import threads
from bench.declarations import Call
from bench.peers.forms import from_matrix

NAME = "torch"
POWERS = {"euclidean": 2, "sqeuclidean": 2, "cityblock": 1, "chebyshev": math.inf, "hamming": 0}


def as_tensor(table):
    import torch

    torch.set_num_threads(threads.count())
    return torch.from_numpy(table)


def distances(*tables, metric, condensed):
    import torch

    p = POWERS[metric]
    values = torch.pdist(*tables, p) if condensed else torch.cdist(tables[0], tables[-1], p)
    if metric == "sqeuclidean":
        return values.square_()
    return values.div_(tables[0].shape[1]) if metric == "hamming" else values


def calls(function, metric):
    if metric not in POWERS:
        return []
    call = partial(Call, NAME, module="torch", prepare=as_tensor)
    run = partial(distances, metric=metric)
    condensed = call(partial(run, condensed=True), "pdist")
    matrix = call(partial(run, condensed=False), "cdist", convert=from_matrix(function))
    if function == "cdist":
        return [matrix]
    return [condensed, matrix] if POWERS[metric] == 2 else [condensed]
