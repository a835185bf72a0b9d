"""The types of a table's columns: those that are declared, and the rest."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from simfuse.inputs import frames
from simfuse.inputs.arrays.compressed import Sparse
from simfuse.inputs.frames import Names
from simfuse.inputs.matching import Finder
from simfuse.inputs.tables.doubts import Doubt, doubts_error
from simfuse.inputs.tables.file_marks import (
    check_separator,
    index_names,
    is_index_name,
    is_saved_index,
)
from simfuse.inputs.tables.inference import infer
from simfuse.inputs.tables.rank_coding import RankCoding
from simfuse.inputs.tables.selection import Source, read_column
from simfuse.inputs.tables.spellings import LENIENT
from simfuse.inputs.tables.wide import encode_together
from simfuse.messages import unknown

TYPES = ("numeric", "nominal", "ordinal", "binary", "asymmetric", "interval", "set", "ignore")
# For measures that only test equality, and have no `types` that could settle a doubt.
LABELS = "labels"


class Ordinal(str):
    """The type "ordinal", with the order that the user has declared."""

    levels: list[Any]

    def __new__(cls, levels: list[Any]) -> Ordinal:
        self = super().__new__(cls, "ordinal")
        self.levels = levels
        return self


def type_name(kind: Any) -> str:
    return kind if isinstance(kind, str) else type(kind).__name__


def check_types(types: Any) -> Any:
    """One type, a list with one for each column, or a dict of them by column."""
    if isinstance(types, list | tuple):
        return list(check_types(dict(enumerate(types))).values())
    if isinstance(types, Mapping):
        return {key: check_type(kind, f" for column {key!r}") for key, kind in types.items()}
    return None if types is None else check_type(types, "")


def check_type(kind: Any, context: str) -> Any:
    if context and (isinstance(kind, list | tuple | range) or getattr(kind, "ndim", 0) == 1):
        levels = [
            level.item() if isinstance(level, np.number | np.str_) else level for level in kind
        ]
        if not levels or not all(isinstance(level, Hashable) for level in levels):
            raise ValueError(f"The order{context} must list single values, not {levels}")
        return levels
    if not isinstance(kind, RankCoding) and (not isinstance(kind, str) or kind not in TYPES):
        raise unknown(f"type{context}:", str(kind), TYPES)
    return kind


def declared_types(types: Any, sources: Sequence[Source]) -> list[Any]:
    """By column of the first source; None where the type is to be inferred from the cells."""
    first = sources[0]
    if isinstance(types, list):
        if len(types) != first.count:
            raise ValueError(f"types lists {len(types)} types for {first.count} columns")
        declared = types
    elif isinstance(types, dict):
        declared = by_position(types, sources)
    else:
        declared = [types] * first.count
    declared = [Ordinal(kind) if isinstance(kind, list) else kind for kind in declared]
    for name in index_names(first):
        at = (first.names or ()).index(name)
        if declared[at] is None and is_saved_index(sources, name):
            declared[at] = "ignore"
    return declared


def by_position(types: dict[Any, Any], sources: Sequence[Source]) -> list[Any]:
    first = sources[0]
    declared = [None] * first.count
    finder, others = Finder(first.names, first.count, "types"), set(sources[-1].names or ())
    for key, kind in types.items():
        only_in_other = key not in finder.places and key in others
        if not (only_in_other and kind == "ignore"):
            at = finder.find(key)
            if declared[at] not in (None, kind):
                raise ValueError(
                    f"types gives column {frames.label(first.names, at)!r} two types"
                )
            declared[at] = kind
    return declared


def by_name(kinds: Sequence[Any], names: Names | None) -> dict[Hashable, Any]:
    """The declared types, as a user would write them."""
    return {
        frames.label(names, at): getattr(kind, "levels", kind)
        for at, kind in enumerate(kinds)
        if kind is not None
    }


def first_facts(kind: Any) -> dict[str, Any]:
    """What a declared type says of its column."""
    if isinstance(kind, Ordinal):
        return {"type": "ordinal", "levels": kind.levels, "is declared": True}
    if kind == LABELS:
        return {"type": "nominal", "spelling": LENIENT}
    if kind in ("numeric", "ordinal", "asymmetric", "interval"):
        return {"type": kind, "numerals": True}  # even with leading zeros
    return {"type": kind}


def infer_type(sources: Sequence[Source], position: int) -> str:
    """Of a column of the first source, from every source that has it."""
    first, found = sources[0], []
    name = frames.label(first.names, position)
    if is_index_name(name) and first.count > 1 and is_saved_index(sources, name):
        return "ignore"
    for source in sources:
        if first.names is not None and source.names is not None:
            if (at := source.place_of(name)) is not None:
                found.append(read_column(source, at, name))
        elif position < source.count:
            found.append(read_column(source, position, name))
    return infer(*zip(*found, strict=True))[0]["type"]


def infer_types(
    sources: Sequence[Source], positions: Sequence[int], declared: Any
) -> list[str]:
    """With one error for all that are doubtful. `declared` is as for `doubts_error`."""
    kinds, doubts = [], {}
    for source in sources:
        check_separator(source)
    plain = [False] * len(positions)
    if all(source.header[:2] == sources[0].header[:2] for source in sources):
        schema, places = (
            [first_facts(None) for _ in positions],
            [list(positions)] * len(sources),
        )
        plain = list(map(bool, encode_together(sources, places, schema, False)))
    for at, is_plain in zip(positions, plain, strict=True):
        is_plain = is_plain and not is_index_name(frames.label(sources[0].names, at))
        try:
            kinds.append("numeric" if is_plain else infer_type(sources, at))
        except Doubt as doubt:
            doubts[frames.label(sources[0].names, at)] = doubt
    if doubts:
        raise doubts_error(doubts, declared)
    return kinds


def infer_types_at(sources: Sequence[Source], positions: list[int], types: Any) -> list[str]:
    """If one of these is doubtful, the error lists all such that `types` does not settle."""
    try:
        return infer_types(sources, positions, {}) if positions else []
    except ValueError as error:
        failure = error
    kinds = declared_types(types, sources)
    undeclared = [at for at, kind in enumerate(kinds) if kind is None]
    infer_types(sources, undeclared, by_name(kinds, sources[0].names))
    raise failure


def choose_columns(selector: Any, sources: Sequence[Source]) -> Sequence[int]:
    """Positions, from None (all), a slice, a mask, or names, positions and types."""
    first = sources[0]
    every, kinds = range(first.count), list[str]()
    finder = Finder(first.names, first.count, "A part")

    def called(key: Hashable) -> list[int]:
        if key in TYPES and key not in (first.names or ()):
            kinds[:] = kinds or infer_types(sources, every, None)
            return [at for at in every if kinds[at] == key]
        return [finder.find(key)]

    keys = selector if isinstance(selector, list) else [selector]
    chosen: Sequence[int]
    # Sparse rows may have too many columns to list, and hold only numbers.
    are_sparse = all(isinstance(source.table, Sparse) for source in sources)
    if selector is None or isinstance(selector, slice):
        chosen = every[selector or slice(None)]
        chosen = chosen if are_sparse else list(chosen)
    elif are_sparse and keys == ["numeric"]:
        chosen = every
    elif len(keys) == first.count and all(isinstance(key, bool) for key in keys):
        chosen = np.flatnonzero(keys).tolist()
    else:
        chosen = list(dict.fromkeys(at for key in keys for at in called(key)))
    if not chosen:
        raise ValueError(
            f"The columns {selector!r} of a part select nothing in {first.argument}"
        )
    return chosen
