"""The few columns of a sparse table that are better held dense."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

NO_COLUMNS: NDArray[np.intp] = np.empty(0, np.intp)
FEWEST_ROWS, SAMPLE, SAMPLED_CELLS = 32, 128, 4096
COMMON = 1 / 8  # of the rows: from here on, a column is cheaper in the dense loop
MOST_FILLED = 2  # columns that every row stores, and that the sparse loop takes in its stride
CANCELLING = 0.998  # of a row's squares


def find_full_columns(matrix: Any) -> NDArray[np.intp]:
    """The common columns of a CSR array, if they would slow the sparse loop down.

    They do if several are filled, or if they outweigh the rest, as years do beside counts:
    then sums from the shared cells cancel, and each pair needs a repair.
    """
    n, starts = matrix.shape[0], matrix.indptr
    if n < FEWEST_ROWS:
        return NO_COLUMNS
    count = min(n, SAMPLE, max(SAMPLED_CELLS * n // (matrix.nnz + 1), FEWEST_ROWS))
    # Steps of the golden ratio fall in with no period of the rows.
    rows = np.arange(n) if n == count else (np.arange(count) * 0.6180339887 % 1 * n).astype(int)
    stops = starts[rows + 1]
    sizes = stops - starts[rows]
    owners = np.arange(count).repeat(sizes)
    cells = np.arange(len(owners)) + (stops - sizes.cumsum())[owners]
    places, least, columns = matrix.indices[cells], int(COMMON * count), None
    if matrix.shape[1] > 8 * len(places):
        ordered = np.sort(places)
        if not (ordered[least:] == ordered[:-least]).any():
            return NO_COLUMNS
        columns, places = np.unique(places, return_inverse=True)
    uses = np.bincount(places)
    common = np.flatnonzero(uses > least)
    if not 0 < 2 * len(common) <= matrix.shape[1]:
        return NO_COLUMNS
    # The commonest words of a text are filled too, but beside the next ones they cost little.
    filled = np.count_nonzero(uses[common] == count)
    if filled <= MOST_FILLED or 2 * filled * count**2 < uses @ uses - len(places):
        with np.errstate(all="ignore"):
            squares = matrix.data[cells] ** 2
            own = np.bincount(owners, squares * (uses > least)[places], count)
            shares = own / np.bincount(owners, squares, count)
        # A row that has nothing else loses no digits to them.
        if np.count_nonzero((shares > CANCELLING) & (shares < 1)) <= least:
            return NO_COLUMNS
    return common if columns is None else columns[common].astype(np.intp)


def locate(columns: NDArray[Any], places: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Where each place is among some sorted columns, and whether it is one of them."""
    found = columns[:-1].searchsorted(places)
    return found, columns[found] == places


class Cells(NamedTuple):
    """Some of the stored cells of a CSR array."""

    numbers: NDArray[np.intp]
    starts: NDArray[np.intp]  # of each row, among them

    @classmethod
    def where(cls, chosen: NDArray[np.bool_], matrix: Any) -> Cells:
        numbers = np.flatnonzero(chosen)
        return cls(numbers, numbers.searchsorted(matrix.indptr))


class Split:
    """The cells of a CSR array that lie in some full columns, and the `rest`."""

    def __init__(self, matrix: Any, columns: NDArray[np.intp]) -> None:
        found, is_full = locate(columns, matrix.indices)
        self.rest = Cells.where(~is_full, matrix)
        self.numbers, starts = Cells.where(is_full, matrix)
        self.shape = matrix.shape[0], len(columns)
        self.places = np.arange(self.shape[0]).repeat(np.diff(starts)), found[self.numbers]

    def dense(self, values: NDArray[Any]) -> NDArray[np.float64]:
        """The full columns, from a value for each stored cell."""
        block = np.zeros(self.shape)
        block[self.places] = values[self.numbers]
        return block
