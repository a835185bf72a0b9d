"""The rows that an Index keeps: its own copy, and what that takes."""

from __future__ import annotations

from typing import Any

import numpy as np

from simfuse.engine.expression import Floats
from simfuse.inputs.arrays.compressed import Bits, Sparse, is_sparse
from simfuse.inputs.arrays.rounding import add_exactly
from simfuse.inputs.arrays.rows import Rows
from simfuse.inputs.tables.encoding import Sets
from simfuse.plan import Plan


def own_rows(plan: Plan) -> Any:
    """Its rows, out of the caller's reach, in C order and in the order of the fit's columns."""
    X = plan.inputs[0]
    source = X.packed if isinstance(X, Bits) else X
    copies: dict[int, Any] = {}  # parts that see every column share one

    def own_array(array: Any) -> Any:
        is_new = isinstance(source, list | tuple) or (
            isinstance(source, np.ndarray) and not np.may_share_memory(array, source)
        )
        if id(array) not in copies:
            made = array if is_new and array.flags.c_contiguous else np.array(array, order="C")
            copies[id(array)] = array, made  # an array that is gone would pass on its id
        return copies[id(array)][1]

    def own(read: Any, joined: Any) -> Any:
        if hasattr(read, "parts"):
            return read._replace(parts=tuple(map(own, read.parts, joined.parts)))
        if not isinstance(read, Rows):  # a typed table is always encoded anew
            return read
        if read.names and read.names != joined.names:
            read = read.reordered(list(map(read.names.index, joined.names)))
        values, residuals = read.values, read.residuals
        if isinstance(values, Bits):
            values = Bits(own_array(values.packed), values.shape[1], values.bitorder)
        elif not isinstance(values, Sparse):  # which is a copy already
            values = own_array(values)
        return read._replace(values=values, residuals=if_any(residuals))

    return own(plan.read[0], plan.tables[0])


def if_any(residuals: Floats | None) -> Floats | None:
    return residuals if residuals is not None and residuals.any() else None


def origins_of(rows: Any, reads: str) -> Floats | None:
    """What to count long integers and times from, so that no query has a say in it."""
    if not isinstance(rows, Rows) or rows.residuals is None or reads != "differences":
        return None
    values = rows.values.astype(np.float64)
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    with np.errstate(invalid="ignore", over="ignore"):  # as in `rounding.keep_apart`
        is_moved = rows.residuals.any(axis=0) & (high - low <= np.minimum(abs(low), abs(high)))
        return np.where(is_moved, low + (high - low) / 2, 0)


def counted_from(rows: Rows, origins: Floats) -> Rows:
    with np.errstate(invalid="ignore"):
        moved = rows.values - origins
        values, residuals = add_exactly(
            moved, 0.0 if rows.residuals is None else rows.residuals
        )
    return rows._replace(values=values, residuals=if_any(residuals))


def take_rows(table: Any, rows: Any) -> Any:
    """Of any kind of table. `rows` are distinct positions."""

    def of_column(values: Any) -> Any:
        if not isinstance(values, Sets):
            return None if values is None else values[rows]
        places = np.full(len(values.gaps), -1)
        places[rows] = np.arange(len(rows))
        kept = np.flatnonzero(places[values.rows] >= 0)
        return Sets(
            places[values.rows[kept]], values.elements[kept], values.gaps[rows], values.universe
        )

    if isinstance(table, Rows):
        return table.take(rows)
    shape = len(rows), table.shape[1]
    if hasattr(table, "parts"):
        return table._replace(shape=shape, parts=tuple(take_rows(p, rows) for p in table.parts))
    return table._replace(shape=shape, values=list(map(of_column, table.values)))


def size_of(*held: Any) -> int:
    """The bytes of the arrays in these containers and objects, each counted once."""
    size, seen, waiting = 0, {}, list(held)
    while waiting:
        item = waiting.pop()
        while isinstance(item, np.ndarray) and isinstance(item.base, np.ndarray):
            item = item.base
        if id(item) in seen or callable(item):
            continue
        seen[id(item)] = item
        if isinstance(item, np.ndarray):
            size += item.nbytes
        elif isinstance(item, dict):
            waiting += list(item.values())  # at once, since a search may be adding to it
        elif isinstance(item, list | tuple):
            waiting += item
        elif is_sparse(item) or type(item).__module__.startswith("simfuse."):
            waiting += list(getattr(item, "__dict__", {}).values())
            waiting += [getattr(item, name, None) for name in getattr(item, "__slots__", ())]
    return size


def storage_in_words(table: Any) -> str:
    if hasattr(table, "parts"):
        return f"{len(table.parts)} parts"
    if table.schema:
        return "typed columns"
    if isinstance(table.values, np.ndarray):
        return table.values.dtype.name
    return "bits" if isinstance(table.values, Bits) else "sparse"
