# Finds the pairs that a shortcut cannot vouch for, and has a careful program redo them.
# However it gets there, a suspect pair has the careful value and any other keeps its own.

cdef extern from * nogil:
    int count_marks "__builtin_popcount"(unsigned marks)

cdef enum:
    PATIENCE = 8  # tiles of nothing but suspects, before a failed `forestall` is tried again


cdef struct Suspects:  # of a tile; `work.suspects` marks them
    Py_ssize_t pairs
    Py_ssize_t counts[2]  # the rows of each side that have one, as listed in `work.gathered`


cdef inline bint any_below(const real* values, Py_ssize_t vectors, real limit) noexcept nogil:
    cdef vec least = splat(limit), other = splat(limit)
    cdef Py_ssize_t c
    for c in range(vectors // 2):
        least = vmin(load(values + 2 * c * LANES), least)
        other = vmin(load(values + (2 * c + 1) * LANES), other)
    least = vmin(load(values + (vectors - 1) * LANES), vmin(least, other))
    return lane_bits(less(least, splat(limit))) != 0


cdef inline Py_ssize_t words_for(Py_ssize_t columns) noexcept nogil:
    return <size_t>(columns + MARKS - 1) // MARKS


cdef inline unsigned marks_below(
    const real* values, Py_ssize_t start, Py_ssize_t stop, real limit
) noexcept nogil:
    """A bit for each of values[start:stop] that is below the limit, among the first MARKS."""
    cdef unsigned marks = 0
    cdef Py_ssize_t c
    if start >= MARKS:
        return 0
    if stop >= MARKS:
        for c in range(MARKS // LANES):
            marks |= lane_bits(less(load(values + c * LANES), splat(limit))) << (c * LANES)
    else:
        for c in range((stop - 1) // LANES + 1):
            marks |= lane_bits(less(load(values + c * LANES), splat(limit))) << (c * LANES)
        marks &= (<unsigned>1 << stop) - 1
    return marks >> start << start if start > 0 else marks


cdef inline Py_ssize_t list_marks(
    const unsigned* marks, Py_ssize_t words, int64_t* places
) noexcept nogil:
    cdef Py_ssize_t w, count = 0
    cdef unsigned bits
    for w in range(words):
        bits = marks[w]
        while bits:
            places[count] = w * MARKS + lowest_bit(bits)
            count += 1
            bits &= bits - 1
    return count


cdef inline unsigned* marks_of(
    const Workspace* work, const unsigned* marks, Py_ssize_t row
) noexcept nogil:
    return <unsigned*>marks + row * words_for(work.job.tile[1])


cdef inline unsigned* marks_of_any_row(const Workspace* work) noexcept nogil:
    return marks_of(work, work.suspects, work.job.tile[0])


cdef Suspects find_suspects(Workspace* work, int tested, real limit) noexcept nogil:
    """The wanted pairs that have a value below the limit. It lists only their left rows."""
    cdef Py_ssize_t r, w, start, before, width = work.sides[1].count
    cdef Py_ssize_t vectors = (width - 1) // LANES + 1, words = words_for(width)
    cdef unsigned* anywhere = marks_of_any_row(work)
    cdef unsigned* marks
    cdef unsigned bits
    cdef const real* row
    cdef Suspects found
    found.pairs = found.counts[0] = found.counts[1] = 0
    for r in range(work.sides[0].count):
        row = row_of(work, tested, r)
        if not any_below(row, vectors, limit):
            continue
        if found.pairs == 0:
            memset(work.suspects, 0, (anywhere + words - work.suspects) * sizeof(unsigned))
        start, before = first_wanted(work, r), found.pairs
        marks = marks_of(work, work.suspects, r)
        for w in range(words):
            bits = marks_below(row + w * MARKS, start - w * MARKS, width - w * MARKS, limit)
            if work.wanted != NULL:
                bits &= marks_of(work, work.wanted, r)[w]
            marks[w] = bits
            anywhere[w] |= bits
            found.pairs += count_marks(bits)
        work.gathered[0][found.counts[0]] = r
        found.counts[0] += found.pairs > before
    for w in range(words if found.pairs else 0):
        found.counts[1] += count_marks(anywhere[w])
    return found


cdef int run_careful(Workspace* careful, const unsigned* wanted) noexcept nogil:
    careful.wanted = wanted
    cdef int status = evaluate(careful)
    clear_range_flags()
    return status


cdef int run_on_tile(
    const Workspace* work, Workspace* careful, const unsigned* wanted
) noexcept nogil:
    cdef const Selection* rows
    cdef int side
    for side in range(2):
        rows = &work.sides[side]
        select_rows(careful, side, rows.first, rows.count, rows.index)
        borrow_panels(careful, side)
    return run_careful(careful, wanted)


cdef void copy_result(Workspace* work, int target, const Workspace* careful) noexcept nogil:
    cdef Py_ssize_t r, size = ((work.sides[1].count - 1) // LANES + 1) * LANES * sizeof(real)
    work.registers[target].shape = BY_PAIR
    for r in range(work.sides[0].count):
        memcpy(row_of(work, target, r), row_of(careful, careful.job.result, r), size)


cdef int redo_tile(Workspace* work, const Instruction* step, Workspace* careful) noexcept nogil:
    """Runs on all its rows where they lie, which needs no packing."""
    cdef Py_ssize_t r, c, vectors = (work.sides[1].count - 1) // LANES + 1
    cdef vec limit = splat(step.value)
    cdef const real* better
    cdef const real* tests
    cdef real* values
    if run_on_tile(work, careful, work.suspects) < 0:
        return -1
    for r in range(work.sides[0].count):
        values, tests = row_of(work, step.target, r), row_of(work, step.arguments[1], r)
        better = row_of(careful, careful.job.result, r)
        for c in range(vectors):
            store(values + c * LANES, choose(
                less(load(tests + c * LANES), limit),
                load(better + c * LANES), load(values + c * LANES),
            ))
    return 0


cdef int redo_rows(
    Workspace* work, int target, Workspace* careful, const int64_t* rows, Py_ssize_t height,
    const unsigned* columns,
) noexcept nogil:
    """Gathers these left rows and the marked right ones into a smaller tile."""
    cdef Py_ssize_t r, c, count, place, words = words_for(work.sides[1].count)
    # Each side has room for two lists: places in the tile, then numbers of rows.
    cdef int64_t* places = work.gathered[1]
    cdef int64_t* left = work.gathered[0] + work.job.tile[0]
    cdef int64_t* right = places + work.job.tile[1]
    cdef int64_t* moved_to = places + 2 * work.job.tile[1]
    cdef unsigned* wanted = marks_of(work, work.suspects, work.job.tile[0] + 1)
    cdef const real* better
    cdef real* values
    for r in range(height):
        left[r] = row_number(&work.sides[0], rows[r])
    count = list_marks(columns, words, places)
    for c in range(count):
        right[c], moved_to[places[c]] = row_number(&work.sides[1], places[c]), c
    select_rows(careful, LEFT, 0, height, left)
    select_rows(careful, RIGHT, 0, count, right)
    for r in range(height if careful.job.has_repairs else 0):
        memset(marks_of(work, wanted, r), 0, words * sizeof(unsigned))
        for c in range(list_marks(marks_of(work, work.suspects, rows[r]), words, places)):
            place = moved_to[places[c]]
            marks_of(work, wanted, r)[place // MARKS] |= <unsigned>1 << (place % MARKS)
    if run_careful(careful, wanted) < 0:
        return -1
    for r in range(height):
        values, better = row_of(work, target, rows[r]), row_of(careful, careful.job.result, r)
        for c in range(list_marks(marks_of(work, work.suspects, rows[r]), words, places)):
            values[places[c]] = better[moved_to[places[c]]]
    return 0


cdef inline double tile_cost(
    const Job* job, Py_ssize_t height, Py_ssize_t width, bint packs
) noexcept nogil:
    cdef Py_ssize_t across = VECTORS * LANES
    cdef Py_ssize_t panels = (height - 1) // PANEL + (width - 1) // PANEL + 2
    # A lone row has too few sums under way to keep the CPU busy.
    cdef Py_ssize_t pairs = max(height, 2) * ((width - 1) // across + 1) * across
    return job.start_cost + pairs * job.pair_cost + packs * panels * PANEL * job.row_cost


cdef int redo_suspects(
    Workspace* work, const Instruction* step, Workspace* careful, Suspects found
) noexcept nogil:
    """In the cheapest way: the whole tile, the rows that have one, or each such row alone."""
    cdef const Job* job = careful.job
    cdef const int64_t* rows = work.gathered[0]
    cdef const unsigned* columns
    cdef Py_ssize_t r, height = found.counts[0]
    cdef double together = tile_cost(job, height, found.counts[1], True)
    cdef double alone = height * tile_cost(job, 1, (found.pairs - 1) // height + 1, True)
    cdef double whole = tile_cost(
        job, work.sides[0].count, work.sides[1].count,
        work.sides[1].index != NULL or not is_worth_a_shelf(careful),
    )
    if job.start_cost > 0 and whole <= min(together, alone):
        return redo_tile(work, step, careful)
    if job.start_cost == 0 or together <= alone:
        return redo_rows(work, step.target, careful, rows, height, marks_of_any_row(work))
    for r in range(height):
        columns = marks_of(work, work.suspects, rows[r])
        if redo_rows(work, step.target, careful, rows + r, 1, columns) < 0:
            return -1
    return 0


cdef int repair(Workspace* work, int number) noexcept nogil:
    """Replaces the suspect values by the careful program's.

    With nothing to test, it replaces the whole tile if any step so far has left the range.
    """
    cdef const Instruction* step = &work.job.instructions[number]
    cdef Py_ssize_t pairs = work.sides[0].count * work.sides[1].count
    cdef Suspects found
    found.pairs = 0
    if step.arguments[1] >= 0:
        found = find_suspects(work, step.arguments[1], step.value)
        if found.pairs == 0:
            return 0
        left_range(work)
    elif not left_range(work):
        return 0

    cdef Workspace* careful = inner_workspace(work, number)
    if careful == NULL:
        return -1
    if found.pairs == 0:
        if run_on_tile(work, careful, work.wanted) < 0:
            return -1
        copy_result(work, step.target, careful)
        return 0
    careful.redone += found.pairs
    careful.streak = careful.streak + 1 if found.pairs == pairs else min(careful.streak, 0)
    return redo_suspects(work, step, careful, found)


cdef int forestall(Workspace* work, int number) noexcept nogil:
    """After a tile of nothing but suspects, the careful program goes first.

    If its values prove that all pairs are suspect, the shortcut need not run. Returns the
    number of steps to skip, or -1.
    """
    cdef const Instruction* step = &work.job.instructions[number]
    cdef Workspace* careful = work.inner[number + step.span]
    if careful == NULL or careful.streak <= 0:
        return 0
    left_range(work)
    if run_on_tile(work, careful, NULL) < 0:
        return -1
    cdef Py_ssize_t r, c, vectors = (work.sides[1].count - 1) // LANES + 1
    cdef vec sure = splat(step.value)
    cdef mask proven = present(sure, sure)
    cdef const real* values
    for r in range(work.sides[0].count):
        values = row_of(careful, careful.job.result, r)
        for c in range(vectors):
            proven = proven & less(load(values + c * LANES), sure)
    if lane_bits(proven) != ALL_LANES:
        careful.streak = -PATIENCE
        return 0
    careful.redone += work.sides[0].count * work.sides[1].count
    copy_result(work, step[step.span].target, careful)
    return step.span
