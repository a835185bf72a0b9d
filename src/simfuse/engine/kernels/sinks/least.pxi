# For each right row, its least value, which a NaN spoils; or the first left row that is within
# a limit. No two threads may share a right row.

cdef struct Least:
    real* least  # with room for a last vector
    int64_t has_limit
    double limits[2]  # on a value, and on its square


cdef inline vec least_of_column(
    const real* values, Py_ssize_t pitch, Py_ssize_t height
) noexcept nogil:
    cdef vec x, least = load(values + (height - 1) * pitch), other = least
    cdef mask known = present(least, least)
    cdef Py_ssize_t r
    for r in range(height // 2):
        x = load(values + 2 * r * pitch)
        least = vmin(least, x)
        known = known & present(x, load(values + (2 * r + 1) * pitch))
        other = vmin(other, load(values + (2 * r + 1) * pitch))
    return choose(known, vmin(least, other), splat(NAN))


cdef inline vec first_of_column(
    const real* values, Py_ssize_t pitch, Py_ssize_t height, real limit
) noexcept nogil:
    cdef vec first = splat(INFINITY)
    cdef Py_ssize_t r
    for r in range(height - 1, -1, -1):
        first = choose(at_most(load(values + r * pitch), splat(limit)), splat(r), first)
    return first


cdef int take_least(Workspace* work, int result, bint squared, Py_ssize_t _) noexcept nogil:
    cdef const Least* sink = <const Least*>work.job.state
    cdef const real* values = row_of(work, result, 0)
    cdef real* least = sink.least + work.sides[1].first
    cdef Py_ssize_t v, pitch = work.job.tile[1], height = work.sides[0].count
    cdef vec x, held
    for v in range((work.sides[1].count - 1) // LANES + 1):
        if sink.has_limit:
            x = first_of_column(values + v * LANES, pitch, height, sink.limits[squared])
            x = x + splat(work.sides[0].first)
        else:
            x = least_of_column(values + v * LANES, pitch, height)
            x = vsqrt(x) if squared else x
        held = load(least + v * LANES)
        store(least + v * LANES, choose(present(x, held), vmin(x, held), splat(NAN)))
    return 0


cdef Sink least_sink = Sink(take_least, NULL, sizeof(Least), True, False)
register("least", &least_sink)
