"""Which column is which: in a keyword, in the tables of one call, and in a fit."""

from __future__ import annotations

import functools
from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np

from simfuse.inputs.frames import Names


def plain_name(name: Hashable) -> str:
    """The same for 2020 and "2020", and for "Age " and "age"."""
    return str(name).strip().casefold()


def places_by_name(names: Sequence[Hashable]) -> dict[Hashable, int]:
    """With -1 for a name that several columns have."""
    places = dict(zip(names, range(len(names)), strict=True))
    if len(places) < len(names):
        places |= {name: -1 for name, uses in Counter(names).items() if uses > 1}
    return places


class Finder:
    """Columns by their names or, failing that, by position or if `by_label` by plain name."""

    def __init__(
        self, names: Names | None, count: int, argument: str, by_label: bool = False
    ) -> None:
        self.names, self.count, self.argument, self.by_label = names, count, argument, by_label
        self.places = places_by_name(names or ())

    @functools.cached_property
    def plain_places(self) -> dict[Hashable, int]:
        return places_by_name(list(map(plain_name, self.names or ())))

    def find(self, key: Any) -> int:
        at, argument, count = self.places.get(key), self.argument, self.count
        if at is None and self.by_label:
            at = self.places.get(plain := plain_name(key), self.plain_places.get(plain))
        if at == -1:
            raise ValueError(f"{argument} names column {key!r}, but several have that name")
        if at is not None:
            return at
        is_position = isinstance(key, int | np.integer) and not isinstance(key, bool)
        if is_position and not self.by_label and -count <= key < count:
            return int(key) % count
        known = "has no such column"
        if self.names is None:
            known = f"has only {count} unnamed columns"
        raise ValueError(f"{argument} names column {key!r}, but the table {known}")


def find_columns(
    keys: Collection[Any],
    names: Names | None,
    count: int,
    argument: str,
    by_label: bool = False,
) -> list[int]:
    finder = Finder(names, count, argument, by_label)
    found = list(map(finder.places.get, keys, repeat(-1)))
    return list(map(finder.find, keys)) if -1 in found else found


class Header(NamedTuple):
    names: Names | None
    width: int
    argument: str


def reference_of(first: Header, learnt: Mapping[str, Any]) -> Header:
    """The columns that all the tables of a call are put in the order of."""
    return Header(learnt["names"], learnt["count"], "the fitted measure") if learnt else first


def locate(
    tables: Sequence[Header],
    reference: Header,
    by_name: bool,
    used: Sequence[int] | None = None,
    spare: Collection[Hashable] | None = (),
) -> list[Any]:
    """For each table, where the reference's columns are: all, or those that are `used`.

    Without names on both sides, that is by position. With `by_name`, a table may have no
    further columns but the `spare` ones; None allows any.
    """
    used = list(range(reference.width)) if used is None else used
    # A fit on an array names no column, and leaves the frames to agree with each other.
    named = next((each for each in (reference, *tables) if each.names is not None), reference)
    found: list[Sequence[int]] = []
    for table in tables:
        is_alike = table.names is None or table.names == named.names
        if by_name and named is reference and not is_alike:
            found.append(by_names(table, reference, used, spare))
            continue
        if table.width != reference.width:
            raise ValueError(
                f"{reference.argument} and {table.argument} must have the same number of "
                f"columns, not {reference.width} and {table.width}"
            )
        order = None if is_alike else by_positions(table, named)
        found.append(used if order is None else [order[at] for at in used])
    return found


def by_names(
    table: Header, reference: Header, used: Sequence[int], spare: Collection[Hashable] | None
) -> list[int]:
    assert table.names is not None and reference.names is not None
    for header in (table, reference):
        check_unique(header)
    wanted = [reference.names[at] for at in used]
    check_has_all(table.names, wanted, table.argument, reference.argument)
    if spare is not None:
        known = (*reference.names, *spare)
        check_has_all(known, table.names, reference.argument, table.argument)
    return find_columns(wanted, table.names, table.width, reference.argument)


def by_positions(table: Header, reference: Header) -> list[int] | None:
    """None, as in SciPy, unless the names contradict the positions."""
    assert table.names is not None and reference.names is not None
    found, wanted = table.names, reference.names
    order = list(map(places_by_name(found).get, wanted, repeat(-1)))
    if -1 not in order and len(set(order)) == len(found):
        return order
    if set(found) != set(wanted):
        found, wanted = (tuple(map(plain_name, names)) for names in (found, wanted))
    places = {name: at for at, name in enumerate(found)}
    moved = [at for at, name in enumerate(wanted) if name in places and found[at] != name]
    if not moved:
        return None
    if len(places) == len(found) == len(wanted) and places.keys() == set(wanted):
        return [places[name] for name in wanted]
    raise ValueError(
        f"{reference.argument} and {table.argument} have different columns, and "
        f"{reference.names[moved[0]]!r} is not in the same place in both. Give them the same "
        "names, or pass arrays to match by position."
    )


def check_unique(header: Header) -> None:
    for name, uses in Counter(header.names).items():
        if uses > 1:
            raise ValueError(f"{header.argument} has more than one column called {name!r}")


def check_has_all(names: Names, wanted: Iterable[Hashable], argument: str, other: str) -> None:
    known = set(names)
    for name in wanted:
        if name not in known:
            raise ValueError(f"{argument} lacks column {name!r}, which {other} has")
