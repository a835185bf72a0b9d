# Who receives a finished tile.

cdef Py_ssize_t find_nan(const real* values, Py_ssize_t count) noexcept nogil:
    """The first NaN, or `count` if there is none."""
    cdef Py_ssize_t k = 0
    while k + 2 * LANES <= count and ALL_LANES == lane_bits(
        present(load(values + k), load(values + k + LANES))
    ):
        k += 2 * LANES
    while k < count and not isnan(values[k]):
        k += 1
    return k


cdef inline void copy_run(
    const real* values, Py_ssize_t count, char* result, bint single, bint root
) noexcept nogil:
    cdef Py_ssize_t k, start = 0
    cdef vec x
    while start < count:
        k = min(start, count - LANES)  # the last vector overlaps the one before
        x = vsqrt(load(values + k)) if root else load(values + k)
        if single:
            store_single(<float*>result + k, x)
        else:
            store(<real*>result + k, x)
        start += LANES


cdef inline void store_run(
    Workspace* work, const real* values, Py_ssize_t count, Py_ssize_t at, Py_ssize_t step,
    bint root,
) noexcept nogil:
    cdef const Sink* sink = &work.job.sink
    cdef char* result = sink.values + at * (4 if sink.single else 8)
    cdef Py_ssize_t k
    cdef real value
    if step != 1 or count < LANES:
        for k in range(count):
            value = sqrt(values[k]) if root else values[k]
            if sink.single:
                (<float*>result)[k * step] = <float>value
            else:
                (<double*>result)[k * step] = value
    elif sink.single:
        copy_run(values, count, result, True, root)
    elif root:
        copy_run(values, count, result, False, True)
    else:
        copy_run(values, count, result, False, False)
    if sink.finds_nan and at < work.first_nan:
        k = find_nan(values, count)
        if k < count:
            work.first_nan = min(work.first_nan, at + k * step)


cdef void store_tile(Workspace* work, int result, bint root) noexcept nogil:
    cdef const Job* job = work.job
    cdef Py_ssize_t r, i, at, start, j = work.sides[1].first, width = work.sides[1].count
    for r in range(work.sides[0].count):
        i = work.sides[0].first + r
        if job.sink.transposed:
            at = j * job.counts[0] + i
            store_run(work, row_of(work, result, r), width, at, job.counts[0], root)
            continue
        start = first_wanted(work, r)
        at = i * job.counts[1] + j + start - job.sink.offset
        if job.triangle:
            at -= (i + 1) * (i + 2) // 2
        store_run(work, row_of(work, result, r) + start, width - start, at, 1, root)


cdef void add_moments(const Workspace* work, int result, double* moments) noexcept nogil:
    """Adds to the finite values' count, sum and sum of squares, the count of inf, and the
    finite maximum."""
    cdef vec x, count = splat(0), total = splat(0), squares = splat(0)
    cdef vec infinite = splat(0), largest = splat(-INFINITY)
    cdef real lanes[MOMENT_COUNT][LANES]
    cdef real* values
    cdef mask finite
    cdef Py_ssize_t r, c, width = work.sides[1].count
    cdef Py_ssize_t vectors = (width + LANES - 1) // LANES
    for r in range(work.sides[0].count):
        values = row_of(work, result, r)
        for c in range(min(first_wanted(work, r), width)):
            values[c] = NAN
        for c in range(width, vectors * LANES):
            values[c] = NAN
        for c in range(vectors):
            x = load(values + c * LANES)
            finite = less(vabs(x), splat(INFINITY))
            count = add_where(finite, count, splat(1))
            total = add_where(finite, total, x)
            squares = add_where(finite, squares, x * x)
            infinite = add_where(equal(x, splat(INFINITY)), infinite, splat(1))
            largest = vmax(choose(finite, x, splat(-INFINITY)), largest)
    store(lanes[0], count)
    store(lanes[1], total)
    store(lanes[2], squares)
    store(lanes[3], infinite)
    store(lanes[4], largest)
    for c in range(LANES):
        for r in range(4):
            moments[r] += lanes[r][c]
        moments[4] = max(moments[4], <double>lanes[4][c])


cdef int deliver(Workspace* work, const Instruction* step, Py_ssize_t channel) noexcept nogil:
    cdef int result = step.arguments[0], kind = work.job.sink.kind
    if not step.omit and spread_gaps(work, result) < 0:
        return -1
    if kind == STORE:
        store_tile(work, result, step.kind == EMIT_ROOT)
    elif kind == MOMENTS:
        if work.job.sink.values != NULL:
            store_tile(work, result, False)
        add_moments(work, result, work.moments + MOMENT_COUNT * channel)
    elif kind != NO_SINK:
        return search_tile(work, result, step.kind == EMIT_ROOT)
    return 0
