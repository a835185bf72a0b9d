"""The merging core. Each stage takes the clusters of a tree, and merges those that it can."""

from cpython.exc cimport PyErr_CheckSignals
from libc.float cimport DBL_MAX
from libc.math cimport INFINITY, M_PI, erfc, exp, fabs, ldexp, lgamma, log, log1p, pow, sqrt
from libc.stdint cimport int32_t, int64_t
from libc.stdlib cimport calloc, free, malloc
from libc.string cimport memcpy, memmove

from simfuse.engine.contract cimport Kernels, Workspace
from simfuse.engine.kernels.simd cimport (
    at_most, lane_bits, less, load, prefetch, splat, vec, vmax, vmin
)

import numpy as np

cdef extern from *:
    """
    /* This module has vectors of two lanes. Compilers may branch on a plain comparison. */
    #define least(x, y) vmin(splat(x), splat(y))[0]
    #define greatest(x, y) vmax(splat(x), splat(y))[0]
    #define lane_sum(x) ((x)[0] + (x)[1])
    #define lane_least(x) least((x)[0], (x)[1])
    """
    double least(double x, double y) nogil
    double greatest(double x, double y) nogil
    double lane_sum(vec x) nogil
    double lane_least(vec x) nogil


cdef inline double between(double mean, double a, double b) noexcept nogil:
    """Rounding must not carry a mean beyond its values."""
    return least(greatest(mean, least(a, b)), greatest(a, b))


cdef void* zeroed(size_t count, size_t size) except NULL:
    cdef void* memory = calloc(count + 1, size)
    if memory == NULL:
        raise MemoryError
    return memory


include "likelihoods.pxi"
include "criteria.pxi"
include "tree.pxi"

cpdef enum Status:
    GOING
    AGAIN  # a search has made headway, and is not done
    DONE  # with all that this stage can merge
    NOT_FINITE  # the link between two clusters
    FAILED  # the engine, or an allocation

cdef struct Cluster:
    int64_t node
    double size  # -1 once it is gone
    # Its best key when it last looked, and the size that its partner had then. Without a
    # partner, no key of its is below this one.
    double best_key
    double partner_size
    int32_t partner
    bint is_in_chain
    bint is_stuck


cdef class Stage:
    """A cluster lives in the place of its first part."""

    cdef Tree tree
    cdef Method method
    cdef Cluster* clusters
    cdef double* penalties  # inf once it is gone
    cdef Merge* merges
    cdef Py_ssize_t places, merged, work
    cdef readonly Py_ssize_t count

    def __cinit__(self, Tree tree not None, const int64_t[::1] nodes, *arguments):
        """Without `nodes`, its clusters are the rows."""
        cdef Py_ssize_t at, node
        self.tree, self.method = tree, tree.method
        self.count = self.places = tree.n if nodes is None else len(nodes)
        self.clusters = <Cluster*>zeroed(self.count, sizeof(Cluster))
        self.penalties = <double*>zeroed(self.count, sizeof(double))
        self.merges = <Merge*>zeroed(self.count, sizeof(Merge))
        for at in range(self.count):
            node = at if nodes is None else nodes[at]
            self.clusters[at] = Cluster(node, tree.nodes[node].size, -INFINITY, 0, at, 0, 0)
            self.penalties[at] = tree.penalty(node)

    def __dealloc__(self):
        free(self.clusters)
        free(self.penalties)
        free(self.merges)

    def advance(self, Py_ssize_t work):
        """Goes on until it has read about `work` links."""
        cdef Status status = GOING
        self.work = 0
        with nogil:
            while status == GOING and self.work < work:
                status = self.step() if self.count > 1 else DONE
        return status

    cdef Status step(self) noexcept nogil:
        return DONE

    cdef inline bint has_partner(self, Py_ssize_t a) noexcept nogil:
        cdef const Cluster* own = self.clusters + a
        return own.partner != a and self.clusters[own.partner].size == own.partner_size

    cdef inline void remember(self, Py_ssize_t a, Py_ssize_t b, double key) noexcept nogil:
        cdef Cluster* own = self.clusters + a
        own.best_key, own.partner, own.partner_size = key, b, self.clusters[b].size

    cdef const Merge* record(self, Py_ssize_t a, Py_ssize_t b, double key) noexcept nogil:
        """Notes a merge. The links are the caller's to update."""
        cdef Merge* merge = self.merges + self.merged
        cdef Cluster* kept = self.clusters + min(a, b)
        cdef Cluster* gone = self.clusters + max(a, b)
        cdef double size = kept.size + gone.size
        merge[0] = Merge(min(a, b), max(a, b), [kept.size / size, gone.size / size], key)
        if self.method == WARD:
            merge.shares[0], merge.shares[1] = kept.size, gone.size
        elif self.method == WEIGHTED or self.method == MEDIAN:
            merge.shares[0] = merge.shares[1] = 0.5
        kept[0] = Cluster(
            self.tree.record(kept.node, gone.node, key), size, -INFINITY, 0, merge.kept, 0, 0
        )
        gone.size, self.penalties[merge.gone] = -1, INFINITY
        self.penalties[merge.kept] = self.tree.penalty(kept.node)
        self.merged += 1
        self.count -= 1
        return merge


cdef class Chain(Stage):
    """For the reducible methods: two clusters that choose each other may merge at any time.

    It follows a chain of best links until it meets such a pair.
    """

    cdef int32_t* chain
    cdef Py_ssize_t length, first_free
    cdef double ceiling

    def __cinit__(self, tree, nodes, double ceiling, *arguments):
        """No key between one of the `nodes` and any other cluster is below the `ceiling`."""
        self.ceiling = ceiling
        self.chain = <int32_t*>zeroed(self.count, sizeof(int32_t))

    def __dealloc__(self):
        free(self.chain)

    def close(self):
        """Leaves the floors in the tree. Returns the clusters that may yet merge here."""
        cdef unsigned char[::1] is_open = np.zeros(self.tree.n + self.tree.merges, np.uint8)
        cdef Cluster cluster
        cdef Node* node
        for cluster in self.clusters[:self.places]:
            if cluster.size > 0:
                node = self.tree.nodes + cluster.node
                node.floor = max(node.floor, min(cluster.best_key, self.ceiling))
                is_open[cluster.node] = cluster.best_key <= self.ceiling
        return np.flatnonzero(is_open)

    cdef Status search(self, Py_ssize_t a) noexcept nogil:
        """Remembers its best link, or no partner if it cannot tell."""
        return DONE

    cdef Status merge(self, Py_ssize_t a, Py_ssize_t b, double key) noexcept nogil:
        return DONE

    cdef inline void push(self, Py_ssize_t a) noexcept nogil:
        self.chain[self.length], self.clusters[a].is_in_chain = a, True
        self.length += 1

    cdef Status step(self) noexcept nogil:
        cdef Cluster* clusters = self.clusters
        cdef Status status
        while self.length == 0:
            if self.first_free == self.places:
                return DONE
            if clusters[self.first_free].size < 0 or clusters[self.first_free].is_stuck:
                self.first_free += 1
            else:
                self.push(self.first_free)
        cdef Py_ssize_t before, a = self.chain[self.length - 1]
        if not (clusters[a].is_stuck or self.has_partner(a)):
            status = self.search(a)
            if status != GOING:
                return GOING if status == AGAIN else status
        cdef Py_ssize_t partner = clusters[a].partner
        if clusters[a].is_stuck or clusters[a].best_key > self.ceiling:
            partner = a
        # The one before wins a tie, so that keys fall along the chain. Only rounding could
        # lead back to an earlier one.
        if self.length > 1:
            before = self.chain[self.length - 2]
            if clusters[a].best_key >= clusters[before].best_key or (
                partner != a and clusters[partner].is_in_chain
            ):
                status = self.merge(a, before, clusters[before].best_key)
                self.length -= 2 * (status == GOING)
                return status
        if partner != a:
            self.push(partner)
        while partner == a and self.length:  # all wait for the last, which cannot go on
            self.length -= 1
            clusters[self.chain[self.length]].is_stuck = True
            clusters[self.chain[self.length]].is_in_chain = False
        return GOING


include "short_lists.pxi"
include "matrix.pxi"
include "rising.pxi"
include "prim.pxi"
