# Writes each pair to its place in the result. A part holds the place of its first NaN.

cdef struct Store:
    char* values
    int64_t single
    int64_t offset  # the place of values[0]
    int64_t transposed
    int64_t finds_nan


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
        prefetch(result + (count + k) * (4 if single else 8))  # where the next tile goes
        if single:
            store_single(<float*>result + k, x)
        else:
            store(<real*>result + k, x)
        start += LANES


cdef inline int store_run(
    Workspace* work, const real* values, Py_ssize_t count, Py_ssize_t at, Py_ssize_t step,
    bint root,
) noexcept nogil:
    cdef const Store* sink = <const Store*>work.job.state
    cdef char* result = sink.values + at * (4 if sink.single else 8)
    cdef Py_ssize_t k
    cdef real value
    if step != 1 or count < LANES or (SIMFUSE_SINGLE and not sink.single):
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
    if sink.finds_nan and (work.part_bytes == 0 or at < (<int64_t*>work.part)[0]):
        k = find_nan(values, count)
        if k == count:
            return 0
        if work.part_bytes == 0:
            if extend_part(work, sizeof(int64_t)) == NULL:
                return -1
        elif at + k * step > (<int64_t*>work.part)[0]:
            return 0
        (<int64_t*>work.part)[0] = at + k * step
    return 0


cdef int take_store(Workspace* work, int result, bint root, Py_ssize_t channel) noexcept nogil:
    cdef const Job* job = work.job
    cdef const Store* sink = <const Store*>job.state
    cdef Py_ssize_t r, i, at, start, j = work.sides[1].first, width = work.sides[1].count
    cdef Py_ssize_t step = job.counts[0] if sink.transposed else 1
    for r in range(work.sides[0].count):
        i, start = work.sides[0].first + r, first_wanted(work, r)
        at = j * step + i if sink.transposed else i * job.counts[1] + j + start - sink.offset
        if job.triangle:
            at -= (i + 1) * (i + 2) // 2
        if store_run(work, row_of(work, result, r) + start, width - start, at, step, root) < 0:
            return -1
    return 0


cdef Sink store_sink = Sink(take_store, NULL, sizeof(Store), True, False)
register("store", &store_sink)
