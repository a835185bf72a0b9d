"""The two greedy rules, on pairs that have been scored: Butina's and MaxMin."""

from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t

import numpy as np

cdef enum:
    ROWS_PER_SIGNAL_CHECK = 1 << 14


cdef class Graph:
    """Of n rows. Each edge is in one of the `parts`, which have the fields row and column."""

    cdef int64_t[::1] starts
    cdef int32_t[::1] neighbors

    def __init__(self, Py_ssize_t n, list parts):
        cdef const int64_t[:] rows, columns
        cdef int64_t[::1] starts = np.zeros(n + 1, np.int64)
        cdef Py_ssize_t at
        for part in parts:
            rows, columns = part["row"], part["column"]
            for at in range(rows.shape[0]):
                starts[rows[at]] += 1
                starts[columns[at]] += 1
            PyErr_CheckSignals()
        self.starts = starts = np.cumsum(starts)  # the ends, until the lists are filled
        self.neighbors = np.empty(starts[n], np.int32)
        for part in parts:
            rows, columns = part["row"], part["column"]
            for at in range(rows.shape[0]):
                starts[rows[at]] -= 1
                self.neighbors[starts[rows[at]]] = columns[at]
                starts[columns[at]] -= 1
                self.neighbors[starts[columns[at]]] = rows[at]
            PyErr_CheckSignals()

    def totals(self, const int64_t[::1] weights):
        """For each row, the sum of its own weight and its neighbours'."""
        cdef int64_t[::1] totals = np.array(weights)
        cdef Py_ssize_t row, at
        for row in range(weights.shape[0]):
            for at in range(self.starts[row], self.starts[row + 1]):
                totals[row] += weights[self.neighbors[at]]
            if row % ROWS_PER_SIGNAL_CHECK == 0:
                PyErr_CheckSignals()
        return np.asarray(totals)

    def leaders(self, const int64_t[::1] order):
        """Each row's centre. In this order, a free row takes its free neighbours."""
        cdef int64_t[::1] leaders = np.full(order.shape[0], -1, np.int64)
        cdef Py_ssize_t turn, row, at
        for turn in range(order.shape[0]):
            row = order[turn]
            if turn % ROWS_PER_SIGNAL_CHECK == 0:
                PyErr_CheckSignals()
            if leaders[row] >= 0:
                continue
            leaders[row] = row
            for at in range(self.starts[row], self.starts[row + 1]):
                if leaders[self.neighbors[at]] < 0:
                    leaders[self.neighbors[at]] = row
        return np.asarray(leaders)


def pick_farthest(
    const double[:, ::1] values, double[::1] gaps, double floor, Py_ssize_t ties,
    Py_ssize_t most,
):
    """Picks rows while the greatest gap is above the floor, or on it in the first `ties` rows.

    `values` are their distances. Returns the picks and their gaps, and lowers `gaps`.
    """
    cdef int64_t[::1] picks = np.empty(most, np.int64)
    cdef double[::1] found = np.empty(most)
    cdef Py_ssize_t at, best, count = 0, n = gaps.shape[0]
    cdef double widest
    while count < min(most, n):
        best, widest = 0, gaps[0]
        for at in range(1, n):
            if gaps[at] > widest:
                best, widest = at, gaps[at]
        if not (widest > floor or (widest == floor and best < ties)):
            break
        picks[count], found[count] = best, widest
        count += 1
        for at in range(n):
            gaps[at] = min(gaps[at], values[best, at])
        gaps[best] = -INFINITY
    return np.asarray(picks)[:count], np.asarray(found)[:count]
