"""NumKong: its `cdist`, and its tiled kernels for one table or for a packed second one."""

from concurrent.futures import ThreadPoolExecutor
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

    # Its own `threads` leaves sqeuclidean on one core, so the rows are split here.
    def fill(rows, block):
        numkong.cdist(rows, tables[-1], METRICS[metric], out=block)

    out = np.empty((len(tables[0]), len(tables[-1])))
    with ThreadPoolExecutor(THREADS) as pool:
        list(pool.map(fill, np.array_split(tables[0], THREADS), np.array_split(out, THREADS)))
    return out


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
