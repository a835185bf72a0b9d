# Finds the pairs that a shortcut cannot vouch for, and has a careful program redo them.

cdef inline bint any_below(const real* values, Py_ssize_t vectors, real limit) noexcept nogil:
    cdef vec least = splat(limit), other = splat(limit)
    cdef Py_ssize_t c
    for c in range(vectors // 2):
        least = vmin(load(values + 2 * c * LANES), least)
        other = vmin(load(values + (2 * c + 1) * LANES), other)
    least = vmin(load(values + (vectors - 1) * LANES), vmin(least, other))
    return lane_bits(less(least, splat(limit))) != 0


cdef void gather_suspects(
    Workspace* work, int tested, real limit, Py_ssize_t* counts
) noexcept nogil:
    """Lists the rows and the columns of the tile that have a value below the limit."""
    cdef Py_ssize_t r, c, start, width = work.sides[1].count
    cdef Py_ssize_t vectors = (width - 1) // LANES + 1
    cdef int64_t* marks = work.gathered[1] + work.job.tile[1]
    cdef const real* row
    cdef unsigned bits, found
    counts[0] = counts[1] = 0
    for r in range(work.sides[0].count):
        row, start, found = row_of(work, tested, r), first_wanted(work, r), 0
        if not any_below(row, vectors, limit):
            continue
        if counts[0] == 0:
            memset(marks, 0, vectors * sizeof(int64_t))
        for c in range(start // LANES, vectors):
            bits = lane_bits(less(load(row + c * LANES), splat(limit)))
            if bits:
                bits &= lanes_between(c * LANES, start, width)
                marks[c] |= bits
                found |= bits
        work.gathered[0][counts[0]] = r
        counts[0] += found != 0
    for c in range(vectors if counts[0] else 0):
        bits = marks[c]
        while bits:
            work.gathered[1][counts[1]] = c * LANES + lowest_bit(bits)
            counts[1] += 1
            bits &= bits - 1


cdef int repair(Workspace* work, int number) noexcept nogil:
    """Replaces the suspect values by the careful program's, run on just their rows.

    With nothing to test, it replaces the whole tile if any step so far has left the range.
    """
    cdef const Instruction* step = &work.job.instructions[number]
    cdef int side, tested = step.arguments[1]
    cdef real limit = step.value
    cdef Py_ssize_t r, c, i, j
    cdef Py_ssize_t counts[2]
    # Each side has room for two lists: places in the tile, then numbers of rows.
    cdef int64_t* rows = work.gathered[0]
    cdef int64_t* columns = work.gathered[1]
    cdef int64_t* index
    if tested < 0:
        if not left_range(work):
            return 0
        for side in range(2):
            counts[side] = work.sides[side].count
            for r in range(counts[side]):
                work.gathered[side][r] = r
    else:
        gather_suspects(work, tested, limit, counts)
        if counts[0] == 0:
            return 0
        left_range(work)

    cdef Workspace* careful = inner_workspace(work, number)
    if careful == NULL:
        return -1
    for side in range(2):
        index = work.gathered[side] + work.job.tile[side]
        for r in range(counts[side]):
            index[r] = row_number(&work.sides[side], work.gathered[side][r])
        select_rows(careful, side, 0, counts[side], index)
    if evaluate(careful) < 0:
        return -1
    clear_range_flags()

    cdef const real* better
    cdef const real* tests
    cdef real* values
    for r in range(counts[0]):
        i, better = rows[r], row_of(careful, careful.job.result, r)
        values, tests = row_of(work, step.target, i), row_of(work, max(tested, 0), i)
        for c in range(counts[1]):
            j = columns[c]
            if tested < 0 or tests[j] < limit:
                values[j] = better[c]
    return 0
