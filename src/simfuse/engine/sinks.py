"""Runs a program over all pairs, into one of the kernels' sinks.

`left` and `right` are the rows; with `right=None` the pairs are i < j of `left`.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from simfuse.engine.compiler import compile_pairs
from simfuse.engine.driver import Job, Program
from simfuse.engine.expression import Expr, Floats, Operand
from simfuse.engine.schedule import Block, Options, run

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
    # Lanes run along the right side, so a short one changes places with the left.
    transposed = (
        right is not None
        and right.shape[0] < FEW_ROWS < left.shape[0]
        and not program.calls_python
    )
    job = Job(program, right, left) if transposed else Job(program, left, right)
    job.store_into(out, 0, transposed, finds_nan)
    places: dict[Block, int | None] = {}
    run(job, options, places.__setitem__ if finds_nan else None)
    return (
        min((at for at in places.values() if at is not None), default=None) if places else None
    )


def map_values(
    function: Callable[[Expr], Expr], values: NDArray[Any], out: Floats, options: Options
) -> None:
    """out = function(values), for two vectors that are the same or do not overlap."""
    _, value = Operand(1, lambda rows: rows).cells(0)
    program = compile_pairs(function(value), single=False)
    store(program, np.zeros((1, 1)), values[:, None], out, options)


class Moments(NamedTuple):
    """Of the finite values in each channel: one channel, or one for each attribute."""

    number: Floats
    total: Floats
    squares: Floats
    infinite: Floats  # how many values were inf
    largest: Floats


def moments(
    program: Program, left: Any, right: Any, options: Options, channels: int = 1
) -> Moments:
    job = Job(program, left, right)
    job.sum_moments(channels)
    found: dict[Block, Floats] = {}
    run(job, options, found.__setitem__)
    shape = (len(found), channels, len(Moments._fields))
    blocks = np.reshape([found[block] for block in sorted(found)], shape).T.copy()
    return Moments._make([*blocks[:-1].sum(axis=2), blocks[-1].max(axis=1, initial=-np.inf)])
