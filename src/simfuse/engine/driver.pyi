from typing import Any

import numpy as np
from numpy.typing import NDArray

from simfuse.engine.bound import Bound
from simfuse.engine.expression import Operand
from simfuse.engine.instructions import Instruction

class Program:
    steps: list[Instruction]
    operands: list[Operand]
    fit: Bound | None
    slots: list[tuple[int, int, int, Bound]]
    dtype: np.dtype[Any]
    pair_cost: float
    row_cost: float
    calls_python: bool
    reads_stored: bool
    def __init__(
        self,
        module: Any,
        dtype: np.dtype[Any],
        steps: list[Instruction],
        operands: list[Operand],
        result: int,
        tile: tuple[int, int],
        costs: tuple[float, float],
    ) -> None: ...

class Job:
    program: Program
    duration: float
    goes_by_row: bool
    triangle: bool
    n_left: int
    n_right: int
    tile_rows: int
    tile_columns: int
    panel_rows: int
    keeps_panels: bool
    pair_count: int
    candidate_count: int
    pair_cost: float
    def __init__(self, program: Program, pairs: tuple[Any, ...]) -> None: ...
    def has_panels_to_keep(self) -> bool: ...
    def make_resident(self) -> bool: ...
    def pack(self, start: int, stop: int) -> None: ...
    def share_panels(self) -> None: ...
    def read_from(
        self, stored: NDArray[np.float64], top: int = ..., start: int = ...
    ) -> None: ...
    def attach(self, kind: str, state: tuple[Any, ...], bounds: Any = ...) -> None: ...
    def finish(self, top: int, bottom: int) -> None: ...

class Worker:
    def __init__(self, job: Job) -> None: ...
    def run(self, top: int, bottom: int, start: int, stop: int) -> memoryview: ...
    def failure(self) -> BaseException: ...
    def addresses(self) -> tuple[int, int]: ...

def prepare_sparse(module: Any, matrix: Any, preparation: int, weights: Any) -> list[Any]: ...
