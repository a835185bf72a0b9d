"""Folds over sparse rows, in which full columns and missing cells cost only themselves."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from simfuse.engine import functions as fn
from simfuse.engine import isa, sparse
from simfuse.engine.bound import derive
from simfuse.engine.contract import Aggregate
from simfuse.engine.expression import Apply, Expr, Floats, Fold, Operand, Repair, Table, as_expr
from simfuse.engine.isa import Op
from simfuse.engine.postings import Stored
from simfuse.inputs.arrays.compressed import Sparse
from simfuse.inputs.arrays.full_columns import Cells
from simfuse.measures.scope import Scope, bind


class SparseCells:
    """The stored cells of the rows that `operand` would make dense."""

    def __init__(
        self, scope: Scope, operand: Operand, values_of: Callable[[Sparse], Floats]
    ) -> None:
        """`values_of` gives a number for each stored cell."""
        self.scope, self.operand, self.values_of = scope, operand, values_of
        self.has_gaps = scope.layout.storage == "gapped"
        self.whole = self.sparse_operand(self.stored)
        self.split: sparse.Split | None = None
        if scope.full_count:
            full = scope.whole_operand(bind(self.full, scope.full_columns), scope.full_count)
            rest = self.sparse_operand(bind(self.rest, scope.full_columns))
            self.split = sparse.Split(scope.full_columns, full, rest)

    def sparse_operand(self, convert: Any) -> Operand:
        return self.scope.whole_operand(convert, self.operand.columns, is_sparse=True)

    def values(self, rows: Sparse) -> Floats:
        values = self.values_of(rows)
        if not self.has_gaps or self.scope.omit or not rows.has_gaps:
            return values
        # Their pairs become NaN in the end. Until then, NaN would only call for repairs.
        return np.where(np.isnan(values), 0, values)

    def stored(self, rows: Sparse) -> Stored:
        matrix, width = rows.matrix, rows.shape[1]
        return self.kept(
            rows, None, lambda: Stored(matrix.indptr, matrix.indices, self.values(rows), width)
        )

    def full(self, columns: Any, rows: Sparse) -> Floats:
        return rows.split(columns).dense(self.values(rows))

    def rest(self, columns: Any, rows: Sparse) -> Stored:
        split = rows.split(columns)
        return self.kept(rows, split, lambda: some_cells(rows, split.rest, self.values(rows)))

    def kept(self, rows: Sparse, part: Any, make: Callable[[], Stored]) -> Stored:
        """With the rows, so that all jobs on them share the cells and their postings."""
        made = rows.prepared if self.operand.weights is None else {}
        key = part, self.operand.preparation, rows.has_gaps and self.scope.omit, isa.name
        if key not in made:
            made[key] = make()
        return made[key]

    def fold(
        self,
        term: Expr,
        aggregate: int,
        weights: Table | None,
        present: Expr | None,
        are_close: bool,
    ) -> Expr | None:
        """None if the columns where both rows are 0 might matter."""
        if present is not None:
            term = fn.where(present, term, 0)
        total = sparse.fold(
            term, self.operand, self.whole, aggregate, weights, are_close, self.split
        )
        if total is None or not (self.has_gaps and self.scope.spreads_gaps):
            return total
        left, right = row_marks(self.scope)
        return total + left + right

    @functools.cached_property
    def cell_marks(self) -> Operand:
        """1 for each missing cell."""
        return self.sparse_operand(
            lambda rows: some_cells(rows, rows.gaps, np.isnan(rows.matrix.data))
        )

    def shared_weight(self, weights: Table | None) -> Expr:
        """Of the columns that both rows have: what the missing cells leave of the total."""
        cells, count = self.operand.cells(), self.operand.columns
        either = Apply(Op.LARGER, *cells)
        lost = sparse.fold(either, self.operand, self.cell_marks, Aggregate.SUM, weights, False)
        assert lost is not None
        if weights is None:
            return count - lost
        # In the kernels' order, so that a pair without gaps is scaled up by exactly 1.
        total = as_expr(derive(lambda w: float(w.cumsum()[-1:].sum()), weights, is_table=False))
        rest = total - lost
        has_cancelled = rest < total * fn.cancellation_limit(self.scope.limits)
        return Repair(
            rest, has_cancelled, lambda: Fold(fn.present(*cells), count, weights=weights)
        )


def row_marks(scope: Scope) -> tuple[Expr, Expr]:
    """NaN for a row with a missing cell, and otherwise 0."""

    def marks(rows: Sparse) -> Floats:
        return np.where(np.diff(rows.gaps.starts), np.nan, 0)[:, None]

    if "marks" not in scope.cache:
        scope.cache["marks"] = scope.whole_operand(marks, 1, spreads_gaps=scope.spreads_gaps)
    return scope.cache["marks"].cells(0)


def omits_few_cells(scope: Scope) -> bool:
    """Whether it omits cells of sparse rows, and a pair without gaps has enough overlap."""
    return scope.omit and scope.is_sparse and scope.min_overlap <= scope.count


def where_complete(scope: Scope, value: Expr, otherwise: Any) -> Expr:
    """`otherwise` is computed only for the pairs in which a row lacks a cell."""
    return Repair(value, 1 - fn.present(*row_marks(scope)), lambda: otherwise)


def are_parallel(scope: Scope) -> bool:
    """Whether the full columns of sparse rows would make most of their cosines cancel."""
    if not scope.full_count or scope.omit:
        return False
    return scope.decide(derive(lambda rows: rows.are_parallel, scope.leading))


def some_cells(rows: Sparse, cells: Cells, values: Floats) -> Stored:
    places = rows.matrix.indices.take(cells.numbers)
    return Stored(cells.starts, places, values.take(cells.numbers), rows.shape[1])
