"""Ties go to the lowest index, so of a row's copies only the first k can be neighbours.

The others would each tie with the k-th best, which no bound can rule out.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from simfuse.engine.schedule import Indices, Pairs, Panels
from simfuse.inputs.arrays.rows import Rows
from simfuse.search.task import Best, Task

FEWEST_PAIRS = 1_000_000
USES = 20  # searches that an Index is expected to serve
# Nanoseconds: to turn a tie away, and to find a row's copies, for the row and for each cell.
TYING, GROUPING, HASHING = 10.0, 50.0, 4.0


def places_among_copies(values: NDArray[Any]) -> Indices:
    """For each row, how many before it have the same bits. A clash of hashes makes it less."""
    n, places = len(values), np.arange(len(values))
    words = np.ascontiguousarray(values).view(f"u{min(values.itemsize, 4)}")
    factors = np.random.PCG64(0).random_raw(words.shape[1])
    shift = n.bit_length()
    # With the row's number in the low bits, a plain sort is a stable one.
    keys = np.einsum("ij,j->i", words, factors).view(np.int64) >> shift << shift | places
    keys.sort()
    order = keys & ((1 << shift) - 1)
    same = np.flatnonzero(np.diff(keys >> shift) == 0) + 1
    differ = words.take(order[same], axis=0) != words.take(order[same - 1], axis=0)
    run_starts = places.copy()
    run_starts[same[~differ.any(axis=1)] if differ.any() else same] = 0
    places[order] = places - np.maximum.accumulate(run_starts)
    return places


def usual_copies(values: NDArray[Any]) -> float:
    """The mean number that a row has, from the equal pairs in a sample."""
    n, size = len(values), math.isqrt(len(values)) + 1
    sample = values[np.random.default_rng(0).choice(n, size, replace=False)]
    return 2 * float(places_among_copies(sample).sum()) * n / size**2


class Firsts(NamedTuple):
    """The rows that have fewer than so many copies before them."""

    rows: Indices  # and last the number of all rows, which pads a result
    panels: Panels

    @classmethod
    def of(cls, table: Rows, most: int) -> Firsts:
        rows = np.flatnonzero(places_among_copies(table.values) < most)
        return cls(np.append(rows, table.shape[0]), Panels(table.take(rows)))


def saves_time(task: Task, k: int) -> bool:
    pairs, (n, count), m = task.pairs, task.pairs.rows.shape, task.pairs.left.shape[0]
    uses = USES if task.is_kept else 1
    cost = n * (GROUPING + count * HASHING) / uses
    if m * n * uses < FEWEST_PAIRS or m * n * TYING < cost or 4 * k > n:
        return False
    surplus = task.keep("copies", lambda: usual_copies(pairs.rows.values)) - 2 * k - 32
    return m * surplus * TYING > cost


def find_best(task: Task, k: int, search: Callable[[Task, int], Best]) -> Best | None:
    """As a screen does, by a `search` of the remaining rows."""
    pairs, table = task.pairs, task.pairs.rows
    if type(table) is not Rows or type(table.values) is not np.ndarray or table.shape[1] == 0:
        return None
    if table.residuals is not None or pairs.barred[1] is not None or not saves_time(task, k):
        return None
    n = table.shape[0]
    own = np.arange(n) if pairs.right is None else pairs.own
    wanted = k + (own is not None)
    most = 1 << (wanted - 1).bit_length() if task.is_kept else wanted  # few sizes to keep
    firsts = task.keep(("copies", most), lambda: Firsts.of(table, most))
    if pairs.right is None and 3 * len(firsts.rows) > 2 * n and table.shape[1] > 8:
        return None  # the triangle has fewer pairs, and boxes will not take its place
    panels = firsts.panels if task.is_kept else None
    fewer = Pairs(*pairs[:2], pairs.left, firsts.panels.table, panels)
    values, indices = search(Task(task.plan.using(panels=panels), fewer, task.limit), wanted)
    indices = firsts.rows[indices]
    if own is None:
        return values, indices
    is_kept = indices != own[:, None]
    is_kept[:, -1] &= ~is_kept.all(axis=1)
    return values[is_kept].reshape(-1, k), indices[is_kept].reshape(-1, k)
