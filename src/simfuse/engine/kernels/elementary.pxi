# Logarithm and exponential, by Taylor series on a reduced range: within 2 ulp.

cdef inline vec vlog(vec x) noexcept nogil:
    # log m = 2 atanh s, with s = (m - 1) / (m + 1) and m in [sqrt(1/2), sqrt 2)
    cdef vec exponent, one = splat(1)
    cdef vec m = split(x, &exponent)
    cdef mask high = less(splat(1.4142135623730951), m)
    m = choose(high, m * splat(0.5), m)
    exponent = add_where(high, exponent, one)
    cdef vec s = (m - one) / (m + one)
    cdef vec z = s * s
    cdef int n, last = 4 if SIMFUSE_SINGLE else 9
    cdef vec series = splat(2.0 / (2 * last + 1))
    for n in range(last):
        series = vfma(series, z, splat(2.0 / (2 * (last - n) - 1)))
    return vfma(exponent, splat(0.6931471805599453), s * series)


cdef inline vec vexp(vec x, bint less_one) noexcept nogil:
    # e^x = 2^n e^r, with |r| <= log(2) / 2
    cdef real limit = 110 if SIMFUSE_SINGLE else 750
    # -inf is an exact zero, and must not signal an underflow.
    cdef mask vanishes = equal(x, splat(-INFINITY))
    if less_one:
        x = vmin(splat(limit), vmax(splat(-64), x))
    else:
        x = vmin(splat(limit), vmax(splat(-limit), choose(vanishes, splat(0), x)))
    cdef vec n = nearest_whole(x * splat(1.4426950408889634))
    # log 2 in two parts, the first so short that its product with n is exact
    cdef vec r = vfma(n, splat(-0.693359375), x)
    r = vfma(n, splat(2.1219444005469057e-4), r)
    cdef int k, last = 7 if SIMFUSE_SINGLE else 13
    cdef double coefficient = 1.0 / (5040.0 if SIMFUSE_SINGLE else 6227020800.0)
    cdef vec series = splat(coefficient)
    for k in range(last - 2):
        coefficient *= last - k
        series = vfma(series, r, splat(coefficient))
    series = vfma(series, r, splat(1))
    if less_one:
        n = times_two_to(splat(1), n)
        return vfma(n, series * r, n - splat(1))
    return choose(vanishes, splat(0), times_two_to(vfma(series, r, splat(1)), n))
