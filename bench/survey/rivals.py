"""The peers that can take a cell of the survey, and what is allowed them."""

from dataclasses import replace
from functools import partial

import numpy as np

from bench import peers
from bench.peers import faiss, numkong, scipy, sklearn, torch
from bench.workloads.tables import PEERS as TABLE_PEERS

TREE_COLUMNS = 8  # on more, a KDTree is hopeless


def has_scipy(cell):
    """SciPy can neither omit missing cells nor read sparse rows."""
    return cell.family.in_scipy and cell.form != "missing" and "sparse" not in cell.form


def libraries(cell):
    if cell.family.cells == "bits":
        return [numkong] if cell.family.name == "jaccard" else []
    return {
        "float64": [sklearn, torch, numkong],
        "float32": [sklearn, torch, numkong, faiss],
        "Fortran": [sklearn, torch],
        "weights": [],
        "missing": [],
    }.get(cell.form, [sklearn])


def for_matrix(cell, function):
    name = cell.family.name
    if name == "gower" and function == "pdist" and cell.form == "pandas":
        return [
            replace(call, once=False, shrink=1) for call in TABLE_PEERS if call.name == name
        ]
    if name == "euclidean" and cell.form == "missing":
        return sklearn.calls(function, "nan_euclidean")
    calls = peers.calls(function, name, libraries(cell))
    return [scipy.call(function, **cell.keywords), *calls] if has_scipy(cell) else calls


def for_neighbors(cell, k):
    name = cell.family.name
    calls = [scipy.brute_force(k, **cell.keywords)] if has_scipy(cell) else []
    if (
        calls
        and name in scipy.POWERS
        and cell.form != "weights"
        and cell.columns <= TREE_COLUMNS
    ):
        calls.append(scipy.tree(k, name))
    for library in (sklearn, faiss):
        if library in libraries(cell):
            calls += library.neighbors(k, name)
    return calls


def unpacked(prepare, bits):
    table = np.unpackbits(bits.packed, axis=1, count=bits.shape[1]).view(bool)
    return prepare(table) if prepare else table


def allow(cell, call):
    """SciPy is the reference, so it must agree wherever its formula is sound."""
    if cell.form == "Bits" and not call.baseline:
        call = replace(call, prepare=partial(unpacked, call.prepare))
    hard, single = cell.texture != "uniform", cell.form == "float32"
    if call.name == scipy.NAME:
        lossy = hard and cell.family.fragile
    else:  # dot products cancel on near pairs, which few columns make common
        lossy = hard or single or cell.columns <= 3
    return replace(
        call, lossy=call.lossy or lossy, tolerance=max(call.tolerance, 1e-4 if single else 0)
    )
