"""NumKong: its `cdist`, and its tiled kernels for one table or for a packed second one."""

from functools import partial

import numpy as np
from scipy.sparse import coo_array

from bench import threads
from bench.declarations import Call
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
    parts = min(threads.count(), len(out))
    threads.each(fill, np.array_split(tables[0], parts), np.array_split(out, parts))
    return out


def tiled(XA, XB=None, *, kernel, **keywords):
    import numkong

    if XB is None:
        return getattr(numkong, f"{kernel}_symmetric")(XA, threads=threads.count(), **keywords)
    packed = numkong.dots_pack(XB, **keywords)
    return getattr(numkong, f"{kernel}_packed")(XA, packed, threads=threads.count())


def tanimoto_graph(packed, *, threshold, block=128):
    """Each block of rows against the rows from its stripe on, so as to use the symmetry."""
    import numkong

    found, stripe = [], 16 * block
    for first in range(0, len(packed), stripe):
        rest = numkong.dots_pack(packed[first:], dtype="uint1")

        def search(start, first=first, rest=rest):
            values = np.asarray(numkong.jaccards_packed(packed[start : start + block], rest))
            places = np.flatnonzero(values <= 1 - threshold + 1e-7)
            i, j = np.divmod(places, values.shape[1])
            return 1 - values[i, j], i + start, j + first

        found += threads.each(search, range(first, min(first + stripe, len(packed)), block))
    values, i, j = map(np.concatenate, zip(*found, strict=True))
    above = i < j
    values, i, j = values[above], i[above], j[above]
    places = np.r_[i, j], np.r_[j, i]
    return coo_array((np.r_[values, values], places), shape=(len(packed),) * 2)


def calls(function, metric):
    call = partial(Call, NAME, module="numkong", convert=from_matrix(function))
    if metric == "jaccard":  # from bits already packed, to float32
        run = partial(tiled, kernel="jaccards", dtype="uint1")
        return [call(run, "packed", prepare=partial(np.packbits, axis=1), tolerance=1e-6)]
    found = [call(partial(cdist, metric=metric), "cdist")] if metric in METRICS else []
    if metric in TILED:
        found.append(call(partial(tiled, kernel=TILED[metric]), "tiled"))
    return found
