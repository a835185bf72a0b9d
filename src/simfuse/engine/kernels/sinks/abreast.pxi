# The k least values of left rows that walk the boxes together. They want much the same right
# rows, so each has a lane, and one run down their lists inserts for all without a branch.
# Until the finish a tile's lists lie side by side, k x height, with reals for indices.

cdef enum:
    MOST_ABREAST = 32  # for k

cdef struct Abreast:
    real* values
    int64_t* indices
    real* bounds
    char* is_begun  # by tile
    int64_t k
    int64_t height  # of a tile: a multiple of LANES


cdef inline void insert_lanes(
    real* values, real* indices, Py_ssize_t k, Py_ssize_t height, vec value, vec index
) noexcept nogil:
    cdef Py_ssize_t at
    cdef vec held, its
    cdef mask is_less
    for at in range(k):
        held, its = load(values + at * height), load(indices + at * height)
        is_less = less(value, held)
        store(values + at * height, vmin(value, held))
        store(indices + at * height, choose(is_less, index, its))
        value, index = vmax(held, value), choose(is_less, its, index)


cdef int take_abreast(Workspace* work, int result, bint squared, Py_ssize_t _) noexcept nogil:
    cdef const Abreast* sink = <const Abreast*>work.job.state
    cdef Py_ssize_t r, c, lane, k = sink.k, height = sink.height, top = work.sides[0].first
    cdef Py_ssize_t first = work.sides[1].first, width = work.sides[1].count
    cdef real* values = sink.values + top * k
    cdef real* indices = <real*>(sink.indices + top * k)
    cdef vec columns[LANES]
    cdef vec bound, x
    if not sink.is_begun[top // height]:
        sink.is_begun[top // height] = True
        for c in range(k * height):
            values[c], indices[c] = INFINITY, 0
    for r in range(work.sides[0].count):
        if first <= work.job.own[top + r] < first + width:
            row_of(work, result, r)[work.job.own[top + r] - first] = NAN
    r = 0
    while r < work.sides[0].count:
        bound, c = widen(load(sink.bounds + top + r), squared, False), 0
        while c < width:
            for lane in range(LANES):
                columns[lane] = load(row_of(work, result, r + lane) + c)
            transpose(columns)
            for lane in range(min(<Py_ssize_t>LANES, width - c)):
                if lane_bits(at_most(columns[lane], bound)):
                    x = vsqrt(columns[lane]) if squared else columns[lane]
                    insert_lanes(values + r, indices + r, k, height, x, splat(first + c + lane))
            store(sink.bounds + top + r, load(values + (k - 1) * height + r))
            bound, c = widen(load(sink.bounds + top + r), squared, False), c + LANES
        r += LANES
    return 0


cdef void list_by_row(const void* state, Py_ssize_t top, Py_ssize_t bottom) noexcept nogil:
    cdef const Abreast* sink = <const Abreast*>state
    cdef Py_ssize_t r, at, k = sink.k, height = sink.height
    cdef real values[MOST_ABREAST * MOST_ASKING]
    cdef real indices[MOST_ABREAST * MOST_ASKING]
    while top < bottom:
        memcpy(values, sink.values + top * k, k * height * sizeof(real))
        memcpy(indices, sink.indices + top * k, k * height * sizeof(real))
        for r in range(height):
            for at in range(k):
                sink.values[(top + r) * k + at] = values[at * height + r]
                sink.indices[(top + r) * k + at] = <int64_t>indices[at * height + r]
        top += height


cdef Sink abreast_sink = Sink(take_abreast, list_by_row, sizeof(Abreast), True, False)
register("abreast", &abreast_sink)
