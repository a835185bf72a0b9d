"""What a pickled Index holds: built-in types, arrays and its measure.

It must open in every later release, so a change here needs a new FORMAT and a migration from
the old one. The kernels trust their input, so all that is read back is checked.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from simfuse.inputs.arrays.compressed import Bits, Sparse
from simfuse.inputs.arrays.numbers import READABLE
from simfuse.inputs.arrays.rows import Rows
from simfuse.inputs.frames import Names
from simfuse.inputs.tables.encoding import Sets
from simfuse.inputs.tables.table import Table, gap_marks
from simfuse.measures.bundle import Bundle
from simfuse.measures.formula import Learnt
from simfuse.measures.pickling import from_stored, to_stored
from simfuse.measures.terms.sparse_table import USED
from simfuse.options import FLOAT64, Options, read_options

FORMAT = 1
# The stored keys and kinds. Their values must never change.
MEASURE, OPTIONS, ROWS = "measure", "options", "rows"
COLUMNS, ORIGINS, LABELS = "columns", "origins", "further labels"
KIND, SHAPE, NAMES, VALUES, RESIDUALS = "kind", "shape", "names", "values", "residuals"
ARRAY, SPARSE, BITS, TABLE, PARTS = "array", "sparse", "bits", "table", "parts"
OPTION_KEYS = ("workers", "progress", "dtype", "nan_policy", "min_overlap")

FLOATS, INDICES = {FLOAT64}, {np.dtype(np.int32), np.dtype(np.int64)}


def check_format(version: Any) -> None:
    if type(version) is not int or not 1 <= version <= FORMAT:
        raise ValueError(
            f"This Index was stored in format {version!r}, but this simfuse reads only formats "
            f"up to {FORMAT}. Upgrade simfuse."
        )


def require(holds: Any, complaint: str) -> None:
    if not holds:
        raise ValueError(complaint)


def store_options(options: Options) -> dict[str, Any]:
    workers, progress, dtype, nan_policy, overlap, *_ = options
    values = to_stored(workers), progress, dtype.name, nan_policy, overlap
    return dict(zip(OPTION_KEYS, values, strict=True))


def open_options(stored: dict[str, Any]) -> Options:
    *usual, overlap = (stored[key] for key in OPTION_KEYS)
    workers, progress, dtype, nan_policy = usual
    params = {} if overlap is None else {"min_overlap": overlap}
    return read_options(workers, progress, dtype, nan_policy, params)


def store_rows(table: Any) -> dict[str, Any]:
    head = {SHAPE: tuple(map(int, table.shape)), NAMES: to_stored(table.names)}
    if isinstance(table, Bundle):
        return head | {KIND: PARTS, VALUES: list(map(store_rows, table.parts))}
    values = table.values
    if isinstance(table, Table):
        columns = [(v.rows, v.elements, v.gaps) if isinstance(v, Sets) else v for v in values]
        return head | {KIND: TABLE, VALUES: columns}
    if isinstance(values, Bits):
        return head | {KIND: BITS, VALUES: (values.packed, values.bitorder)}
    if isinstance(values, Sparse):
        matrix = values.matrix
        return head | {KIND: SPARSE, VALUES: (matrix.data, matrix.indices, matrix.indptr)}
    return head | {KIND: ARRAY, VALUES: values, RESIDUALS: table.residuals}


def open_array(
    array: Any, shape: tuple[int | None, ...], dtypes: Any, what: str
) -> NDArray[Any]:
    """None in `shape` is any length. The array may come from a CPU of another byte order."""
    require(isinstance(array, np.ndarray), f"its {what} are no array")
    dtype = array.dtype.newbyteorder("=")
    require(dtype in dtypes, f"its {what} are of {dtype}")
    fits = array.ndim == len(shape) and all(
        wanted in (None, found) for wanted, found in zip(shape, array.shape, strict=True)
    )
    require(fits, f"its {what} have the shape {array.shape}, not {shape}")
    return np.require(array, dtype, ["C", "A", "E"])


def open_names(stored: Any, count: int | None) -> Names | None:
    if (names := from_stored(stored)) is not None:
        require(type(names) is tuple, "its names are no tuple")
        require(count in (None, len(names)), f"its names are not for {count} columns")
        hash(names)
    return names


def open_rows(stored: dict[str, Any], formula: Any, learnt: Learnt, argument: str = "X") -> Any:
    """As `formula` would have read them."""
    (n, count), kind, values = stored[SHAPE], stored[KIND], stored[VALUES]
    require(type(n) is int is type(count) and n >= 0, f"its shape is {stored[SHAPE]}")
    require(count == learnt["count"], f"it has {count} columns, and its measure another number")
    shape, names = (n, count), open_names(stored[NAMES], count)
    kinds = {"parts": [PARTS], "table": [TABLE]}.get(
        formula.traits.reads, [ARRAY, SPARSE, BITS]
    )
    if USED in learnt:
        kinds = [ARRAY, SPARSE, BITS]
    require(kind in kinds, f"its measure does not read rows of the kind {kind!r}")
    if kind == PARTS:
        memories = formula.memories(learnt)
        require(len(values) == len(memories), f"its measure has not {len(values)} parts")
        parts = tuple(
            open_rows(part, inner, known, f"{argument} (part {at})")
            for at, (part, (inner, known)) in enumerate(zip(values, memories, strict=True))
        )
        require(all(part.shape[0] == n for part in parts), f"a part has not {n} rows")
        return Bundle(parts, shape, names, learnt["positions"])
    if kind == TABLE:
        schema = learnt["schema"]
        require(len(values) == count, f"it holds {len(values)} columns, not {count}")
        columns = [open_column(*column, n) for column in zip(values, schema, strict=True)]
        gaps = tuple(v is not None and bool(np.isnan(gap_marks(v)).any()) for v in columns)
        return Table(columns, shape, names, argument, schema, has_gaps=gaps)
    residuals = None
    if kind == BITS:
        packed = open_array(values[0], (n, (count + 7) // 8), {np.dtype(np.uint8)}, "bits")
        require(values[1] is not None, "its bits have no order")
        values = Bits(packed, count, values[1])
    elif kind == SPARSE:
        values = open_sparse(values, shape)
    else:
        values = open_array(values, shape, READABLE, "rows")
        if stored[RESIDUALS] is not None:
            residuals = open_array(stored[RESIDUALS], shape, FLOATS, "residuals")
    schema, unit = learnt.get("schema"), learnt.get("unit")
    require(kind == ARRAY or not schema, "its typed columns are no array")
    return Rows(values, shape, names, argument, None, schema, unit, residuals)


def open_sparse(arrays: Any, shape: tuple[int, int]) -> Sparse:
    from scipy.sparse import csr_array

    data, indices, starts = arrays
    data = open_array(data, (None,), FLOATS, "stored cells")
    indices = open_array(indices, data.shape, INDICES, "column indices")
    starts = open_array(starts, (shape[0] + 1,), INDICES, "row starts")
    require(starts[-1] == len(data), "its row starts do not cover its cells")
    return Sparse.of(csr_array((data, indices, starts), shape), "X")


def open_column(column: Any, facts: dict[str, Any], n: int) -> Any:
    kind = facts["type"]
    if kind == "ignore":
        require(column is None, "an ignored column has cells")
        return None
    if kind == "set":
        return open_sets(column, facts, n)
    values = open_array(column, (n, 2) if kind == "interval" else (n,), FLOATS, "cells")
    require(not np.isinf(values).any(), "a cell is infinite")
    if not isinstance(kind, str):
        check_codes(values, len(kind.categories), "codes")
    elif kind in ("nominal", "binary"):
        check_codes(values, count_codes(facts), "codes")
    return values


def open_sets(column: Any, facts: dict[str, Any], n: int) -> Sets:
    require(type(column) is tuple and len(column) == 3, "a column of sets is not three arrays")
    rows = open_array(column[0], (None,), INDICES, "sets' rows").astype(np.intp, copy=False)
    elements = open_array(column[1], rows.shape, INDICES, "sets' elements")
    check_codes(rows, n, "sets' rows")
    check_codes(elements, count_codes(facts), "sets' elements")
    gaps, universe = open_array(column[2], (n,), FLOATS, "sets' gaps"), elements.max(initial=-1)
    return Sets(rows, elements.astype(np.intp, copy=False), gaps, int(universe) + 1)


def count_codes(facts: dict[str, Any]) -> int:
    """Those of its levels, and of any further labels."""
    return len(getattr(facts["levels"], "places", facts["levels"]))


def check_codes(codes: NDArray[Any], count: int, what: str) -> None:
    is_wrong = (codes < 0) | (codes >= count) | (codes % 1 > 0)  # false for a missing cell
    require(not is_wrong.any(), f"its {what} are not all whole numbers from 0 to {count - 1}")
