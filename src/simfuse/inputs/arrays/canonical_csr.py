"""Checks a SciPy sparse array of any format, and copies it to the one that is read here."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np


def check_extents(X: Any) -> None:
    """Where each row's entries lie. SciPy's own checks miss some cases, and then it crashes."""
    if hasattr(X, "indptr") and (X.indptr[1:] < X.indptr[:-1]).any():
        raise ValueError("indptr must never decrease")
    if X.format == "lil":
        sizes = list(map(len, X.rows))
        if len(sizes) != X.shape[0] or sizes != list(map(len, X.data)):
            raise ValueError("rows and data must hold two lists of one length for each row")


def is_canonical_row(X: Any) -> bool:
    """Whether it is one short CSR row, with sorted columns and no duplicate or stored zero."""
    if X.format != "csr" or X.shape[0] != 1 or not 0 < (count := X.indices.size) <= 256:
        return False
    columns = X.indices.tolist()
    return (
        X.indptr.tolist() == [0, count]
        and X.indices.shape == X.data.shape == (count,)
        and X.indices.dtype.kind == X.indptr.dtype.kind == "i"
        and X.data.itemsize <= 8
        and all(map(operator.lt, [-1, *columns], [*columns, X.shape[1]]))
        and all(X.data.tolist())
    )


def canonical_csr(X: Any, argument: str) -> Any:
    """A copy in float64, with sorted columns and no duplicate or stored zero."""
    from scipy.sparse import csr_array

    if X.ndim != 2 or X.dtype.kind not in "biuf":
        raise ValueError(
            f"{argument} must be 2-dimensional and real, not {X.dtype} of shape {X.shape}"
        )
    if is_canonical_row(X):  # SciPy's checks would take longer than a search
        matrix = object.__new__(csr_array)
        vars(matrix).update(vars(X), data=X.data.astype(np.float64))
        return matrix
    try:
        check_extents(X)
        matrix = X.copy()  # the constructors check the indices of the other formats
        if hasattr(matrix, "check_format"):
            matrix.check_format(full_check=True)
        matrix = csr_array(matrix)
        if X.format == "lil":  # nothing has checked its lists yet
            matrix.check_format(full_check=True)
    except ValueError as error:
        raise ValueError(f"{argument} is not a valid sparse matrix: {error}") from None
    matrix.sum_duplicates()
    matrix = matrix.astype(np.float64, copy=False)
    matrix.eliminate_zeros()
    return matrix
