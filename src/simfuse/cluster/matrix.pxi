# A stage that holds each cluster's links to all others in a row of a square matrix.
# No merge writes a column, whose cells lie far apart: a row catches up when it is next read.

cdef enum:
    BLOCK = 32  # links whose least is taken at once
    BAND = 16  # rows that are mirrored together


cdef inline void replay(
    Method method, double* row, const Merge* merge, const Merge* end, double size
) noexcept nogil:
    while merge < end:
        row[merge.kept] = merged_link(method, row[merge.kept], row[merge.gone], merge, size)
        merge += 1


cdef inline void merge_rows(
    Method method, double* kept, const double* gone, Merge merge, const double* sizes,
    Py_ssize_t count,
) noexcept nogil:
    cdef Py_ssize_t c
    for c in range(count):
        if method != MEAN_LIKELIHOOD or sizes[c] > 0:
            kept[c] = merged_link(method, kept[c], gone[c], &merge, sizes[c])


cdef inline void copy_squares(double* out, const double* values, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t c
    for c in range(n):
        out[c] = values[c] * values[c]


cdef inline vec keys_at(
    const double* row, const double* penalties, double penalty, Py_ssize_t c
) noexcept nogil:
    return load(row + c) + (load(penalties + c) + splat(penalty))


cdef class Matrix(Chain):
    cdef double[:, ::1] links
    cdef double* sizes  # by place; 0 once it is gone
    cdef int64_t* caught_up  # for each row, the merges that it has seen

    def __cinit__(self, tree, nodes, ceiling, double[:, ::1] links):
        """The caller fills the `links`, by `take_condensed` or `take_block`."""
        cdef Py_ssize_t at
        self.links = links
        self.sizes = <double*>zeroed(self.count, sizeof(double))
        self.caught_up = <int64_t*>zeroed(self.count, sizeof(int64_t))
        for at in range(self.count):
            self.sizes[at] = self.clusters[at].size

    def __dealloc__(self):
        free(self.sizes)
        free(self.caught_up)

    cdef void fill(
        self, const double* cells, Py_ssize_t pitch, bint is_condensed, Py_ssize_t top,
        Py_ssize_t bottom, Py_ssize_t start, Py_ssize_t stop,
    ) noexcept nogil:
        """Both halves, from the links i < j of a block. `cells` is where (top, 0) would be."""
        cdef double* rows[BAND]
        cdef double* mirrored
        cdef Py_ssize_t r, c, height
        while top < bottom:
            height = min(<Py_ssize_t>BAND, bottom - top)
            for r in range(height):
                rows[r], c = &self.links[top + r, 0], min(max(start, top + r + 1), stop)
                if is_condensed and self.method == WARD:
                    copy_squares(rows[r] + c, cells + c, stop - c)
                else:
                    memcpy(rows[r] + c, cells + c, (stop - c) * sizeof(double))
                self.links[top + r, top + r] = 0
                cells, pitch = cells + pitch, pitch - is_condensed
            for c in range(max(start, top + 1), stop):
                mirrored = &self.links[c, top]
                prefetch(mirrored + 8 * self.places)
                prefetch(mirrored + 8 * self.places + 8)
                prefetch(mirrored + 8 * self.places + 15)
                for r in range(min(height, c - top)):
                    mirrored[r] = rows[r][c]
            top += height

    def take_condensed(self, const double[::1] links):
        """For WARD they are distances, which it squares."""
        with nogil:
            self.fill(&links[0] - 1, self.places - 2, True, 0, self.places, 0, self.places)

    def take_block(self, const double[:, :] links, Py_ssize_t top, Py_ssize_t start):
        with nogil:
            self.fill(
                &links[0, 0] - start, links.strides[0] // 8, False, top, top + links.shape[0],
                start, start + links.shape[1],
            )

    cdef double* row_of(self, Py_ssize_t a) noexcept nogil:
        """Up to date."""
        cdef double* row = &self.links[a, 0]
        cdef const Merge* first = self.merges + self.caught_up[a]
        cdef const Merge* end = self.merges + self.merged
        cdef Py_ssize_t c
        if 16 * (end - first) > self.places:  # the merges would fetch it out of order
            for c in range(0, self.places, 8):
                prefetch(row + c)
        if self.method == SINGLE:
            replay(SINGLE, row, first, end, 0)
        elif self.method == COMPLETE:
            replay(COMPLETE, row, first, end, 0)
        elif self.method == WARD:
            replay(WARD, row, first, end, self.sizes[a])
        elif self.method == MEAN_LIKELIHOOD:
            replay(MEAN_LIKELIHOOD, row, first, end, 0)
        else:
            replay(AVERAGE, row, first, end, 0)
        self.caught_up[a] = self.merged
        self.work += self.places + 4 * (end - first)
        return row

    cdef Status search(self, Py_ssize_t a) noexcept nogil:
        """The first of the best."""
        cdef const double* row = self.row_of(a)
        cdef double* penalties = self.penalties
        cdef double key, best = INFINITY, penalty = penalties[a]
        cdef Py_ssize_t c, v, start = 0, partner = a, whole = self.places // BLOCK * BLOCK
        cdef vec lows[4]
        penalties[a] = INFINITY
        for c in range(0, whole, 32):
            for v in range(4):
                lows[v] = splat(INFINITY)
            for v in range(BLOCK // 2):
                lows[v % 4] = vmin(keys_at(row, penalties, penalty, c + 2 * v), lows[v % 4])
            key = lane_least(vmin(vmin(lows[0], lows[1]), vmin(lows[2], lows[3])))
            if key < best:
                best, start = key, c
        for c in range(whole, self.places):
            key = row[c] + (penalties[c] + penalty)
            if key < best:
                best, start = key, c
        while best < INFINITY and partner == a:
            if row[start] + (penalties[start] + penalty) == best:
                partner = start
            start += 1
        penalties[a] = penalty
        self.remember(a, partner, best)
        return GOING if partner != a else NOT_FINITE

    cdef Status merge(self, Py_ssize_t a, Py_ssize_t b, double key) noexcept nogil:
        cdef double* gone = self.row_of(max(a, b))
        cdef double* kept = self.row_of(min(a, b))
        cdef Merge merge = self.record(a, b, key)[0]
        self.sizes[merge.kept], self.sizes[merge.gone] = self.clusters[merge.kept].size, 0
        if self.method == SINGLE:
            merge_rows(SINGLE, kept, gone, merge, self.sizes, self.places)
        elif self.method == COMPLETE:
            merge_rows(COMPLETE, kept, gone, merge, self.sizes, self.places)
        elif self.method == WARD:
            merge_rows(WARD, kept, gone, merge, self.sizes, self.places)
        elif self.method == MEAN_LIKELIHOOD:
            merge_rows(MEAN_LIKELIHOOD, kept, gone, merge, self.sizes, self.places)
        else:
            merge_rows(AVERAGE, kept, gone, merge, self.sizes, self.places)
        self.caught_up[merge.kept] = self.merged
        return GOING
