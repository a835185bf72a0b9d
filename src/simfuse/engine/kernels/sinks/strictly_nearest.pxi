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


cdef bint locate_nan(const Workspace* work, int result, int64_t* rows) noexcept nogil:
    """The two rows of the first NaN among the pairs that were asked for."""
    cdef Py_ssize_t r, c
    cdef int64_t i, j
    for r in range(work.sides[0].count if has_nan(work, result) else 0):
        for c in range(first_wanted(work, r), work.sides[1].count):
            i, j = row_number(&work.sides[0], r), row_number(&work.sides[1], c)
            if not isnan(row_of(work, result, r)[c]):
                continue
            if work.job.own == NULL or work.job.own[i] != j:
                rows[0], rows[1] = i, j
                return True
    return False


cdef int stop_at_nan(Workspace* work, int result) noexcept nogil:
    """1 if the block has met a NaN pair, whose rows are then all of its part; or 0, or -1."""
    cdef int64_t rows[2]
    if work.part_bytes == sizeof(rows):
        return 1
    if not locate_nan(work, result, rows):
        return 0
    work.part_bytes = 0
    if extend_part(work, sizeof(rows)) == NULL:
        return -1
    memcpy(work.part, rows, sizeof(rows))
    return 1


cdef int take_strictly(Workspace* work, int result, bint squared, Py_ssize_t _) noexcept nogil:
    cdef int status = stop_at_nan(work, result)
    return min(status, 0) if status else take_nearest(work, result, squared, 0)


cdef Sink strict_sink = Sink(take_strictly, put_in_order, sizeof(Nearest), True, True)
register("strictly_nearest", &strict_sink)
