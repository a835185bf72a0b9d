"""What Butina's rule and MaxMin share: their input, and holding rows against a few."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from simfuse.cluster.distances import Distances, is_vector
from simfuse.cluster.given import is_precomputed, read_distances
from simfuse.cluster.routes import Passes
from simfuse.engine.expression import Floats
from simfuse.engine.schedule import LONGEST_BLOCK, Indices, Pairs
from simfuse.engine.sinks.least import least
from simfuse.engine.sinks.store import store
from simfuse.engine.threads import count_workers, run_tasks
from simfuse.options import Options
from simfuse.search.kept import take_rows

# Nanoseconds: the least that pays for a task, whose job starts under the interpreter's lock;
# and to copy and pack a row, in units of the compiler's estimate for packing it.
SHORTEST_TASK, TAKING = 250e3, 4
SAMPLE = 128  # sparse rows, whose shared cells say what a pair costs


def read_input(
    X: Any, metric: Any, params: dict[str, Any], options: Options, function: str, checks: bool
) -> Distances:
    if is_vector(X) and not is_precomputed(metric):
        raise ValueError(
            'X is a vector. If it holds condensed distances, pass metric="precomputed". If it '
            "has one value for each row, make it a column."
        )
    distances = read_distances(X, metric, params, options, function, checks)
    if distances.n == 0:
        raise ValueError("X has no rows")
    if distances.is_stored:  # the pickers may skip a bad value
        values, others = Passes(distances).nearest(1)
        if (lowest := values[row := values.argmin(), 0]) < 0:
            raise distances.error(row, others[row, 0], lowest)
    return distances


class Scorer(NamedTuple):
    distances: Distances
    dtype: np.dtype[Any]  # to which values are rounded
    pair_cost: float  # in nanoseconds

    @classmethod
    def of(cls, distances: Distances, dtype: np.dtype[Any]) -> Scorer:
        pairs, n = distances.pairs, distances.n
        if not any(operand.is_sparse for operand in pairs.program.operands):
            return cls(distances, dtype, pairs.program.pair_cost)
        sample = distances.take(np.arange(0, n, n // SAMPLE + 1))
        return cls(distances, dtype, sample.pairs.job().pair_cost)

    def between(self, left: Indices, right: Indices) -> Floats:
        pairs, values = self.distances.pairs, np.empty((len(left), len(right)), self.dtype)
        tables = (take_rows(pairs.left, rows) for rows in (left, right))
        options = self.distances.options._replace(progress=False)
        store(Pairs(*pairs[:2], *tables), values, options)
        return values.astype(np.float64, copy=False)

    def least(self, few: Indices, rows: Indices, limit: float | None = None) -> NDArray[Any]:
        """Each row's least value to the `few`, or the place of the first within the limit.

        Each thread copies its own rows, a run at a time.
        """
        pairs, workers = self.distances.pairs, self.distances.options.workers
        left = take_rows(pairs.left, few)
        found = np.empty(len(rows), self.dtype if limit is None else np.float64)
        duration = len(rows) * (len(few) * self.pair_cost + TAKING * pairs.program.row_cost)
        threads = 1
        if duration > 2 * SHORTEST_TASK and not pairs.program.calls_python:
            threads = min(count_workers(workers), int(duration / SHORTEST_TASK))
        step = len(rows) // (threads * (int(duration / threads / LONGEST_BLOCK) + 1)) + 1

        def perform(top: int) -> None:
            right = take_rows(pairs.left, rows[top : top + step])
            found[top : top + step] = least(Pairs(*pairs[:2], left, right), self.dtype, limit)

        run_tasks(range(0, len(rows), step), lambda: perform, threads)
        return found
