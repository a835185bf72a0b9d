# Reduces the pairs between groups of consecutive rows. A part has one double for each of the
# block's left groups with each of its right groups.

cdef struct Grouping:  # of one side, by position
    const int64_t* groups
    const int64_t* starts  # of each group, and the end of the last
    const int64_t* alike  # for each group, a later one before which all have its size
    const real* weights  # of a SUM

cdef struct Groups:
    Grouping sides[2]
    int64_t aggregate  # SUM, MAX or MIN. A NaN gives NaN, inf or -inf
    int64_t of_squares
    Mean mean  # in place of the sum; or NULL

ctypedef fused Number:
    float
    double


cdef inline vec raised(vec x, int power) noexcept nogil:
    """`power` is 1, 2, or 0 for the root."""
    return x if power == 1 else x * x if power == 2 else vsqrt(x)


cdef inline vec extreme(int aggregate, vec x, vec so_far) noexcept nogil:
    if aggregate == MAX:
        return vmax(vmin(x, splat(INFINITY)), so_far)
    return vmin(vmax(x, splat(-INFINITY)), so_far)


cdef inline double neutral(int aggregate) noexcept nogil:
    return 0 if aggregate == SUM else -INFINITY if aggregate == MAX else INFINITY


cdef inline Number joined(int aggregate, Number x, Number y) noexcept nogil:
    return x + y if aggregate == SUM else max(x, y) if aggregate == MAX else min(x, y)


cdef inline void reduce_rows(
    const Workspace* work, real* values, Py_ssize_t top, Py_ssize_t height, int aggregate,
    int power,
) noexcept nogil:
    """Into the first of them, which is at the position `top`."""
    cdef const Groups* sink = <const Groups*>work.job.state
    cdef const real* left = sink.sides[0].weights + top
    cdef const real* right = sink.sides[1].weights + work.sides[1].first
    cdef Py_ssize_t r, v, c = 0, pitch = work.job.tile[1], width = work.sides[1].count
    cdef vec x
    cdef vec totals[VECTORS]
    while c < width:
        for v in range(VECTORS):
            totals[v] = splat(neutral(aggregate))
        for r in range(height):
            for v in range(VECTORS):
                x = load(values + r * pitch + c + v * LANES)
                if aggregate == SUM:
                    totals[v] = vfma(raised(x, power), splat(left[r]), totals[v])
                else:
                    totals[v] = extreme(aggregate, x, totals[v])
        for v in range(VECTORS):
            if aggregate == SUM:
                x = totals[v] * load(right + c + v * LANES)
            else:
                x = raised(totals[v], power)
            store(values + c + v * LANES, x)
        c += VECTORS * LANES


cdef inline real reduce_run(const real* values, Py_ssize_t count, int aggregate) noexcept nogil:
    cdef real lanes[LANES]
    cdef real total = values[0]
    cdef Py_ssize_t lane, c = 1
    cdef vec x
    if count >= 2 * LANES:
        x, c = load(values), LANES
        while c + LANES <= count:
            x = x + load(values + c) if aggregate == SUM else extreme(
                aggregate, load(values + c), x
            )
            c += LANES
        store(lanes, x)
        total = lanes[0]
        for lane in range(1, LANES):
            total = joined(aggregate, total, lanes[lane])
    while c < count:
        total = joined(aggregate, total, values[c])
        c += 1
    return total


cdef inline void reduce_equal_runs(
    const real* values, Py_ssize_t size, Py_ssize_t count, int aggregate, double* cells
) noexcept nogil:
    """For a small constant `size`, the compiler takes several runs at once."""
    cdef Py_ssize_t run
    cdef double total
    for run in range(count):
        total = reduce_run(values + run * size, size, aggregate)
        cells[run] = joined(aggregate, cells[run], total)


cdef inline void reduce_group(
    const Workspace* work, real* values, Py_ssize_t top, Py_ssize_t height, int aggregate,
    int power, double* cells,
) noexcept nogil:
    """The tile's rows of one left group. `cells` are its own, by right group."""
    cdef const Grouping* right = &(<const Groups*>work.job.state).sides[1]
    cdef Py_ssize_t size, count, c = work.sides[1].first, stop = c + work.sides[1].count
    cdef Py_ssize_t group = right.groups[c], last = right.groups[stop - 1]
    if height == 1:
        reduce_rows(work, values, top, 1, aggregate, power)
    else:
        reduce_rows(work, values, top, height, aggregate, power)
    while c < stop:
        size, count = min(<Py_ssize_t>right.starts[group + 1], stop) - c, 1
        if c == right.starts[group]:
            count = max(min(<Py_ssize_t>right.alike[group], last) - group, <Py_ssize_t>1)
        if size == 1:
            reduce_equal_runs(values, 1, count, aggregate, cells + group)
        elif size == 2:
            reduce_equal_runs(values, 2, count, aggregate, cells + group)
        elif size == 3:
            reduce_equal_runs(values, 3, count, aggregate, cells + group)
        elif size == 4:
            reduce_equal_runs(values, 4, count, aggregate, cells + group)
        else:
            reduce_equal_runs(values, size, count, aggregate, cells + group)
        values, c, group = values + size * count, c + size * count, group + count


cdef void average_group(
    const Workspace* work, real* values, Py_ssize_t top, Py_ssize_t height, double* cells
) noexcept nogil:
    """As `reduce_group`, by the sink's own `mean`, which is for float64."""
    cdef const Groups* sink = <const Groups*>work.job.state
    cdef const int64_t* starts = sink.sides[1].starts
    cdef Py_ssize_t stop, c = 0, first = work.sides[1].first, width = work.sides[1].count
    cdef Py_ssize_t before, group = sink.sides[1].groups[first]
    cdef Py_ssize_t above = top - sink.sides[0].starts[sink.sides[0].groups[top]]
    while c < width:
        stop = min(<Py_ssize_t>starts[group + 1] - first, width)
        before = above * (starts[group + 1] - starts[group])
        before += height * (first + c - starts[group])
        cells[group] = sink.mean(
            <const double*>(values + c), work.job.tile[1], height, stop - c, cells[group],
            before,
        )
        c, group = stop, group + 1


cdef int take_groups(Workspace* work, int result, bint squared, Py_ssize_t _) noexcept nogil:
    cdef const Groups* sink = <const Groups*>work.job.state
    cdef const int64_t* groups = sink.sides[0].groups
    cdef Py_ssize_t top = work.sides[0].first, bottom = top + work.sides[0].count
    cdef Py_ssize_t height, leading = sink.sides[1].groups[work.block[2]]
    cdef Py_ssize_t at, width = sink.sides[1].groups[work.block[3] - 1] + 1 - leading
    cdef int power = 1 + sink.of_squares - squared
    cdef double* cells
    cdef real* values
    if work.part_bytes == 0:
        height = groups[work.block[1] - 1] + 1 - groups[work.block[0]]
        cells = <double*>extend_part(work, height * width * sizeof(double))
        if cells == NULL:
            return -1
        for at in range(height * width):
            cells[at] = neutral(sink.aggregate)
    while top < bottom:
        height = min(<Py_ssize_t>sink.sides[0].starts[groups[top] + 1], bottom) - top
        values = row_of(work, result, top - work.sides[0].first)
        cells = <double*>work.part + (groups[top] - groups[work.block[0]]) * width - leading
        if sink.mean != NULL:
            average_group(work, values, top, height, cells)
        elif sink.aggregate == MAX:
            reduce_group(work, values, top, height, MAX, power, cells)
        elif sink.aggregate == MIN:
            reduce_group(work, values, top, height, MIN, power, cells)
        elif power == 0:
            reduce_group(work, values, top, height, SUM, 0, cells)
        else:
            reduce_group(work, values, top, height, SUM, power, cells)
        top += height
    return 0


cdef Sink groups_sink = Sink(take_groups, NULL, sizeof(Groups), True, False)
register("groups", &groups_sink)
