"""A forest that grows into a minimum spanning tree, by Borůvka's rule."""

from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY
from libc.stdint cimport int64_t

import numpy as np

cdef enum:
    ROWS_PER_SIGNAL_CHECK = 1 << 16


cdef inline int64_t root_of(int64_t* parents, int64_t at) noexcept:
    while parents[at] != at:
        parents[at] = parents[parents[at]]
        at = parents[at]
    return at


cdef inline int heed_signals(Py_ssize_t step) except -1:
    return PyErr_CheckSignals() if step % ROWS_PER_SIGNAL_CHECK == 0 else 0


cdef class Forest:
    """Each row lists its nearest `neighbors`, in order, and the `values` of those pairs.

    An edge is as long as its value or the greater of its rows' `cores`. None that a row does
    not list is shorter than its floor.
    """

    cdef const double[:, ::1] values
    cdef const int64_t[:, ::1] neighbors
    cdef const double[::1] cores
    # Each row's shortest listed edge out of its component: the other row or -1, and the length.
    cdef int64_t[::1] targets
    cdef double[::1] gaps
    cdef readonly object floors, components, edges, lengths
    cdef readonly Py_ssize_t count  # of the components

    def __init__(self, values, neighbors, cores):
        n = self.count = len(values)
        self.values, self.neighbors, self.cores = values, neighbors, cores
        self.components, self.targets, self.gaps = np.arange(n), np.arange(n), np.empty(n)
        self.floors = np.maximum(values[:, values.shape[1] - 1], cores)
        self.edges, self.lengths = np.empty((n - 1, 2), np.int64), np.empty(n - 1)

    def read_lists(self, Py_ssize_t top, Py_ssize_t bottom):
        """For those of these rows whose target has joined their component."""
        cdef const int64_t[::1] components = self.components
        cdef const double* cores = &self.cores[0]
        cdef Py_ssize_t i, j, at, own, target, k = self.values.shape[1]
        cdef double length, gap
        cdef double[2] lowest  # a table in place of a branch, which no CPU could foresee
        with nogil:
            for i in range(top, bottom):
                own = components[i]
                if self.targets[i] < 0 or components[self.targets[i]] != own:
                    continue
                target, gap, lowest[0], lowest[1] = -1, INFINITY, cores[i], INFINITY
                for at in range(k):
                    j = self.neighbors[i, at]
                    length = max(self.values[i, at], cores[j], lowest[components[j] == own])
                    target ^= (target ^ j) & -<Py_ssize_t>(length < gap)
                    gap = min(gap, length)
                self.targets[i], self.gaps[i] = target, gap

    def shortest_listed(self):
        """For each component: its shortest finite edge in the lists as last read, or a row of
        -1; the length, or inf; and the least floor of its rows."""
        found = np.full((self.count, 2), -1), *np.full((2, self.count), np.inf)
        cdef int64_t[:, ::1] edges = found[0]
        cdef double[::1] lengths = found[1], least_floors = found[2], floors = self.floors
        cdef const int64_t[::1] components = self.components
        cdef Py_ssize_t i, own
        for i in range(components.shape[0]):
            heed_signals(i)
            own = components[i]
            least_floors[own] = min(least_floors[own], floors[i])
            if self.gaps[i] < lengths[own]:
                lengths[own], edges[own, 0], edges[own, 1] = self.gaps[i], i, self.targets[i]
        return found

    def join(self, const int64_t[:, :] edges, const double[:] lengths, const int64_t[:] chosen):
        """Adds the `chosen` edges in turn, but for those that would close a cycle."""
        cdef int64_t[::1] parents = np.arange(self.count), components = self.components
        cdef int64_t[:, ::1] kept_edges = self.edges
        cdef double[::1] kept_lengths = self.lengths
        cdef Py_ssize_t turn, at, a, b, count = 0, kept = components.shape[0] - self.count
        for turn in range(chosen.shape[0]):
            heed_signals(turn)
            at = chosen[turn]
            a = root_of(&parents[0], components[edges[at, 0]])
            b = root_of(&parents[0], components[edges[at, 1]])
            if a != b:
                parents[max(a, b)] = min(a, b)
                kept_edges[kept, 0], kept_edges[kept, 1] = edges[at, 0], edges[at, 1]
                kept_lengths[kept] = lengths[at]
                kept += 1
        for at in range(self.count):  # a parent comes first, so it has its new number by now
            if parents[at] == at:
                parents[at], count = count, count + 1
            else:
                parents[at] = parents[parents[at]]
        for at in range(components.shape[0]):
            components[at] = parents[components[at]]
        self.count = count
