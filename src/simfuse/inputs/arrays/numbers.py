"""Reads arrays and frames of numbers as `Rows`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simfuse.engine.expression import Floats
from simfuse.inputs import frames
from simfuse.inputs.arrays import rounding
from simfuse.inputs.arrays.compressed import Compressed, Sparse, dense_rows, is_sparse
from simfuse.inputs.arrays.rows import Rows
from simfuse.inputs.blocks import Block, blocks_of
from simfuse.inputs.cells import as_floats, is_missing_type, is_number_type, missing_cells
from simfuse.inputs.frames import NamedArray
from simfuse.inputs.series import Coded, unpack, unpack_common

NEVER_ROUNDED = frozenset(np.dtype(code) for code in ("d", "f", "e", "?", *"bBhH", "i4", "u4"))
READABLE = NEVER_ROUNDED | {np.dtype(np.int64), np.dtype(np.uint64)}
USE_GOWER = 'For a table with text, categories or dates, use the "gower" measure.'


class NotNumeric(ValueError):
    pass


def read_rows(X: Any, argument: str, converts: bool = False, unit: str | None = None) -> Rows:
    """`converts` admits what some of SciPy's metrics do: complex, dates and numeric text.

    Dates and durations are counted in the dtype `unit`, by default their own.
    """
    if type(X) is np.ndarray and X.ndim == 2 and X.dtype in NEVER_ROUNDED and X.flags.aligned:
        return Rows(X, X.shape, None, argument)
    if isinstance(X, NamedArray):
        rows = read_rows(X.array, argument, converts, unit)
        is_unfolded = rows.shape != X.array.shape
        return rows if is_unfolded else rows._replace(names=X.names, positions=X.positions)
    X = frames.collected(X, argument)
    if isinstance(X, Compressed):
        return Rows(X, X.shape, None, argument)
    if is_sparse(X):
        return read_sparse(X, argument)
    if frames.is_frame(X):
        return read_frame(X, argument, converts, unit)
    if frames.is_series(X) and (vectors := unfold(frames.as_series(X), argument)) is not None:
        X = vectors
    elif isinstance(X, np.ndarray) and X.dtype == object and X.shape[1:] in ((), (1,)):
        X = X if (vectors := stack_vectors(X.ravel(), argument)) is None else vectors
    return read_matrix(as_matrix(X, argument), argument, converts, unit)


def read_sparse(X: Any, argument: str) -> Rows:
    values = Sparse.of(X, argument)
    rows = Rows(values, values.shape, None, argument)
    if X.dtype not in NEVER_ROUNDED and rounding.is_long(values.matrix.data):
        stored = X.tocoo()
        if (residuals := rounding.residuals_of(stored.data, stored.data)) is not None:
            at = rounding.keep_apart(stored.data.astype(float), residuals, "values")[1]
            if at is not None:
                raise rounding.too_long(rows.describe_cell(stored.row[at], int(stored.col[at])))
    return rows._replace(values=values._dense()) if values.is_better_dense else rows


def read_matrix(cells: NDArray[Any], argument: str, converts: bool, unit: str | None) -> Rows:
    if converts and cells.dtype.kind in "Mm":
        unit = unit or cells.dtype.newbyteorder("=").str
        times = np.where(np.ma.getmaskarray(cells), np.array("NaT", cells.dtype), cells)
        values, residuals = rounding.count_in(times, unit, argument)
        return Rows(values, cells.shape, None, argument, unit=unit, residuals=residuals)
    values = as_numbers(cells, argument, converts)
    return Rows(
        values, cells.shape, None, argument, residuals=rounding.residuals_of(cells, values)
    )


def as_matrix(X: Any, argument: str, keep_objects: bool = False) -> NDArray[Any]:
    """A 2-D array of any dtype, which keeps its mask.

    `keep_objects` keeps NumPy from making text of the numbers in a mixed list.
    """
    is_listed = isinstance(X, list | tuple)
    try:
        if is_listed and any(np.ma.isMaskedArray(row) for row in X):
            X, is_listed = np.ma.array(X), False
        array = X if np.ma.isMaskedArray(X) else np.asarray(X)
    except ValueError as error:
        raise ValueError(f"{argument} must have rows of equal length: {error}") from None
    if is_listed and (
        (keep_objects and array.dtype.kind in "SU")
        or (array.dtype == np.float64 and rounding.is_long(array))
    ):
        array = np.array(X, object)
    if array.ndim != 2:
        raise ValueError(
            f"{argument} must be a 2-dimensional array, but this {type(X).__name__} "
            f"has shape {array.shape}"
        )
    return array


def as_numbers(array: NDArray[Any], argument: str, converts: bool) -> NDArray[Any]:
    if isinstance(array, np.ma.MaskedArray):
        hidden, cells = np.ma.getmaskarray(array), np.asarray(array.data)
        if not hidden.any():
            return as_numbers(cells, argument, converts)
        shown = as_numbers(cells[~hidden], argument, converts)
        values = np.full(array.shape, np.nan, shown.dtype if shown.dtype.kind == "f" else float)
        values[~hidden] = shown
        return values
    kind = array.dtype.kind
    if kind in "biuf":
        native = array.dtype.newbyteorder("=")
        return np.require(array, native if native in READABLE else np.float64, "A")
    if kind == "O":
        return object_numbers(array, argument, converts)
    if converts and kind in "cSUT":
        try:
            return array.astype(np.float64)
        except ValueError:
            pass
    message = f"{argument} must hold real numbers, not {array.dtype}."
    raise ValueError(message) if kind in "cV" else NotNumeric(f"{message} {USE_GOWER}")


def object_numbers(array: NDArray[Any], argument: str, converts: bool) -> Floats:
    kinds = set(map(type, array.flat))
    others = [kind for kind in kinds if not (is_number_type(kind) or is_missing_type(kind))]
    # NumPy would count each date in its own unit.
    if not others or (converts and not kinds & {np.datetime64, np.timedelta64}):
        if not all(map(is_number_type, kinds)):
            array = np.where(missing_cells(array), np.nan, array)
        try:
            return as_floats(array, argument)
        except (ValueError, TypeError):
            if not others:
                raise
    found = ", ".join(sorted(kind.__name__ for kind in others))
    raise NotNumeric(f"{argument} must hold real numbers, not {found}. {USE_GOWER}")


def read_frame(frame: Any, argument: str, converts: bool, unit: str | None) -> Rows:
    names = frames.column_names(frame)
    if frames.is_pandas(frame) and is_one_block(kinds := set(frame.dtypes.tolist())):
        # Such a frame converts at once, and often without a copy.
        rows = read_matrix(frame.to_numpy(), argument, converts, unit)
        if len(kinds) == 1 or kinds <= NEVER_ROUNDED or not rounding.is_long(rows.values):
            return rows._replace(names=names)
    if (matrix := from_blocks(frame, argument)) is not None:
        return Rows(matrix, matrix.shape, names, argument)
    if not names:
        return Rows(np.empty(frame.shape), frame.shape, names, argument)
    wheres = [f"In {argument}, column {name!r}" for name in names]
    natives = [frames.native_column(frame, *place) for place in enumerate(names)]
    if (
        len(names) == 1
        and (vectors := unfold(frames.as_series(natives[0]), wheres[0])) is not None
    ):
        return read_matrix(vectors, wheres[0], converts, unit)._replace(argument=argument)
    held = map(unpack_native, natives, wheres)
    columns = [cells.decoded() if isinstance(cells, Coded) else cells for cells in held]
    if converts and {cells.dtype.kind for cells in columns} in ({"M"}, {"m"}):
        return read_matrix(np.ma.stack(columns).T, argument, converts, unit)._replace(
            names=names
        )
    values = [as_numbers(*column, converts) for column in zip(columns, wheres, strict=True)]
    rows = Rows(np.stack(values).T, (frame.shape[0], len(names)), names, argument)
    lost = list(map(rounding.residuals_of, columns, values))
    if all(residuals is None for residuals in lost):
        return rows
    zeros = np.zeros(frame.shape[0])
    return rows._replace(residuals=np.stack([zeros if r is None else r for r in lost]).T)


def from_blocks(frame: Any, argument: str) -> NDArray[Any] | None:
    """A wide frame whose columns mostly come in blocks, if no cell needs a residual."""
    count = frame.shape[1]
    blocks = blocks_of(frame, range(count))
    if 2 * (found := sum(len(block.positions) for block in blocks)) <= count:
        return None
    others = set(range(count) if found < count else ())
    for at in others.difference(*(block.positions for block in blocks if others)):
        column = unpack_common(frames.native_column(frame, at), argument)
        if not isinstance(column, np.ndarray) or column.dtype.kind not in "biuf":
            return None
        blocks.append(Block([at], column[:, None]))
    parts = [as_numbers(block.cells, argument, False) for block in blocks]
    if any(
        rounding.residuals_of(b.cells, p) is not None
        for b, p in zip(blocks, parts, strict=True)
    ):
        return None
    if len(parts) == 1:
        return parts[0]
    matrix = np.empty((count, frame.shape[0]), np.result_type(*{part.dtype for part in parts}))
    for block, part in zip(blocks, parts, strict=True):
        matrix[block.positions] = part.T
    return matrix.T


def unpack_native(column: Any, where: str) -> NDArray[Any] | Coded:
    common = unpack_common(column, where)
    return unpack(frames.as_series(column), where) if common is None else common


def is_one_block(kinds: set[Any]) -> bool:
    letters = {kind.kind if isinstance(kind, np.dtype) else "O" for kind in kinds}
    return letters <= set("iuf") or letters == {"b"}


def unfold(series: Any, where: str) -> NDArray[Any] | None:
    """The matrix whose rows are the cells of a column, if those are vectors."""
    import narwhals.stable.v2 as nw

    if series.dtype in (nw.List, nw.Array, nw.Object, nw.Unknown):
        cells = series.to_numpy()  # which keeps the vectors' own dtype
        if cells.ndim == 2:
            return cells
        return stack_vectors(cells, where) if cells.dtype == object else None
    return None


def stack_vectors(cells: NDArray[Any], where: str) -> NDArray[Any] | None:
    """A missing vector is a row of missing cells."""
    is_vector = np.array([isinstance(cell, np.ndarray | list | tuple) for cell in cells], bool)
    if not is_vector.any() or not missing_cells(cells[~is_vector]).all():
        return None
    vectors = as_matrix(cells[is_vector].tolist(), where)
    if is_vector.all():
        return vectors
    matrix = np.ma.array(np.zeros((len(cells), vectors.shape[1]), vectors.dtype), mask=True)
    matrix[is_vector] = vectors
    return matrix


def without_rounding(tables: tuple[Rows, ...], reads: rounding.Reads) -> tuple[Rows, ...]:
    """The tables of one call, with values that keep close cells apart for such a measure."""
    lost = [rows.residuals for rows in tables]
    if reads == "truth" or all(residuals is None or not residuals.any() for residuals in lost):
        return tables
    values = np.vstack([dense_rows(rows.values) for rows in tables], dtype=np.float64)
    residuals = np.vstack(
        [np.zeros(rows.shape) if rows.residuals is None else rows.residuals for rows in tables]
    )
    if reads == "values":  # such measures also compare the cells of one row
        at = rounding.keep_apart(values.ravel(), residuals.ravel(), reads)[1]
        if at is not None:
            raise rounding.too_long(describe_cell(tables, *divmod(at, values.shape[1])))
        return tables
    for column in np.flatnonzero(residuals.any(axis=0)).tolist():
        values[:, column], at = rounding.keep_apart(
            values[:, column], residuals[:, column], reads
        )
        if at is not None:
            raise rounding.too_long(describe_cell(tables, at, column))
    parts = np.split(values, [tables[0].shape[0]])
    return tuple(
        rows._replace(values=part, residuals=None)
        for rows, part in zip(tables, parts, strict=False)
    )


def describe_cell(tables: Sequence[Rows], row: int, column: int) -> str:
    """`row` counts through both tables."""
    first = tables[0].shape[0]
    return tables[row >= first].describe_cell(row if row < first else row - first, column)
