# The inside of the fused loop for the costly sums. A left row meets two vectors of right rows,
# four attributes at a time: that makes a batch of independent terms for elementary.pxi.

cdef enum:
    SPAN = BATCH // 2  # attributes in a batch. Term 2 k + c is the k-th one's, for vector c


cdef struct BatchTask:
    const real* left
    const real* right[2]
    const real* weights
    const real* parameters
    const real* limits  # or NULL
    Py_ssize_t second  # from an attribute's line to its second, or to the end of the lines
    Py_ssize_t start
    Py_ssize_t stop
    real reach  # within 2^-reach and 2^reach, differences and their powers are normal
    bint omit
    bint multiplies  # terms are joined as in products.pxi
    Py_ssize_t rows  # from `left` on, in one panel
    Py_ssize_t pitch  # between their totals
    real* totals
    bint continues  # from the totals, and not from 0
    bint adds  # to the totals


cdef inline bint is_logarithm(int op) noexcept nogil:
    return LOG1P_DIFF <= op <= LOG_RATIO


cdef inline bint is_quotient(int op) noexcept nogil:
    return op == RELATIVE_DIFF or op == SQUARED_RELATIVE or op == CHI_SQUARED


cdef inline vec blank_term(int op) noexcept nogil:
    """What `begin_term` would give for a term of 0."""
    return splat(1 if is_logarithm(op) and op != LOG1P_DIFF else 0)


cdef inline vec begin_term(int op, const BatchTask* task, Py_ssize_t k, int c) noexcept nogil:
    """The term, or what its square, logarithm or exponential starts from."""
    cdef const real* left = task.left + k * PANEL
    cdef const real* right = task.right[c] + k * PANEL
    cdef vec x = splat(left[0]), y = load(right), term
    if op == CLIPPED_SQDIFF:
        return min_abs(x - y, splat(task.parameters[k]))
    elif op == RELATIVE_DIFF:
        return relative_diff(x, y)
    elif op == SQUARED_RELATIVE or op == CHI_SQUARED:
        term = relative_diff(x, y)
        return term * (vabs(x - y) if op == CHI_SQUARED else term)
    elif op == POWER_DIFF or op == LOG1P_DIFF:
        return vabs(x - y)
    elif op == BELL or op == BELL_GAP:
        return (x - y) * (x - y) * splat(task.parameters[k])
    elif op == LOG_DIFF or op == LOG_CLOSENESS:
        term = vabs(x - y) if task.limits == NULL else min_abs(x - y, splat(task.limits[k]))
        term = term * splat(task.parameters[k])
        return term if op == LOG_DIFF else vmax(splat(0), splat(1) - term)
    elif op == LOG_RATIO:
        return ratio(x, y)
    elif op == ENTROPY_GAP:
        return (x + y) * splat(0.5)
    term = splat(left[task.second]) - load(right + task.second)
    if op == LOG_DIFF_PRODUCT:
        return choose(equal(x, y), splat(0), (x - y) * term)
    term = (x - y) + term
    return term * term if op == ROOT_SQDIFF else vmin(x, y) * vabs(term)


cdef inline mask is_known(const BatchTask* task, Py_ssize_t k, int c) noexcept nogil:
    return present(splat(task.left[k * PANEL]), load(task.right[c] + k * PANEL))


cdef inline void begin_terms(
    int op, const BatchTask* task, Py_ssize_t k, int count, bint omit, vec* terms
) noexcept nogil:
    """Of `count` attributes from the k-th. The rest of the batch is blank."""
    cdef int t
    for t in range(BATCH):
        terms[t] = blank_term(op)
        if t // 2 < count:
            terms[t] = begin_term(op, task, k + t // 2, t % 2)
            if omit:
                terms[t] = choose(is_known(task, k + t // 2, t % 2), terms[t], blank_term(op))


cdef inline void raise_terms(vec* terms, const BatchTask* task, bint hurries) noexcept nogil:
    cdef vec found[BATCH]
    cdef vec spilt[BATCH]  # so that the others can stay in registers
    cdef vec largest = splat(0)
    cdef real rate = task.parameters[0]
    cdef int t
    if hurries:
        for t in range(BATCH):  # ties are common, and must not leave the quick way
            found[t] = choose(equal(terms[t], splat(0)), splat(1), terms[t])
        take_logs(found, BATCH, True, True)  # finite, and out of reach, if not normal
        for t in range(BATCH):
            largest = max_abs(found[t], largest)
    if hurries and all_lanes(less(largest, splat(task.reach))):
        take_powers(found, rate, BATCH, False, True)
    else:
        for t in range(BATCH):
            spilt[t] = choose(equal(terms[t], splat(0)), splat(1), terms[t])
        log2_batch(spilt)
        power_batch(spilt, rate)
        for t in range(BATCH):
            found[t] = spilt[t]
    for t in range(BATCH):
        terms[t] = choose(equal(terms[t], splat(0)), splat(0), found[t])


cdef inline void finish_terms(
    int op, const BatchTask* task, Py_ssize_t k, int count, bint hurries, vec* terms
) noexcept nogil:
    cdef vec found[BATCH]
    cdef vec ends
    cdef Py_ssize_t at
    cdef int t
    if op == POWER_DIFF:
        raise_terms(terms, task, hurries)
        return
    for t in range(BATCH):
        found[t] = vmin(splat(64), terms[t]) if op == BELL_GAP else terms[t]
    if op == LOG1P_DIFF:
        log1p_batch(found)
    elif is_logarithm(op):
        log_batch(found)
    elif op == ENTROPY_GAP:  # a subnormal mean adds nothing, whatever its logarithm
        take_logs(found, SPAN, True, False)
        take_logs(found + SPAN, SPAN, True, False)
    elif op == BELL_GAP:
        take_powers(found, -LOG2_E, BATCH, True, True)
    elif op == BELL:
        power_batch(found, -LOG2_E)
    for t in range(BATCH):
        if op == BELL_GAP:
            terms[t] = negative(found[t])
        elif op == ENTROPY_GAP:
            at = (k + min(t // 2, count - 1)) * PANEL + task.second
            ends = splat(task.left[at]) + load(task.right[t % 2] + at)
            terms[t] = vfma(negative(terms[t]), found[t], ends)
        else:
            terms[t] = found[t]


cdef inline void add_batch(
    int op, const BatchTask* task, Py_ssize_t k, int count, bint is_plain, vec* totals
) noexcept nogil:
    """A batch that `is_plain` is whole and omits nothing, so its copy has few branches."""
    cdef vec terms[BATCH]
    cdef vec weight
    cdef bint omit = not is_plain and task.omit
    cdef int t
    begin_terms(op, task, k, count, omit, terms)
    finish_terms(op, task, k, count, is_plain, terms)
    for t in range(BATCH):
        if t // 2 >= count:
            continue
        if op == BELL and omit:
            terms[t] = choose(is_known(task, k + t // 2, t % 2), terms[t], splat(0))
        if task.weights != NULL:
            weight = splat(task.weights[k + t // 2])
            terms[t] = terms[t] * terms[t] if op == CLIPPED_SQDIFF else terms[t]
            totals[t % 2] = vfma(weight, terms[t], totals[t % 2])
        elif op == CLIPPED_SQDIFF:  # to the bits of SQDIFF
            totals[t % 2] = vfma(terms[t], terms[t], totals[t % 2])
        else:
            totals[t % 2] = totals[t % 2] + terms[t]


cdef inline void sum_row(int op, const BatchTask* task) noexcept nogil:
    cdef vec totals[2]
    cdef Py_ssize_t k = task.start
    cdef int c, count
    for c in range(2):
        totals[c] = load(task.totals + c * LANES) if task.continues else splat(0)
    if is_logarithm(op) and task.multiplies:
        add_log_of_product(op, task, totals)
        k = task.stop
    elif is_quotient(op) and task.multiplies and not SIMFUSE_SINGLE:
        add_quotients(op, task, totals)
        k = task.stop
    while k + SPAN <= task.stop and not task.omit and op != RELATIVE_DIFF:
        add_batch(op, task, k, SPAN, True, totals)
        k += SPAN
    while k < task.stop:
        count = min(task.stop - k, <Py_ssize_t>SPAN)
        add_batch(op, task, k, count, False, totals)
        k += SPAN
    for c in range(2):
        if task.adds:
            totals[c] = totals[c] + load(task.totals + c * LANES)
        store(task.totals + c * LANES, totals[c])


cdef inline void batches_with(int op, void* context) noexcept nogil:
    cdef BatchTask task = (<BatchTask*>context)[0]
    cdef Py_ssize_t _
    if not (WHERE < op <= ENTROPY_GAP or (op == RELATIVE_DIFF and not SIMFUSE_SINGLE)):
        return
    if op == POWER_DIFF:
        task.reach = (120 if SIMFUSE_SINGLE else 1000) / max(task.parameters[0], <real>1)
    for _ in range(task.rows):
        sum_row(op, &task)
        task.left += 1
        task.totals += task.pitch


cdef void run_batches(int op, BatchTask* task) noexcept nogil:
    if op == RELATIVE_DIFF:
        batches_with(RELATIVE_DIFF, task)
    else:
        specialise_from(batches_with, CLIPPED_SQDIFF, op, task)


cdef inline void fold_batches(
    const Instruction* step, const real* weights, Py_ssize_t rows, const real* left,
    const real** right, Py_ssize_t start, Py_ssize_t stop, real* totals, Py_ssize_t pitch,
    bint continues, bint adds,
) noexcept nogil:
    cdef BatchTask task
    task.left, task.right[0], task.right[1] = left, right[0], right[1]
    task.weights, task.parameters = weights, <const real*>step.tables[1]
    task.limits, task.second = <const real*>step.tables[2], step.count * PANEL
    task.omit, task.multiplies = step.omit, weights == NULL
    task.start, task.stop, task.totals = start, stop, totals
    task.continues, task.adds, task.rows, task.pitch = continues, adds, rows, pitch
    run_batches(step.op, &task)
