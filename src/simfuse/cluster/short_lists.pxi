# A stage that knows each cluster's few best keys, as the edges of a graph, and a bound for the
# rest: two clusters without an edge have a key of at least both their bounds. A merge carries
# the bounds and the edges on by Lance and Williams' rule. Where that leaves only a bound on an
# edge, and the edge could be the best, the engine computes its pairs.

cdef enum:
    MOST_ASKED = 6  # edges that are computed at once
    ENOUGH_ROWS = 12  # on their far side, to be worth a block
    MOST_ROWS = 4096  # on either side
    MOST_PAIRS = 1 << 18
    PACKING = 16  # the cost of a row, in pairs

cdef enum State:
    DROPPED
    BOUNDED  # the key is at least this
    EXACT

cdef struct Edge:
    double key
    int32_t ends  # one place XOR the other
    int32_t state

cdef struct Adjacent:
    double bound
    int32_t* edges
    int32_t count
    bint is_allocated

LISTED_ROWS = MOST_ROWS


cdef inline int meet_signals(size_t step) except -1 nogil:
    if step % (1 << 20) == 0:
        with gil:
            PyErr_CheckSignals()
    return 0


cdef class ShortLists(Chain):
    cdef Edge* edges
    cdef Adjacent* lists
    cdef int32_t* first_lists
    cdef int32_t* edge_to  # by place, during a merge: 1 + the edge from its first cluster
    cdef const Kernels* kernels
    cdef Workspace* workspace
    cdef int64_t[:, :, ::1] listing
    cdef double[:, ::1] weights
    cdef float[:, ::1] single_weights
    cdef public Py_ssize_t budget  # for pairs
    cdef readonly Py_ssize_t blocks  # that it has computed
    cdef int64_t[2] culprits

    def __cinit__(
        self, tree, nodes, ceiling, const double[:, ::1] keys, const int64_t[:, ::1] others,
        asking,
    ):
        """Each cluster's best `keys`, in order. For the rest, see `links.Asking`."""
        cdef size_t[2] addresses = asking.worker.addresses()
        self.kernels, self.workspace = <Kernels*>addresses[0], <Workspace*>addresses[1]
        self.listing, self.weights = asking.listing, asking.weights
        self.single_weights = asking.single_weights
        self.lists = <Adjacent*>zeroed(self.count, sizeof(Adjacent))
        self.edge_to = <int32_t*>zeroed(self.count, sizeof(int32_t))
        self.edges = <Edge*>zeroed(keys.size, sizeof(Edge))
        self.first_lists = <int32_t*>zeroed(2 * keys.size, sizeof(int32_t))
        with nogil:
            self.connect(&keys[0, 0], &others[0, 0], keys.shape[1])

    def __dealloc__(self):
        cdef Py_ssize_t a
        for a in range(self.places if self.lists != NULL else 0):
            self.replace_list(a, NULL, 0)
        free(self.lists)
        free(self.edge_to)
        free(self.edges)
        free(self.first_lists)

    def not_finite(self):
        return self.culprits[0], self.culprits[1]

    cdef int connect(self, const double* keys, const int64_t* others, size_t k) except -1 nogil:
        cdef Adjacent* lists = self.lists
        cdef int32_t* room = self.first_lists
        cdef Py_ssize_t a, b, at, place, count = 0
        cdef double gap
        cdef bint is_known
        for a in range(self.places):
            lists[a].bound = keys[a * k + k - 1]
        for a in range(self.places):
            for at in range(a * k, a * k + k):
                meet_signals(at)
                b = others[at]
                gap = lists[b].bound - keys[at]
                is_known = b < a and gap > 0
                if b < a and fabs(gap) <= 1e-5 * fabs(keys[at]):
                    is_known = False
                    for place in range(b * k, b * k + k):
                        is_known |= others[place] == a
                self.edges[count] = Edge(keys[at], b, a)  # for now, with its ends
                lists[a].count += not is_known
                lists[b].count += not is_known
                count += not is_known
        for a in range(self.places):
            lists[a].edges, room, lists[a].count = room, room + lists[a].count, 0
        for at in range(count):
            meet_signals(at)
            a, b = self.edges[at].state, self.edges[at].ends
            self.edges[at].ends, self.edges[at].state = a ^ b, EXACT
            lists[a].edges[lists[a].count] = lists[b].edges[lists[b].count] = at
            lists[a].count += 1
            lists[b].count += 1
        return 0

    cdef inline void replace_list(
        self, Py_ssize_t a, int32_t* edges, Py_ssize_t count
    ) noexcept nogil:
        if self.lists[a].is_allocated:
            free(self.lists[a].edges)
        self.lists[a] = Adjacent(self.lists[a].bound, edges, count, True)

    cdef inline void fetch_edges(self, const Adjacent* own) noexcept nogil:
        cdef Py_ssize_t at
        for at in range(own.count):
            prefetch(self.edges + own.edges[at])

    cdef Status search(self, Py_ssize_t a) noexcept nogil:
        cdef Adjacent* own = self.lists + a
        cdef Edge* asked[MOST_ASKED + 1]
        cdef Edge* edge
        cdef Py_ssize_t at, place, other, count = 0, doubts = 0, partner = a
        cdef double best = own.bound
        self.work += 8 * own.count + 64
        self.fetch_edges(own)
        for at in range(own.count):
            edge, own.edges[count] = self.edges + own.edges[at], own.edges[at]
            count += edge.state != DROPPED
            if edge.key > best:  # as is a dropped one's
                continue
            other = edge.ends ^ a
            if edge.state == EXACT:
                if edge.key < best or partner == a or self.clusters[partner].is_stuck:
                    best, partner = edge.key, other
            elif edge.key < best:
                place, doubts = doubts, min(doubts + 1, <Py_ssize_t>MOST_ASKED)
                while place > 0 and edge.key < asked[place - 1].key:
                    asked[place] = asked[place - 1]
                    place -= 1
                asked[place] = edge
        own.count = count
        while doubts and asked[doubts - 1].key >= best:
            doubts -= 1
        if doubts == 0:
            self.remember(a, partner, best)
            return GOING
        cdef Status status = self.compute(a, asked, doubts)
        if status == DONE:
            self.remember(a, a, asked[0].key)
        return GOING if status == DONE else status

    cdef void list_side(
        self, int side, Py_ssize_t group, Py_ssize_t a, Py_ssize_t start
    ) noexcept nogil:
        cdef int64_t node = self.clusters[a].node
        cdef Py_ssize_t at, stop = start + self.tree.nodes[node].rows
        self.tree.list_rows(node, &self.listing[side, 0, start], &self.weights[side, start])
        for at in range(start, stop):
            self.listing[side, 1, at] = group
            self.single_weights[side, at] = self.weights[side, at]
        self.listing[side, 2, group + 1] = stop

    cdef Status compute(self, Py_ssize_t a, Edge** asked, Py_ssize_t count) noexcept nogil:
        """The first of these edges, and maybe more. DONE if a pass would do it better."""
        cdef const Node* nodes = self.tree.nodes
        cdef int64_t node = self.clusters[a].node
        cdef Py_ssize_t b, at, rows, taken = 0, height = nodes[node].rows, width = 0
        while taken < count and width < ENOUGH_ROWS:
            b = asked[taken].ends ^ a
            rows = width + nodes[self.clusters[b].node].rows
            if max(rows, height) > MOST_ROWS or rows * height > MOST_PAIRS or self.budget < 0:
                break
            self.list_side(1, taken, b, width)
            taken, width = taken + 1, rows
        if taken == 0:
            return DONE
        self.list_side(0, 0, a, 0)
        self.budget -= height * width + PACKING * (height + width)
        self.work += 4 * (height * width + PACKING * (height + width))
        self.blocks += 1
        cdef Py_ssize_t[4] block = [0, height, 0, width]
        self.workspace.part_bytes = 0
        if self.kernels.run_block(self.workspace, block) < 0:
            return FAILED
        for at in range(taken):
            b = asked[at].ends ^ a
            self.culprits[0], self.culprits[1] = node, self.clusters[b].node
            asked[at].state, asked[at].key = EXACT, self.tree.link_of(
                node, self.clusters[b].node, (<double*>self.workspace.part)[at]
            ) + (self.penalties[a] + self.penalties[b])
            if not fabs(asked[at].key) < INFINITY:
                return NOT_FINITE
        return AGAIN

    cdef inline Edge merged_edge(
        self, Edge first, Edge second, const Merge* merge, const double* rises, Py_ssize_t c
    ) noexcept nogil:
        """`rises` are those of the two parts' penalties."""
        cdef double a = first.key + rises[0], b = second.key + rises[1]
        cdef int state = min(first.state, second.state)
        if self.method == SINGLE:
            state = max(first.state * (a <= b), second.state * (b <= a))
        a = merged_link(self.method, a, b, merge, self.clusters[c].size)
        return Edge(a, merge.kept ^ c, state)

    cdef Status merge(self, Py_ssize_t a, Py_ssize_t b, double key) noexcept nogil:
        cdef Adjacent[2] parts = [self.lists[min(a, b)], self.lists[max(a, b)]]
        cdef double[2] rises = [self.penalties[min(a, b)], self.penalties[max(a, b)]]
        cdef int32_t* joined = <int32_t*>malloc((parts[0].count + parts[1].count + 1) * 4)
        if joined == NULL:
            return FAILED
        cdef const Merge* merge = self.record(a, b, key)
        cdef int32_t[2] places = [merge.kept, merge.gone]
        cdef Py_ssize_t side, at, c, count = 0
        cdef Edge* edge
        cdef Edge[2] both
        for side in range(2):
            rises[side] = self.penalties[merge.kept] - rises[side]
        # Ward's rule gives the least for a third cluster of one row.
        cdef double bound = merged_link(
            self.method, parts[0].bound + rises[0], parts[1].bound + rises[1], merge, 1
        )
        self.fetch_edges(parts)
        self.fetch_edges(parts + 1)
        for at in range(parts[1].count):
            edge = self.edges + parts[1].edges[at]
            if edge.state != DROPPED:
                self.edge_to[edge.ends ^ merge.gone] = parts[1].edges[at] + 1
        for side in range(2):
            for at in range(parts[side].count):
                edge = self.edges + parts[side].edges[at]
                if edge.state == DROPPED:
                    continue
                c, both[side] = edge.ends ^ places[side], edge[0]
                both[1 - side] = Edge(
                    greatest(parts[1 - side].bound, self.lists[c].bound), 0, BOUNDED
                )
                if side == 0 and self.edge_to[c]:
                    both[1] = self.edges[self.edge_to[c] - 1]
                    self.edges[self.edge_to[c] - 1] = Edge(INFINITY, 0, DROPPED)
                self.edge_to[c] = 0
                edge[0] = self.merged_edge(both[0], both[1], merge, rises, c)
                if c == merge.gone or (
                    edge.state == BOUNDED and edge.key >= greatest(bound, self.lists[c].bound)
                ):
                    edge[0] = Edge(INFINITY, 0, DROPPED)
                joined[count] = parts[side].edges[at]
                count += edge.state != DROPPED
        self.edge_to[merge.kept], self.lists[merge.kept].bound = 0, bound
        self.replace_list(merge.kept, joined, count)
        self.replace_list(merge.gone, NULL, 0)
        self.work += 16 * (parts[0].count + parts[1].count)
        return GOING
