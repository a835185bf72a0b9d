"""Choosing some columns of a table, whatever holds it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from simfuse.inputs import frames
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
        matrix = as_matrix(X, argument, keep_objects=True)
        return cls(matrix, None, matrix.shape[1], argument)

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
        cells = self.table if found == list(range(self.count)) else self.table[:, found]
        return NamedArray(cells, names and tuple(names[at] for at in positions), found)


def as_table_row(row: Any) -> Any:
    """A table of one row, from a vector, a mapping or a pandas Series."""
    if isinstance(row, Mapping) or (frames.is_pandas(row) and not frames.is_frame(row)):
        cells = np.fromiter((value for _, value in row.items()), object, len(row))
        return NamedArray(cells[None], tuple(row.keys()))
    if isinstance(row, list | tuple):
        return np.fromiter(row, object, len(row))[None]
    if len(getattr(row, "shape", ())) == 1:
        return (row if hasattr(row, "nnz") else np.asanyarray(row)).reshape(1, -1)
    return row
