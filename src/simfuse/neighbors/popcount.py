"""Skips the pairs of binary rows whose numbers of ones are too far apart to match.

For given numbers of ones, a coefficient is best when one row lies within the other. So
rows of leading ones bound every pair, and the measure's own program scores them.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from simfuse.engine import search, sinks
from simfuse.engine.schedule import Options
from simfuse.engine.search import Search
from simfuse.inputs.compressed import Bits
from simfuse.inputs.rows import Rows
from simfuse.measures.formula import Request
from simfuse.measures.measure import Measure

FEWEST_ROWS = 500  # on each side; below that, sorting costs more than it saves
MOST_COUNTS = 4096


def suits(measure: Measure, request: Request, task: Search) -> bool:
    tables = (task.rows, task.queries or task.rows)
    return (
        measure._formula.grows_with_overlap
        and not task.program.calls_python
        and all(t.storage in ("bool", "bits") and t.shape[0] >= FEWEST_ROWS for t in tables)
        and tables[0].storage == tables[1].storage
    )


def count_ones(rows: Rows) -> NDArray[Any]:
    if isinstance(rows.values, Bits):
        return np.bitwise_count(rows.values._words().view(np.uint64)).sum(axis=1, dtype=np.intp)
    return np.count_nonzero(rows.values, axis=1)


def leading_ones(like: Rows, counts: NDArray[Any]) -> Rows:
    values: Any = np.arange(like.shape[1]) < counts[:, None]
    if isinstance(like.values, Bits):
        values = Bits(np.packbits(values, axis=1), like.shape[1])
    return like._replace(values=values, shape=values.shape)


def within(task: Search, limit: float, options: Options) -> list[NDArray[Any]]:
    left, right = task.queries or task.rows, task.rows
    ones = [count_ones(left)]
    ones.append(ones[0] if left is right else count_ones(right))
    (left_counts, left_places), (right_counts, right_sizes) = (
        np.unique(np.sort(ones[0]), return_inverse=True),
        np.unique(ones[1], return_counts=True),
    )
    if max(len(left_counts), len(right_counts)) > min(MOST_COUNTS, right.shape[0] // 3):
        return search.within(task, limit, options)

    best = np.empty((len(left_counts), len(right_counts)))
    prototypes = leading_ones(left, left_counts), leading_ones(right, right_counts)
    sinks.store(task.program, *prototypes, best, options._replace(progress=False))
    possible = ~(best > limit + 1e-6)  # with slack for rounding
    edges = np.append(0, right_sizes.cumsum())
    starts = np.where(possible, edges[:-1], edges[-1]).min(axis=1)
    stops = np.where(possible, edges[1:], 0).max(axis=1)
    reach = (
        np.minimum.accumulate(starts[::-1])[::-1][left_places],
        np.maximum.accumulate(stops)[left_places],
    )

    left_order, right_order = (np.argsort(counts, kind="stable") for counts in ones)
    queries = None if task.queries is None else left.take(left_order)
    found = search.within(
        task._replace(queries=queries, rows=right.take(right_order)), limit, options, reach
    )
    for pairs in found:
        pairs["row"], pairs["column"] = left_order[pairs["row"]], right_order[pairs["column"]]
    return found
