# The fold over sparse rows. It lists the cells that matter to the tile's pairs, has a
# program of its own compare them as one long vector, and adds each term to its pair.

cdef enum:
    FEWEST_TO_JOIN = 8  # listed rows, to pay for a search in each column


cdef struct Batch:
    Workspace* work
    Workspace* terms
    const Instruction* step
    real* inputs[6]  # x, y, the attribute, then the step's arguments for each cell's pair
    int64_t* pairs  # places in a register of the tile
    Py_ssize_t count
    Py_ssize_t room


cdef void flush(Batch* batch) noexcept nogil:
    cdef Py_ssize_t a, at, count = batch.count
    cdef const int64_t* pairs = batch.pairs
    cdef const real* values
    cdef real* totals = row_of(batch.work, batch.step.target, 0)
    if count == 0:
        return
    for a in range(3):
        if batch.step.arguments[a] >= 0:
            values = row_of(batch.work, batch.step.arguments[a], 0)
            for at in range(count):
                batch.inputs[3 + a][at] = values[pairs[at]]
    for a in range(6):
        for at in range(count, (count + LANES - 1) // LANES * LANES):
            batch.inputs[a][at] = 0
    batch.terms.sides[0].count, batch.terms.sides[1].count = 1, count
    run_steps(batch.terms, 0, batch.terms.job.instruction_count, 0)
    values = row_of(batch.terms, batch.terms.job.result, 0)
    if batch.step.aggregate == SUM:
        for at in range(count):
            totals[pairs[at]] += values[at]
    else:
        for at in range(count):
            totals[pairs[at]] = max(totals[pairs[at]], values[at])
    batch.count = 0


cdef inline void add_cell(
    Batch* batch, int64_t pair, int64_t attribute, double x, double y
) noexcept nogil:
    cdef Py_ssize_t at = batch.count
    batch.inputs[0][at], batch.inputs[1][at], batch.inputs[2][at] = x, y, attribute
    batch.pairs[at], batch.count = pair, at + 1
    if at + 1 == batch.room:
        flush(batch)


cdef void merge_rows(
    Batch* batch, const Operand* operand, int64_t i, int64_t j, int64_t pair, bint shared
) noexcept nogil:
    """The cells that are not 0 in either row, or if `shared` in both."""
    cdef const SparseRows* left = &operand.sparse[0]
    cdef const SparseRows* right = &operand.sparse[1]
    cdef int64_t a = left.starts[i], b = right.starts[j], in_left, in_right
    while a < left.starts[i + 1] or b < right.starts[j + 1]:
        in_left = left.places[a] if a < left.starts[i + 1] else operand.columns
        in_right = right.places[b] if b < right.starts[j + 1] else operand.columns
        if not shared or in_left == in_right:
            add_cell(
                batch, pair, min(in_left, in_right),
                left.values[a] if in_left <= in_right else 0,
                right.values[b] if in_right <= in_left else 0,
            )
        a, b = a + (in_left <= in_right), b + (in_right <= in_left)


cdef void join_row(
    Batch* batch, const Operand* operand, int64_t i, int64_t start, int64_t stop,
    int64_t offset, const int64_t* slots,
) noexcept nogil:
    """The cells that row `i` shares with rows [start, stop), from the right side by column.

    Their pairs run on from `offset`, unless they have `slots`: see `find_slots`.
    """
    cdef const SparseRows* left = &operand.sparse[0]
    cdef const SparseRows* postings = &operand.sparse[2]
    cdef int64_t a, at, end, size, half, slot
    for a in range(left.starts[i], left.starts[i + 1]):
        at, end = postings.starts[2 * a], postings.starts[2 * a + 1]
        size = end - at
        while size > 1:
            half = size // 2
            at += half * (postings.places[at + half - 1] < start)
            size -= half
        if size:
            at += postings.places[at] < start
        while at < end and postings.places[at] < stop:
            slot = postings.places[at] - start
            if slots != NULL:
                slot = slots[slot]
            if slot >= 0:
                add_cell(
                    batch, offset + slot, left.places[a], left.values[a], postings.values[at]
                )
            at += 1


cdef Py_ssize_t find_slots(
    const Selection* rows, int64_t* slots, Py_ssize_t room
) noexcept nogil:
    """For each row from the first that is listed to the last, its place in the list or -1.

    Returns their number; or 0, unless the listed rows rise and lie close, as a repair's do.
    """
    cdef Py_ssize_t c, span = rows.index[rows.count - 1] - rows.index[0] + 1
    if rows.count < FEWEST_TO_JOIN or span > room:
        return 0
    for c in range(1, rows.count):
        if rows.index[c] <= rows.index[c - 1]:
            return 0
    for c in range(span):
        slots[c] = -1
    for c in range(rows.count):
        slots[rows.index[c] - rows.index[0]] = c
    return span


cdef int fold_sparse(Workspace* work, int number) noexcept nogil:
    cdef const Instruction* step = &work.job.instructions[number]
    cdef const Operand* operand = &work.job.operands[step.operands[0]]
    cdef const Selection* right = &work.sides[1]
    cdef Py_ssize_t r, c, i, start, pitch = work.job.tile[1]
    cdef Py_ssize_t vectors = (right.count + LANES - 1) // LANES
    cdef Batch batch
    batch.work, batch.step, batch.terms = work, step, inner_workspace(work, number)
    if batch.terms == NULL:
        return -1
    batch.pairs, batch.count, batch.room = batch.terms.gathered[1], 0, pitch
    for c in range(6):  # the program starts with its inputs
        batch.inputs[c] = row_of(batch.terms, batch.terms.job.instructions[c].target, 0)
    cdef int64_t* slots = batch.pairs + pitch
    cdef Py_ssize_t span = 0
    if step.op and right.index != NULL and operand.sparse[2].starts != NULL:
        span = find_slots(right, slots, pitch)
    claim(work, step)
    for r in range(work.sides[0].count):
        memset(row_of(work, step.target, r), 0, vectors * sizeof(vec))
    for r in range(work.sides[0].count):
        i, start = row_number(&work.sides[0], r), first_wanted(work, r)
        if step.op and right.index == NULL:
            join_row(
                &batch, operand, i, right.first + start, right.first + right.count,
                r * pitch + start, NULL,
            )
        elif span:
            start = right.index[0]
            join_row(&batch, operand, i, start, start + span, r * pitch, slots)
        else:
            for c in range(start, right.count):
                merge_rows(&batch, operand, i, row_number(right, c), r * pitch + c, step.op)
    flush(&batch)
    return 0
