"""Where the result of a call goes: a new array, or the caller's `out`."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds
from numpy.typing import DTypeLike, NDArray

from simfuse.engine.memory import allocate as allocate

FLOAT32, FLOAT64 = np.dtype(np.float32), np.dtype(np.float64)


def result_dtype(dtype: DTypeLike | None, out: Any = None) -> np.dtype[Any]:
    if dtype is None:
        return (
            FLOAT32 if out is not None and getattr(out, "dtype", None) == FLOAT32 else FLOAT64
        )
    try:
        wanted = np.dtype(dtype)
    except TypeError:
        raise TypeError(f"dtype must be float32 or float64, not {dtype!r}") from None
    if wanted not in (FLOAT32, FLOAT64):
        raise ValueError(f"dtype must be float32 or float64, not {wanted}")
    return wanted


def share_a_file(first: Any, second: Any) -> bool:
    """Two maps of one file have different addresses, but the same bytes."""
    if not (getattr(first, "filename", None) and getattr(second, "filename", None)):
        return False
    if os.path.realpath(first.filename) != os.path.realpath(second.filename):
        return False
    (a, b), (c, d) = (
        np.array(byte_bounds(m)) - byte_bounds(root_map(m))[0] + m.offset
        for m in (first, second)
    )
    return bool(a < d and c < b)


def root_map(array: Any) -> Any:
    while isinstance(array.base, np.ndarray):
        array = array.base
    return array


def check_out(
    out: Any, shape: tuple[int, ...], dtype: np.dtype[Any], inputs: Sequence[Any]
) -> NDArray[Any]:
    if not isinstance(out, np.ndarray) or np.ma.isMaskedArray(out):
        raise TypeError(f"out must be a NumPy array or a path, not {type(out).__name__}")
    if out.shape != shape:
        raise ValueError(f"out has incorrect shape {out.shape}: the result's is {shape}")
    if out.dtype != dtype:
        raise ValueError(f"out must have dtype {dtype}, not {out.dtype}")
    if not (out.flags.c_contiguous and out.flags.aligned):
        raise ValueError("out must be C-contiguous and aligned")
    if not out.flags.writeable:
        raise ValueError("out is read-only")
    for values in inputs:
        if isinstance(values, np.ndarray) and (
            np.shares_memory(out, values) or share_a_file(out, values)
        ):
            raise ValueError("out overlaps the input, which would be overwritten while in use")
    return out


def result_shape(tables: Sequence[Any]) -> tuple[int, ...]:
    n = tables[0].shape[0]
    return (n * (n - 1) // 2,) if len(tables) == 1 else (n, tables[1].shape[0])


def arrays_of(tables: Sequence[Any]) -> Iterator[Any]:
    for table in tables:
        yield from arrays_of(table.parts) if hasattr(table, "parts") else [table.values]


def deliver(
    fill: Callable[[NDArray[Any]], object],
    out: Any,
    tables: Sequence[Any],
    dtype: np.dtype[Any],
    inputs: Sequence[Any],
) -> NDArray[Any]:
    """Has `fill` write the result to a new array, to a new file or to the array `out`."""
    shape = result_shape(tables)
    if out is None:
        result = allocate(shape, dtype)
    elif isinstance(out, str | os.PathLike):
        from simfuse.files import new_file

        with new_file(out, shape, dtype) as mapped:
            fill(mapped)
        return mapped
    else:
        result = check_out(out, shape, dtype, [*inputs, *arrays_of(tables)])
    fill(result)
    return result
