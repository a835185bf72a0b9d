"""Choosing some columns of a table, whatever holds it."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from simfuse.engine import memory
from simfuse.inputs import frames
from simfuse.inputs.compressed import Compressed, Sparse, dense_rows, is_sparse, take_columns
from simfuse.inputs.frames import NamedArray, Names
from simfuse.inputs.rows import as_matrix


@dataclass(frozen=True)
class Source:
    """A table whose cells have not been read yet."""

    table: Any
    names: Names | None
    count: int
    argument: str

    @classmethod
    def of(cls, X: Any, argument: str) -> Source:
        if isinstance(X, NamedArray):
            return cls(X.array, X.names, X.array.shape[1], argument)
        if frames.is_frame(X):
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

    def find(
        self, positions: Sequence[int], names: Names | None, count: int, reference: str
    ) -> list[int]:
        """Where the reference's columns at `positions` are: by name, if both have names."""
        if names is None or self.names is None or names == self.names:
            if count != self.count:
                raise ValueError(
                    f"{reference} and {self.argument} must have the same number of columns, "
                    f"not {count} and {self.count}"
                )
            return list(positions)
        frames.check_unique(self.names, self.argument)
        frames.check_has_all(
            self.names, tuple(names[at] for at in positions), self.argument, reference
        )
        places = {name: at for at, name in enumerate(self.names)}
        return [places[names[at]] for at in positions]

    def select(
        self, positions: Sequence[int], names: Names | None, count: int, reference: str
    ) -> Any:
        """Those columns. An array's take the reference's names, if it has any."""
        found = self.find(positions, names, count, reference)
        if frames.is_frame(self.table):
            return frames.take_columns(self.table, found)
        cells = (
            self.table if found == list(range(self.count)) else take_columns(self.table, found)
        )
        return NamedArray(cells, names and tuple(names[at] for at in positions), found)


def as_table_row(row: Any) -> Any:
    """A table of one row, from a vector, a mapping or a pandas Series."""
    if isinstance(row, Mapping) or (frames.is_pandas(row) and not frames.is_frame(row)):
        cells = np.fromiter((value for _, value in row.items()), object, len(row))
        return NamedArray(cells[None], tuple(row.keys()))
    if isinstance(row, list | tuple):
        return np.fromiter(row, object, len(row))[None]
    if is_sparse(row) and (row.ndim == 1 or row.shape[0] == 1):
        row = row.toarray()
    if len(getattr(row, "shape", ())) == 1:
        return np.asanyarray(row).reshape(1, -1)
    return row
