"""Sums over all pairs of rows that need no visit to each pair's attributes."""

from libc.stdint cimport int32_t, int64_t

import numpy as np


def count_agreements(
    const int32_t[::1] codes, const Py_ssize_t[::1] order, const int32_t[:, ::1] others,
    bint ordered,
):
    """For each of `others`, the pairs of rows that agree on it and on `codes`, or if
    `ordered` that both put in the same strict order.

    `order` sorts `codes`. Codes run from 0 without gaps, and -1 is missing.
    """
    cdef Py_ssize_t n = len(codes), b, start, stop, at, code
    cdef Py_ssize_t levels = np.max(others, initial=0) + 1
    cdef int64_t[::1] totals = np.zeros(len(others), np.int64)
    # How often each code has occurred: in this run of rows, or as a Fenwick tree in all before.
    cdef int64_t[::1] seen = np.zeros(levels + 1, np.int64)
    cdef int64_t total
    with nogil:
        for b in range(others.shape[0]):
            seen[:] = 0
            total = start = 0
            while start < n:
                stop = start + 1
                while stop < n and codes[order[stop]] == codes[order[start]]:
                    stop += 1
                if codes[order[start]] < 0:
                    start = stop
                for at in range(start, stop):
                    code = others[b, order[at]]
                    if not ordered and code >= 0:
                        total += seen[code]
                        seen[code] += 1
                    while ordered and code > 0:
                        total += seen[code]
                        code &= code - 1
                for at in range(start, stop):
                    code = others[b, order[at]] + 1
                    if not ordered and code > 0:
                        seen[code - 1] = 0
                    while ordered and 0 < code <= levels:
                        seen[code] += 1
                        code += code & -code
                start = stop
            totals[b] = total
    return np.asarray(totals).tolist()


def sum_by_merge(
    const double[::1] z, Py_ssize_t top, Py_ssize_t bottom, double mean,
    const Py_ssize_t[::1] places, const Py_ssize_t[::1] joins,
    double[::1] by_merge, double[::1] by_row,
):
    """Adds each z - mean of rows [top, bottom) to the merge that joins its pair, and to
    both its rows. `z` starts at row `top`. Returns the sum of their squares.

    Leaf i is at places[i] in a row of leaves, where merge joins[k] joins k and k + 1.
    """
    cdef Py_ssize_t n = len(places), i, j, k, merge, at = 0
    cdef double[::1] in_a_row = np.zeros(n)
    cdef double value, run, squares = 0
    cdef int direction
    with nogil:
        for i in range(top, bottom):
            in_a_row[:] = 0
            run = 0
            for j in range(i + 1, n):
                value = z[at] - mean
                at += 1
                in_a_row[places[j]] = value
                by_row[j] += value
                run += value
                squares += value * value
            by_row[i] += run
            # Outward from leaf i, a pair is joined by the latest merge passed on the way.
            for direction in range(-1, 2, 2):
                k, merge, run = places[i] + direction, 0, 0
                while 0 <= k < n:
                    if joins[k - (direction > 0)] > merge:
                        by_merge[merge] += run
                        merge, run = joins[k - (direction > 0)], 0
                    run += in_a_row[k]
                    k += direction
                by_merge[merge] += run
    return squares
