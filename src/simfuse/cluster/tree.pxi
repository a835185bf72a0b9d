# The merges so far. Node i < n is a row, and node n + m is merge m.

cdef struct Node:
    double size
    double spread  # for WARD: the mean squared distance to its centre
    double key  # at which it formed
    double floor  # no key of its is lower, now or after any merge of others
    int64_t children[2]
    bint is_merged
    # The rows that it takes to compute its links, as a list, and the depths of the two ends.
    int32_t rows
    int32_t first_row
    int32_t last_row
    int32_t first_depth
    int32_t last_depth

cdef struct Row:
    int32_t next
    int32_t rise  # its depth, less that of the row before it
    int32_t copies  # that it stands for


cdef inline bint are_finite(const double* values, Py_ssize_t count) noexcept nogil:
    cdef vec[4] totals = [splat(0), splat(0), splat(0), splat(0)]
    cdef Py_ssize_t v, c
    for c in range(count // 8):
        for v in range(4):
            totals[v] += load(values + 8 * c + 2 * v)
    for c in range(count // 8 * 8, count):
        totals[0] += splat(values[c])
    return fabs(lane_sum(totals[0] + totals[1] + totals[2] + totals[3])) < INFINITY


cdef inline double ward_link(
    double mean, double size, double spread, double other_size, double other_spread
) noexcept nogil:
    """From the mean squared distance across."""
    return (mean - (spread + other_spread)) * (2 * size * other_size / (size + other_size))


cdef class Tree:
    cdef Node* nodes
    cdef Row* rows
    cdef readonly Method method
    cdef readonly Py_ssize_t n, merges
    cdef double epsilon

    def __cinit__(self, Py_ssize_t n, Method method, double epsilon):
        cdef Py_ssize_t at
        self.n, self.method, self.epsilon = n, method, epsilon
        self.nodes = <Node*>zeroed(2 * n, sizeof(Node))
        self.rows = <Row*>zeroed(n, sizeof(Row))
        for at in range(n):
            self.nodes[at] = Node(1, 0, -INFINITY, -INFINITY, [-1, -1], False, 1, at, at, 0, 0)
            self.rows[at].copies = 1

    def __dealloc__(self):
        free(self.nodes)
        free(self.rows)

    @property
    def count(self):
        """Of the clusters that are left."""
        return self.n - self.merges

    cdef int64_t record(self, int64_t first, int64_t second, double key) noexcept nogil:
        cdef int64_t number = self.n + self.merges
        cdef Node* a = self.nodes + first
        cdef Node* b = self.nodes + second
        cdef double size = a.size + b.size
        if self.method < CENTROID:  # not even rounding may sort it ahead of its parts
            key = max(key, a.key, b.key)
        self.nodes[number] = Node(
            size, (a.size * a.spread + b.size * b.spread + key / 2) / size, key, key,
            [first, second], False, a.rows + b.rows, a.first_row, b.last_row, a.first_depth + 1,
            b.last_depth + 1,
        )
        self.rows[a.last_row].next = b.first_row
        self.rows[b.first_row].rise = b.first_depth - a.last_depth
        a.is_merged = b.is_merged = True
        self.merges += 1
        return number

    cdef inline double penalty(self, int64_t node) noexcept nogil:
        return self.epsilon * log(self.nodes[node].size) if self.epsilon else 0

    def join(self, const int64_t[:, ::1] edges, const double[::1] keys, bint are_copies=False):
        """Merges the clusters at the ends of each edge of a forest, as the first merges."""
        cdef int64_t[::1] above = np.arange(self.n), tops = np.arange(self.n)
        cdef int64_t[2] ends
        cdef Node* node
        cdef Py_ssize_t at, side
        for at in range(len(keys)):
            for side in range(2):
                ends[side] = edges[at, side]
                while above[ends[side]] != ends[side]:
                    above[ends[side]] = above[above[ends[side]]]
                    ends[side] = above[ends[side]]
            above[ends[1]] = ends[0]
            tops[ends[0]] = self.record(tops[ends[0]], tops[ends[1]], keys[at])
            if are_copies:
                node = self.nodes + tops[ends[0]]
                node.rows, node.last_row, node.first_depth, node.last_depth = 1, ends[0], 0, 0
                self.rows[ends[0]].copies = <int32_t>node.size

    def left_of(self, const int64_t[::1] clusters, Py_ssize_t merges):
        """What has become of these since there were so many merges, all of them among these.

        Those with the fewest rows come first, so that like sizes lie together.
        """
        nodes = np.append(clusters, np.arange(self.n + merges, self.n + self.merges))
        cdef const int64_t[::1] numbers = nodes
        cdef int64_t[::1] ranks = np.empty(len(nodes), np.int64)
        cdef Py_ssize_t at, merged = 0
        cdef const Node* node
        for at in range(len(ranks)):
            node = self.nodes + numbers[at]
            ranks[at] = -1 if node.is_merged else node.rows * self.n + node.first_row
            merged += node.is_merged
        return nodes[np.argsort(ranks)[merged:]]

    def last_parts(self):
        return self.nodes[self.n + self.merges - 1].children

    def count_rows(self, const int64_t[::1] clusters):
        cdef Py_ssize_t at, count = 0
        for at in range(len(clusters)):
            count += self.nodes[clusters[at]].rows
        return count

    def floors(self, const int64_t[::1] clusters):
        cdef double[::1] floors = np.empty(len(clusters))
        cdef Py_ssize_t at
        for at in range(len(clusters)):
            floors[at] = self.nodes[clusters[at]].floor
        return np.asarray(floors)

    cdef void list_rows(self, int64_t node, int64_t* rows, double* weights) noexcept nogil:
        """With each one's share in a mean over the cluster."""
        cdef Py_ssize_t at, row = self.nodes[node].first_row
        cdef double share = 1 / self.nodes[node].size
        cdef int depth = 0
        for at in range(self.nodes[node].rows):
            rows[at], weights[at] = row, self.rows[row].copies * share
            if self.method == WEIGHTED:
                depth += self.rows[row].rise if at else self.nodes[node].first_depth
                weights[at] = ldexp(1, -depth)
            row = self.rows[row].next

    def members(self, const int64_t[::1] clusters):
        """Their rows in turn, where each one's start and the last ends, and the weights."""
        cdef int64_t[::1] starts = np.zeros(len(clusters) + 1, np.int64)
        cdef Py_ssize_t at
        for at in range(len(clusters)):
            starts[at + 1] = starts[at] + self.nodes[clusters[at]].rows
        cdef int64_t[::1] rows = np.empty(starts[len(clusters)], np.int64)
        cdef double[::1] weights = np.empty(len(rows))
        for at in range(len(clusters)):
            self.list_rows(clusters[at], &rows[starts[at]], &weights[starts[at]])
        return np.asarray(rows), np.asarray(starts), np.asarray(weights)

    cdef inline double link_of(self, int64_t first, int64_t second, double mean) noexcept nogil:
        """From what the pairs across reduce to."""
        cdef const Node* a = self.nodes + first
        cdef const Node* b = self.nodes + second
        if self.method != WARD:
            return mean
        return ward_link(mean, a.size, a.spread, b.size, b.spread)

    def as_links(
        self, double[:, :] cells, const int64_t[::1] left, const int64_t[::1] right,
        bint as_keys,
    ):
        """In place, from what the pairs reduce to. Returns two clusters whose link is not
        finite, or None."""
        cdef Py_ssize_t r, c, width = len(right)
        cdef double[:, ::1] columns = np.empty((3, width))
        cdef double* penalties = &columns[0, 0]
        cdef double* sizes = &columns[1, 0]
        cdef double* spreads = &columns[2, 0]
        cdef Node own
        cdef double* row
        cdef double penalty
        as_keys = as_keys and self.epsilon
        with nogil:
            for c in range(width if as_keys else 0):
                penalties[c] = self.penalty(right[c])
            for c in range(width if self.method == WARD else 0):
                sizes[c], spreads[c] = self.nodes[right[c]].size, self.nodes[right[c]].spread
            for r in range(left.shape[0]):
                row, penalty, own = &cells[r, 0], self.penalty(left[r]), self.nodes[left[r]]
                for c in range(width if self.method == WARD else 0):
                    row[c] = ward_link(row[c], own.size, own.spread, sizes[c], spreads[c])
                for c in range(width if as_keys else 0):
                    row[c] += penalty + penalties[c]
                for c in range(0 if are_finite(row, width) else width):
                    if fabs(row[c]) < INFINITY:
                        continue
                    if left[r] != right[c]:
                        with gil:
                            return left[r], right[c]
                    row[c] = 0

    def add_part(self, double[::1] cells, const double[::1] more, double share):
        """Of one cluster: what further rows reduce to, which are this share of all so far."""
        cdef Merge merge = Merge(0, 0, [1 - share, share], 0)
        cdef Py_ssize_t c
        for c in range(len(cells)):
            if AVERAGE <= self.method <= WARD:  # the weights have seen to the shares
                cells[c] += more[c]
            else:
                cells[c] = merged_link(self.method, cells[c], more[c], &merge, 1)

    def as_matrix(self):
        """A linkage matrix with the keys for heights."""
        cdef Py_ssize_t at, side, n = self.n
        cdef const Node* node
        keys = np.empty(n - 1)
        cdef double[::1] key_view = keys
        for at in range(n - 1):
            key_view[at] = self.nodes[n + at].key
        cdef const Py_ssize_t[::1] order = (
            keys.argsort(kind="stable") if self.method < CENTROID else np.arange(n - 1)
        )
        matrix = np.empty((n - 1, 4))
        cdef double[:, ::1] Z = matrix
        cdef int64_t[2] names
        cdef int64_t[::1] renamed = np.empty(n - 1, np.int64)
        for at in range(n - 1):
            node, renamed[order[at]] = self.nodes + n + order[at], n + at
            for side in range(2):
                names[side] = node.children[side]
                if names[side] >= n:
                    names[side] = renamed[names[side] - n]
            Z[at, 0], Z[at, 1] = min(names[0], names[1]), max(names[0], names[1])
            Z[at, 2], Z[at, 3] = node.key, node.size
        return matrix
