"""The few columns of a sparse table that are better held dense."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

NO_COLUMNS: NDArray[np.intp] = np.empty(0, np.intp)
FEWEST_ROWS, SAMPLE, SAMPLED_CELLS = 32, 128, 4096
COMMON = 1 / 8  # of the rows: from here on, a column is cheaper in the dense loop
MOST_SHARED = 2.5  # cells of a pair, that the sparse loop takes in its stride
APART = 32  # times the other columns' shared cells; a text's common words have about 12
CANCELLING = 0.998  # of a row's squares


def sample_rows(matrix: Any) -> tuple[int, NDArray[np.intp], NDArray[np.intp]]:
    """How many there are; and for each of their cells, its row among them and its number."""
    n, starts = matrix.shape[0], matrix.indptr
    count = min(n, SAMPLE, max(SAMPLED_CELLS * n // (matrix.nnz + 1), FEWEST_ROWS))
    # Steps of the golden ratio fall in with no period of the rows.
    rows = np.arange(n) if n == count else (np.arange(count) * 0.6180339887 % 1 * n).astype(int)
    stops = starts[rows + 1]
    sizes = stops - starts[rows]
    owners = np.arange(count).repeat(sizes)
    return count, owners, np.arange(len(owners)) + (stops - sizes.cumsum())[owners]


def find_full_columns(matrix: Any) -> NDArray[np.intp]:
    """The common columns of a CSR array, if they would slow the sparse loop down.

    They do if most of the cells that rows share lie in them, or if they outweigh the rest, as
    years do beside counts: then sums from the shared cells cancel, and all need repairs.
    """
    if matrix.shape[0] < FEWEST_ROWS:
        return NO_COLUMNS
    count, owners, cells = sample_rows(matrix)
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
    # The commonest words of a text stay: a search skips them, and the next ones cost as much.
    shared, in_common = ((u @ (u - 1)) / (count * (count - 1)) for u in (uses, uses[common]))
    filled = np.count_nonzero(uses[common] == count)
    stand_out = 2 * filled >= shared or in_common > APART * (shared - in_common)
    if in_common <= MOST_SHARED or not stand_out:
        with np.errstate(all="ignore"):
            squares = matrix.data[cells] ** 2
            own = np.bincount(owners, squares * (uses > least)[places], count)
            shares = own / np.bincount(owners, squares, count)
        # A row that has nothing else loses no digits to them.
        if np.count_nonzero((shares > CANCELLING) & (shares < 1)) <= least:
            return NO_COLUMNS
    return common if columns is None else columns[common].astype(np.intp)


@np.errstate(all="ignore")
def are_parallel(matrix: Any, columns: NDArray[np.intp]) -> bool:
    """Whether these columns give most rows nearly one direction."""
    count, owners, cells = sample_rows(matrix)
    values, units = matrix.data[cells], np.zeros((count, len(columns)))
    found, is_full = locate(columns, matrix.indices[cells])
    units[owners[is_full], found[is_full]] = values[is_full]
    units /= np.sqrt(np.bincount(owners, values**2, count))[:, None]
    cosines = (units[1:] * units[:-1]).sum(axis=1)
    return bool(2 * np.count_nonzero(cosines > 1 - 2.0**-12) > len(cosines))


def distinct(places: NDArray[Any]) -> NDArray[np.intp]:
    """As `np.unique`, which takes several times as long."""
    if places.max(initial=0) < 4 * len(places):
        return np.flatnonzero(np.bincount(places))
    ordered = np.sort(places)
    return ordered[np.diff(ordered, prepend=-1) != 0].astype(np.intp)


def locate(columns: NDArray[Any], places: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Where each place is among some sorted columns, and whether it is one of them."""
    if len(columns) == 1:
        return np.zeros(len(places), np.intp), places == int(columns[0])
    if columns[-1] < 4 * len(places):  # a table is quicker than a search
        table = np.arange(len(columns)).repeat(np.diff(columns, prepend=-1))
        found = table.take(places, mode="clip")
    else:
        found = columns[:-1].searchsorted(places)
    return found, columns.take(found) == places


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
        self.numbers, starts = Cells.where(is_full, matrix)
        self.rest = Cells(np.flatnonzero(~is_full), matrix.indptr - starts)
        self.shape = matrix.shape[0], len(columns)
        self.places = (np.arange(self.shape[0]) * len(columns)).repeat(np.diff(starts))
        self.places += found[self.numbers]

    def dense(self, values: NDArray[Any]) -> NDArray[np.float64]:
        """The full columns, from a value for each stored cell."""
        block = np.zeros(self.shape)
        block.ravel()[self.places] = values[self.numbers]
        return block
