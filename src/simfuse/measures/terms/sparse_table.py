"""Sparse rows as a table of numeric columns, in memory that follows the stored cells.

Only the columns in which the rows that are learnt from store a cell get a range or a margin.
All others are constant. So a table has two parts: the used columns, and any that are left.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simfuse.engine.bound import Bound, derive
from simfuse.inputs.arrays.compressed import Sparse, dense_rows, held_as, is_sparse
from simfuse.inputs.arrays.full_columns import Cells, distinct, locate
from simfuse.inputs.arrays.rows import Rows, hold_alike, line_up
from simfuse.inputs.arrays.stored_columns import StoredColumns
from simfuse.inputs.cells import NUMBERS
from simfuse.inputs.frames import NamedArray
from simfuse.inputs.tables.selection import Source
from simfuse.measures.bundle import Bundle
from simfuse.measures.formula import Labels, Learnt, Tables
from simfuse.measures.scope import Scope
from simfuse.measures.terms.columns import Columns

USED = "used columns"  # the key of what is learnt, in place of a schema
FEWEST_CELLS = 1 << 16  # below, dense columns cost little
FULLEST = 1 / 8  # of the cells
LARGEST = 2.0**100  # and its inverse: within them, fourth powers of differences stay in range


def as_sparse_tables(inputs: Tables, arguments: Labels) -> list[Sparse] | None:
    """If they are better so. Beside sparse rows, fewer rows of floats become sparse too."""
    given = (X.array if isinstance(X, NamedArray) else X for X in inputs)
    if not any(is_sparse(X) or isinstance(X, Sparse) for X in given):
        return None
    tables = [source.table for source in map(Source.of, inputs, arguments)]
    if not all(isinstance(table, Sparse) or is_floats(table) for table in tables):
        return None
    if not isinstance(max(tables, key=len), Sparse):
        return None
    held = [held_as("sparse", table) if is_floats(table) else table for table in tables]
    return held if may_stay_sparse(held) else None


def is_floats(table: Any) -> bool:
    return type(table) is np.ndarray and table.dtype.char in "fd"


def may_stay_sparse(tables: Sequence[Sparse]) -> bool:
    largest = max(tables, key=len)
    if (
        math.prod(largest.shape) < FEWEST_CELLS
        or largest.density > FULLEST
        or largest.is_better_dense
    ):
        return False
    sizes = np.abs(np.concatenate([table.matrix.data for table in tables]))
    if not len(sizes) or ((sizes < 1 / LARGEST) | ((sizes > LARGEST) & (sizes < np.inf))).any():
        return False
    # A column without any value has no type.
    gaps = np.concatenate([table.matrix.indices[table.gaps.numbers] for table in tables])
    return np.unique(gaps, return_counts=True)[1].max(initial=0) < sum(map(len, tables))


class Unused(Sequence[int]):
    """The positions that some sorted ones leave, listed only if they must be."""

    def __init__(self, used: NDArray[Any], width: int) -> None:
        self.before, self.width = used - np.arange(len(used)), width

    def __len__(self) -> int:
        return self.width - len(self.before)

    def __getitem__(self, at: Any) -> Any:
        at = range(len(self))[at]
        return at + int(self.before.searchsorted(at, "right"))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        every = np.arange(len(self))
        return every + self.before.searchsorted(every, "right")


def join_in_parts(tables: Tables, learnt: Learnt) -> Tables:
    if learnt or len(tables) > 1:
        tables = line_up(tables, learnt)
    if learnt:
        used = learnt[USED]["positions"]
    else:
        used = distinct(np.concatenate([rows.values.matrix.indices for rows in tables]))
    bundles = [in_parts(rows, used) for rows in tables]
    by_part = map(hold_alike, zip(*(bundle.parts for bundle in bundles), strict=True))
    # A table that is kept with its panels is known by its identity.
    return tuple(
        table if all(map(operator.is_, parts, table.parts)) else table._replace(parts=parts)
        for table, parts in zip(bundles, zip(*by_part, strict=True), strict=True)
    )


def in_parts(rows: Rows, used: NDArray[Any]) -> Bundle:
    values, n = rows.values, rows.shape[0]
    made = values.prepared if isinstance(values, Sparse) else {}
    if USED in made and np.array_equal(made[USED].positions[0], used):
        return made[USED]
    positions: list[Any] = [used, Unused(used, rows.shape[1])]
    parts: list[Any]
    if isinstance(values, Sparse):
        matrix = values.matrix
        found, is_used = locate(used, matrix.indices)
        numbers, starts = Cells.where(~is_used, matrix)
        others = matrix.indices[numbers]
        others = others - found[numbers] - (others > used[-1])
        kept = is_used if len(numbers) else slice(None)
        inside = matrix.data[kept], found[kept], matrix.indptr - starts
        parts = [
            Sparse(type(matrix)(cells, (n, len(own))))
            for cells, own in zip(
                (inside, (matrix.data[numbers], others, starts)), positions, strict=True
            )
        ]
    else:
        values = dense_rows(values)
        parts = [values[:, used], np.delete(values, used, axis=1)]
    held = [
        hold_alike((Rows(cells, cells.shape, None, rows.argument, own),))[0]
        for cells, own in zip(parts, (used.tolist(), positions[1]), strict=True)
        if len(own)
    ]
    made[USED] = Bundle(tuple(held), rows.shape, rows.names, positions[: len(held)])
    return made[USED]


def count_known(rows: Rows, counts: NDArray[np.bool_] | None) -> Any:
    """Each row's cells that are not missing, in all columns or in those that count."""
    values, total = rows.values, rows.shape[1] if counts is None else np.count_nonzero(counts)
    if not isinstance(values, Sparse):
        return total - (np.isnan(values) & (True if counts is None else counts)).sum(axis=1)
    numbers = values.gaps.numbers
    if counts is not None:
        numbers = numbers[counts[values.matrix.indices[numbers]]]
    return total - np.diff(numbers.searchsorted(values.matrix.indptr))


def stored_columns(tables: Sequence[Bundle]) -> StoredColumns:
    return StoredColumns([table.parts[0].values.matrix for table in tables])


def learn_used(tables: Sequence[Bundle]) -> dict[str, Any]:
    columns = stored_columns(tables)
    return {"positions": tables[0].positions[0], "low": columns.low, "high": columns.high}


class SparseTable:
    """The `used` columns of a scope's tables, and the `unused` ones if there are any."""

    def __init__(self, scope: Scope) -> None:
        self.learnt: Bound = scope.learn(USED, scope.from_rows(learn_used), "ranges and levels")
        listed = derive(
            lambda found: found["positions"].astype(np.int64).tobytes(), self.learnt
        )
        self.positions = np.frombuffer(scope.decide(listed), np.int64)
        self.others = Unused(self.positions, scope.count)
        self.used = Columns(scope.piece(0))
        self.unused = Columns(scope.piece(1)) if len(self.others) else None

    @classmethod
    def of(cls, scope: Scope) -> SparseTable | None:
        """None if the rows were read as a typed table."""
        return cls(scope) if scope.layout.storage == "parts" else None


def schema_of(learnt: Learnt) -> Iterator[dict[str, Any]]:
    """The facts that a typed table would have about each column."""
    positions, *ends = (learnt[USED][key].tolist() for key in ("positions", "low", "high"))
    ranges = dict(zip(positions, zip(*ends, strict=True), strict=True))
    for at in range(learnt["count"]):
        ends = ranges.get(at, (0.0, 0.0))
        yield {"type": "numeric", "family": NUMBERS, "origin": 0, "range": ends}
