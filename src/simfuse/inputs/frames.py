"""Data frames of pandas, Polars and Arrow: their columns, and how two of them line up."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    import narwhals as nw

Names: TypeAlias = tuple[Hashable, ...]


class NamedArray(NamedTuple):
    """A matrix with a label for each column."""

    array: Any
    names: Names | None
    positions: Sequence[int] | None = None  # in the user's array, if it has no names


def is_frame(X: Any) -> bool:
    return hasattr(type(X), "columns") and hasattr(type(X), "shape")


def column_names(frame: Any) -> Names:
    if is_arrow(frame):
        return tuple(frame.column_names)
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


def frame_column(frame: Any, position: int) -> nw.Series[Any]:
    import narwhals as nw

    # A column at a time, because Narwhals' frames refuse repeated names.
    if is_pandas(frame):
        column = frame.iloc[:, position]
    elif is_arrow(frame):
        import pyarrow as pa

        column = pa.table([frame.column(position)], [""]).column(
            0
        )  # a record batch's is one chunk
    else:
        column = frame.to_series(position)
    return nw.from_native(column, series_only=True)


def factorize(series: nw.Series[Any]) -> tuple[NDArray[Any], list[Any], bool]:
    """Text or categories: codes (-1 for null), their labels, and whether those are ordered.

    Each library does this itself, since Narwhals keeps neither labels nor their order.
    """
    import narwhals as nw

    native = series.to_native()
    if series.implementation.is_polars():
        if isinstance(series.dtype, nw.Enum):
            codes = native.to_physical().cast(int).fill_null(-1)
            return codes.to_numpy(), list(series.dtype.categories), True
        text = native.cast(str)
        codes = (text.rank("dense").cast(int) - 1).fill_null(-1)
        return codes.to_numpy(), text.drop_nulls().unique().sort().to_list(), False
    if is_pandas(native) and native.dtype == "category":
        return native.array.codes, native.dtype.categories.tolist(), native.dtype.ordered
    if is_pandas(native) and series.dtype == nw.String:
        codes, labels = native.array.factorize()
        return codes, list(labels.to_numpy()), False
    coded = series.to_arrow().dictionary_encode()
    coded = coded.combine_chunks() if hasattr(coded, "chunks") else coded
    codes = coded.indices.cast("int64").fill_null(-1)
    return codes.to_numpy(), coded.dictionary.to_pylist(), coded.type.ordered


def take_columns(frame: Any, positions: list[int]) -> Any:
    if is_pandas(frame):
        return frame.iloc[:, positions]
    return frame.select(positions) if is_arrow(frame) else frame[:, positions]


def find_column(key: Any, names: Names | None, count: int, argument: str) -> int:
    """A column by its name or, failing that, by its position."""
    if names is not None and key in names:
        if names.count(key) > 1:
            raise ValueError(f"{argument} names column {key!r}, but several have that name")
        return names.index(key)
    if (
        isinstance(key, int | np.integer)
        and not isinstance(key, bool)
        and -count <= key < count
    ):
        return int(key) % count
    known = f"has only {count} unnamed columns" if names is None else "has no such column"
    raise ValueError(f"{argument} names column {key!r}, but the table {known}")


def check_unique(names: Names, argument: str) -> None:
    if len(set(names)) < len(names):
        repeated = next(name for at, name in enumerate(names) if name in names[:at])
        raise ValueError(f"{argument} has more than one column called {repeated!r}")


def label(names: Sequence[Hashable] | None, position: int) -> Hashable:
    return position if names is None else names[position]


def check_has_all(names: Names, wanted: Names, argument: str, other: str) -> None:
    known = set(names)
    for name in wanted:
        if name not in known:
            raise ValueError(f"{argument} lacks column {name!r}, which {other} has")


def column_order(
    wanted: Names | None, found: Names | None, arguments: Sequence[str]
) -> list[int] | None:
    """Where each of the `wanted` columns is among those `found`; None if they line up.

    Columns match by position, as in SciPy, unless their names contradict that.
    """
    if wanted is None or found is None or wanted == found:
        return None
    places = {name: position for position, name in enumerate(found)}
    moved = [name for at, name in enumerate(wanted) if name in places and found[at] != name]
    if not moved:
        return None
    if len(places) == len(found) and places.keys() == set(wanted):
        return [places[name] for name in wanted]
    raise ValueError(
        f"{' and '.join(arguments)} have different columns, and {moved[0]!r} is not in the "
        "same place in both. Give them the same names, or pass arrays to match by position."
    )
