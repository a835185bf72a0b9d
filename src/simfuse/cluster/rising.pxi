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


cdef inline Py_ssize_t first_least(const double* values, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t c, v, start = 0, whole = count // BLOCK * BLOCK
    cdef double low, best = INFINITY
    cdef vec lows[4]
    for c in range(0, whole, 32):
        for v in range(BLOCK // 2):
            lows[v % 4] = vmin(load(values + c + 2 * v), lows[v % 4] if v > 3 else splat(best))
        low = lane_least(vmin(vmin(lows[0], lows[1]), vmin(lows[2], lows[3])))
        if low < best:
            best, start = low, c
    for c in range(whole, count):
        if values[c] < best:
            best, start = values[c], c
    while values[start] > best:
        start += 1
    return start


cdef inline void update_links(
    Method method, Links links, const Merge* merge, const Py_ssize_t* active, Py_ssize_t count,
    double* line,
) noexcept nogil:
    """`line` gets the new cluster's links to those that are `active`."""
    cdef Merge own = merge[0]  # which no store can change
    cdef Py_ssize_t at, other
    cdef double* link
    for at in range(count):
        fetch_early(links, active[at + AHEAD], own.kept)
        fetch_early(links, active[at + AHEAD], own.gone)
        other = active[at]
        if other != own.kept:
            link = link_at(links, own.kept, other)
            line[at] = link[0] = merged_link(
                method, link[0], link_at(links, own.gone, other)[0], &own, 0
            )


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
    cdef double* line  # the links of the cluster that searches, in the order of `active`
    cdef Py_ssize_t searched

    def __cinit__(self, tree, nodes, double[::1] links):
        cdef Py_ssize_t at, n = self.count, room = n + AHEAD
        self.active = <Py_ssize_t*>zeroed(5 * room, sizeof(Py_ssize_t))
        self.best_keys = <double*>zeroed(3 * room, sizeof(double))
        cdef Py_ssize_t* offsets = self.active + room
        self.sizes, self.partner_by_size = self.active + 2 * room, self.active + 3 * room
        self.sizes_seen, self.best_by_size = self.active + 4 * room, self.best_keys + room
        self.line = self.best_keys + 2 * room
        self.storage, self.links = links, Links(&links[0], offsets)
        for at in range(room):
            self.active[at], offsets[at] = min(at, n - 1), n * at - (at + 1) * (at + 2) // 2
            self.sizes[at], self.partner_by_size[at] = 1, -1

    def __dealloc__(self):
        free(self.active)
        free(self.best_keys)

    cdef Status step(self) noexcept nogil:
        if self.searched < self.places:
            self.search(self.searched)
            self.searched += 1
            return GOING
        cdef Py_ssize_t best = first_least(self.best_keys, self.count)
        cdef double key = self.best_keys[best]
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
        cdef Py_ssize_t at = self.position(max(a, b))
        cdef const Merge* merge = self.record(a, b, key)
        cdef size_t later = self.count - at
        memmove(self.active + at, self.active + at + 1, later * sizeof(Py_ssize_t))
        memmove(self.best_keys + at, self.best_keys + at + 1, later * sizeof(double))
        self.sizes[merge.kept] += self.sizes[merge.gone]
        if self.method <= MEDIAN:
            update_links(CENTROID, self.links, merge, self.active, self.count, self.line)
        else:
            update_links(self.method, self.links, merge, self.active, self.count, self.line)
        self.choose(self.position(merge.kept), 0)

    cdef void search(self, Py_ssize_t position) noexcept nogil:
        cdef Py_ssize_t at, a = self.active[position], count = self.count
        cdef const Py_ssize_t* active = self.active
        cdef const double* row = self.links.cells + self.links.offsets[a]
        cdef double* line = self.line
        cdef Py_ssize_t start = position if self.sizes[a] == 1 else 0
        for at in range(start, position):
            fetch_early(self.links, active[at + AHEAD], a)
            line[at] = link_at(self.links, active[at], a)[0]
        for at in range(position + 1, count):
            line[at] = row[active[at]]
        for at in range(position + 1, count if self.merged and self.sizes[a] == 1 else 0):
            line[at] = line[at] if self.sizes[active[at]] == 1 else INFINITY
        self.choose(position, start)

    cdef void choose(self, Py_ssize_t position, Py_ssize_t start) noexcept nogil:
        """The best of the `line`, from that position on."""
        cdef Py_ssize_t at, size, seen = 0, a = self.active[position]
        cdef const Py_ssize_t* active = self.active
        cdef double key
        self.remember(a, a, INFINITY)
        self.line[position] = INFINITY
        if self.method <= MEDIAN:  # whose key is the link
            at = start + first_least(self.line + start, self.count - start)
            if self.line[at] < INFINITY and at != position:
                self.remember(a, active[at], self.line[at])
            elif self.count - start > 1 and (self.sizes[a] > 1 or not self.merged):
                # Only after an overflow, which the last height will show.
                self.remember(a, active[start + (start == position)], DBL_MAX)
        # For one size the key grows with the link, so each size needs one costly key.
        for at in range(start, self.count if self.method > MEDIAN else 0):
            size = self.sizes[active[at]]
            if at == position or (size > 1 and self.sizes[a] == 1):
                continue
            if self.partner_by_size[size] < 0:
                self.sizes_seen[seen], seen = size, seen + 1
            elif self.line[at] >= self.best_by_size[size]:
                continue
            self.best_by_size[size], self.partner_by_size[size] = self.line[at], active[at]
        for size in self.sizes_seen[:seen]:
            key = rising_key(self.method, self.best_by_size[size], size * self.clusters[a].size)
            key = key if key < DBL_MAX else DBL_MAX
            if key < self.clusters[a].best_key:
                self.remember(a, self.partner_by_size[size], key)
            self.partner_by_size[size] = -1
        self.best_keys[position] = self.clusters[a].best_key
        self.work += 4 * self.count
