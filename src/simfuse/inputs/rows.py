"""Numeric input, as a matrix that the kernels can read where it lies."""

from __future__ import annotations

import numbers
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from simfuse.inputs import frames
from simfuse.inputs.compressed import (
    Compressed,
    Sparse,
    dense_rows,
    is_sparse,
    match_storage,
    take_columns,
)
from simfuse.inputs.frames import NamedArray, Names

READABLE = frozenset(np.dtype(code) for code in "df?bBhHiIlLqQ")
STORAGES = {"?": "bool", "f": "float32"}
CHUNK_CELLS = 1 << 15
USE_GOWER = 'For a table with text, categories or dates, use the "gower" measure.'


class NotNumeric(ValueError):
    pass


class Rows(NamedTuple):
    values: Any  # 2-D, with NaN for a missing cell
    shape: tuple[int, int]
    names: Names | None
    argument: str
    positions: Sequence[int] | None = None  # see NamedArray
    schema: Any = None  # if the values encode a typed table

    @property
    def storage(self) -> str:
        if isinstance(self.values, Compressed):
            return self.values.storage
        return STORAGES.get(self.values.dtype.char, "dense")

    def take(self, rows: Any) -> Rows:
        values = self.values[rows]
        return self._replace(values=values, shape=values.shape)

    def describe_cell(self, row: int, column: int) -> str:
        name = frames.label(self.names or self.positions, column)
        return f"{self.argument}, row {row}, column {name!r}"


def read_rows(X: Any, argument: str, casts: bool = False) -> Rows:
    """`casts` admits what SciPy's casting metrics do: complex, dates and numeric text."""
    if type(X) is np.ndarray and X.ndim == 2 and X.dtype in READABLE and X.flags.aligned:
        return Rows(X, X.shape, None, argument)
    if isinstance(X, NamedArray):
        return read_rows(X.array, argument, casts)._replace(
            names=X.names, positions=X.positions
        )
    names = None
    if isinstance(X, Compressed):
        values: Any = X
    elif is_sparse(X):
        values = Sparse.of(X, argument)
    elif frames.is_frame(X):
        names = frames.column_names(X)
        values = read_frame(X, names, argument, casts)
    else:
        values = as_numbers(as_matrix(X, argument), argument, casts)
    return Rows(values, values.shape, names, argument)


def as_matrix(X: Any, argument: str, keep_objects: bool = False) -> NDArray[Any]:
    """A 2-D array of any dtype, which keeps its mask.

    `keep_objects` keeps NumPy from making text of the numbers in a mixed list.
    """
    try:
        if isinstance(X, list | tuple) and any(np.ma.isMaskedArray(row) for row in X):
            X = np.ma.array(X)
        array = X if np.ma.isMaskedArray(X) else np.asarray(X)
    except ValueError as error:
        raise ValueError(f"{argument} must have rows of equal length: {error}") from None
    if keep_objects and array is not X and array.dtype.kind in "SU":
        array = np.array(X, object)
    if array.ndim != 2:
        raise ValueError(
            f"{argument} must be a 2-dimensional array, but this {type(X).__name__} "
            f"has shape {array.shape}"
        )
    return array


def as_numbers(array: NDArray[Any], argument: str, casts: bool) -> NDArray[Any]:
    if isinstance(array, np.ma.MaskedArray):
        hidden, cells = np.ma.getmaskarray(array), np.asarray(array.data)
        if not hidden.any():
            return as_numbers(cells, argument, casts)
        shown = as_numbers(cells[~hidden], argument, casts)
        values = np.full(array.shape, np.nan, shown.dtype if shown.dtype.kind == "f" else float)
        values[~hidden] = shown
        return values
    kind = array.dtype.kind
    if kind in "biuf":
        native = array.dtype.newbyteorder("=")
        return np.require(array, native if native in READABLE else np.float64, "A")
    if kind == "O":
        return object_numbers(array, argument, casts)
    if casts and kind in "Mm":
        return np.where(np.isnat(array), np.nan, array.astype(np.float64))
    if casts and kind in "cSUT":
        try:
            return array.astype(np.float64)
        except ValueError:
            pass
    advice = "" if kind == "c" else f" {USE_GOWER}"
    raise NotNumeric(f"{argument} must hold real numbers, not {array.dtype}.{advice}")


def is_missing_type(kind: type) -> bool:
    return kind.__name__ in ("NoneType", "NAType", "NaTType", "MaskedConstant")


def is_number_type(kind: type) -> bool:
    return kind is not np.timedelta64 and issubclass(kind, numbers.Real | Decimal | np.bool_)


def object_numbers(array: NDArray[Any], argument: str, casts: bool) -> NDArray[np.float64]:
    kinds = set(map(type, array.flat))
    if any(map(is_missing_type, kinds)):
        missing = [is_missing_type(type(cell)) for cell in array.flat]
        array = np.where(np.reshape(missing, array.shape), np.nan, array)
    others = [kind for kind in kinds if not (is_number_type(kind) or is_missing_type(kind))]
    if casts or not others:
        try:
            return array.astype(np.float64)
        except (ValueError, TypeError):
            pass
    found = ", ".join(sorted(kind.__name__ for kind in others))
    raise NotNumeric(f"{argument} must hold real numbers, not {found}. {USE_GOWER}")


def read_frame(frame: Any, names: Names, argument: str, casts: bool) -> NDArray[Any]:
    if frames.is_pandas(frame):
        # A frame of plain numbers converts at once, and often without a copy.
        kinds = "biufMm" if casts else "biuf"
        probe = (frame.iloc[:0] if len(frame) > 200 else frame).to_numpy()
        if probe.dtype.kind in kinds and (whole := frame.to_numpy()).dtype.kind in kinds:
            return as_numbers(whole, argument, casts)
    columns = [
        column_numbers(frames.frame_column(frame, at), f"In {argument}, column {name!r}", casts)
        for at, name in enumerate(names)
    ]
    return np.stack(columns).T if columns else np.empty(frame.shape)


def column_numbers(column: Any, argument: str, casts: bool) -> NDArray[Any]:
    import narwhals as nw

    dtype = column.dtype
    if dtype.is_nested():
        raise NotNumeric(f"{argument} must hold real numbers, not {dtype}. {USE_GOWER}")
    has_gaps = (dtype.is_integer() or dtype == nw.Boolean) and column.null_count()
    if has_gaps or dtype in (nw.Decimal, nw.Int128, nw.UInt128):
        column = column.cast(nw.Float64)
    return as_numbers(column.to_numpy(), argument, casts and not dtype.is_temporal())


def align(
    rows: Rows, names: Names | None, count: int, reference: str, strict: bool = False
) -> Rows:
    """`rows` with its columns in the order of the reference's. `strict`: by name only."""
    if strict and names is not None and rows.names is not None:
        frames.check_has_all(rows.names, names, rows.argument, reference)
        frames.check_has_all(names, rows.names, reference, rows.argument)
    if rows.shape[1] != count:
        raise ValueError(
            f"{reference} and {rows.argument} must have the same number of columns, "
            f"not {count} and {rows.shape[1]}"
        )
    if names is None:
        return rows
    order = frames.column_order(names, rows.names, (reference, rows.argument))
    return (
        rows
        if order is None
        else rows._replace(values=take_columns(rows.values, order), names=names)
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


def hold_alike(tables: tuple[Rows, ...]) -> tuple[Rows, ...]:
    if not is_compressed(tables):
        return tables
    matrices = match_storage([rows.values for rows in tables])
    return tuple(rows._replace(values=m) for rows, m in zip(tables, matrices, strict=True))


def by_column(tables: Sequence[Rows], statistic: Callable[[Any], Any]) -> NDArray[np.float64]:
    """A statistic of each column of the stacked tables. Only a few are dense at a time."""
    if not is_compressed(tables):
        return statistic(stack(tables))
    n, count = sum(rows.shape[0] for rows in tables), tables[0].shape[1]
    found, used = np.full(count, statistic(np.zeros((n, 1)))[0]), np.arange(count)
    sources = [rows.values for rows in tables]
    if all(isinstance(values, Sparse) for values in sources):
        used = np.unique(np.concatenate([values.matrix.indices for values in sources]))
        sources = [Sparse(values.matrix.tocsc()) for values in sources]
    step = 32 * CHUNK_CELLS // max(n, 1) + 1
    for start in range(0, len(used), step):
        columns = used[start : start + step]
        parts = [dense_rows(take_columns(values, columns)) for values in sources]
        found[columns] = statistic(np.ascontiguousarray(np.concatenate(parts), np.float64))
    return found
