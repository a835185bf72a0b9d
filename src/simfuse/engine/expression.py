"""Formulas over a pair of rows. A measure states one, and the engine evaluates it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from simfuse.engine.bound import Bound
from simfuse.engine.contract import Aggregate, Preparation, Shape, Side
from simfuse.engine.isa import Op

Floats: TypeAlias = NDArray[np.float64]
Value: TypeAlias = "Expr | float | Bound"
Table: TypeAlias = "Floats | Bound"  # a number for each attribute


@dataclass(eq=False, slots=True)
class Operand:
    """A matrix that the kernels pack. It holds no rows: `read(bindings, table)` gets them."""

    columns: int
    read: Callable[..., Any]
    preparation: int = Preparation.AS_IS
    weights: Floats | None = None  # of the preparation's mean and norm
    spreads_gaps: bool = False
    is_lazy: bool = False  # `read` also takes a tile's rows, and gives only those
    is_sparse: bool = False  # `read` gives a CSR array, for a SparseFold

    @property
    def depth(self) -> int:
        if self.preparation & Preparation.SECOND_LINES:
            return 2 * self.columns
        return -(-self.columns // 64) if self.preparation == Preparation.BITS else self.columns

    def cells(self, line: int | None = None) -> tuple[Expr, Expr]:
        """Both rows' values at `line`, or at the attribute that a fold has reached."""
        return Cell(self, Side.LEFT, line), Cell(self, Side.RIGHT, line)

    def statistics(self) -> tuple[Expr, Expr]:
        """What the preparation found for each of the two rows."""
        return self.cells(self.depth + 1)


class Expr:
    """A node. `varies` says that its value depends on the attribute of an enclosing fold."""

    __slots__ = ("shape", "varies")
    __array_ufunc__ = None  # so that NumPy scalars defer to the operators below
    shape: int
    varies: bool

    def __add__(self, other: Value) -> Expr:
        return Apply(Op.ADD, self, other)

    def __radd__(self, other: Value) -> Expr:
        return Apply(Op.ADD, other, self)

    def __sub__(self, other: Value) -> Expr:
        return Apply(Op.SUBTRACT, self, other)

    def __rsub__(self, other: Value) -> Expr:
        return Apply(Op.SUBTRACT, other, self)

    def __mul__(self, other: Value) -> Expr:
        if not isinstance(other, Expr) and other == 1:
            return self
        return Apply(Op.MULTIPLY, self, other)

    __rmul__ = __mul__

    def __truediv__(self, other: Value) -> Expr:
        if not isinstance(other, Expr) and other == 1:
            return self
        return Apply(Op.DIVIDE, self, other)

    def __rtruediv__(self, other: Value) -> Expr:
        return Apply(Op.DIVIDE, other, self)

    def __neg__(self) -> Expr:
        return Apply(Op.SUBTRACT, 0, self)

    def __abs__(self) -> Expr:
        return Apply(Op.ABS, self)

    def __lt__(self, other: Value) -> Expr:
        return Apply(Op.LESS, self, other)

    def __gt__(self, other: Value) -> Expr:
        return Apply(Op.LESS, other, self)


class Constant(Expr):
    """A number, or one number for each attribute."""

    __slots__ = ("value",)

    def __init__(self, value: float | Table) -> None:
        self.value, self.shape = value, Shape.SCALAR
        self.varies = value.is_table if isinstance(value, Bound) else np.ndim(value) > 0


def as_expr(value: Value | Floats) -> Expr:
    return value if isinstance(value, Expr) else Constant(value)


class Cell(Expr):
    __slots__ = ("line", "operand")

    def __init__(self, operand: Operand, side: int, line: int | None) -> None:
        self.operand, self.line = operand, line
        self.shape = Shape.BY_ROW if side == Side.LEFT else Shape.BY_COLUMN
        self.varies = line is None


class Apply(Expr):
    """One of the kernels' operations, or a Python function that broadcasts over arrays."""

    __slots__ = ("arguments", "op")

    def __init__(self, op: int | Callable[..., Any], *arguments: Value | Floats) -> None:
        self.op, self.arguments = op, [as_expr(argument) for argument in arguments]
        self.shape = Shape.BY_PAIR if callable(op) else Shape.SCALAR
        self.varies = False
        for argument in self.arguments:
            self.shape |= argument.shape
            self.varies |= argument.varies


class Tabulated(Apply):
    """One of the operations that read a table of `count` entries, or a tuple of them."""

    __slots__ = ("count", "table")
    op: int

    def __init__(self, op: int, table: Any, count: int, *arguments: Expr) -> None:
        super().__init__(op, *arguments)
        self.table, self.count = table, count


class Summable(Apply):
    """A `term` whose sum over dense rows the kernels have as that of `shortcut`."""

    __slots__ = ("shortcut",)

    def __init__(self, term: Expr, shortcut: Apply) -> None:
        assert type(term) is Apply
        super().__init__(term.op, *term.arguments)
        self.shortcut = shortcut


class Fold(Expr):
    """Aggregates `term` over `count` attributes, or over those where `present` is 1.

    If it `is_nested`, `weights` has a row for each attribute of an enclosing fold.
    """

    __slots__ = ("aggregate", "count", "levels", "present", "term", "weights")

    def __init__(
        self,
        term: Expr,
        count: int,
        aggregate: int = Aggregate.SUM,
        weights: Table | None = None,
        levels: Floats | None = None,
        present: Expr | None = None,
        is_nested: bool = False,
    ) -> None:
        self.term, self.count, self.aggregate = term, count, aggregate
        self.weights, self.levels, self.present = weights, levels, present
        self.shape, self.varies = Shape.BY_PAIR, is_nested


class Stored(Expr):
    """A value that an earlier pass has left in a vector: see `store.map_values`."""

    __slots__ = ()

    def __init__(self) -> None:
        self.shape, self.varies = Shape.BY_PAIR, False


class Input(Expr):
    """In a SparseFold's term: 0 is x, 1 is y, 2 the attribute, and then the invariants."""

    __slots__ = ("number",)

    def __init__(self, number: int) -> None:
        self.number, self.shape, self.varies = number, Shape.BY_COLUMN, False


class SparseFold(Expr):
    """The sum or maximum of `term` over the cells stored in either row; if `shared`, both."""

    __slots__ = ("aggregate", "invariants", "operand", "shared", "term")

    def __init__(
        self,
        term: Expr,
        operand: Operand,
        aggregate: int,
        shared: bool,
        invariants: Sequence[Expr],
    ) -> None:
        self.term, self.operand, self.aggregate = term, operand, aggregate
        self.shared, self.invariants = shared, invariants
        self.shape, self.varies = Shape.BY_PAIR, False


class Repair(Expr):
    """`value`, but `careful()` for the pairs where `suspect` is 1.

    Without `suspect`, that is every pair of a tile in which some step has overflowed or
    underflowed. `careful` gives an expression or a whole program, and is called only
    if a pair needs it. A careful value below `sure` must prove that its pair is suspect:
    a tile of such pairs then does without `value`.
    """

    __slots__ = ("careful", "sure", "suspect", "value")

    def __init__(
        self,
        value: Expr,
        suspect: Expr | None,
        careful: Callable[[], Any],
        sure: float | None = None,
    ) -> None:
        self.value, self.suspect, self.careful, self.sure = value, suspect, careful, sure
        self.shape, self.varies = Shape.BY_PAIR, False


def rebuild(node: Expr, swap: Callable[[Expr], Expr | None]) -> Expr:
    """A copy, in which each node that `swap` has a replacement for is replaced."""
    copies: dict[Expr, Expr] = {}
    # A long chain, such as a sum of many parts, must not recurse once per link.
    pending = [(node, False)]
    while pending:
        top, is_ready = pending.pop()
        if top in copies:
            continue
        made = None if is_ready else swap(top)
        if made is not None or not isinstance(top, Apply):
            copies[top] = made or top
        elif not is_ready:
            pending += [(top, True), *((a, False) for a in reversed(top.arguments))]
        elif isinstance(top, Tabulated):
            copies[top] = Tabulated(
                top.op, top.table, top.count, *(copies[a] for a in top.arguments)
            )
        else:
            copies[top] = Apply(top.op, *(copies[a] for a in top.arguments))
    return copies[node]


def from_stored(value: Expr, stored: Expr | None) -> Expr:
    """`value` as a function of the stored values, if it needs nothing else of the rows."""
    others = []

    def swap(node: Expr) -> Expr | None:
        if node is not stored and not isinstance(node, Apply | Constant):
            others.append(node)
        return Stored() if node is stored else None

    finished = stored and rebuild(value, swap)
    return finished if finished and not others else value
