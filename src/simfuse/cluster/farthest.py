"""MaxMin picking: each pick is the row farthest from all earlier ones.

A row's gap to the picks only falls, so a stale one is an upper bound. Each round sets a bar,
and brings the rows above it up to date, each only until it drops below. The best that remain
form a pool, from which picks are made for as long as they clear the bar.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from simfuse.cluster.distances import Distances
from simfuse.cluster.greedy import pick_farthest
from simfuse.cluster.picking import Scorer, read_input
from simfuse.composing import Measure
from simfuse.engine.expression import Floats
from simfuse.engine.progress import progress_bar
from simfuse.engine.schedule import Indices
from simfuse.options import NanPolicy, read_options, whole_number

SMALLEST_POOL, USUAL_POOL, LARGEST_POOL = 16, 256, 1024
POOL_PER_PICK = 12  # of the round before
SURPLUS = 0.7  # of the rows that are to stay above a bar, over those in a pool
MOST_RISE = 2  # of the rows above the bar, from one round to the next
SAMPLED = 32  # of the rows above a bar, to set it
# A step doubles the picks that its rows have met, within these bounds and nanoseconds.
FEWEST_PICKS, MOST_PICKS, SHORTEST_STEP = 8, 4096, 300e3


def maxmin(
    X: Any,
    k: int,
    metric: str | Measure,
    *,
    first: int | ArrayLike = 0,
    checks: bool = True,
    dtype: DTypeLike | None = None,
    workers: int | None = None,
    progress: bool = False,
    nan_policy: NanPolicy = "propagate",
    **params: Any,
) -> tuple[Indices, NDArray[Any]]:
    """Picks k diverse rows: each is the farthest from its nearest earlier pick.

    The lowest index wins a tie. No row is picked twice: when only copies of the picks are
    left, they follow in order, with a gap of 0. Pairs that cannot change a pick are skipped.

    Parameters
    ----------
    X : array, frame, sparse rows or Bits
        With ``metric="precomputed"``, a condensed vector or a square matrix.
    k : int
        The length of the result, the rows in `first` included, as with RDKit's ``pickSize``.
    metric : str or Measure
        Any symmetric measure.
    first : int or sequence of int
        The position of the row to start from, or those of the rows already held. They lead
        the result, in this order.
    checks : bool
        Refuse rows that look like a square matrix of distances.
    dtype, workers, progress, nan_policy, **params
        As in `simfuse.pdist`. No pick depends on `workers`.

    Returns
    -------
    picks : ndarray of shape (k,)
    gaps : ndarray of shape (k,)
        Each pick's least distance to those before it, and inf for the first. After the rows
        in `first` the gaps never rise.

    Raises
    ------
    ValueError
        If a pair that it needs is NaN or negative.

    Warns
    -----
    UserWarning
        Of rows with under half the cells of the median row, under a measure such as Gower's,
        unless `min_overlap` is given. They are not picked, and no gap is measured to them.

    Examples
    --------
    >>> X = [[0], [1], [4], [9], [10]]
    >>> sf.cluster.maxmin(X, 3, "euclidean")
    (array([0, 4, 2]), array([inf, 10.,  4.]))
    >>> sf.cluster.maxmin(X, 3, "euclidean", first=[2, 1])
    (array([2, 1, 4]), array([inf,  3.,  6.]))
    """
    options = read_options(workers, progress, dtype, nan_policy, params)
    k = whole_number(k, "k")
    distances = read_input(X, metric, params, options, "maxmin", checks)
    held, n = read_first(first, distances.n), distances.n
    if k > n:
        raise ValueError(f"k must be at most the {n} rows of X, not {k}")
    if k < len(held):
        raise ValueError(
            f"k counts the {len(held)} rows in first, so it cannot be {k}. For {k} more, "
            f"pass k={len(held) + k}."
        )
    thin = distances.thin_rows("is not picked")
    is_thin = np.zeros(n, bool) if thin is None else thin
    if k > (most := n - is_thin.sum() + is_thin[held].sum()):
        raise ValueError(
            f"k must be at most {most}, not {k}, since thin rows are not picked. min_overlap "
            "replaces this rule."
        )
    picker = Picker(distances, options.dtype, k, is_thin)
    with progress_bar(k * n, options.progress) as advance:
        held_gaps = picker.hold(held, lambda picks: advance(picks * n))
        picks, gaps = picker.pick(k - len(held), lambda picks: advance(picks * n))
    return np.append(held, picks), np.append(held_gaps, gaps).astype(options.dtype)


def read_first(first: Any, n: int) -> Indices:
    rows = np.atleast_1d(sorted(first) if isinstance(first, set | frozenset) else first)
    if rows.size == 0:
        raise ValueError("first must have at least one row")
    if rows.ndim != 1 or rows.dtype.kind not in "iu":
        advice = ". For a mask, pass np.flatnonzero(mask)" if rows.dtype == bool else ""
        raise TypeError(
            "first must be a row's position or a sequence of them, not "
            f"{rows.dtype} of shape {np.shape(first)}{advice}"
        )
    if len(outside := rows[(rows < 0) | (rows >= n)]):
        raise ValueError(f"first has row {outside[0]}, but those of X are 0 to {n - 1}")
    distinct, counts = np.unique(rows, return_counts=True)
    if len(distinct) < len(rows):
        raise ValueError(f"first has row {distinct[counts.argmax()]} more than once")
    return rows.astype(np.int64)


class Bar(NamedTuple):
    """A row clears it with a greater gap, or with an equal one if it is not after `row`."""

    gap: float
    row: int

    def is_cleared(self, gaps: Floats, rows: Indices) -> NDArray[np.bool_]:
        return (gaps > self.gap) | ((gaps == self.gap) & (rows <= self.row))

    def rows_above(self, gaps: Floats) -> Indices:
        is_above = gaps > self.gap
        is_above[: self.row + 1] = gaps[: self.row + 1] >= self.gap
        return np.flatnonzero(is_above)

    @classmethod
    def at(cls, rank: int, gaps: Floats, rows: Indices) -> Bar:
        """So many of these `rows`, which are in order, clear it."""
        gap = np.partition(gaps, -rank)[-rank]
        return cls(gap, rows[gaps == gap][rank - np.count_nonzero(gaps > gap) - 1])


LOWEST = Bar(0.0, -1)


class Picker:
    """A row's bound is its least distance to the picks that it has `met`, which are the
    earliest. It is -inf if the row cannot be picked."""

    def __init__(
        self, distances: Distances, dtype: np.dtype[Any], k: int, is_thin: NDArray[np.bool_]
    ) -> None:
        self.distances, self.scorer = distances, Scorer.of(distances, dtype)
        self.is_thin, self.skips_copies = is_thin, False
        self.bounds, self.met = np.where(is_thin, -np.inf, np.inf), np.zeros(distances.n, int)
        self.picks, self.count = np.empty(k, np.int64), 0

    def add(self, picks: Indices) -> None:
        self.picks[self.count : self.count + len(picks)] = picks
        self.bounds[picks], self.count = -np.inf, self.count + len(picks)

    def checked(self, values: NDArray[Any], left: Indices, right: Indices) -> None:
        """`values` has an entry or a row for each of `right`."""
        if (values >= 0).all():
            return
        row = right[np.argwhere(~(values >= 0))[0, 0]]
        pairs = self.scorer.between(left, np.array([row]))[:, 0]
        at = (~(pairs >= 0) & (left != row)).argmax()
        raise self.distances.error(left[at], row, pairs[at])

    def nearest(self, picks: Indices, rows: Indices) -> NDArray[Any]:
        self.checked(values := self.scorer.least(picks, rows), picks, rows)
        return values

    def among(self, rows: Indices) -> Floats:
        np.fill_diagonal(values := self.scorer.between(rows, rows), 0)
        return values

    def hold(self, held: Indices, advance: Callable[[int], None]) -> Floats:
        """Starts from these rows, and returns their gaps."""
        gaps, step = np.full(len(held), np.inf), USUAL_POOL
        for top in range(0, len(held), step):
            rows, own = held[top : top + step], gaps[top : top + step]
            counted, later = rows[~self.is_thin[rows]], gaps[top + step :]
            is_before = np.tri(len(rows), k=-1, dtype=bool) & ~self.is_thin[rows]
            if is_before.any():
                values = np.where(is_before, self.among(rows), np.inf)
                self.checked(values, counted, rows)
                np.minimum(own, values.min(axis=1), out=own)
            if len(counted) and len(later):
                np.minimum(later, self.nearest(counted, held[top + step :]), out=later)
            self.add(counted)
            advance(len(rows))
        return gaps

    def pick(self, wanted: int, advance: Callable[[int], None]) -> tuple[Indices, Floats]:
        """So many further picks, and their gaps."""
        start, gaps, n = self.count, np.zeros(wanted), self.distances.n
        affordable = int(math.sqrt(SHORTEST_STEP / self.scorer.pair_cost))
        size = smallest = max(
            min(affordable, USUAL_POOL, POOL_PER_PICK * wanted), SMALLEST_POOL
        )
        reach = n  # about so many rows are to clear the bar
        while missing := start + wanted - self.count:
            bar = self.bar_for(reach)
            pool = self.refreshed(rows := bar.rows_above(self.bounds), bar)
            if len(pool):
                picks, found = self.from_pool(pool, size, bar, missing)
                gaps[self.count - start :][: len(found)] = found
                size = POOL_PER_PICK * min(len(picks), missing - len(picks))
                size = min(max(size, smallest), LARGEST_POOL)
            elif bar == LOWEST:  # so every gap that is left is 0
                is_left = ~self.is_thin
                is_left[self.picks[: self.count]] = False
                picks = np.flatnonzero(is_left)[:missing]
            else:
                picks = pool
            self.add(picks)
            advance(len(picks))
            reach = int(len(rows) * min(SURPLUS * size / (len(pool) + 1), MOST_RISE)) + size
        return self.picks[start : self.count], gaps

    def bar_for(self, reach: int) -> Bar:
        n, stride = self.distances.n, reach // SAMPLED + 1
        if reach >= n:
            return LOWEST
        bar = Bar.at(reach // stride, self.bounds[::stride], np.arange(0, n, stride))
        return bar if bar.gap > 0 else LOWEST

    def refreshed(self, rows: Indices, bar: Bar) -> Indices:
        """Those that still clear the bar when they have met every pick."""
        cost = self.scorer.pair_cost
        while len(rows) and (start := int((met := self.met[rows]).min())) < self.count:
            step = max(start, FEWEST_PICKS, SHORTEST_STEP / (cost * len(rows)))
            stop = min(start + min(int(step), MOST_PICKS), self.count)
            due = rows[met < stop]
            values = self.nearest(self.picks[start:stop], due)
            self.bounds[due], self.met[due] = np.minimum(self.bounds[due], values), stop
            rows = rows[bar.is_cleared(self.bounds[rows], rows)]
        return rows

    def from_pool(
        self, pool: Indices, size: int, bar: Bar, most: int
    ) -> tuple[Indices, Floats]:
        """Only its `size` best rows take part, and so they raise the bar."""
        if len(pool) > size:
            bar = Bar.at(size, self.bounds[pool], pool)
            pool = pool[bar.is_cleared(self.bounds[pool], pool)]
        values, gaps = self.among(pool), self.bounds[pool]
        ties = int(pool.searchsorted(bar.row, "right"))
        places, found = pick_farthest(values, gaps, bar.gap, ties, min(most, len(pool)))
        self.checked(values[places], pool, pool[places])
        self.bounds[pool], self.met[pool] = gaps, self.count + len(places)
        if not self.skips_copies and 2 * np.count_nonzero(gaps == 0) > len(places):
            self.skip_copies()
        return pool[places], found

    def skip_copies(self) -> None:
        """They would fill the pools. Each ties with its first, until that leaves it at 0."""
        self.bounds[self.distances.first_copies() < np.arange(self.distances.n)] = -np.inf
        self.skips_copies = True
