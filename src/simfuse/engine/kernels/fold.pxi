# The fused loop: compare and aggregate a register tile of pairs, attribute by attribute.
# Lanes run across pairs, so each pair adds its attributes in order, wherever it lies.
# In float32 it adds them up by run, the runs by block, and then the blocks.

cdef enum:
    DEPTH_BLOCK = 3 * RUN  # attributes at a time: their right side then stays in L1
    LINES_AHEAD = 32


cdef struct FoldTask:
    const Workspace* work
    const Instruction* step
    Panels left
    Panels right
    const real* weights
    const real* parameters
    const real* levels
    real identity
    real* runs  # room for a register tile


cdef struct Variant:  # constant in each copy of the loop
    int op
    int aggregate
    bint weighted
    bint omit
    bint native  # the CPU has an instruction for this op
    bint in_runs  # of RUN attributes, each of which starts from 0


cdef inline bint counts_bits(int op) noexcept nogil:
    return op == SHARED_BITS or op == DIFFERING_BITS


cdef inline bint is_count(Variant v) noexcept nogil:
    """Counts are integers in the mantissa of a power of two."""
    return counts_bits(v.op) or (
        (v.op == MISMATCH or v.op == PRESENT) and v.aggregate == SUM and not v.weighted
        and (v.in_runs or not SIMFUSE_SINGLE)
    )


cdef inline Py_ssize_t vectors_for(int op) noexcept nogil:
    return 2 if op >= RELATIVE_DIFF else VECTORS  # fewer waste fewer divisions at an edge


cdef inline Py_ssize_t block_end(Py_ssize_t start, Py_ssize_t depth) noexcept nogil:
    return depth if 2 * (depth - start) < 3 * DEPTH_BLOCK else start + DEPTH_BLOCK


cdef inline vec accumulate(
    Variant v, vec total, vec x, vec y, vec weight, vec parameter, vec level, bint spends_x
) noexcept nogil:
    """If it `spends_x`, no later term needs x, and an FMA may overwrite it."""
    cdef vec term = operate_fused(v.op, x, y, parameter)
    if v.aggregate == MAX and v.op == ABSDIFF and v.weighted:
        return max_abs(weight * (x - y), total)
    elif v.aggregate == MAX and v.op == ABSDIFF:
        return max_abs(subtract_by_fma(x, y) if spends_x or VECTORS > 2 else x - y, total)
    elif v.aggregate == MAX:
        return vmax(weight * term if v.weighted else term, total)
    elif v.aggregate == MIN:
        return vmin(vfma(weight, term, level) if v.weighted else term, total)
    elif v.aggregate == MAX_MIN:
        return vmax(vmin(level, weight * term), total)
    elif v.aggregate == MIN_MAX:
        return vmin(vmax(level, weight * term), total)
    elif counts_bits(v.op):
        return add_bits(v.native, v.op == DIFFERING_BITS, total, x, y)
    elif v.op == BYTE_PRODUCT:
        return add_byte_products(v.native, total, x, y)
    elif is_count(v):
        return count_where(unequal(x, y) if v.op == MISMATCH else present(x, y), total)
    elif v.op == MISMATCH:
        return add_where(unequal(x, y), total, weight)
    elif v.op == PRESENT:
        return add_where(present(x, y), total, weight)
    elif v.op == SQDIFF:
        term = vfma(weight * (x - y) if v.weighted else x - y, x - y, total)
    elif v.weighted:
        term = vfma(weight, term, total)
    elif v.op == MULTIPLY:
        term = vfma(x, y, total)
    elif v.op == CUBEDIFF:
        term = total + term
    else:
        term = add_by_fma(total, term)
    return choose(present(x, y), term, total) if v.omit else term


cdef inline void fold_registers(
    Variant v, Py_ssize_t rows, const FoldTask* task, const real* left, const real** right,
    Py_ssize_t start, Py_ssize_t stop, real* totals, Py_ssize_t pitch, bint adds,
) noexcept nogil:
    """A run that `adds` does so to the totals, and any other replaces them."""
    cdef vec total[ROWS][VECTORS]
    cdef vec y[VECTORS]
    cdef vec x, weight = splat(1), parameter = splat(0), level = splat(0)
    cdef vec bias = splat(2.0 ** (23 if SIMFUSE_SINGLE else 52))
    cdef Py_ssize_t k, r, c
    if v.op > WHERE:
        fold_batches(
            task.step, task.weights, rows, left, right, start, stop, totals, pitch,
            start > 0 and not v.in_runs, adds,
        )
        return
    if start == 0 and v.op == BYTE_PRODUCT:  # less what the left side's bias will add
        for c in range(vectors_for(v.op)):
            x = load(right[c] + (task.step.count + 1) * PANEL)
            for r in range(rows):
                total[r][c] = integers_times(x, -byte_bias(v.native))
    elif start == 0 or v.in_runs:
        for r in range(rows):
            for c in range(vectors_for(v.op)):
                total[r][c] = bias if is_count(v) else splat(task.identity)
    else:
        for r in range(rows):
            for c in range(vectors_for(v.op)):
                x = load(totals + r * pitch + c * LANES)
                total[r][c] = x + bias if is_count(v) else x
    for k in range(start, stop):
        if v.weighted:
            weight = splat(task.weights[k])
        if v.op == CLIPPED_DIFF:
            parameter = splat(task.parameters[k])
        if v.weighted and v.aggregate >= MIN:
            level = splat(task.levels[k])
        for c in range(vectors_for(v.op)):
            y[c] = load(right[c] + k * PANEL)
            if rows == 1 and v.op < RELATIVE_DIFF and c * LANES % PANEL == 0:
                prefetch(right[c] + (k + LINES_AHEAD) * PANEL)  # a lone row waits for memory
        for r in range(rows):
            x = splat(left[k * PANEL + r])
            for c in range(vectors_for(v.op)):
                total[r][c] = accumulate(
                    v, total[r][c], x, y[c], weight, parameter, level, c + 1 == VECTORS
                )
    if is_count(v):
        for r in range(rows):
            for c in range(vectors_for(v.op)):
                total[r][c] = total[r][c] - bias
    if adds:
        for r in range(rows):
            for c in range(vectors_for(v.op)):
                total[r][c] = total[r][c] + load(totals + r * pitch + c * LANES)
    for r in range(rows):
        for c in range(vectors_for(v.op)):
            x = total[r][c]
            if v.op == BYTE_PRODUCT and stop == task.step.count:
                x = from_integers(x)
            store(totals + r * pitch + c * LANES, x)


cdef inline void fold_block(
    Variant v, Py_ssize_t rows, const FoldTask* task, const real* left, const real** right,
    Py_ssize_t start, Py_ssize_t stop, real* totals, Py_ssize_t pitch,
) noexcept nogil:
    cdef real* runs = task.runs if start else totals  # the first block needs no copy
    cdef Py_ssize_t spacing = VECTORS * LANES if start else pitch
    cdef real* place
    cdef Py_ssize_t r, c, first = start
    if not v.in_runs:
        fold_registers(v, rows, task, left, right, start, stop, totals, pitch, False)
        return
    while first == start or first < stop:  # an empty block still gets its zeros
        fold_registers(
            v, rows, task, left, right, first, min(first + RUN, stop), runs, spacing,
            first > start,
        )
        first += RUN
    if start == 0:
        return
    for r in range(rows):
        for c in range(vectors_for(v.op)):
            place = totals + r * pitch + c * LANES
            store(place, load(runs + r * spacing + c * LANES) + load(place))


cdef inline void fold_blocks(Variant v, const FoldTask* shared) noexcept nogil:
    cdef FoldTask task = shared[0]  # a copy, which no store can change
    cdef const Workspace* work = task.work
    cdef Py_ssize_t height = work.sides[0].count, width = work.sides[1].count
    cdef Py_ssize_t depth = task.step.count, pitch = work.job.tile[1]
    cdef Py_ssize_t last_vector = (width - 1) // LANES * LANES
    cdef Py_ssize_t diagonal = work.sides[0].first - work.sides[1].first
    cdef real* totals = row_of(work, task.step.target, 0)
    cdef const real* right[VECTORS]
    cdef const real* left
    cdef real* corner
    cdef Py_ssize_t i, j, c, rows, stop, end, start = 0, step = vectors_for(v.op) * LANES
    if not work.job.triangle:
        diagonal = -height  # every pair lies above it
    while True:
        stop = block_end(start, depth)
        j = 0
        while j < width:
            for c in range(vectors_for(v.op)):
                right[c] = cell(task.right, min(j + c * LANES, last_vector), 0)
            i = 0
            while i < height:
                left, corner = cell(task.left, i, 0), totals + i * pitch + j
                end = stop if diagonal + i + 1 < j + step else start
                if v.op > WHERE:
                    rows = min(height - i, <Py_ssize_t>ROWS)
                    fold_block(v, rows, &task, left, right, start, end, corner, pitch)
                    i += ROWS
                # A division hides every load, and a lone row would waste most of a tile.
                elif v.op >= RELATIVE_DIFF or i + 1 == height:
                    fold_block(v, 1, &task, left, right, start, end, corner, pitch)
                    i += 1
                else:
                    fold_block(v, ROWS, &task, left, right, start, end, corner, pitch)
                    i += ROWS
            j += step
        if stop == depth:
            return
        start = stop


cdef inline void fold_tile(Variant v, const FoldTask* task) noexcept nogil:
    if SIMFUSE_SINGLE and v.aggregate == SUM and v.op != BYTE_PRODUCT and task.step.count > RUN:
        v.in_runs = True
        fold_blocks(v, task)
    else:
        fold_blocks(v, task)


cdef inline void fold_with(int op, void* context) noexcept nogil:
    """Picks the copy of the loop. Each call below is one copy for each `op`."""
    cdef const FoldTask* task = <const FoldTask*>context
    cdef int aggregate = task.step.aggregate
    cdef bint weighted = task.weights != NULL
    if op > RATIO_GAP:
        return
    if counts_bits(op):
        if SIMFUSE_SINGLE:
            return
        if LANES == 8 and task.work.job.native_popcount:
            fold_tile(Variant(op, SUM, False, False, True, False), task)
        else:
            fold_tile(Variant(op, SUM, False, False, False, False), task)
    elif op == BYTE_PRODUCT:
        if SIMFUSE_SINGLE and task.work.job.native_bytes:
            fold_tile(Variant(op, SUM, False, False, True, False), task)
        elif SIMFUSE_SINGLE:
            fold_tile(Variant(op, SUM, False, False, False, False), task)
    elif aggregate == SUM and task.step.omit and op != MISMATCH and op != PRESENT:
        if weighted:
            fold_tile(Variant(op, SUM, True, True, False, False), task)
        else:
            fold_tile(Variant(op, SUM, False, True, False, False), task)
    elif aggregate == SUM:
        if weighted:
            fold_tile(Variant(op, SUM, True, False, False, False), task)
        else:
            fold_tile(Variant(op, SUM, False, False, False, False), task)
    elif op > MISMATCH:
        return
    elif aggregate == MAX:
        if weighted:
            fold_tile(Variant(op, MAX, True, False, False, False), task)
        else:
            fold_tile(Variant(op, MAX, False, False, False, False), task)
    elif aggregate == MIN:
        if weighted:
            fold_tile(Variant(op, MIN, True, False, False, False), task)
        else:
            fold_tile(Variant(op, MIN, False, False, False, False), task)
    elif aggregate == MAX_MIN:
        fold_tile(Variant(op, MAX_MIN, True, False, False, False), task)
    else:
        fold_tile(Variant(op, MIN_MAX, True, False, False, False), task)


cdef int fold(Workspace* work, const Instruction* step, Py_ssize_t outer) noexcept nogil:
    cdef vec runs[ROWS * VECTORS]
    cdef FoldTask task = FoldTask(
        work, step, packed(work, LEFT, step.operands[0]),
        packed(work, RIGHT, step.operands[1]), <const real*>step.tables[0],
        <const real*>step.tables[1], <const real*>step.tables[2], step.value, <real*>runs,
    )
    if task.left.data == NULL or task.right.data == NULL:
        return -1
    if step.span:
        task.weights += outer * step.span
    claim(work, step)
    # One copy serves all the costly sums.
    if step.op > WHERE or work.job.operands[step.operands[0]].preparation & MODERATE:
        fold_tile(Variant(WHERE + 1, SUM, False, False, False, False), &task)
    else:
        specialise(fold_with, step.op, &task)
    return 0
