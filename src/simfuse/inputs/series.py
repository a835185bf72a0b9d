"""One column of any frame library, as NumPy can hold it without loss."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Hashable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from simfuse.inputs import frames

EXACT_BELOW = 2**53  # a float holds every whole number up to here
FEW_ROWS = 500  # Python goes through so many sooner than a frame library starts on them

# The commonest dtypes, as the libraries name them, in lower case.
TEXT_TYPES = {"str", "string", "large_string"}
CATEGORY_TYPES = {"category", "categorical", "enum", "dictionary"}
TYPES_WITH_NAN = {"float", "double", "float32", "float64", "date", "date32", "duration"}
TYPES_WITHOUT_NAN = {"bool": "bool", "boolean": "bool"} | {
    name: name for bits in (8, 16, 32, 64) for name in (f"int{bits}", f"uint{bits}")
}


class Coded(NamedTuple):
    """Text or categories."""

    codes: NDArray[Any]  # into `labels`; -1 where the cell is null
    labels: list[Any]
    is_categorical: bool = True
    is_ordered: bool = False

    def decoded(self) -> NDArray[Any]:
        return as_objects([*self.labels, None])[self.codes]


def as_objects(cells: Iterable[Any]) -> NDArray[Any]:
    return np.fromiter(cells, object)


def places_of(labels: Iterable[Hashable]) -> dict[Hashable, int]:
    return dict(zip(labels, itertools.count()))


def number_labels(cells: list[Any]) -> tuple[NDArray[np.intp], list[Any]]:
    """The codes, with -1 for None, and the labels in the order in which they appear."""
    distinct = dict.fromkeys(cells)
    distinct.pop(None, None)
    places = places_of(distinct)
    places[None] = -1
    return np.fromiter(map(places.get, cells), np.intp, len(cells)), list(distinct)


@functools.lru_cache(64)
def library_of(kind: Any) -> str | None:
    """Of a class of columns. Asking one of Polars' for what it lacks is slow."""
    marks = {"iloc": "pandas", "chunks": "arrow", "to_physical": "polars"}
    return next((library for mark, library in marks.items() if hasattr(kind, mark)), None)


def unpack_common(column: Any, where: str) -> NDArray[Any] | Coded | None:
    """A library's own column of a common dtype, as `unpack` gives it. None for any other.

    On a small table, Narwhals' wrappers would take most of a call's time.
    """
    library = library_of(column.__class__)
    if library == "pandas":
        dtype = column.dtype
        if isinstance(dtype, np.dtype):
            return column.values
        if getattr(dtype, "storage", None) != "pyarrow":
            name, array = dtype.name.lower(), column.array
            if name in TYPES_WITH_NAN or name in TYPES_WITHOUT_NAN:
                filled = array.to_numpy(dtype.numpy_dtype, na_value=False)
                return np.ma.MaskedArray(filled, array.isna())
            return factorize(column, name, where) if name in (*TEXT_TYPES, "category") else None
        column, library = column.array.__arrow_array__(), "arrow"
    if library == "arrow":
        dtype, nulls, to_list = column.type, column.null_count, column.to_pylist
        name = str(dtype).partition("<")[0].partition("[")[0]
    elif library == "polars":
        dtype, nulls, to_list = column.dtype, column.null_count(), column.to_list
        name = type(dtype).__name__.lower()
    else:
        return None
    if name in ("datetime", "timestamp"):
        zone = dtype.time_zone if name == "datetime" else dtype.tz
        return None if zone else column.to_numpy()
    if name in TYPES_WITH_NAN or (name in TYPES_WITHOUT_NAN and not nulls):
        return column.to_numpy()
    if len(column) <= FEW_ROWS and name in TYPES_WITHOUT_NAN:
        cells = to_list()
        filled = np.array([cell or 0 for cell in cells], TYPES_WITHOUT_NAN[name])
        return np.ma.MaskedArray(filled, np.array([cell is None for cell in cells]))
    if len(column) <= FEW_ROWS and (name in TEXT_TYPES or name == "categorical"):
        return Coded(*number_labels(to_list()), is_categorical=name == "categorical")
    return factorize(column, name, where) if name in CATEGORY_TYPES else None


def unpack(series: Any, where: str) -> NDArray[Any] | Coded:
    """A Narwhals series in its own dtype, masked where that has no NaN.

    Times of day are durations. `where` names the column in messages.
    """
    import narwhals.stable.v2 as nw

    dtype, native = series.dtype, series.to_native()
    if frames.is_pandas(native) and native.dtype == object:
        return native.to_numpy()
    if frames.is_pandas(native) and hasattr(native.array, "to_timestamp"):  # periods
        return native.array.to_timestamp().to_numpy()
    if dtype in (nw.String, nw.Categorical, nw.Enum):
        return factorize(native, type(dtype).__name__.lower(), where)
    if dtype.is_nested():
        return as_objects(series.to_list())
    nulls = series.null_count()
    if nulls == len(series) > 0:
        return np.full(nulls, np.nan)
    if dtype == nw.Time:  # Python's own times stop at microseconds
        if not series.implementation.is_polars():
            series = nw.from_native(native.cast("time64[ns]"), series_only=True)
        return unpack(series.cast(nw.Int64), where).view("m8[ns]")  # type: ignore[union-attr]
    if dtype.is_decimal() or dtype in (nw.Int128, nw.UInt128):
        rounded = series.cast(nw.Float64).to_numpy()
        is_long = (np.abs(rounded) >= EXACT_BELOW).any()
        return as_objects(series.to_list()) if is_long else rounded
    if nulls and (dtype.is_integer() or dtype == nw.Boolean):
        filled = series.fill_null(False if dtype == nw.Boolean else 0).to_numpy()
        return np.ma.array(filled, mask=series.is_null().to_numpy())
    return series.to_numpy()


def factorize(column: Any, name: str, where: str) -> Coded:
    """Each library does this itself, since Narwhals keeps neither labels nor their order.

    `name` is one of TEXT_TYPES or CATEGORY_TYPES.
    """
    library = library_of(column.__class__)
    if library == "pandas":
        codes, labels, is_ordered = factorize_pandas(column.array)
    elif library == "arrow":
        chunks = column if name in CATEGORY_TYPES else column.dictionary_encode()
        codes, labels, is_ordered = factorize_arrow(chunks, where)
    else:
        codes, labels, is_ordered = factorize_polars(column, name == "enum")
    codes = as_codes(codes)
    if np.count_nonzero(wrong := (codes < -1) | (codes >= len(labels))):
        raise ValueError(
            f"{where} has the code {codes[wrong.argmax()]} in row {wrong.argmax()}, "
            f"but {len(labels)} categories"
        )
    return Coded(codes, labels, name in CATEGORY_TYPES, is_ordered)


def as_codes(numbers: NDArray[Any]) -> NDArray[np.intp]:
    """With -1 for NaN, which is what Polars and Arrow make of a null integer."""
    if numbers.dtype.kind == "f":
        numbers = np.fmax(numbers, -1.0)
    return numbers.astype(np.intp, copy=False)


def factorize_pandas(array: Any) -> tuple[NDArray[Any], list[Any], bool]:
    if array.dtype.name == "category":
        return array.codes, array.dtype.categories.tolist(), array.dtype.ordered
    codes, labels = array.factorize()
    return codes, labels.to_numpy().tolist(), False


def factorize_polars(column: Any, is_enum: bool) -> tuple[NDArray[Any], list[Any], bool]:
    if is_enum:
        return column.to_physical().to_numpy(), column.dtype.categories.to_list(), True
    import polars as pl

    text = column.cast(str)
    labels = text.drop_nulls().unique(maintain_order=True)
    if len(labels) == len(text):
        return np.arange(len(text)), labels.to_list(), False
    return text.cast(pl.Enum(labels)).to_physical().to_numpy(), labels.to_list(), False


def factorize_arrow(chunks: Any, where: str) -> tuple[NDArray[Any], list[Any], bool]:
    whole = chunks.chunk(0) if chunks.num_chunks == 1 else chunks.combine_chunks()
    codes, labels = whole.indices.to_numpy(zero_copy_only=False), whole.dictionary.to_pylist()
    if not (whole.type.ordered and chunks.num_chunks > 1):
        return codes, labels, whole.type.ordered
    # Arrow lists the levels as it meets them, chunk after chunk.
    order = merge_orders([chunk.dictionary.to_pylist() for chunk in chunks.chunks], where)
    return np.array([*map(places_of(order).get, labels), -1])[as_codes(codes)], order, True


def merge_orders(orders: Sequence[list[Hashable]], where: str) -> list[Hashable]:
    """The one order of levels that agrees with those of several tables or chunks."""
    if all(order == orders[0] for order in orders):
        return orders[0]
    import graphlib

    steps = {pair for order in orders for pair in itertools.pairwise(order)}
    sorter = graphlib.TopologicalSorter({label: () for order in orders for label in order})
    for lower, higher in steps:
        sorter.add(higher, lower)
    try:
        merged = list(sorter.static_order())
        if steps.issuperset(itertools.pairwise(merged)):
            return merged
    except graphlib.CycleError:
        pass
    raise ValueError(
        f"{where} has the levels {orders[-1]}, and elsewhere {orders[0]}, which do not "
        "settle one order. Give it the same levels everywhere."
    )
