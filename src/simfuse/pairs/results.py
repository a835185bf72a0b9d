"""Where the result of a call goes: a new array, or the caller's `out`."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simfuse.engine.memory import allocate
from simfuse.inputs import frames
from simfuse.inputs.arrays.compressed import Bits, is_sparse
from simfuse.pairs.files import is_mapped_by, new_file, share_a_file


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
    arrays = list(arrays_under(inputs))
    if any(np.shares_memory(out, array) for array in arrays) or share_a_file(out, arrays):
        raise ValueError("out overlaps the input, which would be overwritten while in use")
    return out


def arrays_under(inputs: Iterable[Any]) -> Iterator[NDArray[Any]]:
    """The arrays in which the inputs keep their cells."""
    for given in inputs:
        X = frames.collected(given, "X")
        if isinstance(X, np.ndarray):
            yield np.asarray(X)
            if isinstance(mask := np.ma.getmask(X), np.ndarray):
                yield mask
        elif isinstance(X, list | tuple):
            yield from arrays_under(part for part in X if hasattr(part, "shape"))
        elif isinstance(X, Bits):
            yield X.packed
        elif is_sparse(X):
            parts = [getattr(X, name, None) for name in ("data", "indices", "indptr")]
            yield from arrays_under([*parts, getattr(X, "coords", ())])
        elif frames.is_frame(X):
            yield from arrays_of_frame(X)


def arrays_of_frame(frame: Any) -> Iterator[NDArray[Any]]:
    import narwhals.stable.v2 as nw

    if frames.is_pandas(frame):
        top = frame.iloc[:1]
        if np.may_share_memory(top.to_numpy(), top.to_numpy()):  # one block, and no copy
            yield frame.to_numpy()
            return
    for position in range(frame.shape[1]):
        column = frames.frame_column(frame, position)
        is_plain = column.dtype.is_numeric() or column.dtype == nw.Boolean
        if is_plain and column.dtype not in (nw.Decimal, nw.Int128, nw.UInt128):
            yield column.to_numpy()


def result_shape(tables: Sequence[Any]) -> tuple[int, ...]:
    n = tables[0].shape[0]
    return (n * (n - 1) // 2,) if len(tables) == 1 else (n, tables[1].shape[0])


def arrays_of(tables: Sequence[Any]) -> Iterator[Any]:
    for table in tables:
        yield from arrays_of(table.parts) if hasattr(table, "parts") else [table.values]


def destination(
    out: Any, tables: Sequence[Any], dtype: np.dtype[Any], inputs: Sequence[Any]
) -> AbstractContextManager[NDArray[Any]]:
    """A new array, the array `out`, or a new file that appears if the block succeeds."""
    shape = result_shape(tables)
    if out is None:
        return nullcontext(allocate(shape, dtype))
    if not isinstance(out, str | os.PathLike):
        return nullcontext(check_out(out, shape, dtype, [*inputs, *arrays_of(tables)]))
    if is_mapped_by(out, arrays_under([*inputs, *arrays_of(tables)])):
        raise ValueError(f"out is the input's own file, {str(out)!r}, and would replace it")
    return new_file(out, shape, dtype)
