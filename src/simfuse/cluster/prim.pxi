# Single linkage of a few rows, whose condensed distances are in cache.

def prim(const double[::1] values, Py_ssize_t n):
    """Edges that join the rows as their minimum spanning tree does, and its lengths.

    Each row is joined to the one that came before it: by its length, that is in the cluster of
    its nearest.
    """
    edges, lengths = np.empty((n - 1, 2), np.int64), np.empty(n - 1)
    cdef int64_t[:, ::1] ends = edges
    cdef double[::1] found = lengths
    # For the rows outside the tree, in order: each one, where its row starts, and its distance.
    cdef Py_ssize_t* rows = <Py_ssize_t*>zeroed(3 * n, 8)
    cdef Py_ssize_t* offsets = rows + n
    cdef double* nearest = <double*>(offsets + n)
    cdef const double* cells = &values[0]
    cdef Py_ssize_t at, count, row, offset, best = 0
    cdef double shortest
    for at in range(n):
        rows[at], offsets[at], nearest[at] = at, n * at - (at + 1) * (at + 2) // 2, INFINITY
    for count in range(n - 1, 0, -1):
        row, offset = rows[best], offsets[best]
        for at in range(3):
            memmove(rows + at * n + best, rows + at * n + best + 1, (count - best) * 8)
        for at in range(best):
            nearest[at] = least(cells[offsets[at] + row], nearest[at])
        for at in range(best, count):
            nearest[at] = least(cells[offset + rows[at]], nearest[at])
        best, shortest = 0, nearest[0]
        for at in range(1, count):
            if nearest[at] < shortest:
                best, shortest = at, nearest[at]
        at = n - 1 - count
        ends[at, 0], ends[at, 1], found[at] = row, rows[best], shortest
    free(rows)
    order = lengths.argsort(kind="stable")
    return edges.take(order, 0), lengths.take(order)
