# For batches.pxi, sums that products make cheaper. Quotients get a common divisor. Logarithms
# become that of a product, whose exponent is set aside every few attributes.

cdef void add_one_by_one(
    int op, const BatchTask* task, Py_ssize_t start, Py_ssize_t stop, real* sums
) noexcept nogil:
    """The sums of these attributes' terms, for the pairs whose products are not safe."""
    cdef BatchTask plain = task[0]
    plain.start, plain.stop, plain.totals, plain.rows = start, stop, sums, 1
    plain.multiplies = plain.continues = plain.adds = False
    run_batches(op, &plain)


cdef inline vec two_quotients(
    int op, const BatchTask* task, Py_ssize_t k, int c, bint omit, bint has_second
) noexcept nogil:
    """a / b + c / d = (a d + c b) / (b d), for MODERATE rows."""
    cdef vec gaps[2]
    cdef vec sizes[2]
    cdef vec x, y, first, second, divisor
    cdef int t
    for t in range(2):
        gaps[t], sizes[t] = splat(0), splat(1)
        if t == 0 or has_second:
            x, y = splat(task.left[(k + t) * PANEL]), load(task.right[c] + (k + t) * PANEL)
            gaps[t] = vabs(x - y) if op == RELATIVE_DIFF else x - y
            # Any other cell absorbs this floor, which only keeps two zeros from dividing by 0.
            sizes[t] = max_abs(x, splat(2.0 ** -250)) + vabs(y)
            if omit:
                gaps[t] = choose(present(x, y), gaps[t], splat(0))
                sizes[t] = choose(present(x, y), sizes[t], splat(1))
    first, second, divisor = gaps[0] * sizes[1], gaps[1] * sizes[0], sizes[0] * sizes[1]
    if op == SQUARED_RELATIVE:
        return vfma(first, first, second * second) / (divisor * divisor)
    elif op == CHI_SQUARED:
        return vfma(first, gaps[0], second * gaps[1]) / divisor
    return vfma(gaps[0], sizes[1], second) / divisor


cdef inline void add_quotients(int op, const BatchTask* task, vec* totals) noexcept nogil:
    cdef vec sums[2]
    cdef mask safe[2]
    cdef real plain[2 * LANES]
    cdef Py_ssize_t k = task.start, line = task.second + PANEL
    cdef int c
    for c in range(2):
        sums[c] = splat(0)
        safe[c] = equal(splat(task.left[line]) + load(task.right[c] + line), splat(0))
    while k + 1 < task.stop and not task.omit:
        for c in range(2):
            sums[c] = sums[c] + two_quotients(op, task, k, c, False, True)
        k += 2
    while k < task.stop:
        for c in range(2):
            sums[c] = sums[c] + two_quotients(op, task, k, c, task.omit, k + 1 < task.stop)
        k += 2
    if not all_lanes(safe[0] & safe[1]):
        add_one_by_one(op, task, task.start, task.stop, plain)
        for c in range(2):
            sums[c] = choose(safe[c], sums[c], load(plain + c * LANES))
    for c in range(2):
        totals[c] = totals[c] + sums[c]


cdef inline vec join_factors(int op, vec x, vec y) noexcept nogil:
    """LOG1P_DIFF holds each factor less 1, which keeps the digits of small differences."""
    return vfma(x, y, x + y) if op == LOG1P_DIFF else x * y


cdef inline bint can_underflow(int op) noexcept nogil:
    """A closeness is 0 or at least 2^-53, so in float64 its zero products are true ones."""
    return op != LOG1P_DIFF and (SIMFUSE_SINGLE or op != LOG_CLOSENESS)


cdef inline void multiply_batch(
    int op, const BatchTask* task, Py_ssize_t k, int count, bint omit, vec* parts, vec* least
) noexcept nogil:
    cdef vec terms[BATCH]
    cdef vec first, second
    cdef int c
    begin_terms(op, task, k, count, omit, terms)
    for c in range(2):
        first = join_factors(op, terms[c], terms[2 + c])
        second = join_factors(op, terms[4 + c], terms[6 + c])
        parts[c] = join_factors(op, parts[c], join_factors(op, first, second))
        if can_underflow(op):
            first, second = vmin(terms[c], terms[2 + c]), vmin(terms[4 + c], terms[6 + c])
            least[c] = vmin(least[c], vmin(first, second))


cdef inline void multiply_ratios(
    const BatchTask* task, Py_ssize_t start, Py_ssize_t stop, vec* parts, vec* least
) noexcept nogil:
    """The product of the smaller cells over that of the larger. Gaps count as ties."""
    cdef vec divisors[2]
    cdef vec x, y, smaller
    cdef Py_ssize_t k
    cdef int c
    divisors[0] = divisors[1] = splat(1)
    for k in range(start, stop):
        for c in range(2):
            x, y = splat(task.left[k * PANEL]), load(task.right[c] + k * PANEL)
            smaller = choose(unequal(x, y), vmin(x, y), splat(1))
            parts[c], least[c] = parts[c] * smaller, vmin(least[c], smaller)
            divisors[c] = divisors[c] * choose(unequal(x, y), vmax(x, y), splat(1))
    for c in range(2):
        parts[c] = parts[c] / divisors[c]


cdef inline void multiply_run(
    int op, const BatchTask* task, Py_ssize_t start, Py_ssize_t stop, vec* parts, vec* totals
) noexcept nogil:
    """A pair whose product is not safe gets a blank one, and its logarithms in `totals`."""
    cdef vec least[2]
    cdef mask safe[2]
    cdef real logs[2 * LANES]
    cdef mask is_zero
    cdef Py_ssize_t k = start
    cdef int c
    for c in range(2):
        parts[c], least[c] = blank_term(op), splat(1)
    if op == LOG_RATIO and not SIMFUSE_SINGLE:
        multiply_ratios(task, start, stop, parts, least)
        k = stop
    while k + SPAN <= stop and not task.omit:
        multiply_batch(op, task, k, SPAN, False, parts, least)
        k += SPAN
    while k < stop:
        multiply_batch(op, task, k, min(stop - k, <Py_ssize_t>SPAN), task.omit, parts, least)
        k += SPAN
    for c in range(2):
        safe[c] = less(parts[c], splat(2.0 ** (120 if SIMFUSE_SINGLE else 1000)))
        if can_underflow(op):
            safe[c] = safe[c] & less(splat(2.0 ** (-15 if SIMFUSE_SINGLE else -60)), least[c])
        if op != LOG1P_DIFF:
            safe[c] = safe[c] & less(splat(0 if SIMFUSE_SINGLE else 2.0 ** -1000), parts[c])
    if all_lanes(safe[0] & safe[1]):
        return
    for c in range(2):
        is_zero = equal(parts[c] + least[c] if can_underflow(op) else parts[c], splat(0))
        parts[c] = choose(safe[c], parts[c], blank_term(op))
        if op != LOG1P_DIFF:  # zeros are common, and need no logarithm
            totals[c] = add_where(is_zero, totals[c], splat(-INFINITY))
            safe[c] = safe[c] | is_zero
    if all_lanes(safe[0] & safe[1]):
        return
    add_one_by_one(op, task, start, stop, logs)
    for c in range(2):
        totals[c] = choose(safe[c], totals[c], totals[c] + load(logs + c * LANES))


cdef inline void add_log_of_product(int op, const BatchTask* task, vec* totals) noexcept nogil:
    cdef vec parts[2]
    cdef vec products[2]
    cdef vec exponents[2]
    cdef vec exponent, scale
    cdef Py_ssize_t k = task.start, length = 8 if SIMFUSE_SINGLE else 16
    cdef int c
    for c in range(2):
        products[c], exponents[c] = blank_term(op), splat(0)
    while k < task.stop:
        multiply_run(op, task, k, min(k + length, task.stop), parts, totals)
        for c in range(2):
            products[c] = join_factors(op, products[c], parts[c])
            if op == LOG1P_DIFF:
                split_near_one(splat(1) + products[c], &exponent)
                scale = two_to(splat(0) - exponent)
                products[c] = vfma(products[c], scale, scale - splat(1))
            else:
                products[c] = split_near_one(products[c], &exponent)
            exponents[c] = exponents[c] + exponent
        k += length
    for c in range(2):
        parts[c] = splat(1) + products[c] if op == LOG1P_DIFF else products[c]
    take_logs(parts, 2, True, False)
    for c in range(2):
        if op == LOG1P_DIFF:
            parts[c] = parts[c] + log1p_rest(products[c])
        totals[c] = totals[c] + vfma(exponents[c], splat(0.6931471805599453), parts[c])
