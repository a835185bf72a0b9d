"""A comparison of one column's cells, summed over all pairs by sorting them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simfuse.engine.expression import Floats
from simfuse.engine.isa import Op
from simfuse.inputs.arrays.compressed import Compressed, Sparse
from simfuse.inputs.arrays.rows import chunks

CHUNK_CELLS = 1 << 18
SUMMABLE = (Op.ABSDIFF, Op.CLIPPED_DIFF, Op.SQDIFF, Op.MISMATCH)

Codes = NDArray[np.intp]


class Column:
    """Known cells, whose pair of patterns p and q counts for `worth[p, q]`."""

    def __init__(self, values: Floats, patterns: Codes, worth: Floats) -> None:
        order = np.argsort(values) if len(worth) > 1 else slice(None)
        self.values = values[order] if len(worth) > 1 else np.sort(values)
        self.patterns, self.worth = patterns[order], worth
        self.sizes = np.bincount(patterns, minlength=len(worth))

    def total(self, op: int, limit: float) -> float:
        """Of the comparison `op` over all pairs."""
        if op == Op.SQDIFF:
            return self.squared_differences()
        levels, codes = runs(self.values)
        if op == Op.MISMATCH:
            return sum(self.across(rows).sum() for rows in self.tally(codes, self.patterns)) / 2
        if levels[-1] - levels[0] <= limit:
            return self.swept(levels, self.tally(codes, self.patterns))
        # min(|x - y|, r) is half the length that just one of [x, x + r] and [y, y + r] covers.
        # Closing the gaps beyond r changes no term, and keeps the digits of x + r.
        starts = np.append(0, np.minimum(np.diff(levels), limit).cumsum())[codes]
        order = np.argsort(ends := np.append(starts, starts + limit), kind="stable")
        levels, codes = runs(ends[order])
        signs = np.where(order < len(starts), 1.0, -1.0)
        return (
            self.swept(levels, self.tally(codes, np.tile(self.patterns, 2)[order], signs)) / 2
        )

    def tally(self, codes: Codes, patterns: Codes, signs: Any = None) -> Iterator[Floats]:
        """The rows of each pattern at each of the rising `codes`, in chunks."""
        kinds, count = len(self.worth), int(codes[-1]) + 1
        for first in range(0, count, step := CHUNK_CELLS // kinds):
            own = slice(*np.searchsorted(codes, [first, first + step]))
            cells = (codes[own] - first) * kinds + patterns[own]
            size = min(step, count - first) * kinds
            found = np.bincount(cells, None if signs is None else signs[own], size)
            yield found.reshape(-1, kinds).astype(np.float64)

    def across(self, inside: Floats) -> Floats:
        """For sets of rows, counted by pattern: the worth of the pairs with one row inside."""
        return np.einsum("ij,ij->i", inside @ self.worth, self.sizes - inside)

    def swept(self, levels: Floats, changes: Iterator[Floats]) -> float:
        """Each gap between levels counts for the pairs that it parts."""
        parted, inside = [], np.zeros((1, len(self.worth)))
        for chunk in changes:
            parted.append(self.across(inside := chunk.cumsum(axis=0) + inside[-1]))
        return float((np.diff(levels) * np.concatenate(parted)[:-1]).sum())

    def squared_differences(self) -> float:
        values, sizes = self.values - self.values[len(self.values) // 2], self.sizes
        means = np.bincount(self.patterns, values, len(sizes)) / np.maximum(sizes, 1)
        within = np.bincount(self.patterns, (values - means[self.patterns]) ** 2, len(sizes))
        between = np.subtract.outer(means, means) ** 2 / 2
        totals = self.worth * sizes * (within[:, None] + sizes[:, None] * between)
        return float(totals[self.worth > 0].sum())


def runs(rising: Floats) -> tuple[Floats, Codes]:
    """The distinct values, and each one's place among them."""
    is_new = np.append(True, rising[1:] != rising[:-1])
    return rising[is_new], is_new.cumsum() - 1


@np.errstate(all="ignore")
def complete_totals(cells: NDArray[Any], op: int, limits: Any) -> Floats:
    """For many columns at once. NaN for those with a gap, or with a difference to clip."""
    n, count = cells.shape
    totals, spans, below = np.empty(count), np.empty(count), np.arange(1.0, n)
    for start in range(0, count, step := CHUNK_CELLS // n + 1):
        own = slice(start, start + step)
        values = np.array(cells[:, own].T, np.float64, order="C")
        values.sort()
        spans[own] = values[:, -1] - values[:, 0]
        if op == Op.SQDIFF:
            values -= values[:, n // 2, None].copy()
            totals[own] = values.var(axis=1) * n**2
        elif op == Op.MISMATCH:  # a cell differs from all before its run of equals
            run_starts = np.where(values[:, 1:] != values[:, :-1], below, 0)
            totals[own] = np.maximum.accumulate(run_starts, axis=1).sum(axis=1)
        else:
            totals[own] = np.einsum("ij,j->i", np.diff(values), below * (n - below))
    return np.where(spans <= limits, totals, np.nan)


def compressed_totals(rows: Compressed, op: int) -> NDArray[Any]:
    """For each column of bits or of finite sparse rows, from the cells that are not 0."""
    n, count = rows.shape
    if not isinstance(rows, Sparse):
        ones = sum(np.count_nonzero(cells, axis=0) for _, cells in chunks(rows, CHUNK_CELLS))
        return np.multiply(ones, n - ones, dtype=np.float64)
    stored = rows.matrix.indices
    columns = np.append(stored, np.arange(count))
    values = np.append(rows.matrix.data, np.zeros(count))
    sizes = np.append(np.ones(len(stored)), n - np.bincount(stored, minlength=count))
    order = np.lexsort((values, columns))
    order = order[sizes[order] > 0]
    columns, values, sizes = columns[order], values[order], sizes[order]
    if op == Op.SQDIFF:
        values = values - values[np.searchsorted(columns, np.arange(count))][columns]
        means = np.bincount(columns, values * sizes) / n
        return n * np.bincount(columns, sizes * (values - means[columns]) ** 2)
    if op == Op.MISMATCH:
        starts = np.flatnonzero(
            np.append(True, (np.diff(values) != 0) | (np.diff(columns) != 0))
        )
        equal = np.add.reduceat(sizes, starts)
        return np.bincount(columns[starts], equal * (n - equal)) / 2
    below = sizes.cumsum() % n  # 0 at the end of a column
    return np.bincount(columns, np.diff(values, append=0) * below * (n - below))
