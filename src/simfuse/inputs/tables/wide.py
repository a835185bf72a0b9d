"""In a table of many columns, those of plain numbers are encoded all at once."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from simfuse.engine.expression import Floats
from simfuse.inputs.blocks import Block, blocks_of
from simfuse.inputs.cells import NUMBERS
from simfuse.inputs.series import EXACT_BELOW
from simfuse.inputs.tables.inference import FEWEST_ROWS_TO_JUDGE
from simfuse.inputs.tables.selection import Source

MANY_COLUMNS = 48
PLAIN = {"type": "numeric", "family": NUMBERS, "origin": 0}


def as_floats(blocks: list[Block], source: Source, places: list[int]) -> Floats:
    """A row for each of these columns, which is NaN unless a block has its numbers."""
    values = np.full((source.count, source.table.shape[0]), np.nan)
    for positions, cells in blocks:
        if cells.dtype.kind != "b":
            values[positions] = np.ma.filled(np.add(cells.T, 0.0, dtype=np.float64), np.nan)
    return values[places]


def encode_together(
    sources: Sequence[Source],
    places: list[list[int]],
    schema: list[dict[str, Any]],
    frozen: bool,
) -> list[tuple[Floats, ...] | None]:
    """For each column of `schema`, what `Encoder` would give and learn; None if left to it.

    The sources keep at hand what was fetched of such columns.
    """
    encoded: list[Any] = [None] * len(schema)
    if len(schema) < MANY_COLUMNS or 2 * len(schema) < max(s.count for s in sources):
        return encoded
    blocks = [blocks_of(source.table, own) for source, own in zip(sources, places, strict=True)]
    if all(any(block.cells.dtype.kind != "b" for block in own) for own in blocks):
        tables = list(map(as_floats, blocks, sources, places))
        lows, highs = (np.array([f.reduce(t, 1) for t in tables]) for f in (np.fmin, np.fmax))
        # Others may be empty, infinite, counted from an origin, or look like identifiers.
        rows = np.array([[table.shape[1]] for table in tables])
        is_plain = np.maximum(-lows, highs) < EXACT_BELOW / 2
        is_plain &= (highs != lows + (rows - 1)) | (rows < FEWEST_ROWS_TO_JUDGE)
        ranges = list(zip(lows.min(axis=0).tolist(), highs.max(axis=0).tolist(), strict=True))
        columns = list(zip(*tables, strict=True))
        for at in np.flatnonzero(is_plain.all(axis=0)).tolist():
            facts = schema[at]
            if not frozen and facts["type"] in (None, "numeric"):
                facts.update(PLAIN, range=ranges[at])
            if facts.items() >= PLAIN.items():
                encoded[at] = columns[at]
    for source, own in zip(sources, blocks, strict=True) if None in encoded else ():
        source.fetched = {
            position: (block.cells, at)
            for block in own
            for at, position in enumerate(block.positions)
        }
    return encoded
