"""What the formulas on typed tables share."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from simfuse.display import as_text
from simfuse.inputs import frames
from simfuse.inputs.arrays.domains import COMPLETE, FINITE
from simfuse.inputs.arrays.numbers import read_rows
from simfuse.inputs.arrays.rows import Rows
from simfuse.inputs.tables.column_types import type_name
from simfuse.inputs.tables.table import range_of, read_tables
from simfuse.measures.bundle import Bundle
from simfuse.measures.formula import Formula, Labels, Learnt, Tables, Takes, Traits
from simfuse.measures.parameters import by_position
from simfuse.measures.terms.sparse_table import (
    USED,
    as_sparse_tables,
    count_known,
    join_in_parts,
)

ON_TABLES = Traits("table", learns="both")
BY_OVERLAP = ON_TABLES._replace(warns_of_nan=True, has_thin_rows=True)


class TableFormula(Formula):
    types: Any
    w: Any

    @property
    def takes_sparse_rows(self) -> bool:
        """Whether its score has a form for a `SparseTable`."""
        return False

    def read(self, inputs: Tables, arguments: Labels, learnt: Learnt, takes: Takes) -> Tables:
        if USED in learnt:
            return tuple(map(read_rows, inputs, arguments))
        may_be_sparse = self.takes_sparse_rows and not learnt
        if may_be_sparse and (tables := as_sparse_tables(inputs, arguments)):
            return tuple(map(read_rows, tables, arguments))
        return read_tables(inputs, arguments, self.types, learnt)

    def join(self, tables: Tables, learnt: Learnt) -> Tables:
        return join_in_parts(tables, learnt) if isinstance(tables[0], Rows) else tables

    def check(self, tables: Tables, needs_every_cell: bool, similarity: bool) -> None:
        for table in tables:
            if isinstance(table, Bundle):
                for rows in table.parts:
                    FINITE.check(rows, "A table")
                    if needs_every_cell:
                        COMPLETE.check(rows, 'nan_policy="raise"')
            elif needs_every_cell:
                table.check_complete()

    def count_cells(self, table: Any) -> NDArray[np.intp]:
        counts, count = np.zeros(table.shape[0], np.intp), table.shape[1]
        if isinstance(table, Bundle):
            weights = None if self.w is None else by_position(self.w, table.names, count, "w")
            for rows, positions in zip(table.parts, table.positions, strict=True):
                counts += count_known(rows, None if weights is None else weights[positions] > 0)
            return counts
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
        if USED in learnt:
            return f" on {learnt['count']} numeric columns of sparse rows"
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
