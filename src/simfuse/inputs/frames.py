"""Data frames of pandas, Polars and Arrow: their columns, and how two of them line up."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

if TYPE_CHECKING:
    import narwhals as nw

Names: TypeAlias = tuple[Hashable, ...]


class NamedArray(NamedTuple):
    """A matrix with a label for each column."""

    array: Any
    names: Names


def is_frame(X: Any) -> bool:
    return hasattr(type(X), "columns") and hasattr(type(X), "shape")


def column_names(frame: Any) -> Names:
    if hasattr(type(frame), "column_names"):  # Arrow's `columns` are the arrays
        return tuple(frame.column_names)
    return tuple(frame.columns.tolist() if is_pandas(frame) else frame.columns)


def is_pandas(frame: Any) -> bool:
    return hasattr(type(frame), "iloc")


def frame_columns(frame: Any) -> list[nw.Series[Any]]:
    import narwhals as nw

    # Column by column, because Narwhals' frames refuse repeated names.
    if is_pandas(frame):
        columns = [column.rename("") for _, column in frame.items()]
    else:
        columns = frame.columns if hasattr(type(frame), "column_names") else frame.get_columns()
    return [nw.from_native(column, series_only=True) for column in columns]


def take_columns(frame: Any, positions: list[int]) -> Any:
    if is_pandas(frame):
        return frame.iloc[:, positions]
    return (
        frame.select(positions) if hasattr(type(frame), "column_names") else frame[:, positions]
    )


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


def label(names: Names | None, position: int) -> Hashable:
    return position if names is None else names[position]


def check_same_names(wanted: Names, found: Names, arguments: Sequence[str]) -> None:
    for names, others, (has, lacks) in (
        (wanted, found, arguments),
        (found, wanted, arguments[::-1]),
    ):
        known = set(others)
        for name in names:
            if name not in known:
                raise ValueError(f"{lacks} lacks column {name!r}, which {has} has")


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
