"""Agglomeration on a condensed vector of links, which it overwrites."""

from libc.math cimport INFINITY, M_PI, erfc, exp, fabs, lgamma, log, log1p, pow, sqrt
from libc.string cimport memmove

import numpy as np

include "criteria.pxi"

cdef extern from *:
    """
    /* GCC drops a call to a function that only prefetches, unless it is inlined first. */
    #undef CYTHON_INLINE
    #define CYTHON_INLINE inline __attribute__((always_inline))
    """
    void prefetch "__builtin_prefetch"(const void* address) nogil

cdef enum:
    AHEAD = 24  # links fetched early: a column's lie far apart


cdef struct Links:
    double* cells
    const Py_ssize_t* offsets  # link (i, j), i < j, is at offsets[i] + j


cdef inline double* link_of(Links links, Py_ssize_t i, Py_ssize_t j) noexcept nogil:
    return links.cells + links.offsets[min(i, j)] + max(i, j)


cdef inline void fetch_early(Links links, Py_ssize_t row, Py_ssize_t column) noexcept nogil:
    if row < column:
        prefetch(links.cells + links.offsets[row] + column)


cdef class Agglomeration:
    """A cluster lives in the place of its first member."""

    cdef double[::1] storage
    cdef Links links
    cdef Method method
    cdef double epsilon
    cdef Py_ssize_t n, merges
    cdef readonly Py_ssize_t count
    cdef Py_ssize_t[::1] active  # the `count` clusters, in order
    cdef Py_ssize_t[::1] offsets, sizes
    cdef double[::1] penalties  # epsilon log size
    # Each cluster's best link when it last looked, and the size that its partner had then.
    cdef double[::1] best_keys
    cdef Py_ssize_t[::1] partners, partner_sizes
    cdef readonly object pairs, keys  # of the merges, in the order found
    cdef Py_ssize_t[:, ::1] pair_view
    cdef double[::1] key_view
    cdef double[:, ::1] shares  # of each merge's two clusters in the new one

    def __init__(self, double[::1] links, Py_ssize_t n, Method method, double epsilon):
        if n < 2 or len(links) != n * (n - 1) // 2:
            raise ValueError(f"{len(links)} links are not those of {n} objects")
        rows = np.arange(n, dtype=np.intp)
        self.method, self.epsilon = method, epsilon if method == LLA else 0
        self.n = self.count = n
        self.active = np.append(rows, np.full(AHEAD, n - 1, np.intp))
        self.offsets = n * rows - (rows + 1) * (rows + 2) // 2
        self.storage, self.links = links, Links(&links[0], &self.offsets[0])
        self.sizes, self.penalties = np.ones(n, np.intp), np.zeros(n)
        self.best_keys = np.full(n, self.unknown_key)
        self.partners, self.partner_sizes = rows.copy(), np.ones(n, np.intp)
        self.pair_view = self.pairs = np.empty((n - 1, 2), np.intp)
        self.key_view = self.keys = np.empty(n - 1)
        self.shares = np.empty((n - 1, 2))

    def advance(self, Py_ssize_t work):
        """Goes on until it has read about `work` links."""
        with nogil:
            while self.count > 1 and work > 0:
                self.step()
                work -= self.count

    cdef void step(self) noexcept nogil:
        pass

    cdef inline bint has_partner(self, Py_ssize_t a) noexcept nogil:
        return self.partners[a] != a and self.sizes[self.partners[a]] == self.partner_sizes[a]

    cdef inline void remember(self, Py_ssize_t a, Py_ssize_t b, double key) noexcept nogil:
        self.best_keys[a], self.partners[a], self.partner_sizes[a] = key, b, self.sizes[b]

    cdef Py_ssize_t place(self, Py_ssize_t cluster) noexcept nogil:
        cdef Py_ssize_t low = 0, high = self.count - 1, middle
        while low < high:
            middle = (low + high) // 2
            if self.active[middle] < cluster:
                low = middle + 1
            else:
                high = middle
        return low

    cdef void record(self, Py_ssize_t kept, Py_ssize_t gone, double key) noexcept nogil:
        """Notes a merge. The links and `active` are the caller's to update."""
        cdef Py_ssize_t size = self.sizes[kept] + self.sizes[gone], at = self.merges
        self.pair_view[at, 0], self.pair_view[at, 1], self.key_view[at] = kept, gone, key
        self.shares[at, 0] = self.sizes[kept] / <double>size
        self.shares[at, 1] = self.sizes[gone] / <double>size
        self.sizes[kept], self.sizes[gone] = size, -1
        self.penalties[kept] = self.epsilon * log(size)
        self.merges += 1

    cdef Py_ssize_t merge(self, Py_ssize_t a, Py_ssize_t b, double key) noexcept nogil:
        """Also remembers the new cluster's best link, by the key of the reducible methods."""
        cdef Py_ssize_t kept = min(a, b), gone = max(a, b), at = self.place(gone)
        self.record(kept, gone, key)
        self.count -= 1
        memmove(&self.active[at], &self.active[at + 1], (self.count - at) * sizeof(Py_ssize_t))

        cdef const Py_ssize_t* active = &self.active[0]
        cdef const double* penalties = &self.penalties[0]
        cdef const double* shares = &self.shares[self.merges - 1, 0]
        cdef Links links = self.links
        cdef double* link
        cdef double top = -INFINITY, penalty = penalties[kept]
        cdef Py_ssize_t other, best = kept
        for at in range(self.count):
            fetch_early(links, active[at + AHEAD], kept)
            fetch_early(links, active[at + AHEAD], gone)
            other = active[at]
            if other == kept:
                continue
            link = link_of(links, kept, other)
            link[0] = merged_link(
                self.method, link[0], link_of(links, gone, other)[0], shares[0], shares[1]
            )
            key = link[0] - (penalty + penalties[other])
            if key > top:
                top, best = key, other
        self.remember(kept, best, top)
        return kept


include "reducible.pxi"
include "rising.pxi"
