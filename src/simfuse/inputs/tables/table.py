"""Turns tables of mixed columns into checked, typed columns of numbers."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np

from simfuse.inputs import cells, frames
from simfuse.inputs.arrays.summaries import survey
from simfuse.inputs.frames import Names
from simfuse.inputs.matching import check_unique, locate, reference_of
from simfuse.inputs.tables.column_types import LABELS, by_name, declared_types, first_facts
from simfuse.inputs.tables.doubts import Doubt, doubts_error
from simfuse.inputs.tables.encoding import Encoder, Sets
from simfuse.inputs.tables.file_marks import check_separator, index_names, is_saved_index
from simfuse.inputs.tables.inference import looks_like_identifier
from simfuse.inputs.tables.selection import Source, read_column
from simfuse.inputs.tables.wide import encode_together
from simfuse.messages import warn

Schema = list[dict[str, Any]]  # the facts about each column: see `Encoder`


class Table(NamedTuple):
    values: list[Any]  # by column: floats with NaN where missing, Sets, or None if ignored
    shape: tuple[int, int]
    names: Names | None
    argument: str
    schema: Schema
    storage: str = "table"
    has_gaps: tuple[bool, ...] = ()  # by column; False if ignored

    def gaps(self, column: int) -> Any:
        """True for the rows that lack this column."""
        return np.isnan(gap_marks(self.values[column]))

    def take(self, rows: Any) -> Table:
        """Those rows, of a table without sets."""
        values = [None if column is None else column[rows] for column in self.values]
        return self._replace(values=values, shape=(len(rows), self.shape[1]))

    def check_complete(self) -> None:
        for column, values in enumerate(self.values):
            if values is not None and (gaps := self.gaps(column)).any():
                raise ValueError(
                    f'nan_policy="raise" needs every cell, but {self.argument}, row '
                    f"{gaps.argmax()}, column {frames.label(self.names, column)!r} is missing"
                )


def gap_marks(values: Any) -> Any:
    """A float for each row of a column, which is NaN where the cell is missing."""
    values = values.gaps if isinstance(values, Sets) else values
    return values if values.ndim == 1 else values[:, 0]


def read_tables(
    inputs: Sequence[Any],
    arguments: Sequence[str],
    types: Any,
    learnt: Mapping[str, Any],
    warns: bool = True,
) -> tuple[Table, ...]:
    """The tables of one call, column for column alike. A fit's schema wins over theirs.

    Without `warns`, the measure has no `types`, and uses every column that it is given.
    """
    sources = [source.dense() for source in map(Source.of, inputs, arguments)]
    if frozen := "schema" in learnt:
        names, schema, kinds = learnt["names"], learnt["schema"], []
    else:
        kinds = declared_types(types, sources) if warns else [types] * sources[0].count
        names, schema = sources[0].names, list(map(first_facts, kinds))
    for source in sources:
        if source.names != names if frozen else None in kinds or LABELS in kinds:
            check_separator(source)
    used = [at for at, facts in enumerate(schema) if facts["type"] != "ignore"]
    declared = types.items() if isinstance(types, dict) else ()
    ignored = {key: "ignore" for key, kind in declared if kind == "ignore"}
    places = find_places(sources, learnt if frozen else {}, used, list(ignored))
    together = encode_together(sources, places, [schema[at] for at in used], frozen)

    values: list[list[Any]] = [[None] * len(schema) for _ in sources]
    doubts, identifiers = {}, []
    for at, done, *place in zip(used, together, *places, strict=True):
        if done is not None:
            for table, column in enumerate(done):
                values[table][at] = column
            continue
        name, facts = frames.label(names, at), schema[at]
        columns, wheres = zip(*map(read_column, sources, place, repeat(name)), strict=True)
        is_inferred = facts["type"] is None
        try:
            encoded = Encoder(facts, frozen, wheres).encode(columns)
        except Doubt as doubt:
            if frozen:
                raise ValueError(str(doubt)) from None
            doubts[name] = doubt
            continue
        for table, column in enumerate(encoded):
            values[table][at] = column
        if warns and is_inferred and any(map(looks_like_identifier, encoded, repeat(facts))):
            identifiers.append(name)
    if doubts:
        raise doubts_error(doubts, by_name(kinds, names) | ignored if warns else None)
    for name in identifiers:
        warn(
            f"The column {name!r} looks like an identifier, which says nothing of "
            f'how alike rows are. Pass types={{{name!r}: "ignore"}}, or its type.'
        )
    tables = []
    for own, source in zip(values, sources, strict=True):
        gaps = tuple([v is not None and survey(gap_marks(v))[2] > 0 for v in own])
        shape = source.table.shape[0], len(schema)
        tables.append(Table(own, shape, names, source.argument, schema, has_gaps=gaps))
    return tuple(tables)


def find_places(
    sources: Sequence[Source], learnt: Mapping[str, Any], used: list[int], spare: list[Hashable]
) -> list[list[int]]:
    """Where each source has the `used` columns. Beyond them it may have the `spare` ones."""
    headers = [source.header for source in sources]
    reference = reference_of(headers[0], learnt)
    names = reference.names or ()
    if len(set(names)) == len(names) and all(own[:2] == reference[:2] for own in headers):
        return [used] * len(sources)
    for source in sources:
        check_unique(source.header)
        others = [name for name in index_names(source) if name not in names]
        spare = spare + [name for name in others if learnt or is_saved_index(sources, name)]
    return locate(headers, reference, True, used, spare)


def range_of(facts: Mapping[str, Any]) -> tuple[Any, Any] | None:
    """The least and the greatest value, in the user's terms."""
    ends = facts.get("range", (np.nan, np.nan))
    if np.isnan(ends[0]) or facts["type"] == "asymmetric":
        return None
    if "levels" in facts:
        low, high = (facts["levels"][int(end)] for end in ends)
        return low, high
    if "steps" in facts:
        ends = facts["steps"][[0, -1]].tolist()
    low, high = (cells.from_seconds(end, facts["origin"], facts["family"]) for end in ends)
    return low, high
