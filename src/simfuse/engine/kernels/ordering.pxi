# Puts values in order, each with an index that settles ties.

cdef inline bint precedes(real value, int64_t index, real other, int64_t its) noexcept nogil:
    return (value < other) | ((value <= other) & (index < its))


cdef inline void insert(
    real* values, int64_t* indices, Py_ssize_t at, real value, int64_t index
) noexcept nogil:
    """Among the `at` that are in order."""
    while at > 0 and value <= values[at - 1]:
        if not value < values[at - 1] and index > indices[at - 1]:
            break
        values[at], indices[at] = values[at - 1], indices[at - 1]
        at -= 1
    values[at], indices[at] = value, index


cdef inline Py_ssize_t partition(real* values, int64_t* indices, size_t count) noexcept nogil:
    """Around the median of three, whose place it returns. No branch depends on the rest."""
    cdef size_t third = count // 3, shift = (<size_t>indices[0] * 2654435761u >> 8) % third
    cdef size_t at, a = shift, b = third + shift, c = 2 * third + shift, below = 0
    if precedes(values[b], indices[b], values[a], indices[a]):
        a, b = b, a
    if precedes(values[c], indices[c], values[b], indices[b]):
        b = a if precedes(values[c], indices[c], values[a], indices[a]) else c
    cdef real value, pivot = values[b]
    cdef int64_t index, its = indices[b]
    values[b], indices[b] = values[count - 1], indices[count - 1]
    for at in range(count - 1):
        value, index = values[at], indices[at]
        values[at], indices[at] = values[below], indices[below]
        values[below], indices[below] = value, index
        below += precedes(value, index, pivot, its)
    values[count - 1], indices[count - 1] = values[below], indices[below]
    values[below], indices[below] = pivot, its
    return below


cdef void bring_forward(
    real* values, int64_t* indices, Py_ssize_t count, Py_ssize_t k, bint in_order
) noexcept nogil:
    """The k least come first: the greatest of them last, or all of them `in_order`."""
    cdef Py_ssize_t at
    while count > 10 and k > 0:
        at = partition(values, indices, count)
        if at >= k:
            count = at
            continue
        if in_order:
            bring_forward(values, indices, at, at, True)
        at += 1
        values, indices, count, k = values + at, indices + at, count - at, k - at
    for at in range(1, count if k > 0 else 0):
        insert(values, indices, at, values[at], indices[at])


cdef enum:
    MOST_BUCKETS = 2048
    FEWEST_TO_SPREAD = 12
    SPREADING_LEVELS = 4


cdef inline void span_of(
    const real* values, Py_ssize_t count, double* low, double* high
) noexcept nogil:
    cdef real lanes[2 * LANES]
    cdef vec least = splat(values[0]), greatest = least
    cdef Py_ssize_t at
    for at in range(count // LANES):
        least = vmin(least, load(values + at * LANES))
        greatest = vmax(greatest, load(values + at * LANES))
    store(lanes, least)
    store(lanes + LANES, greatest)
    low[0] = high[0] = values[0]
    for at in range(LANES):
        low[0], high[0] = min(low[0], lanes[at]), max(high[0], lanes[LANES + at])
    for at in range(count - count % LANES, count):
        low[0], high[0] = min(low[0], values[at]), max(high[0], values[at])


cdef inline bint are_rising(const int64_t* indices, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t at, falls = 0
    for at in range(1, count):
        falls += indices[at] < indices[at - 1]
    return falls == 0


cdef inline Py_ssize_t bucket_of(
    double value, int64_t index, bint tied, double low, double scale
) noexcept nogil:
    return <Py_ssize_t>(((<double>index if tied else value) - low) * scale)


cdef void spread(
    real* values, int64_t* indices, Py_ssize_t count, Py_ssize_t k, int64_t* spare, int levels
) noexcept nogil:
    """Puts the k least in order, by way of buckets of equal width, and loses the others.

    `spare` has 16 bytes for each. Equal values keep their order, which is often the right one.
    """
    cdef uint32_t ends[MOST_BUCKETS + 2]
    cdef real* spare_values = <real*>(spare + count)
    cdef Py_ssize_t at, place, start = 0, buckets = min(count, <Py_ssize_t>MOST_BUCKETS)
    cdef double scale, low, high
    k = min(k, count)
    span_of(values, count, &low, &high)
    cdef bint tied = low == high
    if tied:
        if are_rising(indices, count):
            return
        low = high = indices[0]
        for at in range(count):
            low, high = min(low, <double>indices[at]), max(high, <double>indices[at])
    scale = (buckets - 1) / (high - low)
    if levels == 0 or not 0 < scale < INFINITY:
        bring_forward(values, indices, count, k, True)
        return
    memset(ends, 0, (buckets + 1) * sizeof(uint32_t))
    for at in range(count):
        ends[bucket_of(values[at], indices[at], tied, low, scale) + 1] += 1
    buckets = 0  # now those that are needed
    while ends[buckets] < k:
        ends[buckets + 1] += ends[buckets]
        buckets += 1
    for at in range(count):  # all the rest land on one place
        place = min(bucket_of(values[at], indices[at], tied, low, scale), buckets)
        spare_values[ends[place]], spare[ends[place]] = values[at], indices[at]
        ends[place] += place < buckets
    count = ends[buckets]
    memcpy(values, spare_values, count * sizeof(real))
    memcpy(indices, spare, count * sizeof(int64_t))
    for at in range(buckets):
        if ends[at] - start >= FEWEST_TO_SPREAD:
            spread(
                values + start, indices + start, ends[at] - start, k - start, spare, levels - 1
            )
            count = k if ends[at] > k else count
        start = ends[at]
    for at in range(1, count):  # which only the small buckets still need
        insert(values, indices, at, values[at], indices[at])
