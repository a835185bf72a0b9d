"""The distance between compositions, in which only the ratios of a row's cells count."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from simfuse.engine import functions as fn
from simfuse.engine.expression import Apply, Expr, Floats, Repair
from simfuse.engine.isa import Op
from simfuse.inputs.arrays.domains import Domain
from simfuse.inputs.arrays.rows import chunks
from simfuse.measures.embedding import Embedding
from simfuse.measures.formula import Formula, Tables, Traits
from simfuse.measures.scope import Scope
from simfuse.measures.score import Breakdown, Score, Terms
from simfuse.measures.terms.columns import Columns


class WithoutZeros(Domain):
    def first_outside(self, rows: Any) -> tuple[int, int, float] | None:
        """Looks at the cells that a sparse row does not store, too."""
        for start, chunk in chunks(rows.values):
            if not chunk.all():
                row, column = map(int, np.argwhere(chunk == 0)[0])
                return start + row, column, 0
        return None


HAS_LOGARITHM = WithoutZeros(
    "values above 0", advice="Give a pseudocount, such as pseudocount=1, to add to every cell."
)


@dataclass(frozen=True)
class Aitchison(Formula):
    """The Euclidean distance of centred log-ratios; for close rows, from their differences."""

    pseudocount: float = 0.0
    traits = Traits(needs_float64=True)

    def steps(self) -> tuple[str, str, str]:
        return "sqdiff of centred logarithms", "sum", "root(2)"

    def check(self, tables: Tables, needs_every_cell: bool, similarity: bool) -> None:
        super().check(tables, needs_every_cell, similarity)
        for table in () if self.pseudocount else tables:
            HAS_LOGARITHM.check(table, "aitchison")

    @np.errstate(all="ignore")
    def centred_logs(self, values: Any) -> Floats:
        cells = np.array(values, np.float64, order="C")  # so that each row sums in one order
        cells += self.pseudocount
        largest = cells.max(axis=1, keepdims=True, initial=0)
        logs = np.log(cells / largest)  # dividing first makes proportional rows identical
        if (has_underflowed := logs < -700).any():
            logs = np.where(has_underflowed, np.log(cells) - np.log(largest), logs)
        logs -= logs.sum(axis=1, keepdims=True) / logs.shape[1]
        return logs

    def score(self, scope: Scope) -> Score:
        scope.refuse_omit("aitchison")
        logs, limit = Columns(scope, self.centred_logs), fn.cancellation_limit(scope.limits)
        term = logs.apply(Op.SQDIFF)
        plain = logs.sum(term, None)
        cells = Columns(scope, np.asarray)  # never the sparse loop: zeros count here

        def close() -> Expr:
            ratio = Apply(Op.LOG_QUOTIENT, cells.x, cells.y, self.pseudocount)
            mean = cells.sum(ratio, None) / scope.count
            square = cells.sum(Apply(Op.SQDIFF, ratio, mean), None)
            # Between rows of different sizes it is the mean that would cancel.
            return fn.where(abs(mean) < limit, square, plain)

        square = Repair(plain, plain < limit**2 * scope.count, lambda: cells.unless_same(close))
        terms = Terms(term, fn.present(logs.x, logs.y), scope.count)
        # Each logarithm is rounded by a share of its size, and by as much of 1.
        error = 4e-15 * math.sqrt(scope.count)
        return Score(
            fn.sqrt(square),
            lambda: Breakdown([terms], square, "the squared distance", by_size=True),
            embedding=Embedding(2, lambda d: d + error, self.centred_logs, error),
        )
