# Logarithm and exponential, by polynomials on a reduced range: within 2 ulp.
# Each is a long chain of dependent steps, so they take `count` vectors in step, in place.

cdef extern from *:
    """
    /* Chebyshev economisations of Taylor series, with the constant term first:
     * (2 atanh(s) / s - 2) / z for z = s^2 <= 0.02944; (e^r - 1 - r) / r^2 for |r| <= 0.3466;
     * and from that, (2^r - 1) / r for |r| <= 1/2 */
    #if SIMFUSE_SINGLE
    static const real LOG_SERIES[] = {
        0.666666852, 0.399887476, 0.295810951};
    static const real EXP_SERIES[] = {
        0.500000001, 0.16666577, 0.0416664649, 0.00836318012, 0.00139336504};
    static const real POWER_SERIES[] = {
        0.693147181, 0.240226507, 0.0555038101, 0.00961808253, 0.00133813138, 0.000154531733};
    #else
    static const real LOG_SERIES[] = {
        0.666666666666667, 0.3999999999989895, 0.28571428626199113, 0.22222211101879027,
        0.18182891314269, 0.15331654528864483, 0.1461722010170369};
    static const real EXP_SERIES[] = {
        0.5000000000000001, 0.1666666666666667, 0.04166666666662413, 0.008333333333326136,
        0.001388888891721154, 0.00019841269874817515, 2.4801521299750923e-05,
        2.75572554044176e-06, 2.7620086491464514e-07, 2.5105215165649368e-08};
    static const real POWER_SERIES[] = {
        0.6931471805599453, 0.24022650695910075, 0.05550410866482159, 0.009618129107618658,
        0.0013333558146416927, 0.00015403530424792965, 1.5252733829849204e-05,
        1.321545162116959e-06, 1.017806243796813e-07, 7.0709805831389205e-09,
        4.45496215828694e-10};
    #endif
    #define LOG2_E 1.4426950408889634
    enum {
        LOG_TERMS = sizeof LOG_SERIES / sizeof(real),
        EXP_TERMS = sizeof EXP_SERIES / sizeof(real)
    };
    """
    const double LOG2_E
    const real* LOG_SERIES
    const real* EXP_SERIES
    const real* POWER_SERIES
    enum:
        LOG_TERMS
        EXP_TERMS

cdef enum:
    BATCH = 8  # the most vectors at a time


cdef inline bint all_lanes(mask m) noexcept nogil:
    return lane_bits(m) == ALL_LANES


cdef inline void horner(
    const real* coefficients, int terms, real scale, const vec* x, vec* series, int count
) noexcept nogil:
    cdef int n, c
    for c in range(count):
        series[c] = splat(scale * coefficients[terms - 1])
    for n in range(terms - 1):
        for c in range(count):
            series[c] = vfma(series[c], x[c], splat(scale * coefficients[terms - 2 - n]))


cdef inline void take_logs(vec* x, int count, bint are_normal, bint base_two) noexcept nogil:
    """If they `are_normal` and positive it is quicker, to the same bits. 0 is then finite."""
    # log m = 2 atanh s, with s = (m - 1) / (m + 1) and m in [sqrt(1/2), sqrt 2)
    cdef vec exponent[BATCH]
    cdef vec z[BATCH]
    cdef vec series[BATCH]
    cdef vec m, first
    cdef real scale = LOG2_E if base_two else 1
    cdef int c
    for c in range(count):
        if are_normal:
            m = split_near_one(x[c], &exponent[c])
        else:
            m = split(x[c], &first)
            first = choose(present(m, m), first, m)
            m = split_near_one(m, &exponent[c])
            exponent[c] = exponent[c] + first
        x[c] = (m - splat(1)) / (m + splat(1))
    for c in range(count):
        z[c] = x[c] * x[c]
    horner(LOG_SERIES, LOG_TERMS, scale, z, series, count)
    for c in range(count):
        series[c] = vfma(series[c], z[c], splat(2 * scale))
    for c in range(count):
        if base_two:
            x[c] = vfma(x[c], series[c], exponent[c])
        else:
            x[c] = vfma(exponent[c], splat(0.6931471805599453), x[c] * series[c])


cdef inline void take_powers(
    vec* x, real rate, int count, bint less_one, bint are_normal
) noexcept nogil:
    """2^(rate x), perhaps less 1, which needs powers that `are_normal`.

    Quicker than `vexp`, and as good where x is itself rounded.
    """
    cdef vec n[BATCH]
    cdef vec series[BATCH]
    cdef vec power
    cdef int c
    for c in range(count):
        n[c] = nearest_whole_product(x[c], splat(rate))
    for c in range(count):
        x[c] = vfma(x[c], splat(rate), negative(n[c]))
    horner(POWER_SERIES, EXP_TERMS + 1, 1, x, series, count)
    for c in range(count):
        if less_one:
            power = two_to(n[c])
            x[c] = vfma(power, series[c] * x[c], power - splat(1))
        elif are_normal:
            x[c] = times_normal_power(vfma(series[c], x[c], splat(1)), n[c])
        else:
            x[c] = times_two_to(vfma(series[c], x[c], splat(1)), n[c])


cdef inline vec vlog(vec x) noexcept nogil:
    take_logs(&x, 1, False, False)
    return x


cdef inline vec vexp(vec x, bint less_one) noexcept nogil:
    # e^x = 2^n e^r, with |r| <= log(2) / 2
    cdef real limit = 110 if SIMFUSE_SINGLE else 750
    # -inf is an exact zero, and must not signal an underflow.
    cdef mask vanishes = equal(x, splat(-INFINITY))
    cdef vec series
    if less_one:
        x = vmin(splat(limit), vmax(splat(-64), x))
    else:
        x = vmin(splat(limit), vmax(splat(-limit), choose(vanishes, splat(0), x)))
    cdef vec n = nearest_whole_product(x, splat(LOG2_E))
    # log 2 in two parts, the first so short that its product with n is exact
    cdef vec r = vfma(n, splat(-0.693359375), x)
    r = vfma(n, splat(2.1219444005469057e-4), r)
    horner(EXP_SERIES, EXP_TERMS, 1, &r, &series, 1)
    series = vfma(series, r, splat(1))
    if less_one:
        n = times_two_to(splat(1), n)
        return vfma(n, series * r, n - splat(1))
    return choose(vanishes, splat(0), times_two_to(vfma(series, r, splat(1)), n))


cdef inline mask is_normal(vec x) noexcept nogil:
    return at_most(binade(splat(0)), x) & less(x, splat(INFINITY))


cdef void log_batch(vec* x) noexcept nogil:
    cdef mask normal = is_normal(x[0])
    cdef int c
    for c in range(1, BATCH):
        normal = normal & is_normal(x[c])
    if all_lanes(normal):
        take_logs(x, BATCH, True, False)
    else:
        take_logs(x, BATCH, False, False)


cdef inline vec log1p_rest(vec x) noexcept nogil:
    """log(1 + x) less the logarithm of the rounded 1 + x, for x >= -1/2."""
    cdef vec rounded = splat(1) + x
    cdef vec rest = (x - (rounded - splat(1))) / rounded
    return choose(present(rest, rest), rest, splat(0))


cdef void log1p_batch(vec* x) noexcept nogil:
    cdef vec rest[BATCH]
    cdef int c
    for c in range(BATCH):
        rest[c], x[c] = log1p_rest(x[c]), splat(1) + x[c]
    log_batch(x)
    for c in range(BATCH):
        x[c] = x[c] + rest[c]


cdef void log2_batch(vec* x) noexcept nogil:
    take_logs(x, BATCH, False, True)


cdef void power_batch(vec* x, real rate) noexcept nogil:
    """2^(rate x), for any x."""
    cdef vec limit = splat((160 if SIMFUSE_SINGLE else 1100) / max(rate, -rate))
    cdef int c
    for c in range(BATCH):
        x[c] = vmin(limit, vmax(negative(limit), x[c]))
    take_powers(x, rate, BATCH, False, False)
