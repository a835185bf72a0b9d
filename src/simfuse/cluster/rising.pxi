# A stage for the methods whose keys can fall on merging, so that only the best link may merge.

cdef enum:
    AHEAD = 24  # links fetched early: a column's lie far apart


cdef struct Links:
    double* cells
    const Py_ssize_t* offsets  # link (i, j), i < j, is at offsets[i] + j


cdef inline double* link_at(Links links, Py_ssize_t i, Py_ssize_t j) noexcept nogil:
    return links.cells + links.offsets[min(i, j)] + max(i, j)


cdef inline void fetch_early(Links links, Py_ssize_t row, Py_ssize_t column) noexcept nogil:
    if row < column:
        prefetch(links.cells + links.offsets[row] + column)


cdef class Rising(Stage):
    """On the rows' condensed links, which it overwrites. Each cluster remembers its best, and
    the best of all wins.

    A new cluster looks at all others, and a single row at the later single rows, so each pair
    is some cluster's care. A link to a cluster that has since merged is still a lower bound
    for the rest, and is looked for again only when it would win.
    """

    cdef double[::1] storage
    cdef Links links
    cdef Py_ssize_t* active  # the clusters that are left, in order
    cdef double* best_keys  # in that order
    cdef Py_ssize_t* sizes
    # During a search: for each size, the best link to a cluster of it; and the sizes met.
    cdef double* best_by_size
    cdef Py_ssize_t* partner_by_size
    cdef Py_ssize_t* sizes_seen
    cdef Py_ssize_t seen, searched

    def __cinit__(self, tree, nodes, double[::1] links):
        cdef Py_ssize_t at, n = self.count, room = n + AHEAD
        self.active = <Py_ssize_t*>zeroed(5 * room, sizeof(Py_ssize_t))
        self.best_keys = <double*>zeroed(2 * room, sizeof(double))
        cdef Py_ssize_t* offsets = self.active + room
        self.sizes, self.partner_by_size = self.active + 2 * room, self.active + 3 * room
        self.sizes_seen, self.best_by_size = self.active + 4 * room, self.best_keys + room
        self.storage, self.links = links, Links(&links[0], offsets)
        for at in range(room):
            self.active[at], offsets[at] = min(at, n - 1), n * at - (at + 1) * (at + 2) // 2
            self.sizes[at], self.partner_by_size[at] = 1, -1

    def __dealloc__(self):
        free(self.active)
        free(self.best_keys)

    cdef Status step(self) noexcept nogil:
        cdef Py_ssize_t at, best = 0
        cdef double key = self.best_keys[0]
        if self.searched < self.places:
            self.search(self.searched)
            self.searched += 1
            return GOING
        for at in range(self.count):
            if self.best_keys[at] < key:
                best, key = at, self.best_keys[at]
        if self.has_partner(self.active[best]):
            self.merge(self.active[best], self.clusters[self.active[best]].partner, key)
        else:
            self.search(best)
        return GOING

    cdef Py_ssize_t position(self, Py_ssize_t cluster) noexcept nogil:
        cdef Py_ssize_t low = 0, high = self.count - 1, middle
        while low < high:
            middle = (low + high) // 2
            if self.active[middle] < cluster:
                low = middle + 1
            else:
                high = middle
        return low

    cdef void merge(self, Py_ssize_t a, Py_ssize_t b, double key) noexcept nogil:
        cdef Py_ssize_t other, at = self.position(max(a, b))
        cdef Merge merge = self.record(a, b, key)[0]
        cdef const Py_ssize_t* active = self.active
        cdef Links links = self.links
        cdef double* link
        cdef size_t later = self.count - at
        memmove(self.active + at, self.active + at + 1, later * sizeof(Py_ssize_t))
        memmove(self.best_keys + at, self.best_keys + at + 1, later * sizeof(double))
        self.sizes[merge.kept] += self.sizes[merge.gone]
        for at in range(self.count):
            fetch_early(links, active[at + AHEAD], merge.kept)
            fetch_early(links, active[at + AHEAD], merge.gone)
            other = active[at]
            if other != merge.kept:
                link = link_at(links, merge.kept, other)
                link[0] = merged_link(
                    self.method, link[0], link_at(links, merge.gone, other)[0], &merge, 0
                )
                self.offer(other, link[0])
        self.choose(self.position(merge.kept))

    cdef void search(self, Py_ssize_t position) noexcept nogil:
        cdef Py_ssize_t at, other, a = self.active[position]
        cdef bint is_single = self.sizes[a] == 1
        for at in range(position if is_single else 0, self.count):
            fetch_early(self.links, self.active[at + AHEAD], a)
            other = self.active[at]
            if other != a and not (is_single and self.sizes[other] > 1):
                self.offer(other, link_at(self.links, a, other)[0])
        self.choose(position)

    cdef inline void offer(self, Py_ssize_t other, double link) noexcept nogil:
        # For one size the key grows with the link, so each size needs one costly key.
        cdef Py_ssize_t size = self.sizes[other] if self.method > MEDIAN else 1
        if self.partner_by_size[size] < 0:
            self.sizes_seen[self.seen] = size
            self.seen += 1
        elif link >= self.best_by_size[size]:
            return
        self.best_by_size[size], self.partner_by_size[size] = link, other

    cdef void choose(self, Py_ssize_t position) noexcept nogil:
        """The best of the links on offer."""
        cdef Py_ssize_t at, size, a = self.active[position]
        cdef double key
        self.remember(a, a, INFINITY)
        for at in range(self.seen):
            size = self.sizes_seen[at]
            key = rising_key(self.method, self.best_by_size[size], size * self.clusters[a].size)
            key = key if key < DBL_MAX else DBL_MAX
            if key < self.clusters[a].best_key:
                self.remember(a, self.partner_by_size[size], key)
            self.partner_by_size[size] = -1
        self.best_keys[position], self.seen = self.clusters[a].best_key, 0
        self.work += 4 * self.count
