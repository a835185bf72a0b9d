"""NumKong: its `cdist`, and its tiled kernels for one table or for a packed second one."""

from functools import partial

import numpy as np

from bench.declarations import Call
from bench.machine import THREADS
from bench.peers.forms import from_matrix

NAME = "NumKong"
METRICS = {"euclidean": "euclidean", "sqeuclidean": "sqeuclidean", "cosine": "angular"}
TILED = {"euclidean": "euclideans", "cosine": "angulars"}


def cdist(*tables, metric):
    import numkong

    return numkong.cdist(tables[0], tables[-1], METRICS[metric], threads=THREADS)


def tiled(XA, XB=None, *, kernel, **keywords):
    import numkong

    if XB is None:
        return getattr(numkong, f"{kernel}_symmetric")(XA, threads=THREADS, **keywords)
    packed = numkong.dots_pack(XB, **keywords)
    return getattr(numkong, f"{kernel}_packed")(XA, packed, threads=THREADS)


def calls(function, metric):
    call = partial(Call, NAME, module="numkong", convert=from_matrix(function))
    if metric == "jaccard":  # from bits already packed, to float32
        run = partial(tiled, kernel="jaccards", dtype="uint1")
        return [call(run, "packed", prepare=partial(np.packbits, axis=1), tolerance=1e-6)]
    found = [call(partial(cdist, metric=metric), "cdist")] if metric in METRICS else []
    if metric in TILED:
        found.append(call(partial(tiled, kernel=TILED[metric]), "tiled"))
    return found
