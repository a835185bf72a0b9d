"""The columns of a numeric matrix as a group, with the shortcuts that its storage allows."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from simfuse.engine import functions as fn
from simfuse.engine.contract import Aggregate, Preparation
from simfuse.engine.cpu import vector_popcount
from simfuse.engine.driver import prepare_sparse
from simfuse.engine.expression import (
    Apply,
    Constant,
    Expr,
    Floats,
    Fold,
    Operand,
    Repair,
    Table,
)
from simfuse.engine.isa import Op, algebra_of, kernels
from simfuse.inputs.arrays.compressed import Bits, Sparse
from simfuse.measures.scope import Scope, bind
from simfuse.measures.terms.groups import Group, Groups
from simfuse.measures.terms.sparse_cells import SparseCells

WORTH_BITS = 8  # columns
WORDS_PER_CELL = 100 if vector_popcount else 25  # that cost as much as a shared sparse cell


class Columns:
    """The cells `x` and `y` of a pair of rows, at whichever column a fold has reached."""

    are_close = False  # the pairs: then a sum from their shared cells would only cancel

    def __init__(
        self,
        scope: Scope,
        convert: Any = None,
        preparation: int = Preparation.AS_IS,
        weights: Floats | None = None,
        count: int | None = None,
        gaps: bool | None = None,
        stay_sparse: bool = False,
    ) -> None:
        """`gaps` says whether to pass over missing cells. By default, the call decides.

        Centred rows are dense. If they `stay_sparse` they are only scaled as centred ones are.
        """
        storage = scope.layout.storage
        self.holds_truth = storage in ("bool", "bits")
        self.scope, self.convert = scope, convert
        self.is_input = convert is None and preparation == Preparation.AS_IS
        self.operand = scope.operand(convert, preparation, weights, count)
        self.count = self.operand.columns
        self.sparse: SparseCells | None = None
        keeps_zeros = convert is None and (stay_sparse or not preparation & Preparation.CENTER)
        if scope.is_sparse and keeps_zeros:
            self.sparse = SparseCells(scope, self.operand, self.stored_values)
        self.x, self.y = self.operand.cells()
        gaps = scope.omit if gaps is None else gaps
        self.known = fn.present(self.x, self.y)
        self.present = self.known if gaps else None

    def stored_values(self, rows: Sparse) -> Floats:
        return rows.matrix.data if self.is_input else self.prepared(rows)[0]

    def prepared(self, rows: Sparse) -> list[Any]:
        """The cells and the statistics are two operands, but are made together."""
        matrix, operand, module = rows.matrix, self.operand, kernels()
        if operand.preparation == Preparation.BITS:
            return [np.ones(matrix.nnz), np.diff(matrix.indptr)]
        made = rows.prepared if operand.weights is None else {}
        if (key := (operand.preparation, module.__name__)) not in made:
            made[key] = prepare_sparse(module, matrix, operand.preparation, operand.weights)
        return made[key]

    def statistics(self, of_zeros: bool = False) -> tuple[Expr, Expr]:
        """What the preparation found for each of the two rows, or made of their zeros."""
        if self.sparse is None:
            return self.operand.statistics()
        return self.scope.whole_operand(
            lambda rows: self.prepared(rows)[1 + of_zeros][:, None], 1
        ).cells(0)

    def group(self, term: Expr, **details: Any) -> Group:
        details |= {"present": self.present, "known": self.known, "fold": self.fold}
        details["is_input"] = self.is_input
        return Group(term, self.count, has_risk=self.scope.has_risk, **details)

    def groups(self, term: Expr, weights: Floats | None) -> Groups:
        return Groups([self.group(term)], weights)

    def sum(self, term: Expr, weights: Any) -> Expr:
        """Over the columns that both rows have, not scaled up."""
        return self.groups(term, weights).sum()

    def apply(self, op: int) -> Expr:
        return Apply(op, self.x, self.y)

    def fold(
        self,
        term: Expr,
        count: int,
        aggregate: int,
        weights: Table | None = None,
        levels: Floats | None = None,
        present: Expr | None = None,
    ) -> Expr:
        if aggregate == Aggregate.SUM and term is self.present and self.sparse is not None:
            return self.sparse.shared_weight(weights)
        if aggregate == Aggregate.SUM and weights is None:
            if term is self.present:
                return self.overlap
            if self.is_input and self.holds_truth and self.is_difference(term):
                return differing_bits(bit_operand(self.scope))

        def over_cells(term: Expr, weights: Table | None) -> Expr:
            found = None
            if self.sparse is not None and levels is None:
                found = self.sparse.fold(term, aggregate, weights, present, self.are_close)
            return found or Fold(term, count, aggregate, weights, levels, present)

        plain = over_cells(term, weights)
        if weights is None or levels is not None or getattr(term, "op", None) != Op.ABSDIFF:
            return plain
        return fn.within_range(
            plain,
            lambda: 1 - (plain < np.inf),
            lambda: over_cells(fn.weighted(term, weights), None),
        )

    def unless_same(self, costly: Callable[[], Expr], same: float = 0.0) -> Expr:
        """Copies of a row are common, and need not pay for a costly careful form."""
        is_same = fn.equal(Fold(self.apply(Op.ABSDIFF), self.count, present=self.present), 0)
        return Repair(Constant(same), 1 - is_same, costly)

    def is_difference(self, term: Expr) -> bool:
        return (
            isinstance(term, Apply)
            and algebra_of(term.op).is_mismatch
            and term.arguments == [self.x, self.y]
        )

    @functools.cached_property
    def overlap(self) -> Expr:
        """How many columns both rows have."""
        if self.count < WORTH_BITS or self.scope.layout.single:
            return Fold(fn.present(self.x, self.y), self.count)
        is_known = bind(lambda convert, v: ~np.isnan(convert(v)), self.convert or np.asarray)
        known = self.scope.operand(is_known, Preparation.BITS, columns=self.count)
        return shared_bits(known, known)


def input_columns(scope: Scope) -> Columns:
    """The input as it is. Steps share it, so that it is packed once."""
    if "columns" not in scope.cache:
        scope.cache["columns"] = Columns(scope)
    return scope.cache["columns"]


def shared_bits(left: Operand, right: Operand) -> Expr:
    return Fold(Apply(Op.SHARED_BITS, left.cells()[0], right.cells()[1]), left.depth)


def differing_bits(bits: Operand) -> Expr:
    return Fold(Apply(Op.DIFFERING_BITS, *bits.cells()), bits.depth)


def count_ones(scope: Scope) -> tuple[Expr, Expr, Expr]:
    """How many cells are not 0 in both rows, in the first and in the second."""
    if scope.is_sparse or scope.layout.storage == "blocks":
        # A search may skip most pairs, so packing pays later.
        words_per_cell = 25 if scope.layout.is_search else WORDS_PER_CELL
        if not scope.has_risk(scope.from_rows(are_dear_as_bits, words_per_cell)):
            words = word_operand(scope, Sparse._words)
            return shared_bits(words, words), *words.statistics()
    if scope.is_sparse:
        truth = Columns(scope, preparation=Preparation.BITS)
        return truth.sum(truth.x * truth.y, None), *truth.statistics()
    bits = bit_operand(scope)
    return shared_bits(bits, bits), *bits.statistics()


def bit_operand(scope: Scope) -> Operand:
    if scope.layout.storage != "bits":
        return scope.operand(preparation=Preparation.BITS)
    return word_operand(scope, Bits._words)


def word_operand(scope: Scope, words_of: Any) -> Operand:
    return scope.whole_operand(words_of, -(-scope.count // 64), preparation=Preparation.WORDS)


def are_dear_as_bits(tables: Sequence[Any], words_per_cell: float) -> bool:
    """Whether the tables cannot be packed whole, or the sparse loop would be quicker."""
    left, right = tables[0].values, tables[-1].values
    if not all(isinstance(rows, Sparse) and rows.is_finite for rows in (left, right)):
        return True
    if min(left.density, right.density) < 1 / 128:  # the bits would outgrow the cells
        return True
    return left.density * right.density * 64 * words_per_cell < 1
