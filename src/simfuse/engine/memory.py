"""Refuses a result that cannot fit, before the system runs out of memory filling it."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simfuse.engine.containers import memory_left

ALWAYS_FITS = 1 << 26  # bytes
WAYS_OUT = (
    "For a part of it, use kneighbors or radius_neighbors. For all of it, pass out= a path to "
    "write a file, take it in slices with pdist_chunks, or halve it with dtype=np.float32."
)


def available_bytes() -> int:
    """Memory and swap that are free, within the container's limit."""
    import psutil

    if not psutil.LINUX:  # the others make room on demand, and fail cleanly
        return psutil.virtual_memory().total
    free = psutil.virtual_memory().available + psutil.swap_memory().free
    return int(min(free, memory_left()))


def describe_size(size: int) -> str:
    if size > 1e30:  # which a float need not hold
        return "over 10^30 bytes"
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:.1f} MB"


def too_large(size: int, advice: str) -> MemoryError:
    return MemoryError(
        f"The result needs {describe_size(size)}, more than is available. {advice}"
    )


def check_room(size: int, advice: str) -> None:
    if size > ALWAYS_FITS and size > available_bytes():
        raise too_large(size, advice)


def allocate(
    shape: tuple[int, ...], dtype: np.dtype[Any], advice: str = WAYS_OUT
) -> NDArray[Any]:
    size = math.prod(shape) * dtype.itemsize
    check_room(size, advice)
    try:
        return np.empty(shape, dtype)
    except MemoryError:  # a limit on the address space, say
        raise too_large(size, advice) from None
