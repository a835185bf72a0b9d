# Runs a job's instructions on each tile. Functions return -1 to stop the block.

cdef struct MapTask:
    View target
    View arguments[3]
    Py_ssize_t rows
    Py_ssize_t vectors


cdef inline void map_vectors(
    int op, real* target, const real* x, const real* y, const real* z, const MapTask* task,
    Py_ssize_t count,
) noexcept nogil:
    cdef Py_ssize_t c
    for c in range(count):
        store(target + c * LANES, operate(
            op,
            load(x + c * task.arguments[0].vector_step),
            load(y + c * task.arguments[1].vector_step),
            load(z + c * task.arguments[2].vector_step),
        ))


cdef inline void map_with(int op, void* context) noexcept nogil:
    cdef MapTask task = (<MapTask*>context)[0]
    cdef View x = task.arguments[0], y = task.arguments[1], z = task.arguments[2]
    cdef const real* xs
    cdef const real* ys
    cdef const real* zs
    cdef real* target
    cdef Py_ssize_t r, _
    for r in range(task.rows):
        target = task.target.data + r * task.target.row_step
        xs, ys, zs = x.data + r * x.row_step, y.data + r * y.row_step, z.data + r * z.row_step
        for _ in range(<size_t>task.vectors // 4):
            map_vectors(op, target, xs, ys, zs, &task, 4)
            target += 4 * LANES
            xs, ys, zs = xs + 4 * x.vector_step, ys + 4 * y.vector_step, zs + 4 * z.vector_step
        map_vectors(op, target, xs, ys, zs, &task, <size_t>task.vectors % 4)


cdef void map_tile(Workspace* work, const Instruction* step) noexcept nogil:
    cdef MapTask task
    cdef int a
    for a in range(3):
        task.arguments[a] = view(work, step.arguments[a if step.arguments[a] >= 0 else 0])
    task.target = claim(work, step)
    task.rows = work.sides[0].count if step.shape & BY_ROW else 1
    task.vectors = (work.sides[1].count - 1) // LANES + 1 if step.shape & BY_COLUMN else 1
    specialise(map_with, step.op, &task)


cdef int read_line(Workspace* work, const Instruction* step, Py_ssize_t line) noexcept nogil:
    cdef int side = LEFT if step.shape == BY_ROW else RIGHT
    cdef Panels panels = packed(work, side, step.operands[0])
    cdef real* values = claim(work, step).data
    cdef Py_ssize_t r, count = work.sides[side].count
    if panels.data == NULL:
        return -1
    if side == LEFT:
        for r in range(count):
            store(values + r * LANES, splat(cell(panels, r, line)[0]))
    else:
        for r in range((count - 1) // LANES + 1):
            store(values + r * LANES, load(cell(panels, r * LANES, line)))
    return 0


cdef int spread_gaps(Workspace* work, int result) noexcept nogil:
    """Makes every pair NaN that involves a row with a missing cell."""
    cdef Panels left, right
    cdef real* values
    cdef vec gap
    cdef Py_ssize_t r, c, line
    cdef int number
    for number in range(work.job.operand_count):
        if not work.job.operands[number].spreads_gaps:
            continue
        left, right = packed(work, LEFT, number), packed(work, RIGHT, number)
        if left.data == NULL or right.data == NULL:
            return -1
        if not work.job.operands[number].has_gaps:
            continue
        line = work.job.operands[number].depth
        for r in range(work.sides[0].count):
            values = row_of(work, result, r)
            gap = splat(cell(left, r, line)[0])
            for c in range((work.sides[1].count - 1) // LANES + 1):
                store(values + c * LANES, choose(
                    present(gap, load(cell(right, c * LANES, line))),
                    load(values + c * LANES), splat(NAN),
                ))
    return 0


cdef inline bint left_range(Workspace* work) noexcept nogil:
    """Whether the tile has over- or underflowed so far. Ask before other code runs."""
    if range_flags():
        work.left_range = True
    return work.left_range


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

    if work.careful[number] == NULL:
        work.careful[number] = work.open_careful(work.owner, number)
    cdef Workspace* careful = work.careful[number]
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


cdef int run_steps(
    Workspace* work, int number, int stop, Py_ssize_t attribute
) noexcept nogil:
    cdef const Instruction* step
    cdef Py_ssize_t k
    cdef int status = 0
    while number < stop and status == 0:
        step = &work.job.instructions[number]
        if step.kind == MAP:
            map_tile(work, step)
        elif step.kind == CELL:
            status = read_line(work, step, attribute if step.count < 0 else step.count)
        elif step.kind == CONSTANT:
            store(claim(work, step).data, splat(
                step.value if step.tables[0] == NULL
                else (<const real*>step.tables[0])[attribute]
            ))
        elif step.kind == FOLD:
            status = fold(work, step, attribute)
        elif step.kind == LOOP:
            for k in range(step.count):
                if run_steps(work, number + 1, number + 1 + step.span, k) < 0:
                    return -1
            number += step.span
        elif step.kind == REPAIR:
            status = repair(work, number)
        elif step.kind == CALL:
            left_range(work)
            status = work.call(work.owner, number)
        else:
            status = spread_gaps(work, step.arguments[0])
            if status == 0:
                status = deliver(work, step.arguments[0], attribute)
        number += 1
    return status


cdef int evaluate(Workspace* work) noexcept nogil:
    clear_range_flags()
    work.left_range = False
    return run_steps(work, 0, work.job.instruction_count, 0)


cdef int run_block(Workspace* work, const Py_ssize_t* bounds) noexcept nogil:
    """Evaluates rows [bounds[0], bounds[1]) against columns [bounds[2], bounds[3])."""
    cdef const Job* job = work.job
    cdef Py_ssize_t j, i = bounds[0]
    while i < bounds[1]:
        select_rows(work, LEFT, i, min(job.tile[0], bounds[1] - i), NULL)
        j = max(bounds[2], (i + 1) // PANEL * PANEL) if job.triangle else bounds[2]
        while j < bounds[3]:
            select_rows(work, RIGHT, j, min(job.tile[1], bounds[3] - j), NULL)
            if evaluate(work) < 0:
                return -1
            j += job.tile[1]
        i += job.tile[0]
    return 0
