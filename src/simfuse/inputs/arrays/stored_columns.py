"""Statistics of sparse columns, from their stored cells alone."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from simfuse.engine.expression import Floats


class StoredColumns:
    """The columns of stacked CSR arrays without an infinite cell. Missing cells are skipped."""

    def __init__(self, matrices: Sequence[Any]) -> None:
        places = np.concatenate([matrix.indices for matrix in matrices], dtype=np.intp)
        values = np.concatenate([matrix.data for matrix in matrices])
        n, self.width, self.used = sum(m.shape[0] for m in matrices), matrices[0].shape[1], None
        count = self.width
        if count > len(places):  # one more column then stands for all the unused ones
            self.used, places = np.unique(places, return_inverse=True)
            count = len(self.used) + 1
        self.zeros, self.known = n - np.bincount(places, minlength=count), np.full(count, n)
        if (gaps := np.isnan(values)).any():
            self.known -= np.bincount(places[gaps], minlength=count)
            places, values = places[~gaps], values[~gaps]
        self.places, self.values = places, values
        self.low, self.high = np.where(self.zeros, 0, np.inf), np.where(self.zeros, 0, -np.inf)
        np.minimum.at(self.low, places, values)
        np.maximum.at(self.high, places, values)

    def for_each(self, found: Floats) -> Floats:
        """A statistic of the columns that are held here, for all the columns."""
        if self.used is None:
            return found
        every = np.full(self.width, found[-1])
        every[self.used] = found[:-1]
        return every

    def central_sums(self, orders: Sequence[int], unit: Floats) -> list[Floats]:
        """Of the powers of the deviations from the mean, in these units."""
        # From the least value, so that a constant column gives 0 and a far one has digits.
        places, count, origin = self.places, len(unit), self.low / unit
        values, spare = unit.take(places), origin.take(places)
        np.divide(self.values, values, out=values)
        values -= spare
        mean = (np.bincount(places, values, count) - self.zeros * origin) / self.known
        values -= mean.take(places, out=spare, mode="clip")
        values *= values
        return [
            np.bincount(places, values if order == 2 else values ** (order // 2), count)
            + self.zeros * (origin + mean) ** order
            for order in orders
        ]
