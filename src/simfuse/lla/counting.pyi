from typing import Any

from numpy.typing import NDArray

def count_agreements(
    codes: NDArray[Any], order: NDArray[Any], others: NDArray[Any], ordered: bool
) -> list[int]: ...
def sum_by_merge(
    z: NDArray[Any],
    top: int,
    bottom: int,
    mean: float,
    places: NDArray[Any],
    joins: NDArray[Any],
    by_merge: NDArray[Any],
    by_row: NDArray[Any],
) -> float: ...
