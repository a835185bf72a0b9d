# Everything that can be done to vectors of pairs: comparisons, and the parts of
# transforms. Its place in this list decides which fused loops an operation gets.

cpdef enum Op:
    # Fused with every aggregate.
    ABSDIFF
    SQDIFF
    CLIPPED_DIFF
    MISMATCH
    # Fused with sums.
    CUBEDIFF
    ABSSUM
    SQSUM
    PRESENT
    SUBTRACT
    MULTIPLY
    SMALLER
    LARGER
    SHARED_BITS
    DIFFERING_BITS
    BYTE_PRODUCT
    # Fused with sums, and bound by division.
    RELATIVE_DIFF
    RATIO
    RATIO_GAP
    # Only mapped over a tile.
    ADD
    DIVIDE
    MINIMUM
    MAXIMUM
    MULTIPLY_ADD
    VERSINE
    ROOT_LESS
    SNAP
    ABS
    SQRT
    LOG
    X_LOG_X
    EXP
    ONE_MINUS_EXP
    LOG_QUOTIENT
    MIXING_ENTROPY
    BINADE
    LESS
    EQUAL
    WHERE
    # Only summed, by batches.pxi, in place of an expression that has them as its shortcut.
    CLIPPED_SQDIFF  # min(|x - y|, z)^2
    SQUARED_RELATIVE  # RELATIVE_DIFF^2
    CHI_SQUARED  # |x - y| RELATIVE_DIFF
    POWER_DIFF  # |x - y|^z
    BELL  # e^(-z (x - y)^2)
    BELL_GAP  # 1 - BELL
    LOG1P_DIFF  # log(1 + |x - y|)
    LOG_DIFF  # log(z |x - y|). In this and the next, a fourth argument clips |x - y|
    LOG_CLOSENESS  # log max(1 - z |x - y|, 0)
    LOG_RATIO  # log RATIO
    # The same, for rows that have a second line for each attribute.
    ROOT_SQDIFF  # (sqrt x - sqrt y)^2
    ROOT_EXCESS  # sqrt(x y) - min(x, y)
    LOG_DIFF_PRODUCT  # (x - y)(log x - log y)
    ENTROPY_GAP  # (x log x + y log y) / 2 - m log m, with m = (x + y) / 2, for x and y <= 1


# The columns of `isa.Algebra`, for the operations that have more than its defaults.
cdef tuple DIFFERENCE = ("both", True)
algebra = {
    **dict.fromkeys((ABSDIFF, SQDIFF, CUBEDIFF, MISMATCH), DIFFERENCE),
    RELATIVE_DIFF: (*DIFFERENCE, 1.5),
    **dict.fromkeys((CLIPPED_DIFF, ABSSUM, SQSUM, ADD, SUBTRACT), ("both",)),
    **dict.fromkeys((SMALLER, LARGER, MINIMUM, MAXIMUM), ("both",)),
    MULTIPLY: ("either",),
    WHERE: ("branches",),
    ABS: ("first",),
    BYTE_PRODUCT: ("", False, 0.3),
    ROOT_LESS: ("", False, 1.5),
    RATIO: ("", False, 1.5),
    RATIO_GAP: ("both", False, 1.5),
    LOG_QUOTIENT: ("both", False, 3.0),
    MIXING_ENTROPY: ("both", False, 3.0),
    **dict.fromkeys((DIVIDE, SQRT), ("first", False, 1.5)),
    **dict.fromkeys((LOG, EXP), ("", False, 3.0)),
    **dict.fromkeys((X_LOG_X, ONE_MINUS_EXP), ("first", False, 3.0)),
    **dict.fromkeys((CLIPPED_SQDIFF, ROOT_SQDIFF, ROOT_EXCESS), ("", False, 0.6)),
    **dict.fromkeys((LOG1P_DIFF, LOG_DIFF, LOG_CLOSENESS, LOG_DIFF_PRODUCT), ("", False, 1.0)),
    **dict.fromkeys((SQUARED_RELATIVE, CHI_SQUARED, LOG_RATIO), ("", False, 1.5)),
    **dict.fromkeys((BELL, BELL_GAP, ENTROPY_GAP), ("", False, 3.0)),
    POWER_DIFF: ("", False, 6.0),
}


def preparation_for(int op, bint weighted, Py_ssize_t count):
    """What packing must add for a fused sum of this operation over so many attributes."""
    # In float32 a division is quick, and products of divisors have little range.
    if is_quotient(op) and not (SIMFUSE_SINGLE or weighted):
        return MODERATE if op != RELATIVE_DIFF or count >= 12 else AS_IS
    if op == ROOT_SQDIFF or op == ROOT_EXCESS:
        return SPLIT_ROOTS
    return {LOG_DIFF_PRODUCT: WITH_LOGS, ENTROPY_GAP: WITH_X_LOG_X}.get(op, AS_IS)


def is_fused(int op, int aggregate, bint omit):
    """Whether the register-tiled loop is compiled for these steps."""
    if op > WHERE:
        return aggregate == SUM
    # Maxima and minima pass over a NaN term, which only plain differences give.
    return op <= (RATIO_GAP if aggregate == SUM else SQDIFF if omit else MISMATCH)


cdef inline vec indicator(mask m) noexcept nogil:
    return choose(m, splat(1), splat(0))


cdef inline vec relative_diff(vec x, vec y) noexcept nogil:
    """|x - y| / (|x| + |y|), and 0 for two zeros."""
    cdef vec size = vabs(x) + vabs(y)
    return vabs(x - y) / choose(equal(size, splat(0)), splat(1), size)


cdef inline vec ratio(vec x, vec y) noexcept nogil:
    """min / max of values >= 0, and 1 for equal ones."""
    return choose(equal(x, y), splat(1), vmin(x, y) / vmax(y, x))


cdef inline vec operate_fused(int op, vec x, vec y, vec z) noexcept nogil:
    """Apart from the rest, which would slow the compiler in every copy of the fused loop."""
    if op == ABSDIFF:
        return vabs(x - y)
    elif op == SQSUM:
        return (x + y) * (x + y)
    elif op == SQDIFF:
        return (x - y) * (x - y)
    elif op == MISMATCH:
        return indicator(unequal(x, y))
    elif op == CUBEDIFF:
        return (x - y) * (x - y) * vabs(x - y)
    elif op == CLIPPED_DIFF:
        return min_abs(x - y, z)
    elif op == ABSSUM:
        return vabs(x + y)
    elif op == RELATIVE_DIFF:
        return relative_diff(x, y)
    elif op == RATIO:
        return ratio(x, y)
    elif op == RATIO_GAP:  # 1 - RATIO
        return choose(equal(x, y), splat(0), vabs(x - y) / vmax(x, y))
    elif op == PRESENT:
        return indicator(present(x, y))
    elif op == SUBTRACT:
        return x - y
    elif op == MULTIPLY:
        return x * y
    elif op == SMALLER:  # y if either is NaN
        return vmin(x, y)
    elif op == LARGER:  # y if either is NaN
        return vmax(x, y)
    return splat(NAN)


cdef inline vec operate(int op, vec x, vec y, vec z) noexcept nogil:
    if op <= RATIO_GAP:
        return operate_fused(op, x, y, z)
    elif op == ADD:
        return x + y
    elif op == DIVIDE:
        return x / y
    elif op == MINIMUM:  # NaN if either is
        return choose(present(x, x), vmin(x, y), x)
    elif op == MAXIMUM:
        return choose(present(x, x), vmax(x, y), x)
    elif op == MULTIPLY_ADD:
        return vfma(x, y, z)
    elif op == VERSINE:  # 1 - cos, from a dot product and two inverse norms
        return vmin(splat(2), splat(1) - x * (y * z))
    elif op == ROOT_LESS:  # the root of x + y, or 0, less z
        return vsqrt(vmax(x + y, splat(0))) - z
    elif op == SNAP:  # x, but y if x lies between y and z
        return choose(less(x, z), vmin(y, x), x)
    elif op == ABS:
        return vabs(x)
    elif op == SQRT:
        return vsqrt(x)
    elif op == LOG:
        return vlog(x)
    elif op == X_LOG_X:
        return choose(equal(x, splat(0)), x, x * vlog(x))
    elif op == EXP:
        return vexp(x, False)
    elif op == ONE_MINUS_EXP:  # 1 - e^-x
        return splat(0) - vexp(splat(0) - x, True)
    elif op == LOG_QUOTIENT:
        return log_quotient(x, y, z)
    elif op == MIXING_ENTROPY:
        return mixing_entropy(x, y)
    elif op == BINADE:
        return binade(x)
    elif op == LESS:
        return indicator(less(x, y))
    elif op == EQUAL:
        return indicator(equal(x, y))
    elif op == WHERE:
        return choose(unequal(x, splat(0)), y, z)
    return splat(NAN)
