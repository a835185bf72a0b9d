# The methods whose criterion can rise on merging, so that only the best link may merge.

cdef class Rising(Agglomeration):
    """Each cluster remembers its best link, and the best of all wins.

    A new cluster looks at all others, and a single object at the later single objects, so
    each pair is some cluster's care. A link to a cluster that has since merged is still
    an upper bound for the rest, and is looked for again only when it would win.
    """

    cdef double[::1] best_by_size
    cdef Py_ssize_t[::1] partner_by_size, sizes_seen
    unknown_key = INFINITY

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.best_by_size = np.empty(self.n + 1)
        self.partner_by_size, self.sizes_seen = np.full((2, self.n + 1), -1, np.intp)

    cdef void step(self) noexcept nogil:
        cdef Py_ssize_t at, a = self.active[0]
        cdef double top = self.best_keys[a]
        for at in range(self.count):
            if self.best_keys[self.active[at]] > top:
                a = self.active[at]
                top = self.best_keys[a]
        if self.has_partner(a):
            a = self.merge(a, self.partners[a], top)
        self.search(a)

    cdef void search(self, Py_ssize_t a) noexcept nogil:
        # For one size the key grows with the link, so each size needs one costly key.
        cdef Py_ssize_t at, other, size, seen = 0
        cdef bint is_single = self.sizes[a] == 1
        cdef double link, key
        for at in range(self.place(a) if is_single else 0, self.count):
            fetch_early(self.links, self.active[at + AHEAD], a)
            other = self.active[at]
            size = self.sizes[other]
            if other == a or (is_single and size > 1):
                continue
            link = link_of(self.links, a, other)[0]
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
                self.remember(a, self.partner_by_size[size], key)
            self.partner_by_size[size] = -1
