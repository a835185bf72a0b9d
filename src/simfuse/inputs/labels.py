"""Reads one label for each row, of any type and from any library."""

from __future__ import annotations

import contextlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simfuse.inputs.arrays.numbers import unpack_native
from simfuse.inputs.cells import missing_cells
from simfuse.inputs.series import Coded, as_objects, factorize_pandas, library_of, number_labels


def read_labels(labels: Any, where: str) -> tuple[NDArray[np.intp], list[Any]]:
    """Codes 0, 1, ... with -1 for a missing label, and what they stand for.

    Those are in their declared order, or else sorted if they can be.
    """
    if library_of(labels.__class__):
        labels = unpack_native(labels, where)
    elif hasattr(labels, "categories") and hasattr(labels, "codes"):
        codes, names, is_ordered = factorize_pandas(labels)
        labels = Coded(codes, names, True, is_ordered)
    if type(labels) is np.ndarray and labels.ndim == 1 and labels.dtype.kind in "biuMm":
        distinct, codes = np.unique(labels, return_inverse=True)
        is_time = distinct.dtype.kind in "Mm"  # Python's own would lose nanoseconds
        labels = Coded(codes, list(distinct) if is_time else distinct.tolist(), False, True)
    elif not isinstance(labels, Coded):
        to_list = getattr(labels, "to_pylist", None) or getattr(labels, "tolist", None)
        labels = Coded(*number_labels(to_list() if to_list else list(labels)))
    names, codes = labels.labels, labels.codes.astype(np.intp, copy=False)
    is_used = np.bincount(codes + 1, minlength=len(names) + 1)[1:] > 0
    order = np.flatnonzero(is_used & ~missing_cells(as_objects(names))).tolist()
    if not labels.is_ordered:
        with contextlib.suppress(TypeError):
            order = sorted(order, key=names.__getitem__)
    places = np.full(len(names) + 1, -1, np.intp)
    places[order] = np.arange(len(order))
    return places[codes], [names[at] for at in order]
