from typing import Any

from numpy.typing import NDArray

from simfuse.engine.expression import Floats
from simfuse.engine.schedule import Indices

class Graph:
    def __init__(self, n: int, parts: list[NDArray[Any]]) -> None: ...
    def totals(self, weights: Indices) -> Indices: ...
    def leaders(self, order: Indices) -> Indices: ...

def pick_farthest(
    values: Floats, gaps: Floats, floor: float, ties: int, most: int
) -> tuple[Indices, Floats]: ...
