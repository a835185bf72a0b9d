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
        count = add_shared_bits(False, count, x, x)
    return count - splat(2.0 ** 52)


cdef inline vec weight_at(const real* weights, Py_ssize_t k) noexcept nogil:
    return splat(1 if weights == NULL else weights[k])


cdef void rescale(
    real* lanes, Py_ssize_t depth, const real* weights, bint exactly
) noexcept nogil:
    """Brings each row's largest value near 1, so that no sum leaves the range.

    `exactly` scales by a power of two. Dividing by the value itself rounds, but makes
    proportional rows identical.
    """
    cdef vec largest = splat(0)
    cdef Py_ssize_t k
    for k in range(depth):
        if weights != NULL and weights[k] == 0:
            store(lanes + k * PANEL, load(lanes + k * PANEL) * splat(0))
        largest = max_abs(load(lanes + k * PANEL), largest)
    if exactly:
        largest = splat(1) / binade(largest)
        for k in range(depth):
            store(lanes + k * PANEL, load(lanes + k * PANEL) * largest)
    else:
        divide(lanes, depth, largest)


cdef void divide(real* lanes, Py_ssize_t depth, vec divisor) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(depth):
        store(lanes + k * PANEL, load(lanes + k * PANEL) / divisor)


cdef void center(real* lanes, Py_ssize_t depth, const real* weights) noexcept nogil:
    # Measured from one of its own cells, a constant row is exactly 0.
    cdef Py_ssize_t k, heaviest = 0
    if weights != NULL:
        for k in range(depth):
            if weights[k] > weights[heaviest]:
                heaviest = k
    cdef vec pivot = load(lanes + heaviest * PANEL), total = splat(0), weight = splat(0)
    for k in range(depth):
        total = vfma(weight_at(weights, k), load(lanes + k * PANEL) - pivot, total)
        weight = weight + weight_at(weights, k)
    total = total / weight
    for k in range(depth):
        store(lanes + k * PANEL, (load(lanes + k * PANEL) - pivot) - total)


cdef vec norm(const real* lanes, Py_ssize_t depth, const real* weights) noexcept nogil:
    cdef vec x, total = splat(0)
    cdef Py_ssize_t k
    for k in range(depth):
        x = load(lanes + k * PANEL)
        total = vfma(weight_at(weights, k) * x, x, total)
    return vsqrt(total)


cdef vec to_distribution(real* lanes, Py_ssize_t depth, bint root) noexcept nogil:
    cdef vec total = splat(0), lowest = splat(0), highest = splat(0)
    cdef Py_ssize_t k
    for k in range(depth):
        lowest = vmin(load(lanes + k * PANEL), lowest)
        highest = vmax(load(lanes + k * PANEL), highest)
    divide(lanes, depth, highest)
    for k in range(depth):
        total = total + load(lanes + k * PANEL)
    divide(lanes, depth, total)
    for k in range(depth if root else 0):
        store(lanes + k * PANEL, vsqrt(load(lanes + k * PANEL)))
    return vmax(indicator(less(lowest, splat(0))), indicator(equal(highest, splat(0))))


cdef vec prepare(const Operand* operand, real* lanes) noexcept nogil:
    """Prepares the rows in place, and returns their statistic."""
    cdef const real* weights = <const real*>operand.weights
    cdef Py_ssize_t depth = operand.depth
    cdef int preparation = operand.preparation
    if preparation & (BITS | WORDS):
        return count_bits(lanes, depth)
    if preparation & UNIT_SUM:
        return to_distribution(lanes, depth, preparation & ROOT)
    if preparation & (CENTER | NORM):
        rescale(lanes, depth, weights, True)
    if preparation & CENTER:
        center(lanes, depth, weights)
    if preparation & NORM:
        return splat(1) / norm(lanes, depth, weights)
    if preparation & UNIT_NORM:
        rescale(lanes, depth, weights, False)
        divide(lanes, depth, norm(lanes, depth, weights))
    return splat(0)
