# For the sinks that keep only some pairs. Vectors sift the tile with some slack, and the
# few pairs that pass are judged exactly.

cdef enum:
    MOST_TILE_ROWS = 256

cdef struct Sieve:
    const real* bounds  # for each row, the greatest value that it wants; or NULL
    double limit  # the same for all rows
    bint squared
    bint single  # values are rounded to float32 before they are judged

ctypedef int (*Judge)(Workspace*, int64_t i, int64_t j, real value) noexcept nogil


cdef inline vec widen(vec bound, bint squared, bint single) noexcept nogil:
    """No value above this comes out at or below `bound`, once it is rooted and rounded."""
    cdef vec slack
    if squared:
        bound = bound * bound
    if single:
        slack = vfma(vabs(bound), splat(1e-6), splat(1e-37))
    else:
        slack = vfma(vabs(bound), splat(1e-15), splat(1e-307))
    return vmax(bound + slack, bound)  # the sum is NaN for -inf


cdef inline bint is_barred(const Job* job, int side, int64_t row) noexcept nogil:
    return job.barred[side] != NULL and job.barred[side][row]


cdef int judge_lanes(
    Workspace* work, Py_ssize_t r, Py_ssize_t c, unsigned bits, vec values, bint single,
    Judge judge,
) noexcept nogil:
    """The lanes in `bits`, which start at column `c` of row `r` of the tile."""
    cdef real lanes[LANES]
    cdef real value
    cdef int64_t j, i = row_number(&work.sides[0], r)
    store(lanes, round_to_single(values) if single and not SIMFUSE_SINGLE else values)
    while bits:
        value, j = lanes[lowest_bit(bits)], row_number(&work.sides[1], c + lowest_bit(bits))
        bits &= bits - 1
        if (work.job.own == NULL or work.job.own[i] != j) and judge(work, i, j, value) < 0:
            return -1
    return 0


cdef inline int sift(Workspace* work, int result, Sieve sieve, Judge judge) noexcept nogil:
    cdef const real* bounds = sieve.bounds
    cdef bint squared = sieve.squared, single = sieve.single
    cdef bint mutual = bounds != NULL and work.job.triangle
    cdef Py_ssize_t r, v, c = 0, height = work.sides[0].count, width = work.sides[1].count
    cdef Py_ssize_t top = work.sides[0].first, pitch = work.job.tile[1]
    cdef const real* values = row_of(work, result, 0)
    cdef vec by_row[MOST_TILE_ROWS]
    cdef vec by_column[VECTORS]
    cdef vec x
    cdef unsigned bits
    cdef mask passed
    for r in range(height):
        x = splat(bounds[top + r] if bounds != NULL else sieve.limit)
        by_row[r] = widen(x, squared, single)
    while c < width:
        for v in range(VECTORS):
            by_column[v] = splat(-INFINITY)
            if mutual:
                x = load(bounds + work.sides[1].first + c + v * LANES)
                by_column[v] = widen(x, squared, single)
        for r in range(height):
            passed = at_most(load(values + r * pitch + c), vmax(by_row[r], by_column[0]))
            for v in range(1, VECTORS):
                x = load(values + r * pitch + c + v * LANES)
                passed = passed | at_most(x, vmax(by_row[r], by_column[v]))
            if not lane_bits(passed):
                continue
            for v in range(min(<Py_ssize_t>VECTORS, (width - c - 1) // LANES + 1)):
                x = load(values + r * pitch + c + v * LANES)
                bits = lane_bits(at_most(x, vmax(by_row[r], by_column[v])))
                if bits:
                    bits &= lanes_between(c + v * LANES, first_wanted(work, r), width)
                    x = vsqrt(x) if squared else x
                    if judge_lanes(work, r, c + v * LANES, bits, x, single, judge) < 0:
                        return -1
            if bounds != NULL:
                by_row[r] = widen(splat(bounds[top + r]), squared, single)
        c += VECTORS * LANES
    return 0
