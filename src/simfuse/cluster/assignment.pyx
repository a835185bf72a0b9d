"""Each row's two nearest medoids, kept true as medoids are swapped."""

from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY
from libc.stdint cimport int64_t

import numpy as np


cdef class Assignment:
    """`distances` has a line for each of the `medoids`, and a cell for each weighted row.

    It changes both in place.
    """

    cdef readonly object medoids, distances, labels, nearest, second
    cdef int64_t[::1] rows, firsts, seconds
    cdef double[:, ::1] lines
    cdef double[::1] lower, upper, costs
    cdef const double[::1] weights

    def __init__(self, medoids, distances, weights):
        cdef Py_ssize_t row, m, n = len(weights)
        self.rows = self.medoids = medoids
        self.lines = self.distances = distances
        self.firsts = self.labels = np.zeros(n, np.int64)
        self.lower = self.nearest = np.full(n, np.inf)
        self.upper = self.second = np.full(n, np.inf)
        self.seconds, self.costs = np.zeros(n, np.int64), np.empty(len(medoids))
        self.weights = weights
        with nogil:
            for m in range(self.lines.shape[0]):
                for row in range(n):
                    self.meet(row, m)

    cdef inline void meet(self, Py_ssize_t row, Py_ssize_t m) noexcept nogil:
        cdef double distance = self.lines[m, row]
        if distance < self.lower[row]:
            self.upper[row], self.seconds[row] = self.lower[row], self.firsts[row]
            self.lower[row], self.firsts[row] = distance, m
        elif distance < self.upper[row]:
            self.upper[row], self.seconds[row] = distance, m

    cdef Py_ssize_t medoid_to_replace(self, const double* line) noexcept nogil:
        """The best for a candidate at these distances; or -1, if none surely gains."""
        cdef Py_ssize_t row, m, best = 0, n = self.weights.shape[0]
        cdef double low, gain = 0
        cdef double* costs = &self.costs[0]
        cdef const double* lower = &self.lower[0]
        cdef const double* upper = &self.upper[0]
        cdef const double* weights = &self.weights[0]
        cdef const int64_t* firsts = &self.firsts[0]
        self.costs[:] = 0
        for row in range(n):
            low = min(line[row], lower[row])
            gain += weights[row] * (lower[row] - low)
            costs[firsts[row]] += weights[row] * (min(line[row], upper[row]) - low)
        for m in range(self.costs.shape[0]):
            best = m if costs[m] < costs[best] else best
        # Beyond what rounding can do to the two sums, so that no swap is ever undone.
        return best if costs[best] < gain * (1 - (n + 2) * DBL_EPSILON) else -1

    cdef void replace(self, Py_ssize_t m, const double* line) noexcept nogil:
        cdef Py_ssize_t row, other
        for row in range(self.weights.shape[0]):
            self.lines[m, row] = line[row]
            if self.firsts[row] != m != self.seconds[row]:
                self.meet(row, m)
                continue
            self.lower[row] = self.upper[row] = INFINITY
            for other in range(self.lines.shape[0]):
                self.meet(row, other)

    def offer(self, const int64_t[::1] candidates, const double[:, ::1] distances):
        """Swaps in each one, in turn, that lowers the loss. Returns how many did."""
        cdef Py_ssize_t at, m, swaps = 0
        with nogil:
            for at in range(candidates.shape[0]):
                m = self.medoid_to_replace(&distances[at, 0])
                if m >= 0:
                    self.replace(m, &distances[at, 0])
                    self.rows[m] = candidates[at]
                    swaps += 1
        return swaps
