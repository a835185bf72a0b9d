"""A forest that grows into a minimum spanning tree, by Borůvka's rule."""

from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t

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
    cdef int32_t[::1] passed  # so many of a row's first neighbours are in its own component
    cdef double[::1] nearest  # no listed edge from a row to another component is shorter
    cdef readonly object floors, components, edges, lengths
    cdef readonly Py_ssize_t count  # of the components

    def __init__(self, values, neighbors, cores):
        n = self.count = len(values)
        self.values, self.neighbors, self.cores = values, neighbors, cores
        self.passed, self.nearest = np.zeros(n, np.int32), cores.copy()
        self.floors = np.maximum(values[:, values.shape[1] - 1], cores)
        self.components = np.arange(n)
        self.edges, self.lengths = np.empty((n - 1, 2), np.int64), np.empty(n - 1)

    def shortest_listed(self):
        """For each component: its shortest listed edge to another, or rows of -1; the length,
        or inf; and the least floor of its rows."""
        found = np.full((self.count, 2), -1), *np.full((2, self.count), np.inf)
        cdef int64_t[:, ::1] edges = found[0]
        cdef double[::1] lengths = found[1], least_floors = found[2], floors = self.floors
        cdef const int64_t[::1] components = self.components
        cdef Py_ssize_t i, j, at, own, k = self.values.shape[1]
        cdef double length, least, shortest
        for i in range(components.shape[0]):
            heed_signals(i)
            own = components[i]
            least_floors[own] = min(least_floors[own], floors[i])
            if self.nearest[i] >= lengths[own]:
                continue
            at, shortest = self.passed[i], INFINITY
            while at < k and components[self.neighbors[i, at]] == own:
                at += 1
            self.passed[i] = at
            for at in range(at, k):
                j, least = self.neighbors[i, at], max(self.values[i, at], self.cores[i])
                if least >= shortest:
                    break
                length = max(least, self.cores[j])
                if length < shortest and components[j] != own:
                    shortest = length
                    if length < lengths[own]:
                        lengths[own], edges[own, 0], edges[own, 1] = length, i, j
            self.nearest[i] = shortest
        return found

    def join(self, const int64_t[:, :] edges, const double[:] lengths):
        """Adds these edges in turn, but for those that would close a cycle."""
        cdef int64_t[::1] parents = np.arange(self.count), components = self.components
        cdef int64_t[:, ::1] kept_edges = self.edges
        cdef double[::1] kept_lengths = self.lengths
        cdef Py_ssize_t at, a, b, count = 0, kept = components.shape[0] - self.count
        for at in range(edges.shape[0]):
            heed_signals(at)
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
