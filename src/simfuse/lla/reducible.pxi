# The methods under which no merge makes a better link than its parts had. Two clusters
# that choose each other can then merge at any time, and the merges be sorted afterwards.

cdef enum:
    BAND = 32  # clusters whose links to the new ones are updated together


cdef class Reducible(Agglomeration):
    """Merges in rounds, and then with `advance` along a chain of best links.

    A round merges all the mutual pairs at once: `choose`, `pair_up`, `update_links` and
    `end_round`. It reads the links in the order of memory, and threads can share its rows.
    The chain reads a column for each merge, but needs no luck with the data.
    """

    cdef Py_ssize_t round_start, length
    cdef Py_ssize_t[::1] chain, merge_of
    cdef double[::1] formed_at
    unknown_key = -INFINITY

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.chain, self.merge_of = np.full((2, self.n + 1), -1, np.intp)
        self.formed_at = np.full(self.n, INFINITY)

    cdef void record(self, Py_ssize_t kept, Py_ssize_t gone, double key) noexcept nogil:
        # Not even rounding may sort a merge ahead of those that it builds on.
        key = min(key, min(self.formed_at[kept], self.formed_at[gone]))
        self.formed_at[kept], self.merge_of[kept] = key, self.merges
        Agglomeration.record(self, kept, gone, key)

    def choose(self, Py_ssize_t start, Py_ssize_t stop):
        """Offers the links of these clusters to the later ones, to both their ends."""
        cdef double[::1] keys = np.full(self.n, -INFINITY)
        cdef Py_ssize_t[::1] partners = np.full(self.n, self.n, np.intp)
        cdef Py_ssize_t at, a
        with nogil:
            for at in range(start, stop):
                self.offer_row(at, &keys[0], &partners[0])
        # Under the interpreter's lock. The lowest partner wins a tie, whichever comes first.
        for at in range(start, self.count):
            a = self.active[at]
            if keys[a] > self.best_keys[a] or (
                keys[a] == self.best_keys[a] and partners[a] < self.partners[a]
            ):
                self.remember(a, partners[a], keys[a])

    cdef void offer_row(
        self, Py_ssize_t place, double* keys, Py_ssize_t* partners
    ) noexcept nogil:
        cdef const Py_ssize_t* active = &self.active[0]
        cdef const double* penalties = &self.penalties[0]
        cdef Py_ssize_t at, other, a = active[place], count = self.count
        cdef const double* row = self.links.cells + self.offsets[a]
        cdef double key, top = keys[a], penalty = penalties[a]
        for at in range(place + 1, count):
            other = active[at]
            prefetch(row + other + 16 * AHEAD)
            key = row[other] - (penalty + penalties[other])
            if key > top:
                top, partners[a] = key, other
            if key > keys[other]:
                keys[other], partners[other] = key, a
        keys[a] = top

    cdef inline bint leads_a_pair(self, Py_ssize_t a) noexcept nogil:
        return self.partners[a] > a and self.partners[self.partners[a]] == a

    def pair_up(self, Py_ssize_t fewest):
        """Notes the mutual pairs as merged, if there are enough for a round."""
        cdef Py_ssize_t at, a, mutual = 0
        for at in range(self.count):
            mutual += self.leads_a_pair(self.active[at])
        if mutual < fewest:
            return False
        self.round_start = self.merges
        for at in range(self.count):
            a = self.active[at]
            if self.leads_a_pair(a):
                self.record(a, self.partners[a], self.best_keys[a])
        return True

    def update_links(self, Py_ssize_t start, Py_ssize_t stop):
        with nogil:
            while start < stop:
                self.update_band(start, min(start + BAND, stop))
                start += BAND

    cdef void update_band(self, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
        """Between some clusters and this round's new ones; for a new one, the later ones."""
        cdef Links links = self.links
        cdef Method method = self.method
        cdef const Py_ssize_t* pairs = &self.pair_view[0, 0]
        cdef const double* shares = &self.shares[0, 0]
        cdef Py_ssize_t old[BAND]
        cdef Py_ssize_t at, m, own, c, olds = 0, last = self.merges - 1
        cdef const Py_ssize_t* later
        cdef double first, second
        for at in range(start, stop):
            c = self.active[at]
            own = self.merge_of[c]
            if self.sizes[c] > 0 and own < self.round_start:
                old[olds] = c
                olds += 1
            for m in range(own + 1, self.merges if own >= self.round_start else 0):
                later = pairs + 2 * min(m + AHEAD, last)
                fetch_merge(links, c, later)
                fetch_merge(links, pairs[2 * own + 1], later)
                first = link_to_merge(links, method, c, pairs + 2 * m, shares + 2 * m)
                second = link_to_merge(
                    links, method, pairs[2 * own + 1], pairs + 2 * m, shares + 2 * m
                )
                link_of(links, c, pairs[2 * m])[0] = merged_link(
                    method, first, second, shares[2 * own], shares[2 * own + 1]
                )
        for m in range(self.round_start, self.merges):
            later = pairs + 2 * min(m + 2, last)
            for at in range(olds):
                fetch_merge(links, old[at], later)
                link_of(links, old[at], pairs[2 * m])[0] = link_to_merge(
                    links, method, old[at], pairs + 2 * m, shares + 2 * m
                )

    def end_round(self):
        cdef Py_ssize_t at, a, count = 0
        for at in range(self.count):
            a = self.active[at]
            self.active[count], self.best_keys[a], self.partners[a] = a, -INFINITY, a
            count += self.sizes[a] > 0
        self.count = count

    cdef void search(self, Py_ssize_t a) noexcept nogil:
        cdef const Py_ssize_t* active = &self.active[0]
        cdef const double* penalties = &self.penalties[0]
        cdef Links links = self.links
        cdef Py_ssize_t at, other, best = active[active[0] == a]
        cdef double key, top = -INFINITY, penalty = penalties[a]
        for at in range(self.count):
            fetch_early(links, active[at + AHEAD], a)
            other = active[at]
            if other != a:
                key = link_of(links, a, other)[0] - (penalty + penalties[other])
                if key > top:
                    top, best = key, other
        self.remember(a, best, top)

    cdef void step(self) noexcept nogil:
        if self.length == 0:
            self.chain[0], self.length = self.active[0], 1
        cdef Py_ssize_t a = self.chain[self.length - 1], before
        cdef double key
        if not self.has_partner(a):
            self.search(a)
        # The one before wins a tie, so that keys rise strictly along the chain.
        if self.length > 1:
            before = self.chain[self.length - 2]
            key = link_of(self.links, a, before)[0]
            key -= self.penalties[a] + self.penalties[before]
            if not key < self.best_keys[a]:
                self.length -= 2
                self.merge(a, before, key)
                return
        self.chain[self.length] = self.partners[a]
        self.length += 1


cdef inline void fetch_merge(Links links, Py_ssize_t c, const Py_ssize_t* pair) noexcept nogil:
    prefetch(link_of(links, c, pair[0]))
    prefetch(link_of(links, c, pair[1]))


cdef inline double link_to_merge(
    Links links, Method method, Py_ssize_t c, const Py_ssize_t* pair, const double* shares
) noexcept nogil:
    return merged_link(
        method, link_of(links, c, pair[0])[0], link_of(links, c, pair[1])[0],
        shares[0], shares[1],
    )
