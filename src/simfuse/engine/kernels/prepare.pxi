# What is done once to each packed row. These functions work on the LANES rows that start
# at `lanes`, within a panel.

cdef vec find_gaps(const real* lanes, Py_ssize_t depth) noexcept nogil:
    cdef vec x, gaps = splat(0)
    cdef Py_ssize_t k
    for k in range(depth):
        x = load(lanes + k * PANEL)
        gaps = choose(present(x, x), gaps, x)
    return gaps


cdef vec count_bits(const real* lanes, Py_ssize_t depth) noexcept nogil:
    cdef vec x, count = splat(2.0 ** 52)
    cdef Py_ssize_t k
    for k in range(depth):
        x = load(lanes + k * PANEL)
        count = add_bits(False, False, count, x, x)
    return count - splat(2.0 ** 52)


cdef vec sum_bytes(const real* lanes, Py_ssize_t depth) noexcept nogil:
    cdef vec total = splat(0), ones = add_to_bytes(splat(0), 1)
    cdef Py_ssize_t k
    for k in range(depth):
        total = add_byte_products(False, total, ones, load(lanes + k * PANEL))
    return total


cdef inline vec sum_few_lines(
    const real* lanes, Py_ssize_t depth, const real* weights, vec pivot, bint squared
) noexcept nogil:
    """Of weight * (x - pivot), or its square. Four sums need not wait for each other."""
    cdef vec totals[4]
    cdef vec x
    cdef Py_ssize_t k, part
    for part in range(4):
        totals[part] = splat(0)
    for k in range((depth + 3) // 4):
        for part in range(4):
            if 4 * k + part < depth:
                x = load(lanes + (4 * k + part) * PANEL) - pivot
                if weights != NULL:
                    x = x * x if squared else x
                    totals[part] = vfma(x, splat(weights[4 * k + part]), totals[part])
                else:
                    totals[part] = vfma(x, x, totals[part]) if squared else totals[part] + x
    return (totals[0] + totals[1]) + (totals[2] + totals[3])


cdef inline vec sum_lines(
    const real* lanes, Py_ssize_t depth, const real* weights, vec pivot, bint squared
) noexcept nogil:
    cdef vec total = splat(0)
    cdef Py_ssize_t k = 0, count
    while k < depth:
        count = min(depth - k, <Py_ssize_t>(2 * RUN))
        total = total + sum_few_lines(
            lanes + k * PANEL, count, weights if weights == NULL else weights + k,
            pivot, squared,
        )
        k += count
    return total


cdef vec sum_squares(const real* lanes, Py_ssize_t depth, const real* weights) noexcept nogil:
    if weights == NULL:
        return sum_lines(lanes, depth, NULL, splat(0), True)
    return sum_lines(lanes, depth, weights, splat(0), True)


cdef vec largest_size(const real* lanes, Py_ssize_t depth) noexcept nogil:
    cdef vec largest = splat(0)
    cdef Py_ssize_t k
    for k in range(depth):
        largest = max_abs(load(lanes + k * PANEL), largest)
    return largest


cdef vec bring_in_range(real* lanes, Py_ssize_t depth, const real* weights) noexcept nogil:
    """Scales the rows whose products might leave the range, exactly. Returns their squares."""
    cdef Py_ssize_t k
    for k in range(0 if weights == NULL else depth):
        if weights[k] == 0:
            store(lanes + k * PANEL, load(lanes + k * PANEL) * splat(0))
    cdef vec factor, squares = sum_squares(lanes, depth, weights)
    cdef real limit = 1e15 if SIMFUSE_SINGLE else 1e100
    cdef mask fits = less(splat(1 / limit), squares) & less(squares, splat(limit))
    if lane_bits(fits) == ALL_LANES:
        return squares
    factor = choose(fits, splat(1), inverse_binade(largest_size(lanes, depth)))
    for k in range(depth):
        store(lanes + k * PANEL, load(lanes + k * PANEL) * factor)
    return sum_squares(lanes, depth, weights)


cdef void divide(real* lanes, Py_ssize_t depth, vec divisor) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(depth):
        store(lanes + k * PANEL, load(lanes + k * PANEL) / divisor)


cdef void center(real* lanes, Py_ssize_t depth, const real* weights) noexcept nogil:
    # Measured from one of its own cells, a constant row is exactly 0.
    cdef Py_ssize_t k, heaviest = 0
    cdef double weight = depth if weights == NULL else 0
    for k in range(0 if weights == NULL else depth):
        weight += weights[k]
        if weights[k] > weights[heaviest]:
            heaviest = k
    cdef vec pivot = load(lanes + heaviest * PANEL)
    cdef vec mean = sum_lines(lanes, depth, weights, pivot, False) / splat(weight)
    for k in range(depth):
        store(lanes + k * PANEL, (load(lanes + k * PANEL) - pivot) - mean)


cdef vec to_distribution(real* lanes, Py_ssize_t depth, bint root) noexcept nogil:
    cdef vec lowest = splat(0), highest = splat(0)
    cdef Py_ssize_t k
    for k in range(depth):
        lowest = vmin(load(lanes + k * PANEL), lowest)
        highest = vmax(load(lanes + k * PANEL), highest)
    divide(lanes, depth, highest)
    divide(lanes, depth, sum_lines(lanes, depth, NULL, splat(0), False))
    for k in range(depth if root else 0):
        store(lanes + k * PANEL, vsqrt(load(lanes + k * PANEL)))
    return vmax(indicator(less(lowest, splat(0))), indicator(equal(highest, splat(0))))


cdef inline vec root_rest(vec x, vec root) noexcept nogil:
    """sqrt(x) - root, by Dekker's exact square. Halving keeps that from overflowing."""
    cdef vec half = root * splat(0.5)
    cdef vec spread = half * splat(4097 if SIMFUSE_SINGLE else 134217729)
    cdef vec high = spread - (spread - half)
    cdef vec low = half - high
    cdef vec rest = ((x * splat(0.25) - high * high) - (high + high) * low) - low * low
    return choose(equal(x, splat(0)), x, rest / half)


cdef void add_second_lines(real* lanes, Py_ssize_t columns, int preparation) noexcept nogil:
    cdef real* second = lanes + columns * PANEL
    cdef vec logs[BATCH]
    cdef vec x
    cdef Py_ssize_t k, c
    for k in range(columns):
        x = load(lanes + k * PANEL)
        if preparation & SPLIT_ROOTS:
            store(lanes + k * PANEL, vsqrt(x))
            store(second + k * PANEL, root_rest(x, vsqrt(x)))
            continue
        if k % BATCH == 0:
            for c in range(BATCH):
                logs[c] = load(lanes + min(k + c, columns - 1) * PANEL)
            log_batch(logs)
        if preparation & WITH_X_LOG_X:
            x = choose(equal(x, splat(0)), x, x * splat(0.5) * logs[k % BATCH])
        else:
            x = logs[k % BATCH]
        store(second + k * PANEL, x)


cdef vec has_extremes(const real* lanes, Py_ssize_t depth) noexcept nogil:
    """1 for the rows that are not MODERATE."""
    cdef vec size, least = splat(1), largest = splat(1)
    cdef Py_ssize_t k
    for k in range(depth):
        size = vabs(load(lanes + k * PANEL))
        least = vmin(choose(equal(size, splat(0)), splat(1), size), least)
        largest = vmax(size, largest)
    return indicator(less(least, splat(2.0 ** -190)) | less(splat(2.0 ** 190), largest))


cdef vec prepare(const Operand* operand, real* lanes) noexcept nogil:
    """Prepares the rows in place, and returns their statistic."""
    cdef const real* weights = <const real*>operand.weights
    cdef Py_ssize_t depth = operand.depth
    cdef int preparation = operand.preparation
    if preparation & (BITS | WORDS):
        return count_bits(lanes, depth)
    if preparation & BYTES:
        return sum_bytes(lanes, depth)
    if preparation & MODERATE:
        return has_extremes(lanes, depth)
    cdef vec statistic = splat(0)
    if preparation & SECOND_LINES:
        if preparation & UNIT_SUM:
            statistic = to_distribution(lanes, operand.columns, False)
        add_second_lines(lanes, operand.columns, preparation)
        return statistic
    if preparation & UNIT_SUM:
        return to_distribution(lanes, depth, preparation & ROOT)
    cdef vec squares = bring_in_range(lanes, depth, weights)
    if preparation & CENTER:
        center(lanes, depth, weights)
        squares = sum_squares(lanes, depth, weights)
    if preparation & NORM:
        return splat(1) / vsqrt(squares)
    # Dividing by the largest value first makes proportional rows identical.
    divide(lanes, depth, largest_size(lanes, depth))
    divide(lanes, depth, vsqrt(sum_squares(lanes, depth, weights)))
    return splat(0)


cdef void prepare_stored(
    const Operand* operand, Py_ssize_t rows, double** found
) noexcept nogil:
    """The same for sparse rows, one at a time. A last line stands for all their zeros.

    `found` has room for the stored values, each row's statistic and what its zeros become;
    and then to work in, for a panel and for its weights.
    """
    cdef const SparseRows* cells = &operand.sparse[0]
    cdef const real* weights = <const real*>operand.weights
    cdef real* lanes = <real*>found[3]
    cdef real* own = <real*>found[4]
    cdef real statistic[LANES]
    cdef Operand row = operand[0]
    cdef Py_ssize_t i, k, start, count
    row.weights = own if weights != NULL or row.preparation & CENTER else NULL
    for i in range(rows):
        start, count = cells.starts[i], cells.starts[i + 1] - cells.starts[i]
        for k in range(count):
            store(lanes + k * PANEL, splat(cells.values[start + k]))
            own[k] = 1 if weights == NULL else weights[cells.places[start + k]]
        store(lanes + count * PANEL, splat(0))
        own[count], row.depth = operand.columns - count, count + 1
        store(statistic, prepare(&row, lanes))
        found[1][i], found[2][i] = statistic[0], lanes[count * PANEL]
        for k in range(count):
            found[0][start + k] = lanes[k * PANEL] - found[2][i]
