# Operations that read a table. Indices come from data, so they are clamped to it.

cpdef enum TableOp:
    POLYNOMIAL = 64  # of x; the constant term comes first
    LOOKUP  # table[x]
    RANGE_MIN  # the least of values[min(x, y):max(x, y)]: see `functions.range_min`
    PAIR  # a stored distance, unchecked: see `functions.pair_in`

cdef enum:
    RANGE_BLOCK = 16
    PAIRS_AHEAD = 32
    CHAINS = 2 * VECTORS

ctypedef fused Distance:
    float
    double


cdef inline vec as_index(vec x, Py_ssize_t last) noexcept nogil:
    return vmin(vmax(x, splat(0)), splat(last))


cdef inline real range_min(
    const real* values, size_t count, size_t low, size_t high
) noexcept nogil:
    """Of values[low..high]. Three more arrays follow them, and answer in O(1)."""
    cdef const real* to_block_end = values + count
    cdef const real* from_block_start = values + 2 * count
    cdef size_t first = low // RANGE_BLOCK + 1, last = high // RANGE_BLOCK, k
    cdef real least = values[low]
    if first > last:
        for k in range(low, high + 1):
            least = min(least, values[k])
        return least
    least = min(to_block_end[low], from_block_start[high])
    if first == last:
        return least
    # Row r of the third holds the minima of 2^r blocks.
    cdef int r = highest_bit(last - first)
    cdef const real* spans = values + 3 * count + r * (count // RANGE_BLOCK)
    return min(least, min(spans[first], spans[last - (1 << r)]))


cdef inline vec range_minima(
    const real* table, Py_ssize_t count, vec x, vec y
) noexcept nogil:
    cdef real low[LANES]
    cdef real high[LANES]
    cdef int lane
    x, y = as_index(x, count - 1), as_index(y, count - 1)
    store(low, vmin(x, y))
    store(high, vmax(vmin(x, y), vmax(x, y) - splat(1)))
    for lane in range(LANES):
        low[lane] = range_min(table, count, <Py_ssize_t>low[lane], <Py_ssize_t>high[lane])
    return load(low)


cdef void polynomial_row(
    const real* coefficients, Py_ssize_t count, const real* values, real* results,
    Py_ssize_t vectors,
) noexcept nogil:
    """Horner's rule on several vectors at once, since each step waits for the last."""
    cdef vec x[CHAINS]
    cdef vec total[CHAINS]
    cdef Py_ssize_t k, v, c = 0
    while c < vectors:
        for v in range(CHAINS):
            x[v] = load(values + min(c + v, vectors - 1) * LANES)
            total[v] = splat(coefficients[count - 1])
        for k in range(2, count + 1):
            for v in range(CHAINS):
                total[v] = vfma(total[v], x[v], splat(coefficients[count - k]))
        for v in range(CHAINS):
            store(results + min(c + v, vectors - 1) * LANES, total[v])
        c += CHAINS


cdef inline void read_pairs_from(
    Workspace* work, const Instruction* step, const Distance* table, bint is_square
) noexcept nogil:
    cdef const real* offsets = <const real*>step.tables[1]
    cdef const real* rows = view(work, step.arguments[0]).data
    cdef const real* columns = view(work, step.arguments[1]).data
    cdef const Distance* run
    cdef Py_ssize_t r, c, row, width = work.sides[1].count, first = <Py_ssize_t>columns[0]
    cdef Py_ssize_t vectors = (width + LANES - 1) // LANES
    cdef bint in_a_run = is_a_run(columns, width), has_starts = False
    cdef real* results
    cdef real* starts = <real*>work.gathered[1]
    cdef vec i, j, place
    claim(work, step)
    for r in range(work.sides[0].count):
        results, row = row_of(work, step.target, r), <Py_ssize_t>rows[r * LANES]
        if in_a_run and (is_square or row < first):
            run = table + <Py_ssize_t>offsets[row] + first
            store(results + (vectors - 1) * LANES, splat(0))
            for c in range(width):
                results[c] = run[c]
            for c in range(width * sizeof(Distance) // LINE_BYTES):
                prefetch(<const char*>(run + width) + c * LINE_BYTES)
            if first <= row < first + width:
                results[row - first] = 0
            continue
        for c in range(0 if has_starts or is_square else vectors * LANES):
            starts[c] = offsets[<Py_ssize_t>columns[c]]
        has_starts, i = True, splat(row)
        # The places first, so that no branch stands between two misses of the cache.
        for c in range(vectors):
            j = load(columns + c * LANES)
            place = splat(offsets[row]) + j
            if not is_square:
                place = choose(less(i, j), place, splat(0))
                place = choose(less(j, i), load(starts + c * LANES) + i, place)
            store(results + c * LANES, place)
        for c in range(width):
            prefetch(table + <Py_ssize_t>results[min(c + PAIRS_AHEAD, width - 1)])
            results[c] = table[<Py_ssize_t>results[c]]
        for c in range(vectors):
            j = load(columns + c * LANES)
            store(results + c * LANES, choose(equal(i, j), splat(0), load(results + c * LANES)))


cdef inline bint is_a_run(const real* numbers, Py_ssize_t count) noexcept nogil:
    """Whether each is 1 more than the last."""
    cdef mask rises = equal(splat(0), splat(0))
    cdef Py_ssize_t c = 1
    while c + LANES <= count:
        rises &= equal(load(numbers + c), load(numbers + c - 1) + splat(1))
        c += LANES
    while c < count and numbers[c] == numbers[c - 1] + 1:
        c += 1
    return c == count and lane_bits(rises) == ALL_LANES


cdef void read_pairs(Workspace* work, const Instruction* step) noexcept nogil:
    """x is of the left row, and y of the right one. For the tables, see `functions.pair_in`."""
    cdef const real* form = <const real*>step.tables[2]
    if form[0] == sizeof(float):
        read_pairs_from(work, step, <const float*>step.tables[0], form[1] == 2)
    else:
        read_pairs_from(work, step, <const double*>step.tables[0], form[1] == 2)


cdef void map_table(Workspace* work, const Instruction* step) noexcept nogil:
    cdef MapTask task = map_task(work, step)
    cdef const real* table = <const real*>step.tables[0]
    cdef View x = task.arguments[0], y = task.arguments[1]
    cdef real* results
    cdef Py_ssize_t r, c, count = step.count
    cdef vec value
    for r in range(task.rows):
        results = task.target.data + r * task.target.row_step
        if step.op == POLYNOMIAL:
            polynomial_row(table, count, x.data + r * x.row_step, results, task.vectors)
            continue
        for c in range(task.vectors):
            value = load(x.data + r * x.row_step + c * x.vector_step)
            if step.op == LOOKUP:
                value = gather(table, as_index(value, count - 1))
            else:
                value = range_minima(
                    table, count, value, load(y.data + r * y.row_step + c * y.vector_step)
                )
            store(results + c * LANES, value)
