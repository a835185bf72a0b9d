# The link that is kept for a pair of clusters, and how a merge updates it. The pair with the
# least key merges first. A key is the link, unless a method says otherwise.

cpdef enum Method:
    # The reducible ones: no merge makes a lesser key than its parts had.
    SINGLE  # the key adds each cluster's penalty: with that and -G(P), it is LLA's own
    COMPLETE
    AVERAGE
    WEIGHTED
    WARD  # of squared distances, as are CENTROID and MEDIAN
    MEAN_LIKELIHOOD  # minus the mean P, folded
    # The others.
    CENTROID
    MEDIAN
    FISHER  # minus the sum of -log(1 - P), or below TINY minus its logarithm
    UNIFORM  # as MEAN_LIKELIHOOD
    NORMAL  # the sum of -z
    MAXIMUM  # -log(-log(1 - min P))

cdef struct Merge:
    int32_t kept  # the places of its two clusters. The new one takes the first
    int32_t gone
    double shares[2]  # of the two in the new one; for WARD, their sizes
    double key


cdef inline double merged_link(
    Method method, double a, double b, const Merge* merge, double size
) noexcept nogil:
    """Lance and Williams' rule, for a third cluster of this size with the links a and b."""
    cdef double share_a = merge.shares[0], share_b = merge.shares[1]
    if method == SINGLE:
        return a if a < b else b
    if method == COMPLETE or method == MAXIMUM:
        return a if a > b else b
    if method == AVERAGE or method == WEIGHTED:
        return a if a == b else share_a * a + share_b * b
    if method == WARD:
        a = (share_a + size) * a + (share_b + size) * b - size * merge.key
        return a / (share_a + share_b + size)
    if method == CENTROID or method == MEDIAN:
        return share_a * a + share_b * b - share_a * share_b * merge.key
    if method == FISHER:
        return -sum_of_surprises(-a, -b)
    if method == NORMAL:
        return a + b
    return -mean_folded(-a, -b, share_a, share_b)


cdef double rising_key(Method method, double link, double m) noexcept nogil:
    """For the methods that are not reducible; m counts the pairs across."""
    if method == FISHER:
        return -gamma_key(m, -link)
    if method == UNIFORM:
        return -uniform_key(m, -link)
    if method == NORMAL:
        return link / sqrt(m)
    return link - log(m) if method == MAXIMUM else link
