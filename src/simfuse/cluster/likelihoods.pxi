# The arithmetic of LLA's criteria, on probabilities that may lie too near 0 or 1 for a float.
# Here the greater value is the more alike: criteria.pxi turns the signs.

# A folded probability is one float that grows with P and has all the digits of the
# smaller of P and Q = 1 - P: log P, then 4 P, then 1 / Q, then a multiple of -log Q.
cdef double TINY = 1e-150, LOG_TINY = log(1e-150), LOG_2 = log(2)
FOLDING_LIMIT, MEAN_OF_BLOCK = TINY, <size_t>&mean_of_block


cdef inline double log_smaller_side(double folded) noexcept nogil:
    if folded > 2:
        return -log(folded) if folded <= 1 / TINY else folded * TINY * LOG_TINY
    return log(folded / 4) if folded > 0 else folded


cdef inline double fold(double p, double q) noexcept nogil:
    if p < TINY or q < TINY:
        return log(p) if p < q else log(q) / (TINY * LOG_TINY)
    return 4 * p if p < q else 1 / q


cdef inline vec lower_side(vec folded, vec inverse) noexcept nogil:
    """P, within the limits. It has no branch on the side of 1/2, which no CPU could predict."""
    return vmax(vmin(folded * splat(0.25), splat(0.5)), splat(1) - inverse)


cdef inline vec upper_side(vec folded, vec inverse) noexcept nogil:
    return vmax(vmin(inverse, splat(0.5)), splat(1) - folded * splat(0.25))


cdef double mean_far_out(double a, double b, double share_a, double share_b) noexcept nogil:
    """Of two folded probabilities that are on one side of 1/2, and both beyond TINY."""
    cdef double x = log_smaller_side(a) + log(share_a), y = log_smaller_side(b) + log(share_b)
    cdef double mean = max(x, y) + log1p(exp(-fabs(x - y)))
    return mean / (TINY * LOG_TINY) if a > 2 else mean


cdef double mean_near_a_limit(
    double a, double b, double share_a, double share_b
) noexcept nogil:
    if min(a, b) > 1 / TINY or max(a, b) < 0:
        return mean_far_out(a, b, share_a, share_b)
    cdef double small_a = exp(log_smaller_side(a)), small_b = exp(log_smaller_side(b))
    cdef double p = (
        share_a * (small_a if a <= 2 else 1 - small_a)
        + share_b * (small_b if b <= 2 else 1 - small_b)
    )
    cdef double q = (
        share_a * (1 - small_a if a <= 2 else small_a)
        + share_b * (1 - small_b if b <= 2 else small_b)
    )
    return fold(p, q)


cdef inline double mean_folded(
    double a, double b, double share_a, double share_b
) noexcept nogil:
    cdef double low = least(a, b), high = greatest(a, b), p, q, mean
    cdef double[2] both = [a, b]
    cdef double[2] shares = [share_a, share_b]
    cdef vec x = load(both), inverse = splat(1) / x
    if low <= 0 or high > 1 / TINY:
        mean = mean_near_a_limit(a, b, share_a, share_b)
    else:
        p = lane_sum(load(shares) * lower_side(x, inverse))
        q = lane_sum(load(shares) * upper_side(x, inverse))
        mean = least(4 * p, 2) * greatest(0.5 / q, 1)
    return between(mean, a, b)


cdef double mean_of_block(
    const double* links, Py_ssize_t pitch, Py_ssize_t height, Py_ssize_t width, double mean,
    double before,
) noexcept nogil:
    """A `contract.Mean` of links, which are minus the folded probabilities."""
    cdef vec x, inverse, p = splat(0), q = splat(0), low = splat(INFINITY), high = splat(0)
    cdef double[2] ones = [1, width % 2 == 0]
    cdef double[2] last
    cdef double found, count = height * width
    cdef Py_ssize_t r, c
    for r in range(height):
        for c in range(0, width, 2):
            last[0] = links[r * pitch + c]
            last[1] = links[r * pitch + min(c + 1, width - 1)]
            x = splat(0) - load(last)
            inverse, low, high = splat(1) / x, vmin(x, low), vmax(x, high)
            p += lower_side(x, inverse) * (load(ones) if c + 2 >= width else splat(1))
            q += upper_side(x, inverse) * (load(ones) if c + 2 >= width else splat(1))
    if lane_bits(at_most(low, splat(0)) | less(splat(1 / TINY), high)):
        found = -links[0]
        for c in range(1, height * width):
            found = mean_folded(
                found, -links[c // width * pitch + c % width], c / (c + 1.0), 1 / (c + 1.0)
            )
    else:
        found = fold(lane_sum(p) / count, lane_sum(q) / count)
        found = between(found, lane_least(low), -lane_least(splat(0) - high))
    if before == 0:
        return -found
    return -mean_folded(-mean, found, before / (before + count), count / (before + count))


cdef double sum_far_out(double low, double high) noexcept nogil:
    """Of two links of FISHER, the lower of which is a logarithm."""
    if high > 0:
        return high + exp(low)
    cdef double log_sum = high + log1p(exp(low - high))
    return exp(log_sum) if log_sum > LOG_TINY else log_sum


cdef inline double sum_of_surprises(double a, double b) noexcept nogil:
    return sum_far_out(min(a, b), max(a, b)) if min(a, b) < 0 else a + b


cdef inline double from_tail(double log_tail, bint is_upper) noexcept nogil:
    """A key for a CDF, from its smaller tail: -log Q above 1/2, and log 4P below."""
    return -log_tail if is_upper else log_tail + 2 * LOG_2


cdef double gamma_key(double m, double link) noexcept nogil:
    """The chi-square CDF with 2m degrees at 2y: a sum of Poisson terms from the m-th."""
    cdef double y = link if link > 0 else exp(link), log_y = log(link) if link > 0 else link
    cdef bint is_upper = y > m - 1.0 / 3
    cdef double first = m - is_upper, k = first, term = 1, total = 1
    while term > 1e-17 * total:
        term *= k / y if is_upper else y / (k + 1)
        k += -1 if is_upper else 1
        total += term
    cdef double log_tail = first * log_y - y - lgamma(first + 1) + log(total)
    if log_tail > -LOG_2:  # m - 1/3 is not quite the median
        return from_tail(log1p(-exp(log_tail)), not is_upper)
    return from_tail(log_tail, is_upper)


cdef double uniform_key(double m, double folded) noexcept nogil:
    """The CDF of a sum of m uniforms; the normal one for m > 20. Both are symmetric."""
    cdef double log_y = log_smaller_side(folded) + log(m), y = exp(log_y)
    cdef double total = 0, coefficient = 1, t = (m / 2 - y) / sqrt(m / 12), u = 1 / (t * t)
    cdef int i
    if m > 20 and t < 35:
        return from_tail(log(erfc(t / sqrt(2)) / 2), folded > 2)
    if m > 20:
        total = (1 - u * (1 - 3 * u * (1 - 5 * u * (1 - 7 * u)))) / (t * sqrt(2 * M_PI))
        return from_tail(log(total) - t * t / 2, folded > 2)
    for i in range(<int>y + 1):
        total += coefficient * (pow(1 - i / y, m) if i else 1)
        coefficient *= -(m - i) / (i + 1)
    return from_tail(m * log_y - lgamma(m + 1) + log(total), folded > 2)
