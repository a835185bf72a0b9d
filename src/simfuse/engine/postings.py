"""Two CSR matrices as the sparse kernel reads them: see `SparseRows` in contract.pxd."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

CELL_COST = 4.0


def as_arrays(starts: Any, places: Any, values: Any) -> list[NDArray[Any]]:
    kinds = (np.int64, np.int64, np.float64)
    return list(map(np.ascontiguousarray, (starts, places, values), kinds))


def describe_sparse(left: Any, right: Any, with_postings: bool) -> tuple[list[Any], float]:
    """The arrays, and the nanoseconds that a pair will take."""
    sides = [as_arrays(rows.indptr, rows.indices, rows.data) for rows in (left, right)]
    n_left, n_right = max(left.shape[0], 1), max(right.shape[0], 1)
    if not with_postings:
        return sides, CELL_COST * (left.nnz / n_left + right.nnz / n_right)
    wanted = left.indices
    if right.shape[1] > 8 * (left.nnz + right.nnz):  # hashed features, say: most are unused
        used, compact = np.unique(np.concatenate([wanted, right.indices]), return_inverse=True)
        wanted, columns = np.split(compact, [left.nnz])
        right = type(right)((right.data, columns, right.indptr), (right.shape[0], len(used)))
    by_column = right.tocsc()
    ranges = np.stack([by_column.indptr[wanted], by_column.indptr[1:][wanted]], axis=1)
    cost = CELL_COST * int(ranges[:, 1].sum() - ranges[:, 0].sum()) / n_left / n_right
    return [*sides, as_arrays(ranges, by_column.indices, by_column.data)], cost
