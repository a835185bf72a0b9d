"""For many neighbours, a sample of the rows first says how far each query's lie at most.

Most of the cost of keeping the k best goes to pairs that are only the best so far.
"""

from __future__ import annotations

import numpy as np

from simfuse.engine.schedule import Pairs
from simfuse.engine.sinks.nearest import MOST_IN_ORDER, nearest
from simfuse.search.kept import take_rows
from simfuse.search.task import Best, Found, Task

FEWEST_PAIRS, FEWEST_NEIGHBORS = 4_000_000, 40
# So many of a query's k best are expected in the sample. Then its MOST_IN_ORDER-th best there
# lies beyond them, but for one query in 2000.
EXPECTED = 6
SAVING = 250.0  # nanoseconds, for each neighbour of each query


def find_best(task: Task, k: int) -> Best | None:
    pairs, n = task.pairs, task.pairs.rows.shape[0]
    if not FEWEST_NEIGHBORS <= k <= n / 16 or pairs.left.shape[0] * n < FEWEST_PAIRS:
        return None
    sampling = n * EXPECTED / k * pairs.program.pair_cost
    if pairs.left.shape[0] < 64 or sampling > SAVING * k:
        return None
    options = task.options._replace(progress=False)
    rank = min(MOST_IN_ORDER, k // 4)
    expected = EXPECTED * (rank / MOST_IN_ORDER) ** 1.5
    chosen = np.sort(np.random.default_rng(0).choice(n, int(n * expected / k), replace=False))
    sample = Pairs(*pairs[:2], pairs.left, take_rows(pairs.rows, chosen))
    limits = np.minimum(nearest(sample, rank, options, task.limit)[0][:, -1], task.limit)
    values, indices = nearest(pairs, k, task.options, limits)
    if len(short := np.flatnonzero((indices[:, -1] == n) & (limits < task.limit))):
        values[short], indices[short] = nearest(task.subset(short), k, options, task.limit)
    return values, indices


def find_within(task: Task) -> Found | None:
    """A limit needs no sample."""
    return None
