# For each left row, how many pairs are within a limit. In a triangle a part has the same for
# each column of the block, and then a line of padding. See also `stop_at_nan`.

cdef extern from *:
    """
    #define add_atomically(place, count) __atomic_fetch_add(place, count, __ATOMIC_RELAXED)
    """
    void add_atomically(int64_t* place, int64_t count) nogil

cdef struct Degrees:
    double limits[2]  # on a value, and on its square
    int64_t* counts


cdef inline int64_t count_within(
    const real* values, Py_ssize_t c, Py_ssize_t stop, real limit, real* by_column
) noexcept nogil:
    cdef vec total = splat(0), hits
    cdef real lanes[LANES]
    cdef int64_t count = 0
    while c + LANES <= stop:
        hits = choose(at_most(load(values + c), splat(limit)), splat(1), splat(0))
        total = total + hits
        if by_column != NULL:
            store(by_column + c, load(by_column + c) + hits)
        c += LANES
    while c < stop:
        count += values[c] <= limit
        if by_column != NULL:
            by_column[c] += values[c] <= limit
        c += 1
    store(lanes, total)
    for c in range(1, LANES):
        lanes[0] += lanes[c]
    return count + <int64_t>lanes[0]


cdef int take_degrees(Workspace* work, int result, bint squared, Py_ssize_t _) noexcept nogil:
    cdef const Degrees* sink = <const Degrees*>work.job.state
    cdef size_t size = (work.block[3] - work.block[2]) * sizeof(real) + LINE_BYTES
    cdef real* by_column = NULL
    cdef Py_ssize_t r
    cdef int64_t count
    cdef int status = stop_at_nan(work, result)
    if status:
        return min(status, 0)
    if work.job.triangle:
        if work.part_bytes == 0:
            if extend_part(work, size) == NULL:
                return -1
            memset(work.part, 0, size)
        by_column = <real*>work.part + work.sides[1].first - work.block[2]
    for r in range(work.sides[0].count):
        count = count_within(
            row_of(work, result, r), first_wanted(work, r), work.sides[1].count,
            sink.limits[squared], by_column,
        )
        if count:
            add_atomically(sink.counts + work.sides[0].first + r, count)
    return 0


cdef Sink degrees_sink = Sink(take_degrees, NULL, sizeof(Degrees), True, False)
register("degrees", &degrees_sink)
