"""Runs a program over all pairs, into one of the kernels' sinks.

`left` and `right` are the rows; with `right=None` the pairs are i < j of `left`.
"""

from __future__ import annotations

import bisect
import functools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from simfuse.engine import memory
from simfuse.engine.compiler import compile_pairs
from simfuse.engine.driver import Job, Program
from simfuse.engine.expression import Expr, Floats, Stored
from simfuse.engine.progress import progress_bar
from simfuse.engine.schedule import Block, Options, cut, pairs_in, prepare, run, run_blocks

FEW_ROWS = 24


def store(
    program: Program,
    left: Any,
    right: Any,
    out: NDArray[Any],
    options: Options,
    finds_nan: bool = False,
) -> int | None:
    """Fills `out`: a C-contiguous float array, condensed or rectangular.

    With `finds_nan`, returns the flat index of its first NaN, if it has one.
    """
    if program.reads_stored:
        flat = out.reshape(-1)
        return run_on_stored(program, flat, flat, options, finds_nan)
    # Lanes run along the right side, so a short one changes places with the left.
    transposed = (
        right is not None
        and right.shape[0] < FEW_ROWS < left.shape[0]
        and not program.calls_python
    )
    job = Job(program, right, left) if transposed else Job(program, left, right)
    return run_into(job, out, transposed, options, finds_nan)


def run_into(
    job: Job, out: NDArray[Any], transposed: bool, options: Options, finds_nan: bool
) -> int | None:
    job.store_into(out, 0, transposed, finds_nan)
    places: dict[Block, int | None] = {}
    run(job, options, places.__setitem__ if finds_nan else None)
    return (
        min((at for at in places.values() if at is not None), default=None) if places else None
    )


def store_in_chunks(
    program: Program, rows: Any, size: int, dtype: np.dtype[Any], options: Options
) -> Iterator[tuple[int, NDArray[Any]]]:
    """The condensed result in new arrays of at most `size` values, each with its start."""
    job, top, start = Job(program, rows, None), 0, 0
    threads, n = max(prepare(job, options), 1), job.n_left
    with progress_bar(job.pairs, options.progress) as advance:
        while start < job.pairs:
            ends = range(top + 1, n + 1)
            count = bisect.bisect(ends, size, key=lambda end: pairs_in(job, (top, end, 0, n)))
            bottom = top + max(count, 1)
            values = memory.allocate((pairs_in(job, (top, bottom, 0, n)),), dtype)
            job.store_into(values, start, False, False)
            run_blocks(job, cut(job, top, bottom, 2 * threads - 1), threads, None, advance)
            for at in range(0, len(values), size):  # more than one only if one row is longer
                yield start + at, values[at : at + size]
            top, start = bottom, start + len(values)


def map_values(
    function: Callable[[Expr], Expr], values: NDArray[Any], out: Floats, options: Options
) -> None:
    """out = function(values), for two vectors that are the same or do not overlap."""
    if values.dtype != np.float64 or not values.flags.c_contiguous:
        out[:], values = values, out
    run_on_stored(compile_map(function), values, out, options, False)


@functools.lru_cache(16)
def compile_map(function: Callable[[Expr], Expr]) -> Program:
    return compile_pairs(function(Stored()), single=False)


def run_on_stored(
    program: Program, values: Floats, out: Floats, options: Options, finds_nan: bool
) -> int | None:
    job = Job(program, out[None], out)
    job.read_from(values)
    return run_into(job, out, False, options, finds_nan)


class Moments(NamedTuple):
    """Of the finite values in each channel: one channel, or one for each attribute."""

    number: Floats
    total: Floats
    squares: Floats
    infinite: Floats  # how many values were inf
    largest: Floats


def moments(
    program: Program,
    left: Any,
    right: Any,
    options: Options,
    channels: int = 1,
    out: Floats | None = None,
) -> Moments:
    """With `out`, also stores the values there."""
    job = Job(program, left, right)
    if out is not None:
        job.store_into(out, 0, False, False)
    job.sum_moments(channels)
    found: dict[Block, Floats] = {}
    # Sums over blocks must not depend on the number of threads, so nor may the blocks.
    run(job, options, found.__setitem__, lambda _: list(cut(job, 0, job.n_left, 16)))
    shape = (len(found), channels, len(Moments._fields))
    blocks = np.reshape([found[block] for block in sorted(found)], shape).T.copy()
    return Moments._make([*blocks[:-1].sum(axis=2), blocks[-1].max(axis=1, initial=-np.inf)])
