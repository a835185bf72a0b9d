"""What one column holds, whichever library and storage type it came in."""

from __future__ import annotations

import datetime as dt
import functools
import itertools
import math
import numbers
from collections.abc import Callable
from decimal import Decimal
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from simfuse.engine.expression import Floats
from simfuse.inputs import frames
from simfuse.inputs.arrays.summaries import survey
from simfuse.inputs.series import EXACT_BELOW as EXACT_BELOW
from simfuse.inputs.series import Coded, number_labels, unpack, unpack_common
from simfuse.inputs.series import as_objects as as_objects

# What the values are. Columns of different families cannot be compared.
NUMBERS, TEXT, OBJECTS = "numbers", "text", "objects"
DATES, ZONED, TIMES, DURATIONS = "dates", "dates with a time zone", "times of day", "durations"
EPOCH = dt.datetime(1970, 1, 1)
TICKS_PER_SECOND = {("s", 1): 1, ("ms", 1): 10**3, ("us", 1): 10**6, ("ns", 1): 10**9}
PLAIN_NUMBERS = {float, int, bool, np.float64, np.int64, np.bool_}
Found = TypeVar("Found")
END_NAMES = (("low", "high"), ("left", "right"), ("start", "end"), ("min", "max"))


class Quantities(NamedTuple):
    """`whole + rest`, in seconds for dates and times. A float alone would round them."""

    whole: NDArray[Any] | None  # Python's integers, if 64 bits are too few
    rest: Floats  # NaN where the cell is missing
    family: str = NUMBERS
    is_boolean: bool = False

    def origin(self) -> int:
        """A value to count from, such that differences keep their digits."""
        if self.whole is None:
            return 0
        first = int(self.whole[np.isnan(self.rest).argmin() if math.isnan(self.rest[0]) else 0])
        return first if abs(first) > 2**52 or self.family != NUMBERS else 0

    def counted_from(self, origin: int) -> Floats:
        if self.whole is None:
            return self.rest - float(origin) if origin else self.rest
        if self.whole.dtype == object or abs(origin) >= 2**64:
            return (self.whole.astype(object) - origin).astype(np.float64) + self.rest
        if origin == 0:
            return self.whole + self.rest
        if abs(origin) < EXACT_BELOW / 2:
            counted = self.whole - float(origin) + self.rest
            low, high, _ = survey(counted)
            if max(-low, high) < EXACT_BELOW / 4:  # so no integer was rounded
                return counted
        # In two halves, since the difference of 64-bit integers need not fit in one.
        high = (self.whole >> 32).astype(np.int64) - (origin >> 32)
        low = (self.whole & 0xFFFFFFFF).astype(np.int64) - (origin & 0xFFFFFFFF)
        return high * 2.0**32 + low + self.rest

    def take(self, codes: NDArray[np.intp]) -> Quantities:
        """The values at `codes`, missing where that is -1."""
        whole = None if self.whole is None else np.append(self.whole, self.whole[:1] * 0)[codes]
        return self._replace(whole=whole, rest=np.append(self.rest, np.nan)[codes])


class Labels(NamedTuple):
    codes: NDArray[np.intp]  # into `labels`; -1 where the cell is missing
    labels: list[Any]
    family: str
    is_categorical: bool = False
    is_ordered: bool = False


class Collections(NamedTuple):
    sizes: NDArray[np.intp]  # -1 where the cell is missing
    elements: NDArray[Any]  # of all cells, one after another
    kind: str  # "intervals", "tuples", "lists" or "sets"

    def are_pairs(self) -> bool:
        return self.kind != "sets" and bool(np.isin(self.sizes, (-1, 2)).all())


class Empty(NamedTuple):
    rows: int


Cells: TypeAlias = Quantities | Labels | Collections | Empty


def read_series(column: Any, where: str) -> Cells:
    """A column of pandas, Polars or Arrow. `where` names it in messages."""
    if (held := unpack_common(column, where)) is not None:
        return read_unpacked(held, where)
    import narwhals.stable.v2 as nw

    series = frames.as_series(column)
    cells = read_unpacked(unpack(series, where), where)
    if isinstance(cells, Quantities) and cells.family != NUMBERS:
        if getattr(series.dtype, "time_zone", None):
            return cells._replace(family=ZONED)
        if series.dtype == nw.Time:
            return cells._replace(family=TIMES)
    return cells


def read_unpacked(held: NDArray[Any] | Coded, where: str) -> Cells:
    if isinstance(held, Coded):
        return from_labels(held.codes, held.labels, where, *held[2:])
    return read_array(held, where)


def read_array(array: NDArray[Any], where: str) -> Cells:
    hidden = None
    if type(array) is not np.ndarray:
        hidden, array = np.ma.getmaskarray(array), np.asarray(array)
    kind = array.dtype.kind
    if kind in "fb":  # adding 0 makes one value of 0 and -0
        cells = Quantities(None, np.add(array, 0.0, dtype=np.float64), NUMBERS, kind == "b")
    elif kind in "iu":
        cells = Quantities(array.astype(f"{kind}8", copy=False), np.zeros(len(array)))
    elif kind in "Mm":
        cells = Quantities(*split_seconds(array, where), DATES if kind == "M" else DURATIONS)
    elif kind in "OSUT":
        objects = array.astype(object, copy=False)
        objects = objects if hidden is None else np.where(hidden, np.nan, objects)
        return read_objects(objects.tolist(), where)
    else:
        raise ValueError(f"{where} holds {array.dtype}, which no measure can compare")
    if hidden is not None:
        cells.rest[hidden] = np.nan
    low, high, gaps = survey(cells.rest)
    if low == -np.inf or high == np.inf:
        raise ValueError(f"{where} is infinite in row {np.isinf(cells.rest).argmax()}")
    return Empty(gaps) if gaps == len(array) else cells


def split_seconds(times: Any, where: str) -> tuple[Any, Any]:
    """NumPy's dates or durations as whole seconds, and the rest."""
    per_second = TICKS_PER_SECOND.get(np.datetime_data(times.dtype))
    if per_second and times.ndim and times.dtype.isnative:  # quicker as integers
        whole, ticks = np.divmod(times.view(np.int64), per_second)
        rest = ticks / per_second
        rest[np.isnat(times)] = np.nan
        return whole, rest
    try:
        whole = times.astype(f"{times.dtype.kind}8[s]")
        return whole.view(np.int64), (times - whole) / np.timedelta64(1, "s")
    except (TypeError, OverflowError):
        raise ValueError(
            f"{where} holds {times.dtype}, which NumPy cannot count in seconds. Convert it to "
            "another unit, or to integers."
        ) from None


def remembered(classify: Callable[[type], Found]) -> Callable[[type], Found]:
    """Tests against abstract classes are slow, and the same few types come again and again."""
    return functools.lru_cache(256)(classify)


def is_number_type(kind: type) -> bool:
    return kind is not np.timedelta64 and issubclass(kind, numbers.Real | Decimal | np.bool_)


def is_missing_type(kind: type) -> bool:
    return kind.__name__ in ("NoneType", "NAType", "NaTType", "MaskedConstant")


def missing_cells(array: NDArray[Any]) -> NDArray[np.bool_]:
    return np.fromiter(map(is_missing, array.flat), bool, array.size).reshape(array.shape)


def is_blank(cell: Any) -> bool:
    return isinstance(cell, str) and cell.isspace()


def is_missing(cell: Any) -> bool:
    if isinstance(cell, str | bytes):
        return not cell
    return is_missing_type(type(cell)) or (family_of(type(cell)) != OBJECTS and cell != cell)


@remembered
def family_of(kind: type) -> str:
    families = (
        (str, TEXT),
        (dt.date | np.datetime64, DATES),
        (dt.time, TIMES),
        (dt.timedelta | np.timedelta64, DURATIONS),
    )
    found = (family for types, family in families if issubclass(kind, types))
    return next(found, NUMBERS if is_number_type(kind) else OBJECTS)


@remembered
def collection_kind(kind: type) -> str | None:
    if hasattr(kind, "left") and hasattr(kind, "right"):
        return "intervals"
    kinds = ((tuple | dict, "tuples"), (list | np.ndarray, "lists"), (set | frozenset, "sets"))
    return next((name for types, name in kinds if issubclass(kind, types)), None)


def read_objects(cells: list[Any], where: str) -> Cells:
    types = set(map(type, cells))
    if len(types) == 1 and types <= PLAIN_NUMBERS:
        array = np.array(cells)
        if array.dtype.kind in "ib" or int not in types:  # or else they are too long
            return read_array(array, where)
    if kinds := set(filter(None, map(collection_kind, types))):
        return read_collections(cells, kinds.pop() if len(kinds) == 1 else "lists", where)
    try:
        codes, labels = number_labels(cells)
    except TypeError as error:
        raise ValueError(f"{where} holds values that cannot be compared: {error}") from None
    return from_labels(codes, labels, where)


def read_collections(cells: list[Any], kind: str, where: str) -> Collections:
    def elements(cell: Any) -> Any:
        found = collection_kind(type(cell))
        if found == "intervals":
            return cell.left, cell.right
        if found is None and not (is_missing(cell) or is_blank(cell)):
            raise ValueError(f"{where} mixes {kind} with single values such as {cell!r}")
        if isinstance(cell, dict):
            return named_ends(cell, where)
        return None if found is None else cell

    parts = list(map(elements, cells))
    sizes = np.array([-1 if part is None else len(part) for part in parts], np.intp)
    flat = itertools.chain.from_iterable(part for part in parts if part is not None)
    return Collections(sizes, as_objects(flat), kind)


def named_ends(record: dict[Any, Any], where: str) -> tuple[Any, Any]:
    for low, high in END_NAMES:
        if record.keys() == {low, high}:
            return record[low], record[high]
    raise ValueError(
        f"{where} holds records with the fields {list(record)}. Give each field its own "
        'column, or call the ends of an interval "low" and "high".'
    )


def from_labels(
    codes: NDArray[np.intp],
    labels: list[Any],
    where: str,
    is_categorical: bool = False,
    is_ordered: bool = False,
) -> Cells:
    """Drops the labels that mean "missing", and sees what the others are."""
    kinds = set(map(type, labels))
    if (kinds != {str} or "" in labels) and any(missing := list(map(is_missing, labels))):
        known = ~np.array(missing)
        codes = np.append(np.where(known, known.cumsum() - 1, -1), -1)[codes]
        labels = list(itertools.compress(labels, known))
        kinds = set(map(type, labels))
    if not labels or (is_categorical and not np.count_nonzero(codes >= 0)):
        return Empty(len(codes))
    families = sorted(set(map(family_of, kinds)))
    if len(families) > 1:
        if any(map(is_blank, labels)):
            shown = ["" if is_blank(label) else label for label in labels]
            return from_labels(codes, shown, where, is_categorical, is_ordered)
        examples = {family_of(type(label)): label for label in labels}
        raise ValueError(
            f"{where} mixes {' with '.join(families)}: {list(examples.values())}. "
            "Convert it to one of them."
        )
    if is_categorical or families[0] in (TEXT, OBJECTS):
        return Labels(codes, labels, families[0], is_categorical, is_ordered)
    values = quantities_of(labels, families[0], where)
    return values if len(labels) == len(codes) else values.take(codes)


def as_floats(objects: NDArray[Any], where: str) -> Floats:
    try:
        return objects.astype(np.float64)
    except OverflowError:
        raise ValueError(f"{where} holds an integer too large for a float") from None


def quantities_of(labels: list[Any], family: str, where: str) -> Quantities:
    """Python's numbers, dates, times or durations, none of them missing."""
    if family == NUMBERS:
        array = np.array(labels)
        cells = read_array(as_floats(array, where) if array.dtype == object else array, where)
        assert isinstance(cells, Quantities)
        may_round = array.dtype.kind in "fO" and abs(cells.rest).max() >= EXACT_BELOW
        if may_round and all(label == int(label) for label in labels):
            return Quantities(as_objects(map(int, labels)), np.zeros(len(labels)))
        return cells
    zoned = {getattr(label, "tzinfo", None) is not None for label in labels}
    if len(zoned) > 1:
        raise ValueError(f"{where} mixes {family} with a time zone and without one")
    whole, rest = zip(*(in_seconds(label, where) for label in labels), strict=True)
    family = ZONED if family == DATES and zoned.pop() else family
    return Quantities(np.array(whole, np.int64), np.array(rest, np.float64), family)


def in_seconds(moment: Any, where: str) -> tuple[int, float]:
    if isinstance(moment, np.generic):
        return split_seconds(moment, where)
    if isinstance(moment, dt.time):
        moment = dt.datetime.combine(EPOCH, moment)
    elif isinstance(moment, dt.date) and not isinstance(moment, dt.datetime):
        moment = dt.datetime.combine(moment, dt.time())
    if isinstance(moment, dt.datetime):
        moment = moment - EPOCH.replace(tzinfo=moment.tzinfo and dt.UTC)
    nanoseconds = 1000 * moment.microseconds + getattr(moment, "nanoseconds", 0)
    return moment.days * 86400 + moment.seconds, nanoseconds / 1e9


def from_seconds(seconds: float, origin: int, family: str) -> Any:
    """The reverse, for showing a value to the user."""
    if family == NUMBERS:
        return origin + round(seconds) if origin else seconds
    try:
        span = dt.timedelta(seconds=origin) + dt.timedelta(seconds=seconds)
        if family == DURATIONS:
            return span
        moment = EPOCH.replace(tzinfo=dt.UTC if family == ZONED else None) + span
    except OverflowError:  # Python's years end at 9999
        unit = "m8[s]" if family == DURATIONS else "M8[s]"
        return str(np.int64(origin + round(seconds)).astype(unit))
    return moment.time() if family == TIMES else moment
