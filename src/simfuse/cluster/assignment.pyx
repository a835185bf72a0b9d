"""Each row's two nearest medoids, kept true as medoids are swapped."""

from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY
from libc.stdint cimport int64_t

from simfuse.engine.kernels.simd cimport load, splat, store, vec, vmin

import numpy as np

cdef extern from *:
    """
    #define both(x, y) ((vec){x, y}) /* this module has vectors of two lanes */
    """
    vec both(double x, double y) nogil

cdef enum:
    AT_ONCE = 4  # candidates, which share each row's numbers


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
        self.seconds, self.costs = np.zeros(n, np.int64), np.empty(AT_ONCE * (len(medoids) + 1))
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

    cdef void score(self, const double** lines) noexcept nogil:
        """For these candidates: what losing each medoid costs, and last the gain."""
        cdef Py_ssize_t row, v
        cdef double* costs = &self.costs[0]
        cdef const double* lower = &self.lower[0]
        cdef const double* upper = &self.upper[0]
        cdef const double* weights = &self.weights[0]
        cdef const int64_t* firsts = &self.firsts[0]
        cdef vec line, low, weight, near, second
        cdef vec[2] gains = [splat(0), splat(0)]
        cdef double* own
        self.costs[:] = 0
        for row in range(self.weights.shape[0]):
            weight, near, second = splat(weights[row]), splat(lower[row]), splat(upper[row])
            own = costs + AT_ONCE * firsts[row]
            for v in range(2):
                line = both(lines[2 * v][row], lines[2 * v + 1][row])
                low = vmin(line, near)
                gains[v] += weight * (near - low)
                store(own + 2 * v, load(own + 2 * v) + weight * (vmin(line, second) - low))
        for v in range(2):
            store(costs + AT_ONCE * self.lines.shape[0] + 2 * v, gains[v])

    cdef Py_ssize_t medoid_to_replace(self, Py_ssize_t scored) noexcept nogil:
        """The best for that candidate; or -1, if none surely gains."""
        cdef const double* costs = &self.costs[scored]
        cdef Py_ssize_t m, best = 0, k = self.lines.shape[0]
        for m in range(k):
            best = m if costs[AT_ONCE * m] < costs[AT_ONCE * best] else best
        # Beyond what rounding can do to the two sums, so that no swap is ever undone.
        cdef double share = 1 - (self.weights.shape[0] + 2) * DBL_EPSILON
        return best if costs[AT_ONCE * best] < costs[AT_ONCE * k] * share else -1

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

    def offer(
        self, const int64_t[::1] candidates, const double[:, ::1] distances, bint cycles=False
    ):
        """Swaps in each one, in turn, that lowers the loss. Returns how many did.

        If it `cycles`, it goes round until none does.
        """
        cdef Py_ssize_t c, m, at = 0, swaps = 0, count = candidates.shape[0], end = count
        cdef const double* lines[AT_ONCE]
        with nogil:
            while at < end:
                for c in range(AT_ONCE):
                    lines[c] = &distances[(at + c) % count, 0]
                self.score(lines)
                for c in range(min(<Py_ssize_t>AT_ONCE, end - at)):
                    at, m = at + 1, self.medoid_to_replace(c)
                    if m >= 0:
                        self.replace(m, lines[c])
                        self.rows[m], swaps = candidates[(at - 1) % count], swaps + 1
                        end = at + count if cycles else end
                        break
        return swaps
