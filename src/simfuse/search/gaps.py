"""What missing cells do to a search: thin rows, and rows that are short of neighbours."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from simfuse.engine.schedule import Indices
from simfuse.inputs.arrays.domains import COMPLETE
from simfuse.inputs.arrays.rows import Rows
from simfuse.measures.formula import Traits
from simfuse.messages import warn
from simfuse.options import Options
from simfuse.plan import Plan

UNDEFINED = (
    "the measure has no value there, as for 0 / 0, a row of zeros under cosine or a constant "
    "one under correlation"
)
NO_OVERLAP = "the two have too few columns that can be compared"


def bars_thin_rows(traits: Traits, options: Options) -> bool:
    return traits.has_thin_rows and options.min_overlap is None


def find_thin_rows(
    cells: NDArray[Any], argument: str = "X", outcome: str | None = "is no other's neighbour"
) -> NDArray[np.bool_] | None:
    """Those with under half the `cells` of the median row, if there are any."""
    if len(cells) == 0 or 2 * cells.min() >= cells.max():
        return None
    median = np.median(cells)
    if not (thin := 2 * cells < median).any():
        return None
    found = (
        f"{argument} has {thin.sum()} thin row(s), with under half the {median:g} cells of its "
        f"median row; the first is row {thin.argmax()}. Such a row is near everything, so it"
    )
    if outcome is None:
        raise ValueError(f"{found} would join all clusters. Drop them, or give min_overlap.")
    warn(f"{found} {outcome}. min_overlap replaces this rule.")
    return thin


def find_short_rows(indices: Indices, n: int, others: Any) -> NDArray[np.intp]:
    """The queries that are padded with `n`, though there were `others` to choose from."""
    padded = (indices[:, -1] == n).nonzero()[0]
    if len(padded) == 0:
        return padded
    others = np.broadcast_to(others, len(indices))
    return padded[(indices[padded] < n).sum(axis=1) < others[padded]]


def warn_of_short_rows(indices: Indices, plan: Plan, thin: NDArray[np.bool_] | None) -> None:
    tables, arguments = plan.tables, plan.arguments
    n, has_own = tables[0].shape[0], len(tables) == 1
    if (indices.item(-1) if len(indices) == 1 else indices[:, -1].max(initial=-1)) < n:
        return
    others = n - has_own if thin is None else (~thin).sum() - (~thin if has_own else 0)
    if has_own:  # under include_self, a row's own place is none of the others'
        others = others + (indices[:, 0] == np.arange(n))
    if len(short := find_short_rows(indices, n, others)) == 0:
        return
    i, is_lost = int(short[0]), np.ones(n + 1, bool) if thin is None else np.append(~thin, True)
    is_lost[indices[i]] = is_lost[i if has_own else n] = False
    j = int(is_lost.argmax())
    count = f", as are {len(short)} rows in all" if len(short) > 1 else ""
    warn(
        f"Row {i} of {arguments[-1]} is short of neighbours{count}. It is NaN against row {j} "
        f"of {arguments[0]}, because {cause_of_nan(plan, i, j)}."
    )


def cause_of_nan(plan: Plan, i: int, j: int) -> str:
    """For row i of its last table and row j of its first."""
    cell = missing_cell(plan.tables[-1], i) or missing_cell(plan.tables[0], j)
    if cell and plan.options.nan_policy != "omit" and not plan.traits.omits:
        return f'{cell} is missing. nan_policy="omit" would use the other columns'
    return NO_OVERLAP if cell else UNDEFINED


def missing_cell(table: Any, row: int) -> str | None:
    if hasattr(table, "parts"):
        return next(filter(None, (missing_cell(part, row) for part in table.parts)), None)
    if not isinstance(table, Rows):
        return f"a cell of {table.argument}, row {row}"
    found = COMPLETE.first_outside(table.take(slice(row, row + 1)))
    return found and table.describe_cell(row, found[1])
