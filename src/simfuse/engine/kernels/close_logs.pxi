# Logarithms of two numbers >= 0 that keep their digits however close the two are. Each is a
# series in s = (x - y) / (x + y) while |s| < 1/4; only a vector with a lane beyond that pays
# for true logarithms.

cdef inline vec series_in_squares(vec s, bint of_entropy) noexcept nogil:
    """Of s^2k / (2k + 1), or else of s^2k / ((2k + 1)(2k + 2)), for k from 0."""
    cdef vec z = s * s, even = splat(0), odd = splat(0)
    cdef int n, k, terms = 6 if SIMFUSE_SINGLE else 12 if of_entropy else 14
    for n in range(terms // 2):  # two chains, which need not wait for each other
        k = terms - 2 - 2 * n
        even = vfma(even, z * z, splat(1.0 / ((2 * k + 1) * (2 * k + 2 if of_entropy else 1))))
        odd = vfma(odd, z * z, splat(1.0 / ((2 * k + 3) * (2 * k + 4 if of_entropy else 1))))
    return vfma(odd, z, even)


cdef vec far_log_quotient(vec x, vec y) noexcept nogil:
    cdef vec size = vlog(vmax(x, y) / vmin(y, x))
    return choose(less(x, y), splat(0) - size, size)


cdef inline vec log_quotient(vec x, vec y, vec shift) noexcept nogil:
    """log((x + shift) / (y + shift)), which is 2 atanh s; and 0 for two zeros."""
    cdef vec scale = choose(less(x + y, splat(1)), splat(1), splat(0.25))  # lest it overflow
    cdef vec total = (x * scale + y * scale) + shift * (scale + scale)
    cdef vec s = (x - y) * scale / choose(equal(x, y), splat(1), total)
    cdef mask is_close = less(vabs(s), splat(0.25))
    cdef vec close = (s + s) * series_in_squares(s, False)
    if lane_bits(is_close) == ALL_LANES:
        return close
    return choose(is_close, close, far_log_quotient(x + shift, y + shift))


cdef vec far_entropy(vec s) noexcept nogil:
    cdef vec more = splat(1) + s, fewer = splat(1) - s
    fewer = choose(equal(fewer, splat(0)), fewer, fewer * vlog(fewer))
    return (more * vlog(more) + fewer) * splat(0.5)


cdef inline vec mixing_entropy(vec x, vec y) noexcept nogil:
    """(x log x + y log y) / 2 - m log m, with m = (x + y) / 2."""
    cdef vec total = x + y
    cdef vec s = vabs(x - y) / choose(equal(total, splat(0)), splat(1), total)
    cdef mask is_close = less(s, splat(0.25))
    cdef vec share = s * s * series_in_squares(s, True)
    if lane_bits(is_close) != ALL_LANES:
        share = choose(is_close, share, far_entropy(s))
    return share * total * splat(0.5)
