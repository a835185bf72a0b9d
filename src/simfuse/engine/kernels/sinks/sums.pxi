# For each left row, the sum of its pairs with each group of right rows. In a triangle the right
# rows get theirs too. A part is a `SumsHeader`, and then for each side a line of doubles for
# each group of the other side, with a cell for each of its own rows.

cdef struct Sums:  # of the right rows, by position
    const int64_t* groups  # `count` for each row
    const int64_t* run_ends  # up to where the rows that follow have the same groups
    int64_t count
    # With these, a group gets weight * (min(d, upper) - min(d, lower)), and a further line,
    # the last, gets weight * min(d, lower) for all groups. Else they are NULL.
    const real* lower
    const real* upper
    const real* weights

cdef struct SumLines:
    int64_t first  # the group of the first
    int64_t count
    int64_t pitch
    int64_t place  # in the part, in doubles

cdef struct SumsHeader:
    SumLines sides[2]
    int64_t bad_pair[2]  # the first that is negative or not finite, or -1
    double bad_value

cdef struct SumCells:  # those of a tile's first row on one side
    double* of_group_0
    double* of_all
    Py_ssize_t pitch


cdef int start_sums(Workspace* work) noexcept nogil:
    cdef const Sums* sink = <const Sums*>work.job.state
    cdef SumsHeader header
    cdef SumLines* lines
    cdef const Py_ssize_t* other
    cdef Py_ssize_t side, at, size = 0
    cdef int64_t low, high
    memset(&header, 0, sizeof(header))
    for side in range(1 + work.job.triangle):
        lines, other = &header.sides[side], work.block + 2 * (1 - side)
        low = high = sink.groups[other[0] * sink.count]
        for at in range(other[0] * sink.count, other[1] * sink.count):
            low, high = min(low, sink.groups[at]), max(high, sink.groups[at])
        lines.first, lines.count = low, high + 1 - low + (sink.lower != NULL)
        # An odd number of cache lines keeps the groups in different sets.
        lines.pitch = (work.block[2 * side + 1] - work.block[2 * side] + 7) // 8 * 8 | 8
        lines.place = size
        size += lines.count * lines.pitch
    # The last vectors of a line may add zeros beyond its end.
    size = sizeof(header) + LINE_BYTES + (size + VECTORS * LANES) * sizeof(double)
    if extend_part(work, size) == NULL:
        return -1
    memset(work.part, 0, size)
    at = sizeof(header) + -(<size_t>work.part + sizeof(header)) % LINE_BYTES
    for side in range(2):
        header.sides[side].place += at // sizeof(double)
    header.bad_pair[0] = -1
    memcpy(work.part, &header, sizeof(header))
    return 0


cdef inline SumCells sum_cells(const Workspace* work, int side) noexcept nogil:
    cdef const SumLines* lines = &(<const SumsHeader*>work.part).sides[side]
    cdef double* cells = <double*>work.part + lines.place
    cells += work.sides[side].first - work.block[2 * side]
    return SumCells(
        cells - lines.first * lines.pitch, cells + (lines.count - 1) * lines.pitch, lines.pitch
    )


cdef inline void add_to_cells(double* cells, vec x) noexcept nogil:
    cdef real lanes[LANES]
    cdef int lane
    if SIMFUSE_SINGLE:
        store(lanes, x)
        for lane in range(LANES):
            cells[lane] += lanes[lane]
    else:
        store(<real*>cells, load(<real*>cells) + x)


cdef inline void add_to_groups(
    const Sums* sink, Py_ssize_t row, SumCells cells, Py_ssize_t at, const vec* x, int vectors
) noexcept nogil:
    cdef Py_ssize_t p, v
    cdef double* line
    for p in range(sink.count):
        line = cells.of_group_0 + sink.groups[row * sink.count + p] * cells.pitch + at
        for v in range(vectors):
            add_to_cells(line + v * LANES, x[v])


cdef inline vec sum_each(vec* block) noexcept nogil:
    """Lane r gets the sum of vector r."""
    cdef int r
    transpose(block)
    for r in range(1, LANES):
        block[0] = block[0] + block[r]
    return block[0]


cdef inline void clear_unwanted(Workspace* work, int result) noexcept nogil:
    """A 0 adds nothing to any sum."""
    cdef Py_ssize_t r, c, width = work.sides[1].count, step = VECTORS * LANES
    cdef real* values
    for r in range(work.sides[0].count):
        values = row_of(work, result, r)
        for c in range(min(first_wanted(work, r), width)):
            values[c] = 0
        for c in range(width, (width + step - 1) // step * step):
            values[c] = 0
        if work.job.own != NULL:
            c = work.job.own[work.sides[0].first + r] - work.sides[1].first
            if 0 <= c < width:
                values[c] = 0


cdef inline mask read_terms(
    const Sums* sink, real** rows, Py_ssize_t c, Py_ssize_t column, bint squared, bint capped,
    vec* terms, vec* of_all,
) noexcept nogil:
    """Of a square of pairs, whose roots it leaves in the tile. Says which lanes are sound."""
    cdef mask sound = equal(splat(0), splat(0))
    cdef vec low, weight
    cdef int r
    for r in range(LANES):
        terms[r] = vsqrt(load(rows[r] + c)) if squared else load(rows[r] + c)
    for r in range(LANES):
        if squared:
            store(rows[r] + c, terms[r])
        else:
            sound &= at_most(splat(0), terms[r])
        sound &= less(terms[r], splat(INFINITY))
        if capped:
            low, weight = vmin(terms[r], load(sink.lower + column)), load(sink.weights + column)
            of_all[r] = vfma(low, weight, of_all[r])
            terms[r] = (vmin(terms[r], load(sink.upper + column)) - low) * weight
    return sound


cdef inline bint sum_along(
    Workspace* work, const Sums* sink, int result, Py_ssize_t top, bint squared, bint capped
) noexcept nogil:
    """For a vector's worth of left rows. Says whether all their pairs are sound."""
    cdef Py_ssize_t r, stop, c = 0, first = work.sides[1].first, width = work.sides[1].count
    cdef SumCells cells = sum_cells(work, LEFT)
    cdef mask sound = equal(splat(0), splat(0))
    cdef real* rows[LANES]
    cdef real is_row[LANES]
    cdef vec terms[LANES]
    cdef vec totals[LANES]
    cdef vec of_all[LANES]
    cdef vec x
    for r in range(LANES):
        rows[r] = row_of(work, result, min(top + r, work.sides[0].count - 1))
        is_row[r], of_all[r] = top + r < work.sides[0].count, splat(0)
    while c < width:
        stop = min(<Py_ssize_t>sink.run_ends[first + c] - first, width)
        if c + LANES <= stop:
            for r in range(LANES):
                totals[r] = splat(0)
            while c + LANES <= stop:
                sound &= read_terms(sink, rows, c, first + c, squared, capped, terms, of_all)
                for r in range(LANES):
                    totals[r] = totals[r] + terms[r]
                c += LANES
            x = sum_each(totals) * load(is_row)
            add_to_groups(sink, first + c - 1, cells, top, &x, 1)
            continue
        sound &= read_terms(sink, rows, c, first + c, squared, capped, terms, of_all)
        transpose(terms)
        for r in range(LANES):
            if c + r < width:
                x = terms[r] * load(is_row)
                add_to_groups(sink, first + c + r, cells, top, &x, 1)
        c += LANES
    if capped:
        add_to_cells(cells.of_all + top, sum_each(of_all) * load(is_row))
    return lane_bits(sound) == ALL_LANES


cdef inline void sum_down(
    Workspace* work, const Sums* sink, int result, Py_ssize_t top, Py_ssize_t height,
    bint capped,
) noexcept nogil:
    """For the right rows, over left rows that have the same groups."""
    cdef Py_ssize_t r, v, c = 0, row = work.sides[0].first + top
    cdef Py_ssize_t width = work.sides[1].count, pitch = work.job.tile[1]
    cdef const real* values = row_of(work, result, top)
    cdef SumCells cells = sum_cells(work, RIGHT)
    cdef vec totals[VECTORS]
    cdef vec of_all[VECTORS]
    cdef vec x, low, weight
    while c < width:
        for v in range(VECTORS):
            totals[v] = of_all[v] = splat(0)
        for r in range(height):
            for v in range(VECTORS):
                x = load(values + r * pitch + c + v * LANES)
                if capped:
                    low = vmin(x, splat(sink.lower[row + r]))
                    x = vmin(x, splat(sink.upper[row + r]))
                    weight = splat(sink.weights[row + r])
                    of_all[v] = vfma(low, weight, of_all[v])
                    totals[v] = vfma(x - low, weight, totals[v])
                else:
                    totals[v] = totals[v] + x
        add_to_groups(sink, row, cells, c, totals, VECTORS)
        for v in range(VECTORS if capped else 0):
            add_to_cells(cells.of_all + c + v * LANES, of_all[v])
        c += VECTORS * LANES


cdef void note_bad_pair(Workspace* work, int result) noexcept nogil:
    cdef SumsHeader* header = <SumsHeader*>work.part
    cdef Py_ssize_t r, c
    for r in range(work.sides[0].count):
        for c in range(work.sides[1].count):
            if header.bad_pair[0] < 0 and not 0 <= row_of(work, result, r)[c] < INFINITY:
                header.bad_pair[0] = work.sides[0].first + r
                header.bad_pair[1] = work.sides[1].first + c
                header.bad_value = row_of(work, result, r)[c]


cdef inline void sum_tile(
    Workspace* work, int result, bint squared, bint capped, Py_ssize_t count
) noexcept nogil:
    cdef Sums sink = (<const Sums*>work.job.state)[0]  # a copy, which no store can change
    cdef Py_ssize_t stop, top = 0, first = work.sides[0].first, height = work.sides[0].count
    cdef bint sound = True
    sink.count = count
    while top < height:
        if squared:
            sound &= sum_along(work, &sink, result, top, True, capped)
        else:
            sound &= sum_along(work, &sink, result, top, False, capped)
        top += LANES
    if not sound:
        note_bad_pair(work, result)
    top = 0
    while top < height and work.job.triangle:
        stop = min(<Py_ssize_t>sink.run_ends[first + top] - first, height)
        if stop == top + 1:
            sum_down(work, &sink, result, top, 1, capped)
        else:
            sum_down(work, &sink, result, top, stop - top, capped)
        top = stop


cdef int take_sums(Workspace* work, int result, bint squared, Py_ssize_t _) noexcept nogil:
    cdef const Sums* sink = <const Sums*>work.job.state
    if work.part_bytes == 0 and start_sums(work) < 0:
        return -1
    clear_unwanted(work, result)
    if sink.lower != NULL:
        sum_tile(work, result, squared, True, 1)
    elif sink.count == 1:
        sum_tile(work, result, squared, False, 1)
    else:
        sum_tile(work, result, squared, False, sink.count)
    return 0


cdef Sink sums_sink = Sink(take_sums, NULL, sizeof(Sums), True, False)
register("sums", &sums_sink)
