"""Folds over sparse rows, whose time follows the non-zeros."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from simfuse.engine import functions as fn
from simfuse.engine.bound import Bound, derive
from simfuse.engine.compiler import COMBINERS, compile_pairs
from simfuse.engine.contract import Aggregate, Shape
from simfuse.engine.expression import (
    Apply,
    Cell,
    Constant,
    Expr,
    Floats,
    Fold,
    Input,
    Operand,
    Repair,
    SparseFold,
    Table,
    as_expr,
    rebuild,
)
from simfuse.engine.isa import Op, algebra_of
from simfuse.engine.postings import Stored
from simfuse.engine.schedule import Pairs
from simfuse.engine.sinks.store import store
from simfuse.options import ONE_THREAD

ZERO = Constant(0.0)
X, Y, ATTRIBUTE = Input(0), Input(1), Input(2)
MOST_INVARIANTS = 3


class Split(NamedTuple):
    """Sparse rows in two parts, of which the `full` columns take the dense loop."""

    positions: Bound  # of those columns
    full: Operand
    rest: Operand

    def fold_full(
        self, term: Expr, dense: Operand, aggregate: int, weights: Table | None
    ) -> Expr:
        """`term` is stated on the cells of `dense`, which has every column."""
        x, y = self.full.cells()

        def narrowed(node: Expr) -> Expr | None:
            if not node.varies:
                return node
            if isinstance(node, Cell) and node.operand is dense:
                return x if node.shape == Shape.BY_ROW else y
            return Constant(chosen(node.value)) if isinstance(node, Constant) else None

        def chosen(table: Any) -> Any:
            return None if table is None else derive(np.take, table, self.positions)

        return Fold(rebuild(term, narrowed), self.full.columns, aggregate, chosen(weights))


def vanishes(node: Expr, zeros: tuple[Expr, ...]) -> bool:
    """Whether it is certain to be 0 where those inputs are."""
    if isinstance(node, Constant):
        return not (isinstance(node.value, Bound) or np.any(node.value))
    if not isinstance(node, Apply):
        return node in zeros
    arguments = node.arguments
    if node.op == Op.EXP:
        match arguments:
            case [
                Apply(
                    op=Op.MULTIPLY,
                    arguments=[Apply(op=Op.LOG, arguments=[base]), Constant(value=float(p))],
                )
            ]:
                return p > 0 and vanishes(base, zeros)
    rule = algebra_of(node.op).keeps_zero
    deciding = {"first": arguments[:1], "branches": arguments[1:]}.get(rule, arguments[:2])
    return bool(rule) and (any if rule == "either" else all)(
        vanishes(a, zeros) for a in deciding
    )


def fold(
    term: Expr,
    dense: Operand,
    sparse: Operand,
    aggregate: int,
    weights: Table | None,
    are_close: bool,
    split: Split | None = None,
) -> Expr | None:
    """The fold of `term`, which is stated on the cells of `dense`, from the `sparse` rows.

    None if the columns where both rows are 0 might matter.
    """
    if aggregate not in (Aggregate.SUM, Aggregate.MAX):
        return None
    invariants: list[Expr] = []

    def as_input(node: Expr) -> Expr | None:
        if isinstance(node, Cell) and node.varies and node.operand is dense:
            return X if node.shape == Shape.BY_ROW else Y
        if isinstance(node, Constant):
            return fn.lookup(node.value, ATTRIBUTE, sparse.columns) if node.varies else node
        if node.varies and isinstance(node, Apply) and not callable(node.op):
            return None
        invariants.append(node)
        return Input(2 + len(invariants))

    cells = rebuild(term if weights is None else term * Constant(weights), as_input)
    if len(invariants) > MOST_INVARIANTS or any(node.varies for node in invariants):
        return None
    if not vanishes(cells, (X, Y)):
        return None
    is_shared = vanishes(cells, (X,)) and vanishes(cells, (Y,))
    exact = SparseFold(cells, sparse, aggregate, is_shared, invariants)
    total: Expr = exact
    if split is not None and not invariants:  # its rows may be close in the full columns alone
        full = split.fold_full(term, dense, aggregate, weights)
        if is_shared:
            rest = SparseFold(cells, split.rest, aggregate, True, ())
            total = Apply(COMBINERS[aggregate], rest, full)
        else:
            total = from_shared_cells(exact, weights, split.rest, full)
    elif not (is_shared or invariants or are_close):
        total = from_shared_cells(exact, weights, sparse)
    if weights is None:
        return total
    spoilt = derive(lambda w: 0.0 if np.isfinite(w).all() else np.nan, weights, is_table=False)
    return total + spoilt if spoilt else total  # 0 * inf is NaN


def from_shared_cells(
    exact: SparseFold, weights: Table | None, operand: Operand, full: Expr | None = None
) -> Expr:
    """Each row against zeros, corrected for the few cells that the two rows share.

    `full` is the fold of the columns that `operand` leaves out.
    """
    term, aggregate = exact.term, exact.aggregate
    x_alone = rebuild(term, lambda node: ZERO if node is Y else None)
    y_alone = rebuild(term, lambda node: ZERO if node is X else None)
    left, right = (
        against_zeros(alone, operand, aggregate).cells(0)[side]
        for side, alone in enumerate((x_alone, y_alone))
    )

    def shared(term: Expr) -> Expr:
        return SparseFold(term, operand, aggregate, True, ())

    if aggregate == Aggregate.MAX:  # wrong only if a shared cell gave a row its maximum
        alone, together = fn.at_least(left, right), shared(term)
        if full is not None:
            together = Apply(Op.MAXIMUM, together, full)
        hidden = shared(fn.at_least(x_alone, y_alone))
        is_sure = (hidden < alone) + (1 - (together < alone))
        return Repair(fn.at_least(alone, together), is_sure < 0.5, lambda: exact)
    value = (left + right) + shared(term - (x_alone + y_alone))
    if full is not None:
        value = value + full
    limit = fn.cancellation_limit(np.finfo(float))
    slack = abs(value) - (abs(left) * limit + abs(right) * limit)
    if weights is not None:
        # A mean's complement is the rest of the weight, which must be 0 where none is left.
        total = as_expr(derive(lambda w: float(w.sum()), weights, is_table=False))
        slack = fn.at_most(slack, Apply(Op.ABSDIFF, value, total) - total * limit**2)
    return Repair(value, Apply(Op.LARGER, slack, -1) < 0, lambda: exact)  # NaN becomes -1


def against_zeros(term: Expr, cells: Operand, aggregate: int) -> Operand:
    """For each row, the fold of a term that has only one of the two cells."""
    either = X + Y  # so that it does not matter on which side the row is
    term = rebuild(term, lambda node: either if node in (X, Y) else None)
    read, operand = cells.read, replace(cells, read=lambda _, rows: rows)
    program = compile_pairs(SparseFold(term, operand, aggregate, False, ()), single=False)

    def totals(bindings: Any, table: Any) -> Floats:
        rows = read(bindings, table)
        found = np.empty((rows.shape[0], 1))
        store(
            Pairs(program, bindings, rows, Stored([0, 0], [], [], rows.shape[1])),
            found,
            ONE_THREAD,
            True,
        )
        return found

    return Operand(1, totals)
