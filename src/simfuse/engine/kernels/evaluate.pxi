# Runs a job's instructions on each tile. Functions return -1 to stop the block.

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


cdef void read_stored(Workspace* work, const Instruction* step) noexcept nogil:
    cdef real* values = claim(work, step).data
    cdef Py_ssize_t c, count = work.sides[1].count
    cdef const double* stored = work.job.stored + work.sides[1].first
    stored += work.job.stored_pitch * work.sides[0].first  # its tiles have one row
    for c in range(count):
        values[c] = stored[c]
    for c in range(count, (count + LANES - 1) // LANES * LANES):
        values[c] = 0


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


cdef void carry(Workspace* work, int part, int total) noexcept nogil:
    """Moves the partial sums in one register to the totals in another."""
    cdef real* parts
    cdef real* totals
    cdef Py_ssize_t r, c
    for r in range(work.sides[0].count):
        parts, totals = row_of(work, part, r), row_of(work, total, r)
        for c in range((work.sides[1].count - 1) // LANES + 1):
            store(totals + c * LANES, load(totals + c * LANES) + load(parts + c * LANES))
            store(parts + c * LANES, splat(0))


cdef int run_loop(Workspace* work, int number) noexcept nogil:
    """Its arguments, if any, are the sums of a run, of a block and of all: see fold.pxi."""
    cdef const Instruction* step = &work.job.instructions[number]
    cdef Py_ssize_t k, stop = block_end(0, step.count)
    for k in range(step.count):
        if step.arguments[0] >= 0 and k > 0 and k % RUN == 0:
            carry(work, step.arguments[0], step.arguments[1])
            if k == stop:
                carry(work, step.arguments[1], step.arguments[2])
                stop = block_end(k, step.count)
        if run_steps(work, number + 1, number + 1 + step.span, k) < 0:
            return -1
    return 0


cdef int run_steps(
    Workspace* work, int number, int stop, Py_ssize_t attribute
) noexcept nogil:
    cdef const Instruction* step
    cdef int status = 0
    while number < stop and status == 0:
        step = &work.job.instructions[number]
        if step.kind == MAP:
            map_tile(work, step)
        elif step.kind == TABLE and step.op == PAIR:
            read_pairs(work, step)
        elif step.kind == TABLE:
            map_table(work, step)
        elif step.kind == CELL:
            status = read_line(work, step, attribute if step.count < 0 else step.count)
        elif step.kind == CONSTANT:
            store(claim(work, step).data, splat(
                step.value if step.tables[0] == NULL
                else (<const real*>step.tables[0])[attribute]
            ))
        elif step.kind == FOLD:
            status = fold(work, step, attribute)
        elif step.kind == SPARSE_FOLD:
            status = fold_sparse(work, number)
        elif step.kind == INPUT:
            claim(work, step)
        elif step.kind == STORED:
            read_stored(work, step)
        elif step.kind == LOOP:
            status = run_loop(work, number)
            number += step.span
        elif step.kind == REPAIR:
            status = repair(work, number)
        elif step.kind == FORESTALL:
            status = forestall(work, number)
            number, status = number + status, min(status, 0)
        elif step.kind == CALL:
            left_range(work)
            status = work.call(work.owner, number, attribute)
        elif step.kind == EMIT:
            status = deliver(work, step, attribute)
        elif work.job.sink != NULL and work.job.sink.takes_squares and not left_range(work):
            # The sink takes the root itself, so the steps that would are left out.
            return deliver(work, step, attribute)
        number += 1
    return status


cdef int evaluate(Workspace* work) noexcept nogil:
    clear_range_flags()
    work.left_range = False
    return run_steps(work, 0, work.job.instruction_count, 0)


cdef int run_candidates(Workspace* work, Py_ssize_t top, Py_ssize_t bottom) noexcept nogil:
    cdef const Job* job = work.job
    cdef Py_ssize_t i, at, count
    for i in range(top, bottom):
        select_rows(work, LEFT, i, 1, NULL)
        at = job.starts[i]
        while at < job.starts[i + 1]:
            count = min(work.job.tile[1], job.starts[i + 1] - at)
            select_rows(work, RIGHT, 0, count, job.candidates + at)
            if evaluate(work) < 0:
                return -1
            at += count
    return 0


cdef inline void select_positions(
    Workspace* work, int side, Py_ssize_t first, Py_ssize_t stop
) noexcept nogil:
    cdef const int64_t* listed = work.job.listed[side]
    cdef Py_ssize_t count = min(work.job.tile[side], stop - first)
    if listed != NULL:
        listed += first
    select_rows(work, side, first, count, listed)


cdef int run_block(Workspace* work, const Py_ssize_t* bounds) noexcept nogil:
    """Evaluates rows [bounds[0], bounds[1]) against columns [bounds[2], bounds[3])."""
    cdef const Job* job = work.job
    cdef Py_ssize_t j, start, tiles, turn, stride = 1, i = bounds[0]
    work.block = bounds
    if job.starts != NULL:
        return run_candidates(work, bounds[0], bounds[1])
    if job.boxes != NULL:
        return run_boxes(work, bounds[0], bounds[1])
    if job.sink.shuffles and not job.triangle:
        # A prime, to visit the tiles out of order: sorted rows would each be the best so far.
        stride = 2654435761
    while i < bounds[1]:
        select_positions(work, LEFT, i, bounds[1])
        start = max(bounds[2], (i + 1) // PANEL * PANEL) if job.triangle else bounds[2]
        tiles = (bounds[3] - start + job.tile[1] - 1) // job.tile[1]
        for turn in range(tiles):
            j = start + (turn if stride == 1 else turn * stride % tiles) * job.tile[1]
            select_positions(work, RIGHT, j, bounds[3])
            if evaluate(work) < 0:
                return -1
        i += job.tile[0]
    return 0
