from typing import Any

from numpy.typing import NDArray

def find_unlike(
    square: NDArray[Any], top: int, bottom: int, share: float, amount: float
) -> tuple[int, int] | None: ...
