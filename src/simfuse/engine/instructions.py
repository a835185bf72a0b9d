"""The steps of a program, and the registers that they get."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from simfuse.engine.bound import Bound
from simfuse.engine.contract import Aggregate, Kind, Shape
from simfuse.engine.expression import Table

INPUT_COUNT = 6  # of the program for a SparseFold's term


@dataclass(slots=True)
class Instruction:
    """As in contract.pxd. Until `allocate`, a register is a step's number."""

    kind: int
    shape: int = Shape.BY_PAIR
    op: int = 0
    arguments: Sequence[int] = ()
    target: int = -1
    operands: tuple[int, int] = (0, 0)
    aggregate: int = Aggregate.SUM
    omit: bool = False
    count: int = 0
    span: int = 0
    value: float | Bound = 0.0
    tables: Sequence[Table | None] = ()
    function: Callable[..., Any] | None = None
    overwrites: int | None = None  # the argument whose register takes the result


def allocate(steps: list[Instruction], result: int) -> list[int]:
    """Rewrites step numbers as registers, using each again once its value is dead."""
    home = list(range(len(steps)))  # the step that first claimed each value's register
    last_use = home.copy()
    loop_start = loop_end = -1
    for number, step in enumerate(steps):
        if step.kind == Kind.INPUT:
            last_use[number] = INPUT_COUNT
        if step.kind == Kind.LOOP:
            loop_start, loop_end = number, number + step.span
        if step.overwrites is not None:
            home[number] = home[step.arguments[step.overwrites]]
        for argument in step.arguments:
            # A value from ahead of a loop is read again in each round.
            until = max(number, loop_end + 1) if home[argument] < loop_start else number
            last_use[home[argument]] = max(last_use[home[argument]], until)
    if steps[-1].kind != Kind.EMIT:
        last_use[home[result]] = len(steps)

    registers, count = [-1] * len(steps), 0
    free: list[int] = []
    live: list[int] = []
    for number, step in enumerate(steps):
        if home[number] != number:
            registers[number] = registers[home[number]]
        elif step.kind not in (Kind.LOOP, Kind.EMIT, Kind.EMIT_ROOT, Kind.FORESTALL):
            is_map = step.kind in (Kind.MAP, Kind.TABLE)
            for value in live.copy():
                # A map may write over an argument only if both have the same layout.
                in_place = is_map and steps[value].shape == step.shape
                if last_use[value] < number + in_place:
                    live.remove(value)
                    free.append(registers[value])
            if not free:
                free.append(count)
                count += 1
            registers[number] = free.pop()
            live.append(number)
        step.target = registers[number]
        step.arguments = [registers[argument] for argument in step.arguments]
    return registers
