"""Statistics of columns. They skip missing cells, and hold over the whole range of floats."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from simfuse.engine.expression import Floats
from simfuse.inputs.arrays.compressed import Sparse
from simfuse.inputs.arrays.rows import Rows, by_column, is_compressed
from simfuse.inputs.arrays.stored_columns import StoredColumns
from simfuse.inputs.arrays.summaries import spreads

DISPERSIONS = ("range", "std", "iqr")


def power_of_two_near(values: Any) -> Any:
    """Dividing by these is exact, and brings finite values into [1, 2)."""
    return np.ldexp(1.0, np.frexp(values)[1] - 1)


def largest_magnitudes(values: Floats) -> Floats:
    return np.fmax.reduce(np.abs(values), axis=0, initial=0.0)


def column_sums(values: Floats) -> Floats:
    """To the same bits as `sum`, which is slow on few columns."""
    return np.einsum("ij->j", values) if 1 < values.shape[1] < 32 else values.sum(axis=0)


def dispersions(tables: Sequence[Rows], kind: str) -> Floats:
    sources = [rows.values for rows in tables]
    if kind != "iqr" and not is_compressed(tables):
        return spreads(sources, kind == "range")
    n = sum(map(len, sources))
    if kind != "iqr" and all(isinstance(v, Sparse) and not v.has_infinity for v in sources):
        return sparse_spreads(StoredColumns([v.matrix for v in sources]), kind == "range")
    # With fewer cells than this, stored or missing, both quartiles lie among the zeros.
    fewest = max(n // 5 - 1, 1) if kind == "iqr" else 1
    return by_column(tables, lambda values: dispersion(values, kind), fewest)


@np.errstate(all="ignore")
def sparse_spreads(columns: StoredColumns, is_range: bool) -> Floats:
    low, high, known = columns.low, columns.high, columns.known
    if is_range:
        return columns.for_each(np.where(known > 0, high - low, np.nan))
    unit = power_of_two_near(np.maximum(-low, high))
    (squares,) = columns.central_sums([2], unit)
    return columns.for_each(np.where(known > 1, np.sqrt(squares / (known - 1)) * unit, np.nan))


def dispersion(values: Floats, kind: str) -> Floats:
    """One of DISPERSIONS for each column: NaN for a column with too few values."""
    if kind != "iqr" or len(values) == 0:
        return spreads([values], kind == "range")
    quantile = np.nanquantile if np.isnan(values).any() else np.quantile
    with (
        warnings.catch_warnings(action="ignore", category=RuntimeWarning),
        np.errstate(all="ignore"),
    ):
        low, high = quantile(values, [0.25, 0.75], axis=0).reshape(2, -1)
        return high - low
