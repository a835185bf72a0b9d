from typing import Any

from numpy.typing import NDArray

def expand(condensed: NDArray[Any], square: NDArray[Any], top: int, bottom: int) -> None: ...
def condense(
    square: NDArray[Any], condensed: NDArray[Any], top: int, bottom: int, check: bool
) -> bool: ...
