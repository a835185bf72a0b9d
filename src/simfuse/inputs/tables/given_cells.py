"""The cells of single rows as the user gave them, to be shown again."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np

from simfuse.inputs import cells, frames
from simfuse.inputs.arrays.compressed import dense_rows
from simfuse.inputs.frames import Names
from simfuse.inputs.matching import Header, by_positions
from simfuse.inputs.tables.selection import Source


def given_cells(
    row: Any, names: Names | None, by_name: bool, holds_numbers: bool
) -> tuple[Any, ...]:
    """Those of a table of one row that a measure has read, in the order of `names`.

    A cell that is missing, or whose column the row lacks, is None.
    """
    if frames.is_series(row):  # of one vector
        return unfolded(frames.as_series(row).to_list()[0])
    source = Source.of(row, "A row")
    if frames.is_frame(source.table):
        found = [first_of(frames.native_column(source.table, at)) for at in range(source.count)]
    else:
        found = list(dense_rows(source.table)[0])
    if holds_numbers and len(found) == 1 and is_vector(found[0]):
        return unfolded(found[0])
    if names is not None and source.names not in (None, names):
        if by_name:
            found = list(map(dict(zip(source.names or (), found, strict=True)).get, names))
        elif order := by_positions(source.header, Header(names, len(names), "the other row")):
            found = [found[at] for at in order]
    return tuple(map(as_given, found))


def names_of(row: Any) -> Names | None:
    if isinstance(row, frames.NamedArray):
        return row.names
    return frames.column_names(row) if frames.is_frame(row) else None


def chosen_cells(row: Sequence[Any], positions: Sequence[int]) -> tuple[Any, ...]:
    """For a part of a measure, which lists a column of vectors once for each element."""
    if len(positions) > 1 and len(set(positions)) == 1 and is_vector(row[positions[0]]):
        return unfolded(row[positions[0]])
    return tuple(row[at] for at in positions)


def first_of(column: Any) -> Any:
    if frames.is_pandas(column):
        return column.iloc[0]
    if hasattr(column, "to_pylist"):
        return column[0].as_py()
    return column.to_list()[0]


def is_vector(cell: Any) -> bool:
    return isinstance(cell, list | tuple) or np.ndim(cell) == 1


def unfolded(vector: Any) -> tuple[Any, ...]:
    return tuple(map(as_given, vector))


def as_given(cell: Any) -> Any:
    if cells.is_missing(cell) or cells.is_blank(cell):
        return None
    if isinstance(cell, np.datetime64 | np.timedelta64):  # whose `item` may be an integer
        return cell
    if isinstance(cell, np.generic):
        return cell.item()
    return copy.copy(cell) if cells.collection_kind(type(cell)) else cell
