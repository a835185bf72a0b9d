"""Finds the rows that are identical, in any kind of table."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simfuse.engine.schedule import Indices
from simfuse.inputs.arrays.compressed import Bits, Sparse
from simfuse.inputs.arrays.rows import Rows
from simfuse.inputs.tables.encoding import Sets

CELLS_PER_STEP = 1 << 21


def first_copies(table: Any) -> Indices:
    """For each row, the first that has the same bits in every cell."""
    firsts = np.arange(table.shape[0])
    # Rows stay in play while they share their code, which most do for a few columns at most.
    rows, codes = firsts.copy(), np.zeros(table.shape[0], np.int64)
    for cells in matrices_in(table):
        start, count = 0, max(8 // cells.itemsize, 1)
        while start < cells.shape[1] and len(rows):
            rows, codes = refined(rows, codes, cells[rows, start : start + count])
            start, count = start + count, CELLS_PER_STEP // (len(rows) + 1) + 1
    _, places, codes = np.unique(codes, return_index=True, return_inverse=True)
    firsts[rows] = rows[places[codes]]
    return firsts


def refined(rows: Indices, codes: Indices, cells: NDArray[Any]) -> tuple[Indices, Indices]:
    """Those that share both their code and these cells with another, and their new codes."""
    cells = np.ascontiguousarray(cells).view(np.uint8)
    if cells.shape[1] == 8:  # whole numbers sort many times faster than strings of bytes
        ordered = np.sort(words := cells.view(np.int64)[:, 0])
        if not (ordered[1:] == ordered[:-1]).any():
            return rows[:0], codes[:0]
        keys = np.unique(words, return_inverse=True)[1] * (codes.max() + 1) + codes
    else:
        joined = np.hstack([codes[:, None].view(np.uint8), cells])
        keys = joined.view((np.void, joined.shape[1]))[:, 0]
    _, codes, counts = np.unique(keys, return_inverse=True, return_counts=True)
    is_shared = counts[codes] > 1
    return rows[is_shared], codes[is_shared]


def matrices_in(table: Any) -> Iterator[NDArray[Any]]:
    if hasattr(table, "parts"):
        for part in table.parts:
            yield from matrices_in(part)
        return
    for values in [table.values] if isinstance(table, Rows) else table.values:
        if isinstance(values, Bits):
            yield values.packed
        elif isinstance(values, Sparse):
            matrix = values.matrix
            yield coded_runs(matrix.indptr, matrix.indices, matrix.data)
        elif isinstance(values, Sets):
            order = np.lexsort((values.elements, values.rows))
            starts = np.searchsorted(values.rows[order], np.arange(len(values.gaps) + 1))
            yield values.gaps[:, None]
            yield coded_runs(starts, values.elements[order])
        elif values is not None:
            yield values[:, None] if values.ndim == 1 else values


def coded_runs(starts: NDArray[Any], *fields: NDArray[Any]) -> Indices:
    """A column with equal codes for the rows whose runs of entries are equal."""
    entries = np.rec.fromarrays(fields)
    content, ends = entries.tobytes(), (starts.astype(np.int64) * entries.itemsize).tolist()
    seen: dict[bytes, int] = {}
    runs = map(content.__getitem__, map(slice, ends, ends[1:]))
    return np.fromiter(map(seen.setdefault, runs, range(len(ends))), np.int64)[:, None]
