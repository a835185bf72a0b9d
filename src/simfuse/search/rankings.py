"""Where the neighbours are a large share of the rows, each query's values are simply sorted."""

from __future__ import annotations

import numpy as np

from simfuse.engine.sinks.nearest import MOST_IN_ORDER
from simfuse.engine.sinks.ranked import FEWEST_ROWS, SORTING, ranked
from simfuse.search.task import Best, Found, Task

# Nanoseconds: what sorting saves for a neighbour and costs for a row; the longest block.
SAVING, PASSING, LONGEST = 60.0, 2.0, 50e6


def find_best(task: Task, k: int) -> Best | None:
    pairs, n, m = task.pairs, task.pairs.rows.shape[0], task.pairs.left.shape[0]
    cost = pairs.program.pair_cost
    if k <= MOST_IN_ORDER or m == 0 or FEWEST_ROWS * n * (cost + SORTING) > LONGEST:
        return None
    # Within one table, each pair is then computed twice.
    if n * (PASSING + cost / 2 * (pairs.right is None)) > min(k, n / 3) * SAVING:
        return None
    return ranked(task.subset(np.arange(m)), k, task.options, task.limit)


def find_within(task: Task) -> Found | None:
    """A graph is not in the order of its values."""
    return None
