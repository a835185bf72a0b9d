"""A table that is held in several parts."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from simfuse.inputs.frames import Names
from simfuse.measures.formula import Tables


class Bundle(NamedTuple):
    """A table, as each part has read its columns."""

    parts: Tables
    shape: tuple[int, int]
    names: Names | None
    positions: list[Sequence[int]]
    storage: str = "parts"
    schema: None = None

    def take(self, rows: Any) -> Bundle:
        parts = tuple(part.take(rows) for part in self.parts)
        return self._replace(parts=parts, shape=(len(rows), self.shape[1]))
