"""What the formulas on typed tables share."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from simfuse.display import as_text
from simfuse.inputs import frames
from simfuse.inputs.tables.column_types import type_name
from simfuse.inputs.tables.table import range_of, read_tables
from simfuse.measures.formula import Formula, Labels, Learnt, Tables, Takes, Traits
from simfuse.measures.parameters import by_position

ON_TABLES = Traits("table", learns="both")
BY_OVERLAP = ON_TABLES._replace(warns_of_nan=True, has_thin_rows=True)


class TableFormula(Formula):
    types: Any
    w: Any

    def read(self, inputs: Tables, arguments: Labels, learnt: Learnt, takes: Takes) -> Tables:
        return read_tables(inputs, arguments, self.types, learnt)

    def join(self, tables: Tables, learnt: Learnt) -> Tables:
        return tables

    def check(self, tables: Tables, needs_every_cell: bool, similarity: bool) -> None:
        for table in tables if needs_every_cell else ():
            table.check_complete()

    def count_cells(self, table: Any) -> NDArray[np.intp]:
        counts, count = np.zeros(table.shape[0], np.intp), table.shape[1]
        weights = (
            np.ones(count) if self.w is None else by_position(self.w, table.names, count, "w")
        )
        for at, values in enumerate(table.values):
            if values is not None and weights[at] > 0:
                counts += ~table.gaps(at)
        return counts

    def own_ranges(self, names: frames.Names | None, count: int) -> dict[int, Any]:
        """Those that the user has given, by position."""
        return {}

    def describe(self, learnt: Learnt) -> str:
        rows, own = [], self.own_ranges(learnt["names"], learnt["count"])
        for at, facts in enumerate(learnt["schema"]):
            ends, levels = range_of(facts), facts.get("levels", [])
            shown = ", ".join(map(str, levels[:6])) + (
                f", ... ({len(levels)})" if levels[6:] else ""
            )
            span = "" if ends is None else "{} to {}".format(*ends)
            if at in own:
                given = "{} to {}".format(*own[at]) if type(own[at]) is tuple else own[at]
                span = f"{span} (given: {given})".lstrip()
            rows.append(
                (frames.label(learnt["names"], at), type_name(facts["type"]), span, shown)
            )
        return f":\n{as_text(('column', 'type', 'range', 'levels'), rows)}"
