"""Turns an expression into a program: a list of steps on tile-sized registers."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from simfuse.engine import functions as fn
from simfuse.engine import isa
from simfuse.engine.bound import Bindings, Bound, derive, item
from simfuse.engine.contract import Aggregate, Kind, Preparation, Shape
from simfuse.engine.driver import Program
from simfuse.engine.expression import (
    Apply,
    Cell,
    Constant,
    Expr,
    Fold,
    Input,
    Operand,
    Repair,
    SparseFold,
    Stored,
    Summable,
    Table,
    Tabulated,
    Value,
)
from simfuse.engine.instructions import INPUT_COUNT, Instruction, allocate
from simfuse.engine.isa import Op

# Rough nanoseconds per vector, to size blocks of work and to decide on threads.
MAP_COST, FOLD_COST, STORE_COST, PACK_COST, CALL_COST = 0.3, 0.2, 2.0, 1.0, 50.0
TABLE_COST = 8.0

# Up to how many attributes, a tile of (rows, columns). Narrow data is bound by writing the
# result, which likes long runs; wide data by reading the rows, which likes squares.
TILES = [(8, (4, 256)), (48, (8, 256)), (math.inf, (64, 64))]
SPARSE_TILE = (4, 1024)  # each stored cell costs one search for each tile that it is in
PYTHON_TILE = (64, 256)  # large enough to hide the cost of a Python call
BYTE_TILE = (96, 64)  # tall, since the products are quicker than memory
LAZY_CELLS = 1 << 20
WIDEST_SINGLE = 1536  # columns: the rounding of longer float32 sums could pass 2e-6

COMBINERS: dict[int, int] = {
    Aggregate.SUM: Op.ADD,
    Aggregate.MAX: Op.MAXIMUM,
    Aggregate.MAX_MIN: Op.MAXIMUM,
    Aggregate.MIN: Op.MINIMUM,
    Aggregate.MIN_MAX: Op.MINIMUM,
}


def compile_pairs(expression: Expr, single: bool) -> Program:
    """A program that hands the sink one value for each pair."""
    compiler = Compiler(single)
    if isinstance(expression, Repair) and expression.suspect is None:
        root = expression.value
        if isinstance(root, Apply) and root.op == Op.SQRT:
            # Searches root only the pairs that they keep, and a store hides the root's latency.
            square = compiler.per_pair(compiler.lower(root.arguments[0]))
            compiler.add(Instruction(Kind.EMIT_ROOT, arguments=[square]))
    result = compiler.per_pair(compiler.lower(expression))
    compiler.emit(result)
    return compiler.finish(result)


def compile_attributes(term: Expr, count: int, spreads_gaps: bool) -> Program:
    """A program that hands the sink `term` for each pair, one attribute after another."""
    compiler = Compiler(single=False)
    compiler.loop([term], count, lambda values: compiler.emit(compiler.per_pair(values[0])))
    compiler.steps[-1].omit = not spreads_gaps
    return compiler.finish(0)


def compile_careful(careful: Callable[[], Expr | Program], single: bool) -> Program:
    value, compiler = careful(), Compiler(single)
    if isinstance(value, Program):
        return value
    compiler.cost = MAP_COST  # its values go to a register, not to memory
    return compiler.finish(compiler.per_pair(compiler.lower(value)))


def compile_cells(term: Expr) -> Program:
    """A SparseFold's term. The kernel finds its inputs as the first steps."""
    compiler = Compiler(single=False)
    for _ in range(INPUT_COUNT):
        compiler.add(Instruction(Kind.INPUT, Shape.BY_COLUMN))
    return compiler.finish(compiler.lower(term))


class Compiler:
    def __init__(self, single: bool) -> None:
        self.single, self.kernels = single, isa.kernels(single)
        self.steps: list[Instruction] = []
        self.operands: dict[Operand, int] = {}
        self.lowered: dict[Expr, int] = {}
        self.cost, self.repeats = STORE_COST, 1

    def add(self, step: Instruction, cost: float = 0.0) -> int:
        self.steps.append(step)
        self.cost += cost * self.repeats
        return len(self.steps) - 1

    def emit(self, value: int) -> None:
        self.add(Instruction(Kind.EMIT, arguments=[value]), MAP_COST)

    def operand(self, operand: Operand) -> int:
        return self.operands.setdefault(operand, len(self.operands))

    def copy(self, value: int) -> int:
        return self.add(Instruction(Kind.MAP, op=Op.LARGER, arguments=[value, value]), MAP_COST)

    def per_pair(self, value: int) -> int:
        return value if self.steps[value].shape == Shape.BY_PAIR else self.copy(value)

    def lower(self, node: Expr) -> int:
        # A long chain, such as a sum of many parts, must not recurse once per link.
        pending = [node]
        while pending:
            top = pending[-1]
            if top not in self.lowered:
                if isinstance(top, Apply):
                    waiting = next((a for a in top.arguments if a not in self.lowered), None)
                    if waiting is not None:
                        pending.append(waiting)
                        continue
                self.lowered[top] = self.lower_one(top)
            pending.pop()
        return self.lowered[node]

    def lower_one(self, node: Expr) -> int:
        if isinstance(node, Apply):
            arguments = [self.lowered[argument] for argument in node.arguments]
            if isinstance(node, Tabulated):
                step = Instruction(Kind.TABLE, node.shape, node.op, arguments, count=node.count)
                step.tables = list(node.table) if type(node.table) is tuple else [node.table]
                return self.add(step, TABLE_COST)
            if callable(node.op):
                step = Instruction(Kind.CALL, arguments=arguments, function=node.op)
                if compares_cells(node):
                    left: Any = node.arguments[0]
                    operand = self.operand(left.operand)
                    step.operands, step.count = (operand, operand), 1
                return self.add(step, CALL_COST)
            cost = (isa.algebra_of(node.op).cost or MAP_COST) * (node.shape == Shape.BY_PAIR)
            return self.add(Instruction(Kind.MAP, node.shape, node.op, arguments), cost)
        if isinstance(node, Constant):
            held: Any = {"tables": [node.value]} if node.varies else {"value": node.value}
            return self.add(Instruction(Kind.CONSTANT, node.shape, **held))
        if isinstance(node, Cell):
            line = -1 if node.line is None else node.line
            operands = (self.operand(node.operand), 0)
            return self.add(Instruction(Kind.CELL, node.shape, operands=operands, count=line))
        if isinstance(node, Fold):
            if node.count == 1 and not node.term.varies:
                return self.lower(weighted_term(node))
            fused = self.fused_fold(node)
            return self.general_fold(node) if fused is None else fused
        if isinstance(node, Stored):
            return self.add(Instruction(Kind.STORED), STORE_COST)
        if isinstance(node, Input):
            return node.number
        if isinstance(node, SparseFold):
            invariants = [self.per_pair(self.lower(value)) for value in node.invariants]
            step = Instruction(Kind.SPARSE_FOLD, op=node.shared, arguments=invariants)
            step.operands, step.aggregate = (self.operand(node.operand), 0), node.aggregate
            step.function = functools.partial(compile_cells, node.term)
            return self.add(step, MAP_COST)
        assert isinstance(node, Repair)
        return self.repair(node) if node.sure is None else self.forestalled(node, node.sure)

    def forestalled(self, node: Repair, sure: float) -> int:
        # The steps between share no value with the rest: they may be skipped, or find
        # their registers written over by an attempt that failed.
        start = self.add(Instruction(Kind.FORESTALL, value=sure))
        outside, self.lowered = self.lowered, {}
        end = self.repair(node)
        self.lowered, self.steps[start].span = outside, end - start
        return end

    def repair(self, node: Repair) -> int:
        known = len(self.steps)
        value = self.lower(node.value)
        shared = value < known or list(self.lowered.values()).count(value) > 1
        arguments, limit = [self.per_pair(value)], 0.0
        if node.suspect is not None:
            tested, limit = as_threshold(node.suspect)
            arguments.append(self.per_pair(self.lower(tested)))
        # The repair works in place, so nothing else may go on reading that register.
        if shared:
            arguments[0] = self.copy(arguments[0])
        else:
            del self.lowered[node.value]
        program = functools.partial(compile_careful, node.careful, self.single)
        step = Instruction(Kind.REPAIR, arguments=arguments, value=limit, function=program)
        step.overwrites = 0
        return self.add(step)

    def fused_fold(self, fold: Fold) -> int | None:
        """The register-tiled loop, if the kernels have one for this term and aggregate."""
        term, omit = fold.term, fold.present is not None
        if isinstance(term, Summable):
            term = term.shortcut
        if type(term) is not Apply or callable(term.op):
            return None
        if not (self.kernels.is_fused(term.op, fold.aggregate, omit) and compares_cells(term)):
            return None
        arguments: list[Any] = term.arguments
        x, y, *rest = arguments
        if not all(isinstance(argument, Constant) for argument in rest):
            return None
        tables = [c.value if c.varies else derive(np.full, fold.count, c.value) for c in rest]
        first, second, *_ = *tables, None, None
        weights, levels = fold.weights, fold.levels
        if levels is not None and weights is None:
            weights = np.ones(fold.count)
        if levels is None and weights is not None and fold.aggregate == Aggregate.MIN:
            levels = np.zeros(fold.count)
        left, right = x.operand, y.operand
        if added := self.kernels.preparation_for(term.op, weights is not None, fold.count):
            allowed = Preparation.UNIT_SUM if added & Preparation.SECOND_LINES else 0
            if left is not right or left.preparation not in (Preparation.AS_IS, allowed):
                return None
            left = right = replace(left, preparation=left.preparation | added)
        step = Instruction(
            Kind.FOLD,
            op=term.op,
            operands=(self.operand(left), self.operand(right)),
            aggregate=fold.aggregate,
            omit=omit,
            count=fold.count,
            span=fold.count if fold.varies else 0,
            value=max(identity(fold.aggregate), 0.0),  # no fused maximum has negative terms
            tables=[weights, first, levels if second is None else second],
        )
        return self.add(step, fold.count * (isa.algebra_of(term.op).cost or FOLD_COST))

    def general_fold(self, fold: Fold) -> int:
        """Any other fold: for each attribute, a map of the term over the whole tile."""
        op, empty = COMBINERS[fold.aggregate], self.lower(Constant(identity(fold.aggregate)))
        total, carried = self.copy(empty), []
        if self.single and op == Op.ADD and fold.count > self.kernels.run_length:
            carried = [total, self.copy(empty), self.copy(empty)]  # see `run_loop`

        term = weighted_term(fold)
        # A sum of products adds each in one step, and so to the same bits as a fused loop.
        adds_product = op == Op.ADD and is_product(term)
        parts = term.arguments if isinstance(term, Apply) and adds_product else [term]

        def accumulate(values: list[int]) -> None:
            step = Instruction(Kind.MAP, op=Op.MULTIPLY_ADD if adds_product else op)
            step.arguments, step.overwrites = [*values, total], -1
            self.add(step, MAP_COST)

        self.loop(parts, fold.count, accumulate, carried)
        for earlier in carried[1:]:
            total = self.add(Instruction(Kind.MAP, op=op, arguments=[total, earlier]), MAP_COST)
        return total

    def loop(
        self,
        terms: list[Expr],
        count: int,
        consume: Callable[[list[int]], None],
        carried: Sequence[int] = (),
    ) -> None:
        for term in terms:
            self.hoist(term, set())
        start = self.add(Instruction(Kind.LOOP, arguments=carried, count=count))
        outside, repeats = dict(self.lowered), self.repeats
        self.repeats *= count
        consume(list(map(self.lower, terms)))
        self.lowered, self.repeats = outside, repeats
        self.steps[start].span = len(self.steps) - 1 - start

    def hoist(self, node: Expr, seen: set[Expr]) -> None:
        """Lowers what is the same for every attribute, ahead of the loop."""
        if not node.varies:
            self.lower(node)
        elif isinstance(node, Apply) and node not in seen:
            seen.add(node)
            for argument in node.arguments:
                self.hoist(argument, seen)

    def choose_tile(self, depth: int) -> tuple[int, int]:
        if any(operand.is_lazy for operand in self.operands):
            # As large as memory allows, since Python makes each tile's rows dense.
            side = min(max(LAZY_CELLS // (depth + 1) // 32 * 32, 32), 256)
            return side, side
        if any(operand.is_sparse for operand in self.operands):
            return SPARSE_TILE
        if any(operand.preparation == Preparation.BYTES for operand in self.operands):
            return BYTE_TILE
        kinds = {step.kind for step in self.steps}
        if Kind.STORED in kinds:
            return 1, PYTHON_TILE[0] * PYTHON_TILE[1] if Kind.CALL in kinds else 512
        if Kind.CALL in kinds:
            return PYTHON_TILE
        if Kind.LOOP in kinds:  # many passes over several registers, which should stay in L1
            return (16, 64) if self.single else (8, 64)
        rows, columns = next(tile for most, tile in TILES if depth <= most)
        if self.single:
            return max(rows, 16), columns * (1 if rows < 16 else 2)
        return rows, columns

    def finish(self, result: int) -> Program:
        registers = allocate(self.steps, result)
        packed = [operand for operand in self.operands if not operand.is_sparse]
        tile = self.choose_tile(sum(operand.depth for operand in packed))
        lanes = self.kernels.lanes
        return Program(
            self.kernels,
            np.dtype(np.float32 if self.single else np.float64),
            self.steps,
            list(self.operands),
            registers[result],
            tile,
            (self.cost / lanes, PACK_COST * sum(o.columns + 8 for o in packed) / 4 + 1),
        )


def compares_cells(term: Apply) -> bool:
    """Whether its first two arguments are the left and the right cell of a fold's attribute."""
    cells = [a.shape for a in term.arguments[:2] if isinstance(a, Cell) and a.varies]
    return cells == [Shape.BY_ROW, Shape.BY_COLUMN]


def is_product(term: Expr) -> bool:
    return type(term) in (Apply, Summable) and getattr(term, "op", None) == Op.MULTIPLY


def as_threshold(suspect: Expr) -> tuple[Expr, float]:
    """A value and a limit, such that the suspect pairs are those below it."""
    if isinstance(suspect, Apply) and suspect.op == Op.LESS:
        value, limit = suspect.arguments
        if isinstance(limit, Constant) and isinstance(limit.value, float | int):
            return value, float(limit.value)
    return -suspect, 0.0


def identity(aggregate: int) -> float:
    return {Op.ADD: 0.0, Op.MAXIMUM: -math.inf, Op.MINIMUM: math.inf}[COMBINERS[aggregate]]


def weighted_term(fold: Fold) -> Expr:
    """What one attribute brings to the fold: see `Aggregate` in contract.pxd."""
    term = fold.term if fold.weights is None else fold.term * per_attribute(fold.weights, fold)
    if fold.levels is not None:
        level = per_attribute(fold.levels, fold)
        if fold.aggregate == Aggregate.MIN:
            term = term + level
        else:
            limit = fn.at_most if fold.aggregate == Aggregate.MAX_MIN else fn.at_least
            term = limit(term, level)
    if fold.present is None:
        return term
    return fn.where(fold.present, term, identity(fold.aggregate))


def per_attribute(values: Table, fold: Fold) -> Value:
    """A fold of one attribute runs in no loop."""
    return item(values, 0, is_table=False) if fold.count == 1 else Constant(values)


def fits_single(program: Program) -> Bound:
    if program.fit is None:
        check = functools.partial(has_single_range, program.operands, program.steps)
        program.fit = Bound(check, all(bound.is_fixed for *_, bound in program.slots))
    return program.fit


def has_single_range(
    operands: list[Operand], steps: list[Instruction], bindings: Bindings
) -> bool:
    """Whether float32 has the range and the digits for a program. Bits need 64-bit lanes."""
    for operand in operands:
        is_bits = operand.preparation in (Preparation.BITS, Preparation.WORDS)
        if is_bits or operand.columns > WIDEST_SINGLE:
            return False
    for step in steps:
        value = bindings.of(step.value)
        if value and math.isfinite(value) and not 1e-38 < abs(value) < 1e38:
            return False
        for table in map(bindings.of, step.tables):
            if table is not None and step.kind != Kind.TABLE:
                sizes = np.abs(table[np.isfinite(table) & (table != 0)])
                if sizes.size and not 1e-15 < sizes.min() <= sizes.max() < 1e15:
                    return False
    return True
