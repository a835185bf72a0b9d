"""Numeric input, as a matrix that the kernels can read where it lies."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from simfuse.engine.expression import Floats
from simfuse.inputs import frames
from simfuse.inputs.arrays.compressed import (
    Compressed,
    Sparse,
    dense_rows,
    match_storage,
    take_columns,
)
from simfuse.inputs.arrays.full_columns import FEWEST_ROWS
from simfuse.inputs.frames import Names
from simfuse.inputs.matching import Header, locate, reference_of

STORAGES = {"?": "bool", "f": "float32"}
# Of a call in the sparse loop: plain; with full columns; with missing cells, and perhaps both.
SPARSE_STORAGES = ("sparse", "split", "gapped")
CHUNK_CELLS = 1 << 15


class Rows(NamedTuple):
    values: Any  # 2-D, with NaN for a missing cell
    shape: tuple[int, int]
    names: Names | None
    argument: str
    positions: Sequence[int] | None = None  # see NamedArray
    schema: Any = None  # if the values encode a typed table
    unit: str | None = None  # the dtype that they count in, if they were dates or durations
    residuals: Floats | None = None  # what rounding took from them: see `rounding`

    @property
    def storage(self) -> str:
        if isinstance(self.values, Compressed):
            return self.values.storage
        return STORAGES.get(self.values.dtype.char, "dense")

    def take(self, rows: Any) -> Rows:
        is_listed = type(rows) is np.ndarray is type(self.values) and rows.dtype != bool
        values = (
            self.values.take(rows, axis=0)
            if is_listed and self.values.flags.c_contiguous
            else self.values[rows]
        )
        return self._replace(values=values, shape=values.shape)

    def reordered(self, columns: list[int]) -> Rows:
        residuals = None if self.residuals is None else self.residuals[:, columns]
        names = self.names and tuple(map(self.names.__getitem__, columns))
        values = take_columns(self.values, columns)
        return self._replace(values=values, names=names, residuals=residuals)

    def describe_cell(self, row: int, column: int) -> str:
        name = frames.label(self.names or self.positions, column)
        return f"{self.argument}, row {row}, column {name!r}"


def line_up(tables: Sequence[Rows], learnt: Mapping[str, Any]) -> tuple[Rows, ...]:
    """With their columns in one order: a fit's, or the first table's."""
    first, last = tables[0], tables[-1]
    width = learnt.get("count", first.shape[1])
    if first.names is None is last.names and first.shape[1] == width == last.shape[1]:
        return tuple(tables)
    headers = [Header(rows.names, rows.shape[1], rows.argument) for rows in tables]
    orders = locate(headers, reference_of(headers[0], learnt), by_name=bool(learnt))
    return tuple(
        rows if order == sorted(order) else rows.reordered(order)
        for rows, order in zip(tables, orders, strict=True)
    )


def chunks(values: Any, cells: int = CHUNK_CELLS) -> Iterator[tuple[int, NDArray[Any]]]:
    """Runs of rows that fit in cache, each with the number of its first row."""
    step = max(cells // max(values.shape[1], 1), 1)
    for start in range(0, values.shape[0], step):
        yield start, dense_rows(values, slice(start, start + step))


def stack(tables: Sequence[Rows]) -> NDArray[np.float64]:
    """All rows in float64 and C order, so that statistics do not depend on the layout."""
    if len(tables) == 1:
        return np.ascontiguousarray(tables[0].values, np.float64)
    stacked = np.empty((sum(rows.shape[0] for rows in tables), tables[0].shape[1]))
    return np.concatenate([rows.values for rows in tables], out=stacked)


def is_compressed(tables: Sequence[Rows]) -> bool:
    return isinstance(tables[0].values, Compressed) or isinstance(tables[-1].values, Compressed)


def storage_of(tables: Sequence[Any]) -> str:
    first = tables[0].storage
    if len(tables) > 1 and first != tables[1].storage:
        return "blocks" if is_compressed(tables) else "dense"
    if first != "sparse":
        return first
    left, right = tables[0].values, tables[-1].values
    if left.has_gaps or right.has_gaps:
        return "gapped"
    return "split" if len(left.full_columns) or len(right.full_columns) else first


def leading_rows(tables: Sequence[Rows], is_search: bool) -> Sparse:
    """The sparse rows whose full columns a call holds dense: those that are searched, or XB.

    A column that is full on one side alone is seldom shared, and so costs little.
    """
    first, last = tables[0].values, tables[-1].values
    return first if is_search or len(last) < FEWEST_ROWS else last


def as_truth(rows: Rows) -> Rows:
    """As booleans, which are quicker, if it holds only 0 and 1."""
    if (
        rows.storage in ("dense", "float32")
        and (rows.values == (truth := rows.values != 0)).all()
    ):
        return rows._replace(values=truth)
    return rows


def hold_alike(tables: tuple[Rows, ...]) -> tuple[Rows, ...]:
    if not is_compressed(tables):
        return tables
    matrices = match_storage([rows.values for rows in tables])
    return tuple(
        rows
        if values is rows.values
        else rows._replace(values=values)  # kept rows stay themselves
        for rows, values in zip(tables, matrices, strict=True)
    )


def by_column(
    tables: Sequence[Rows], statistic: Callable[[Any], Any], fewest: int = 1
) -> NDArray[np.float64]:
    """A statistic of each column of the stacked tables. Only a few are dense at a time.

    A sparse column that stores under `fewest` cells has that of a column of zeros.
    """
    if not is_compressed(tables):
        return statistic(stack(tables))
    n, count = sum(rows.shape[0] for rows in tables), tables[0].shape[1]
    found, used = np.full(count, statistic(np.zeros((n, 1)))[0]), np.arange(count)
    sources = [rows.values for rows in tables]
    if all(isinstance(values, Sparse) for values in sources):
        places = np.concatenate([values.matrix.indices for values in sources])
        used = np.flatnonzero(np.bincount(places) >= fewest)
        sources = [Sparse(values.matrix.tocsc()) for values in sources]
    step = 32 * CHUNK_CELLS // max(n, 1) + 1
    for start in range(0, len(used), step):
        columns = used[start : start + step]
        parts = [dense_rows(take_columns(values, columns)) for values in sources]
        found[columns] = statistic(np.ascontiguousarray(np.concatenate(parts), np.float64))
    return found
