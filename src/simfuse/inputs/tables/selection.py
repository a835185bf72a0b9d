"""Choosing and reading some columns of a table, whatever holds it."""

from __future__ import annotations

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from simfuse.engine import memory
from simfuse.inputs import cells, frames
from simfuse.inputs.arrays.compressed import (
    Compressed,
    Sparse,
    dense_rows,
    is_sparse,
    take_columns,
)
from simfuse.inputs.arrays.numbers import as_matrix
from simfuse.inputs.frames import NamedArray, Names
from simfuse.inputs.matching import Header
from simfuse.inputs.series import as_objects


@dataclass(slots=True)
class Source:
    """A table whose cells have not been read yet."""

    table: Any
    names: Names | None
    count: int
    argument: str
    fetched: Mapping[int, Any] | None = None  # by position: a matrix, and its column there
    places: Mapping[Hashable, int] | None = None

    @classmethod
    def of(cls, X: Any, argument: str) -> Source:
        if isinstance(X, NamedArray):
            return cls(X.array, X.names, X.array.shape[1], argument)
        if frames.is_frame(X := frames.collected(X, argument)):
            return cls(X, frames.column_names(X), X.shape[1], argument)
        matrix: Any = Sparse.of(X, argument) if is_sparse(X) else X
        if not isinstance(matrix, Compressed):
            matrix = as_matrix(X, argument, keep_objects=True)
        return cls(matrix, None, matrix.shape[1], argument)

    def dense(self) -> Source:
        """For typed tables, which hold every cell of the columns that they use."""
        if not isinstance(self.table, Compressed):
            return self
        memory.check_room(
            24 * math.prod(self.table.shape), "A measure on typed columns makes them dense."
        )
        return replace(self, table=dense_rows(self.table))

    @property
    def header(self) -> Header:
        return Header(self.names, self.count, self.argument)

    def place_of(self, name: Hashable) -> int | None:
        """Of the first column with that name."""
        if self.places is None:
            self.places = {name: at for at, name in reversed(list(enumerate(self.names or ())))}
        return self.places.get(name)

    def select(self, found: Sequence[int], names: Names | None) -> Any:
        """Those columns. An array's take these names."""
        if frames.is_frame(self.table):
            return frames.take_columns(self.table, list(found))
        every: Sequence[int] = range(self.count)
        is_all = len(found) == self.count and found == (
            every if isinstance(found, range) else list(every)
        )
        return NamedArray(
            self.table if is_all else take_columns(self.table, found), names, found
        )


def read_column(source: Source, position: int, name: Hashable) -> tuple[cells.Cells, str]:
    """Its cells, and how messages name it."""
    table, where = source.table, f"In {source.argument}, column {name!r}"
    if source.fetched and position in source.fetched:
        table, position = source.fetched[position]
    if isinstance(table, np.ndarray):
        return cells.read_array(table[:, position], where), where
    if isinstance(table, Compressed):
        return cells.read_array(dense_rows(take_columns(table, [position]))[:, 0], where), where
    column = frames.native_column(table, position, frames.label(source.names, position))
    return cells.read_series(column, where), where


def as_table_row(row: Any) -> Any:
    """A table of one row, from a vector, a mapping or a pandas or Polars Series."""
    row = frames.collected(row, "A row")
    if isinstance(row, Mapping) or (frames.is_pandas(row) and not frames.is_frame(row)):
        if isinstance(row, Mapping):
            return NamedArray(as_objects(row.values())[None], tuple(row))
        is_plain = isinstance(row.dtype, np.dtype) and row.dtype.kind in "biufO"
        values = row.to_numpy() if is_plain else as_objects(row.tolist())
        return NamedArray(values[None], tuple(row.index.tolist()))
    if hasattr(type(row), "to_physical"):  # Polars, whose arrays lose null and time zones
        is_plain = row.dtype.is_float() or (row.dtype.is_integer() and not row.null_count())
        row = row.to_numpy() if is_plain else row.to_list()
    if isinstance(row, list | tuple):
        return as_objects(row)[None]
    if is_sparse(row) and (row.ndim == 1 or row.shape[0] == 1):
        row = row.toarray()
    if len(getattr(row, "shape", ())) == 1:
        return np.asanyarray(row).reshape(1, -1)
    return row


def as_queries(queries: Any, names: Names | None, width: int) -> Any:
    """A table, from one or from a single row, for rows with such columns."""
    if type(queries) is np.ndarray and queries.dtype.kind != "O" and queries.size:
        return queries[None] if queries.ndim == 1 else queries
    if isinstance(queries, Mapping):
        return as_table_row(queries)
    if isinstance(queries, list | tuple):
        if set(map(type, queries)) == {float}:
            return np.array([queries])
    elif len(getattr(queries := frames.collected(queries, "queries"), "shape", ())) != 1:
        return queries
    if is_sparse(queries):
        return queries.reshape((1, -1))
    if len(queries) == 0:
        return np.empty((0, width))
    if frames.is_pandas(queries) and names:
        labels = queries.index.tolist()
        if set(labels).issuperset(names):
            return as_table_row(queries)
        if labels == list(range(width)) and set(labels).isdisjoint(names):  # a plain vector
            queries = queries.tolist()
    return queries if holds_rows(queries) else as_table_row(queries)


def holds_rows(items: Any) -> bool:
    """Whether a sequence is a table: all its items are vectors, or in a column are missing."""
    found, is_column = False, not isinstance(items, list | tuple)
    for item in items:
        if hasattr(item, "__len__") and not isinstance(item, str | bytes | set | frozenset):
            found = getattr(item, "ndim", 1) > 0
        elif not (is_column and cells.is_missing(item)):
            return False
    return found


def known_columns(queries: Any, names: Names | None) -> Any:
    """Of a table with named columns, those in `names`."""
    if not names or not (isinstance(queries, NamedArray) or frames.is_frame(queries)):
        return queries
    source, known = Source.of(queries, "queries"), set(names)
    kept = [at for at, name in enumerate(source.names or ()) if name in known]
    if source.names is None or len(kept) in (0, source.count):
        return queries
    return source.select(kept, tuple(source.names[at] for at in kept))
