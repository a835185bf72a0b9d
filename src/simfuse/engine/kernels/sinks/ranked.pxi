# As "nearest", where k is a large share of the right rows. A block has all pairs of its left
# rows, which gather in its part and are sorted once the last has come.

cdef struct Ranked:
    real* values
    int64_t* indices
    int64_t k
    double limit
    int64_t single


cdef void rank_row(const Job* job, Py_ssize_t row, real* values, int64_t* room) noexcept nogil:
    """`room` has 24 bytes for each right row."""
    cdef const Ranked* sink = <const Ranked*>job.state
    cdef Py_ssize_t j, count = 0, n = job.counts[1], k = sink.k
    cdef real limit = <real>sink.limit
    if job.own != NULL and 0 <= job.own[row] < n:
        values[job.own[row]] = NAN
    for j in range(n if job.barred[1] != NULL else 0):
        if is_barred(job, RIGHT, j):
            values[j] = NAN
    for j in range(n if sink.single else 0):
        values[j] = <float>values[j]
    for j in range(n):
        values[count], room[count] = values[j], j
        count += values[count] <= limit
    if count:
        spread(values, room, count, k, room + n, SPREADING_LEVELS)
    memcpy(sink.values + row * k, values, min(count, k) * sizeof(real))
    memcpy(sink.indices + row * k, room, min(count, k) * sizeof(int64_t))
    for j in range(row * k + count, row * k + k):
        sink.values[j], sink.indices[j] = INFINITY, n


cdef int take_ranked(Workspace* work, int result, bint _, Py_ssize_t channel) noexcept nogil:
    cdef Py_ssize_t r, n = work.job.counts[1], width = work.sides[1].count
    cdef Py_ssize_t top = work.block[0], height = work.block[1] - top
    cdef Py_ssize_t first = work.sides[0].first - top, start = work.sides[1].first
    if work.part_bytes == 0 and extend_part(work, (24 + height * sizeof(real)) * n) == NULL:
        return -1
    cdef real* rows = <real*>(work.part + 24 * n)
    for r in range(work.sides[0].count):
        memcpy(rows + (first + r) * n + start, row_of(work, result, r), width * sizeof(real))
    if first + work.sides[0].count == height and start + width == n:
        for r in range(height):
            rank_row(work.job, top + r, rows + r * n, <int64_t*>work.part)
        work.part_bytes = 0
    return 0


cdef Sink ranked_sink = Sink(take_ranked, NULL, sizeof(Ranked), False, False)
register("ranked", &ranked_sink)
