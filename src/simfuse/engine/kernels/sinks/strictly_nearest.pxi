# The sink "nearest", for those who need every pair. A part is the two rows of a NaN pair.

cdef bint has_nan(const Workspace* work, int result) noexcept nogil:
    """Also among the pairs that nobody asked for."""
    cdef Py_ssize_t r, v, vectors = (work.sides[1].count - 1) // LANES + 1
    cdef mask known = present(splat(0), splat(0))
    cdef const real* values
    for r in range(work.sides[0].count):
        values = row_of(work, result, r)
        for v in range((vectors + 1) // 2):
            known = known & present(
                load(values + v * LANES), load(values + (vectors - 1 - v) * LANES)
            )
    return lane_bits(known) != ALL_LANES


cdef int take_strictly(Workspace* work, int result, bint squared, Py_ssize_t _) noexcept nogil:
    cdef Py_ssize_t r, c
    cdef int64_t i, j
    cdef int64_t* rows
    if work.part_bytes:
        return 0
    for r in range(work.sides[0].count if has_nan(work, result) else 0):
        for c in range(first_wanted(work, r), work.sides[1].count):
            i, j = row_number(&work.sides[0], r), row_number(&work.sides[1], c)
            if not isnan(row_of(work, result, r)[c]):
                continue
            if work.job.own == NULL or work.job.own[i] != j:
                rows = <int64_t*>extend_part(work, 2 * sizeof(int64_t))
                if rows == NULL:
                    return -1
                rows[0], rows[1] = i, j
                return 0
    return take_nearest(work, result, squared, 0)


cdef Sink strict_sink = Sink(take_strictly, put_in_order, sizeof(Nearest), True, True)
register("strictly_nearest", &strict_sink)
