# Finds the pairs that a shortcut cannot vouch for, and has a careful program redo them.
# However it gets there, a suspect pair has the careful value and any other keeps its own.

cdef extern from * nogil:
    int count_marks "__builtin_popcount"(unsigned marks)

cdef enum:
    PATIENCE = 8  # tiles of nothing but suspects, before a failed `forestall` is tried again

cdef double MARKING_COST = 1.0 / LANES  # nanoseconds for a pair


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


cdef Py_ssize_t mark_suspects(Workspace* work, const Instruction* step) noexcept nogil:
    """The wanted pairs that test below the limit. If there are none, the marks are stale."""
    cdef Py_ssize_t r, w, start, pairs = 0, width = work.sides[1].count
    cdef Py_ssize_t height = work.sides[0].count, vectors = (width - 1) // LANES + 1
    cdef real limit = step.value
    cdef unsigned bits
    cdef const real* row
    for r in range(height):
        row = row_of(work, step.arguments[1], r)
        if not any_below(row, vectors, limit):
            continue
        if pairs == 0:
            memset(work.suspects, 0, height * words_for(work.job.tile[1]) * sizeof(unsigned))
        start = first_wanted(work, r)
        for w in range(words_for(width)):
            bits = marks_below(row + w * MARKS, start - w * MARKS, width - w * MARKS, limit)
            if work.wanted != NULL:
                bits &= marks_of(work, work.wanted, r)[w]
            marks_of(work, work.suspects, r)[w] = bits
            pairs += count_marks(bits)
    return pairs


cdef inline bint may_have_suspects(Workspace* work, const Instruction* step) noexcept nogil:
    cdef Py_ssize_t r, vectors = (work.sides[1].count - 1) // LANES + 1
    for r in range(work.sides[0].count):
        if any_below(row_of(work, step.arguments[1], r), vectors, step.value):
            return True
    return False


cdef int run_careful(Workspace* careful, const unsigned* wanted) noexcept nogil:
    careful.wanted = wanted
    cdef int status = evaluate(careful)
    clear_range_flags()
    return status


cdef inline Py_ssize_t count_strips(
    const Workspace* work, const Workspace* careful
) noexcept nogil:
    """A careful program may have a lower tile, and then takes this one in strips."""
    return (work.sides[0].count - 1) // careful.job.tile[0] + 1


cdef int run_on_strip(
    const Workspace* work, Workspace* careful, Py_ssize_t top, const unsigned* wanted
) noexcept nogil:
    """On all its rows where they lie, so that their packing may be shared."""
    cdef const Selection* left = &work.sides[0]
    cdef const Selection* right = &work.sides[1]
    cdef const int64_t* index = left.index
    if index != NULL:
        index += top
    select_rows(
        careful, LEFT, left.first + top, min(careful.job.tile[0], left.count - top), index
    )
    select_rows(careful, RIGHT, right.first, right.count, right.index)
    borrow_panels(careful, LEFT)
    borrow_panels(careful, RIGHT)
    return run_careful(careful, NULL if wanted == NULL else marks_of(work, wanted, top))


cdef int replace_tile(
    Workspace* work, int target, Workspace* careful, const unsigned* wanted, real sure
) noexcept nogil:
    """Gives all pairs the careful value. Returns 1, or 0 once a value is not below `sure`.

    If that is infinite, any value will do.
    """
    cdef Py_ssize_t strip, top, r, c, vectors = (work.sides[1].count - 1) // LANES + 1
    cdef mask proven = present(splat(0), splat(0))
    cdef const real* better
    cdef real* values
    work.registers[target].shape = BY_PAIR
    for strip in range(count_strips(work, careful)):
        top = strip * careful.job.tile[0]
        if run_on_strip(work, careful, top, wanted) < 0:
            return -1
        for r in range(careful.sides[0].count):
            values = row_of(work, target, top + r)
            better = row_of(careful, careful.job.result, r)
            for c in range(vectors):
                store(values + c * LANES, load(better + c * LANES))
                proven = proven & less(load(better + c * LANES), splat(sure))
        if sure < INFINITY and lane_bits(proven) != ALL_LANES:
            return 0
    return 1


cdef int redo_strip(
    Workspace* work, const Instruction* step, Workspace* careful, Py_ssize_t top
) noexcept nogil:
    cdef Py_ssize_t r, c, vectors = (work.sides[1].count - 1) // LANES + 1
    cdef vec limit = splat(step.value)
    cdef const real* better
    cdef const real* tests
    cdef real* values
    if run_on_strip(work, careful, top, work.suspects) < 0:
        return -1
    for r in range(careful.sides[0].count):
        values = row_of(work, step.target, top + r)
        tests = row_of(work, step.arguments[1], top + r)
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


cdef inline double strip_cost(const Workspace* work, const Workspace* careful) noexcept nogil:
    return tile_cost(
        careful.job, min(work.sides[0].count, careful.job.tile[0]), work.sides[1].count,
        work.sides[1].index != NULL or not is_worth_a_shelf(careful),
    )


cdef inline bint is_cheaper_than_marking(
    const Workspace* work, const Workspace* careful
) noexcept nogil:
    """Whether it redoes a whole tile in less time than it takes to pick out one suspect."""
    cdef const Job* job = careful.job
    cdef double marking = work.sides[0].count * work.sides[1].count * MARKING_COST
    if job.start_cost == 0 or job.has_repairs or work.sides[0].count > job.tile[0]:
        return False
    return strip_cost(work, careful) < marking + tile_cost(job, 1, 1, True)


cdef int redo_suspects(
    Workspace* work, const Instruction* step, Workspace* careful, Py_ssize_t top
) noexcept nogil:
    """In the cheapest way: the whole strip, the rows that have one, or each such row alone."""
    cdef const Job* job = careful.job
    cdef int64_t* rows = work.gathered[0]
    cdef unsigned* columns = marks_of(work, work.suspects, work.job.tile[0])
    cdef const unsigned* marks
    cdef Py_ssize_t r, w, before, height = 0, width = 0, pairs = 0
    cdef Py_ssize_t words = words_for(work.sides[1].count)
    memset(columns, 0, words * sizeof(unsigned))
    for r in range(top, min(top + job.tile[0], work.sides[0].count)):
        marks, before = marks_of(work, work.suspects, r), pairs
        for w in range(words):
            columns[w] |= marks[w]
            pairs += count_marks(marks[w])
        rows[height] = r
        height += pairs > before
    if pairs == 0:
        return 0
    for w in range(words):
        width += count_marks(columns[w])

    cdef double together = tile_cost(job, height, width, True)
    cdef double alone = height * tile_cost(job, 1, (pairs - 1) // height + 1, True)
    if job.start_cost > 0 and strip_cost(work, careful) <= min(together, alone):
        return redo_strip(work, step, careful, top)
    if job.start_cost == 0 or together <= alone:
        return redo_rows(work, step.target, careful, rows, height, columns)
    for r in range(height):
        marks = marks_of(work, work.suspects, rows[r])
        if redo_rows(work, step.target, careful, rows + r, 1, marks) < 0:
            return -1
    return 0


cdef int repair(Workspace* work, int number) noexcept nogil:
    """Replaces the suspect values by the careful program's.

    With nothing to test, it replaces the whole tile if any step so far has left the range.
    """
    cdef const Instruction* step = &work.job.instructions[number]
    cdef Workspace* careful = work.inner[number]
    cdef Py_ssize_t strip, suspects = 0
    if step.arguments[1] < 0:
        if not left_range(work):
            return 0
    elif careful != NULL and is_cheaper_than_marking(work, careful):
        if not may_have_suspects(work, step):
            return 0
        left_range(work)
        return redo_strip(work, step, careful, 0)
    else:
        suspects = mark_suspects(work, step)
        if suspects == 0:
            return 0
        left_range(work)

    careful = inner_workspace(work, number)
    if careful == NULL:
        return -1
    if suspects == 0:
        return min(replace_tile(work, step.target, careful, work.wanted, INFINITY), 0)
    careful.redone += suspects
    if suspects == work.sides[0].count * work.sides[1].count:
        careful.streak += 1
    else:
        careful.streak = min(careful.streak, 0)
    for strip in range(count_strips(work, careful)):
        if redo_suspects(work, step, careful, strip * careful.job.tile[0]) < 0:
            return -1
    return 0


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
    cdef int status = replace_tile(work, step[step.span].target, careful, NULL, step.value)
    if status <= 0:
        careful.streak = -PATIENCE
        return status
    careful.redone += work.sides[0].count * work.sides[1].count
    return step.span
