"""Rows times a factor of VI, each with a bound on its error."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from simfuse.engine.expression import Floats
from simfuse.inputs.arrays.covariance import deviations
from simfuse.inputs.arrays.statistics import largest_magnitudes, power_of_two_near
from simfuse.measures.embedding import Embedding

# Whitening errs by about 1e-16 of a row's distance from the centre, and a sum with
# negative eigenvalues by as much of the sum of its terms' sizes.
SMALLEST_TRUSTED_SHARE = 1e-4
# Strongly correlated columns cancel in the product. Where its terms are this many times as
# large as the white row, it is taken in two parts, which leave this share of the error.
WORTH_SPLITTING, SPLIT_ERROR = 2000, 1e-4


class Split(NamedTuple):
    """A matrix as a sum. Products of two `high` parts are exact, and `low` is small."""

    high: Floats
    low: Floats

    @classmethod
    def by_column(cls, values: Floats) -> Split:
        bits = (51 - len(values).bit_length()) // 2
        rounder = power_of_two_near(largest_magnitudes(values)) * (1.5 * 2.0 ** (52 - bits))
        high = values + rounder
        high -= rounder
        return cls(high, values - high)

    def products(self, other: Split) -> tuple[Floats, Floats]:
        """Of the columns of both: the exact part, and the rest."""
        rest = self.high.T @ other.low + self.low.T @ (other.high + other.low)
        return self.high.T @ other.high, rest


class Whitening(NamedTuple):
    units: Floats | None
    center: Floats
    factor: Floats
    sizes: Floats  # of the columns, under VI
    eigenvalues: Floats | None  # if VI is not positive definite
    split: Split | None  # the factor's transpose over the sizes' binades, with more digits

    def apply(self, values: Any) -> Floats:
        """Each row is followed by a bound on its error."""
        white = np.empty((len(self.center) + 1, len(values)))
        scaled = values if self.units is None else values / self.units
        shares = self.sizes * SMALLEST_TRUSTED_SHARE
        for start, columns in deviations(scaled, self.center):
            rows = slice(start, start + columns.shape[1])
            part, bound = white[:-1, rows], white[-1, rows]
            if self.split is None:
                np.matmul(self.factor, columns, out=part)
            else:
                np.add(*self.split.products(self.split_up(scaled[rows].T, columns)), out=part)
            np.matmul(shares, np.abs(columns, out=columns), out=bound)
            if self.split is not None:
                bound *= SPLIT_ERROR
                bound += largest_magnitudes(part) * (len(part) ** 0.5 * SMALLEST_TRUSTED_SHARE)
                # Splitting may overflow, and only a missing cell may leave a NaN.
                is_lost = ~np.isfinite(bound) & ~np.isnan(columns).any(axis=0)
                part[:, is_lost], bound[is_lost] = 0, np.inf
        return white.T

    def split_up(self, cells: Floats, deviations: Floats) -> Split:
        """The deviations, with what their subtraction has rounded off (Knuth's two-sum)."""
        center, binades = self.center[:, None], power_of_two_near(self.sizes)[:, None]
        taken = cells - deviations
        lost = (cells - (deviations + taken)) + (taken - center)
        high, low = Split.by_column(deviations * binades)
        return Split(high, low + lost * binades)

    def embedding(self) -> Embedding | None:
        if self.eigenvalues is not None:
            return None
        return Embedding(2, points=lambda values: self.apply(values)[:, :-1].copy(), error=1e-7)


def factorize(units: Floats | None, center: Floats, VI: Floats) -> Whitening:
    sizes = np.sqrt(np.abs(VI.diagonal()))
    sizes[sizes == 0] = 1
    balanced = VI / sizes / sizes[:, None]
    try:
        factor, eigenvalues = np.linalg.cholesky(balanced), None
    except np.linalg.LinAlgError:
        eigenvalues, factor = np.linalg.eigh(balanced)
    split = None
    if eigenvalues is None and factor.diagonal().min() * WORTH_SPLITTING < math.sqrt(len(VI)):
        binades = power_of_two_near(sizes)
        split = refined(factor * (sizes / binades)[:, None], VI / binades / binades[:, None])
    return Whitening(units, center, factor.T * sizes, sizes, eigenvalues, split)


def refined(lower: Floats, VI: Floats) -> Split | None:
    """A Cholesky factor, corrected for its own rounding. None if that is too large."""
    rows = Split.by_column(lower.T)
    exact, rest = rows.products(rows)
    inverse = np.linalg.inv(lower)
    # VI = L (I + E) L', so its factor is L times that of I + E.
    excess = inverse @ ((VI - exact) - rest) @ inverse.T
    if not np.linalg.norm(excess) < 0.01:
        return None
    identity = np.eye(len(VI))
    high, low = Split.by_column(lower)
    return Split(high, low + lower @ (np.linalg.cholesky(identity + excess) - identity))
