"""Data frames of pandas, Polars and Arrow: their columns, and how two of them line up."""

from __future__ import annotations

import copy
from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

if TYPE_CHECKING:
    import narwhals.stable.v2 as nw

Names: TypeAlias = tuple[Hashable, ...]
FEW_COLUMNS = 12


class NamedArray(NamedTuple):
    """A matrix with a label for each column."""

    array: Any
    names: Names | None
    positions: Sequence[int] | None = None  # in the user's array, if it has no names


class Chosen(NamedTuple):
    """A few columns of a pandas frame, which is slow to make a frame of them."""

    columns: Names
    shape: tuple[int, int]
    series: list[Any]

    @property
    def dtypes(self) -> list[Any]:
        return [column.dtype for column in self.series]


def is_frame(X: Any) -> bool:
    return hasattr(type(X), "columns") and hasattr(type(X), "shape")


def column_names(frame: Any) -> Names:
    if is_arrow(frame):
        return tuple(frame.schema.names)
    return tuple(frame.columns.tolist() if is_pandas(frame) else frame.columns)


def is_arrow(frame: Any) -> bool:
    return hasattr(type(frame), "column_names")


def is_pandas(frame: Any) -> bool:
    return hasattr(type(frame), "iloc")


def has_categories(frame: Any) -> bool:
    kinds = frame.schema.types if is_arrow(frame) else frame.dtypes
    return any(
        str(kind).lower().startswith(("categor", "enum", "dictionary")) for kind in set(kinds)
    )


def native_column(frame: Any, position: int, name: Hashable = None) -> Any:
    """pandas finds it sooner by its `name`, if that is text and no other column's."""
    if type(frame) is Chosen:
        return frame.series[position]
    if not is_pandas(frame):
        return frame.column(position) if is_arrow(frame) else frame.to_series(position)
    if isinstance(name, str) and (column := frame[name]).ndim == 1:
        return column
    return frame.iloc[:, position]


def frame_column(frame: Any, position: int) -> nw.Series[Any]:
    # A column at a time, because Narwhals' frames refuse repeated names.
    return as_series(native_column(frame, position))


def is_series(X: Any) -> bool:
    """A column of pandas, Polars or Arrow."""
    return (hasattr(type(X), "to_frame") or hasattr(type(X), "to_pylist")) and not is_frame(X)


def as_series(column: Any) -> nw.Series[Any]:
    import narwhals.stable.v2 as nw

    if is_pandas(column) and hasattr(column.dtype, "pyarrow_dtype"):
        column = column.array.__arrow_array__()
    if hasattr(type(column), "to_pylist"):
        import pyarrow as pa

        column = pa.table([column], [""]).column(0)  # which is in chunks, as Narwhals needs
    return nw.from_native(column, series_only=True)


def collected(X: Any, argument: str) -> Any:
    """A table in memory, without its Narwhals wrapper."""
    if type(X) is Chosen:
        return X
    X = X.to_native() if hasattr(type(X), "to_native") else X
    if hasattr(type(X), "columns") and not (is_arrow(X) or hasattr(type(X), "to_numpy")):
        raise ValueError(
            f"{argument} is a lazy {type(X).__name__}. Collect it first, as with .collect(), "
            ".compute() or .to_arrow_table(). For Dask there is also simfuse.dask."
        )
    return X


def copied(X: Any) -> Any:
    """Rows of any kind that share no memory with these."""
    if not is_arrow(X):
        return copy.deepcopy(X)
    import pyarrow as pa  # whose own deep copy runs Python for each column

    with pa.ipc.new_stream(stream := pa.BufferOutputStream(), X.schema) as writer:
        writer.write(X)
    return pa.ipc.open_stream(stream.getvalue()).read_all()


def take_columns(frame: Any, positions: list[int]) -> Any:
    if type(frame) is Chosen or (
        is_pandas(frame) and len(positions) <= FEW_COLUMNS and frame.shape[1] > 1
    ):
        names = tuple(map(column_names(frame).__getitem__, positions))
        series = [native_column(frame, *place) for place in zip(positions, names, strict=True)]
        return Chosen(names, (frame.shape[0], len(names)), series)
    if is_pandas(frame):
        return frame.iloc[:, positions]
    return frame.select(positions) if is_arrow(frame) else frame[:, positions]


def label(names: Sequence[Hashable] | None, position: int) -> Hashable:
    return position if names is None else names[position]
