# Sums the pairs i < j by row, and by the branch of a tree that holds j but not i. It is for
# float64. A part has the sum of squares, a `RowSums` for each of the block's rows, a sum for
# each of its columns, and one for the branch that starts at each of them.

cdef struct Branches:
    const int64_t* stops  # of the right branch that starts at each row


cdef struct RowSums:
    double total
    double early_total  # over the one branch that starts before the block and reaches into it
    double early_branch


cdef inline double add_lanes(vec x) noexcept nogil:
    cdef real lanes[LANES]
    cdef double total = 0
    cdef int lane
    store(lanes, x)
    for lane in range(LANES):
        total += lanes[lane]
    return total


cdef inline double add_run(
    const real* values, Py_ssize_t count, real* columns, double* squares
) noexcept nogil:
    """Adds the values to their `columns` and their squares to `squares`. Returns their sum."""
    cdef vec x
    cdef vec totals[VECTORS]
    cdef vec powers[VECTORS]
    cdef double total = 0, power = 0
    cdef Py_ssize_t v, c = 0
    for v in range(VECTORS):
        totals[v] = powers[v] = splat(0)
    while c + VECTORS * LANES <= count:
        for v in range(VECTORS):
            x = load(values + c)
            store(columns + c, load(columns + c) + x)
            totals[v], powers[v] = totals[v] + x, vfma(x, x, powers[v])
            c += LANES
    while c < count:
        columns[c] += values[c]
        total, power = total + values[c], power + values[c] * values[c]
        c += 1
    for v in range(1, VECTORS):
        totals[0], powers[0] = totals[0] + totals[v], powers[0] + powers[v]
    squares[0] += power + add_lanes(powers[0])
    return total + add_lanes(totals[0])


cdef int take_branches(Workspace* work, int result, bint _, Py_ssize_t channel) noexcept nogil:
    cdef const int64_t* stops = (<const Branches*>work.job.state).stops
    cdef Py_ssize_t top = work.block[0], height = work.block[1] - top
    cdef Py_ssize_t start = work.block[2], width = work.block[3] - start
    cdef size_t size = height * sizeof(RowSums) + (1 + 2 * width) * sizeof(double)
    if work.part_bytes == 0:
        if extend_part(work, size) == NULL:
            return -1
        memset(work.part, 0, size)
    cdef RowSums* rows = <RowSums*>(work.part + sizeof(double))
    cdef double* columns = <double*>(rows + height)
    cdef double* branches = columns + width
    cdef double total, squares = 0
    cdef Py_ssize_t first = work.sides[1].first, end = first + work.sides[1].count
    cdef Py_ssize_t r, i, j, stop, branch, leading = 0
    for r in range(work.sides[0].count):
        i, j = work.sides[0].first + r, first + first_wanted(work, r)
        if j >= end:
            break
        # A branch that is one row's is also that of all later rows before it.
        leading = max(leading, i + 1)
        while stops[leading] <= j:
            leading = stops[leading]
        branch = leading
        while j < end:
            stop = min(<Py_ssize_t>stops[branch], end)
            total = add_run(
                row_of(work, result, r) + (j - first), stop - j, <real*>columns + (j - start),
                &squares,
            )
            rows[i - top].total += total
            if branch < start:
                rows[i - top].early_total += total
                rows[i - top].early_branch = branch
            else:
                branches[branch - start] += total
            j = branch = stop
    (<double*>work.part)[0] += squares
    return 0


cdef Sink branches_sink = Sink(take_branches, NULL, sizeof(Branches), False, False)
register("branches", &branches_sink)
