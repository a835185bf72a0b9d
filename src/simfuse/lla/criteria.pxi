# What is stored for a pair of clusters, how a merge updates it, and its criterion.
# A key grows with the criterion, and keeps apart criteria that would round to 0 or 1.

cpdef enum Method:
    LLA  # stores max G(P), with G(P) = -log(-log P)
    AVERAGE  # stores mean P, folded
    COMPLETE  # stores min z
    FISHER  # stores the sum of -log(1 - P), or below TINY its logarithm
    UNIFORM  # stores mean P, folded
    NORMAL  # stores the sum of z
    MAXIMUM  # stores log(-log(1 - min P))

cdef extern from *:
    """
    #ifdef __SSE2__  /* compilers may branch on a plain comparison */
    #include <emmintrin.h>
    #define least(x, y) _mm_cvtsd_f64(_mm_min_pd(_mm_set1_pd(x), _mm_set1_pd(y)))
    #define greatest(x, y) _mm_cvtsd_f64(_mm_max_pd(_mm_set1_pd(x), _mm_set1_pd(y)))
    #else
    #define least fmin
    #define greatest fmax
    #endif
    """
    double least(double x, double y) nogil
    double greatest(double x, double y) nogil

# A folded probability is one float that grows with P and has all the digits of the
# smaller of P and Q = 1 - P: log P, then 4 P, then 1 / Q, then a multiple of -log Q.
cdef double TINY = 1e-150, LOG_TINY = log(1e-150), LOG_2 = log(2)
FOLDING_LIMIT = TINY


cdef inline double log_smaller_side(double folded) noexcept nogil:
    if folded > 2:
        return -log(folded) if folded <= 1 / TINY else folded * TINY * LOG_TINY
    return log(folded / 4) if folded > 0 else folded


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
    if p < TINY or q < TINY:
        return log(p) if p < q else log(q) / (TINY * LOG_TINY)
    return 4 * p if p < q else 1 / q


cdef inline double mean_folded(
    double a, double b, double share_a, double share_b
) noexcept nogil:
    cdef double low = least(a, b), high = greatest(a, b), p, q, mean
    if low <= 0 or high > 1 / TINY:
        mean = mean_near_a_limit(a, b, share_a, share_b)
    else:  # without a branch on the side of 1/2, which no CPU could predict
        p = share_a * greatest(least(a / 4, 0.5), 1 - 1 / a)
        p += share_b * greatest(least(b / 4, 0.5), 1 - 1 / b)
        q = share_a * greatest(least(1 / a, 0.5), 1 - a / 4)
        q += share_b * greatest(least(1 / b, 0.5), 1 - b / 4)
        mean = least(4 * p, 2) * greatest(0.5 / q, 1)
    # Rounding must not carry a mean beyond its two values, or a chain could run in circles.
    return least(greatest(mean, low), high)


cdef double sum_far_out(double low, double high) noexcept nogil:
    """Of two links of FISHER, the lower of which is a logarithm."""
    if high > 0:
        return high + exp(low)
    cdef double log_sum = high + log1p(exp(low - high))
    return exp(log_sum) if log_sum > LOG_TINY else log_sum


cdef inline double merged_link(
    Method method, double a, double b, double share_a, double share_b
) noexcept nogil:
    if method == LLA:
        return greatest(a, b)
    if method == COMPLETE or method == MAXIMUM:
        return least(a, b)
    if method == FISHER and min(a, b) < 0:
        return sum_far_out(min(a, b), max(a, b))
    if method == FISHER or method == NORMAL:
        return a + b
    return mean_folded(a, b, share_a, share_b)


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


cdef double rising_key(Method method, double link, double m) noexcept nogil:
    """For the methods whose criterion can rise on merging; m counts the cross pairs."""
    if method == FISHER:
        return gamma_key(m, link)
    if method == UNIFORM:
        return uniform_key(m, link)
    return link / sqrt(m) if method == NORMAL else link + log(m)
