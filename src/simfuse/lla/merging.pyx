"""Agglomeration on a condensed vector of links, which it overwrites."""

from libc.math cimport INFINITY, M_PI, erfc, exp, fabs, lgamma, log, log1p, pow, sqrt
from libc.string cimport memmove

import numpy as np

include "criteria.pxi"

cdef extern from *:
    void prefetch "__builtin_prefetch"(const void* address) nogil

cdef enum:
    AHEAD = 24  # links fetched early: a column's lie far apart


cdef class Agglomeration:
    """A cluster lives in the place of one of its members."""

    cdef double[::1] storage
    cdef double* links
    cdef Method method
    cdef double epsilon
    cdef Py_ssize_t n, count, work
    cdef Py_ssize_t[::1] active  # the `count` clusters, in order
    cdef Py_ssize_t[::1] offsets  # link (i, j), i < j, is at offsets[i] + j
    cdef Py_ssize_t[::1] sizes
    cdef double[::1] penalties  # epsilon log size
    cdef readonly object pairs, keys  # of the merges, in the order found
    cdef Py_ssize_t[:, ::1] pair_view
    cdef double[::1] key_view

    def __init__(self, double[::1] links, Py_ssize_t n, Method method, double epsilon):
        if n < 2 or len(links) != n * (n - 1) // 2:
            raise ValueError(f"{len(links)} links are not those of {n} objects")
        rows = np.arange(n, dtype=np.intp)
        self.storage, self.links = links, &links[0]
        self.method, self.epsilon = method, epsilon if method == LLA else 0
        self.n = self.count = n
        self.active = np.append(rows, np.full(AHEAD, n - 1, np.intp))
        self.offsets = n * rows - (rows + 1) * (rows + 2) // 2
        self.sizes, self.penalties = np.ones(n, np.intp), np.zeros(n)
        self.pair_view = self.pairs = np.empty((n - 1, 2), np.intp)
        self.key_view = self.keys = np.empty(n - 1)

    def advance(self, Py_ssize_t work):
        """Goes on until it has read about `work` links. Returns the clusters left."""
        self.work = 0
        with nogil:
            while self.count > 1 and self.work < work:
                self.step()
                self.work += self.count
        return self.count

    cdef void step(self) noexcept nogil:
        pass

    cdef inline double* link(self, Py_ssize_t i, Py_ssize_t j) noexcept nogil:
        return self.links + self.offsets[min(i, j)] + max(i, j)

    cdef Py_ssize_t place(self, Py_ssize_t cluster) noexcept nogil:
        cdef Py_ssize_t low = 0, high = self.count - 1, middle
        while low < high:
            middle = (low + high) // 2
            if self.active[middle] < cluster:
                low = middle + 1
            else:
                high = middle
        return low

    cdef Py_ssize_t merge(self, Py_ssize_t a, Py_ssize_t b, double key) noexcept nogil:
        """The lower place takes the merged cluster: more of its links are consecutive."""
        cdef Py_ssize_t kept = min(a, b), gone = max(a, b), at = self.place(gone), other
        cdef Py_ssize_t size = self.sizes[kept] + self.sizes[gone], done = self.n - self.count
        cdef double share_kept = self.sizes[kept] / <double>size
        cdef double share_gone = self.sizes[gone] / <double>size
        cdef double* link
        self.pair_view[done, 0], self.pair_view[done, 1], self.key_view[done] = kept, gone, key
        self.count -= 1
        memmove(&self.active[at], &self.active[at + 1], (self.count - at) * sizeof(Py_ssize_t))
        for at in range(self.count):
            other = self.active[at + AHEAD]
            if other < gone:
                prefetch(self.links + self.offsets[other] + gone)
                if other < kept:
                    prefetch(self.links + self.offsets[other] + kept)
            other = self.active[at]
            if other != kept:
                link = self.link(kept, other)
                link[0] = merged_link(
                    self.method, link[0], self.link(gone, other)[0], share_kept, share_gone
                )
        self.sizes[kept], self.penalties[kept] = size, self.epsilon * log(size)
        return kept


cdef class Chain(Agglomeration):
    """For reducible methods: follows best links until two clusters choose each other."""

    cdef Py_ssize_t[::1] chain
    cdef double[::1] formed_at
    cdef Py_ssize_t length

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.chain, self.formed_at = np.empty(self.n + 1, np.intp), np.full(self.n, INFINITY)

    cdef void step(self) noexcept nogil:
        if self.length == 0:
            self.chain[0], self.length = self.active[0], 1
        cdef Py_ssize_t a = self.chain[self.length - 1], own = self.place(a), at, other
        # The one before wins a tie, so that keys rise strictly along the chain.
        cdef Py_ssize_t before = self.chain[self.length - 2] if self.length > 1 else -1
        cdef Py_ssize_t best = before if before >= 0 else self.active[own == 0]
        cdef const Py_ssize_t* active = &self.active[0]
        cdef const Py_ssize_t* offsets = &self.offsets[0]
        cdef const double* penalties = &self.penalties[0]
        cdef const double* links = self.links
        cdef double penalty = penalties[a]
        cdef double key, top = self.link(a, best)[0] - (penalty + penalties[best])
        for at in range(own):
            prefetch(links + offsets[active[at + AHEAD]] + a)
            other = active[at]
            key = links[offsets[other] + a] - (penalty + penalties[other])
            if key > top:
                top, best = key, other
        for at in range(own + 1, self.count):
            other = active[at]
            key = links[offsets[a] + other] - (penalty + penalties[other])
            if key > top:
                top, best = key, other
        if best == before:
            self.length -= 2
            # Not even rounding may sort a merge ahead of those that it builds on.
            top = min(top, min(self.formed_at[a], self.formed_at[best]))
            self.formed_at[self.merge(a, best, top)] = top
            return
        for at in range(self.length):  # rounding again: it can make an earlier cluster best
            if self.chain[at] == best:
                self.length = at
                break
        self.chain[self.length] = best
        self.length += 1


cdef class Candidates(Agglomeration):
    """For the other methods: each cluster remembers its best link, and the best of all wins.

    A new cluster looks at all others, and a single object at the later single objects, so
    each pair is some cluster's care. A link to a cluster that has since merged is still
    an upper bound for the rest, and is looked for again only when it would win.
    """

    cdef double[::1] best_keys, best_by_size
    cdef Py_ssize_t[::1] partners, partner_sizes, partner_by_size, sizes_seen

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.best_keys, self.best_by_size = np.full(self.n, INFINITY), np.empty(self.n + 1)
        self.partners, self.partner_sizes = np.zeros((2, self.n), np.intp)
        self.partner_by_size, self.sizes_seen = np.full((2, self.n + 1), -1, np.intp)

    cdef void step(self) noexcept nogil:
        cdef Py_ssize_t at, a = self.active[0]
        for at in range(self.count):
            if self.best_keys[self.active[at]] > self.best_keys[a]:
                a = self.active[at]
        cdef Py_ssize_t b = self.partners[a]
        if b != a and self.sizes[b] == self.partner_sizes[a]:
            a, b = self.merge(a, b, self.best_keys[a]), max(a, b)
            self.sizes[b] = -1
        self.search(a)

    cdef void search(self, Py_ssize_t a) noexcept nogil:
        # For one size the key grows with the link, so each size needs one costly key.
        cdef Py_ssize_t at, other, size, seen = 0
        cdef bint is_single = self.sizes[a] == 1
        cdef double link, key
        for at in range(self.place(a) if is_single else 0, self.count):
            if self.active[at + AHEAD] < a:
                prefetch(self.links + self.offsets[self.active[at + AHEAD]] + a)
            other = self.active[at]
            size = self.sizes[other]
            if other == a or (is_single and size > 1):
                continue
            link = self.link(a, other)[0]
            if self.partner_by_size[size] < 0:
                self.sizes_seen[seen] = size
                seen += 1
            elif link <= self.best_by_size[size]:
                continue
            self.best_by_size[size], self.partner_by_size[size] = link, other
        self.best_keys[a], self.partners[a] = -INFINITY, a
        for at in range(seen):
            size = self.sizes_seen[at]
            key = rising_key(self.method, self.best_by_size[size], size * <double>self.sizes[a])
            key = key if key > -1e300 else -1e300
            if key > self.best_keys[a]:
                self.best_keys[a], self.partner_sizes[a] = key, size
                self.partners[a] = self.partner_by_size[size]
            self.partner_by_size[size] = -1
