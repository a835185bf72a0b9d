"""Compares the two triangles of a matrix, where it lies."""

from libc.math cimport fabs
from libc.string cimport memcmp

ctypedef fused Real:
    float
    double

cdef enum:
    SIDE = 64  # of a square whose mirror image stays in cache
    AHEAD = 16  # rows fetched early

cdef extern from *:
    void prefetch "__builtin_prefetch"(const void* address) nogil


cdef inline const Real* run_at(
    const Real[:, :] square, Py_ssize_t row, Py_ssize_t start
) noexcept nogil:
    cdef const char* ahead = <const char*>&square[min(row + AHEAD, square.shape[0] - 1), start]
    cdef size_t line
    for line in range(SIDE * sizeof(Real) // 64 + 1):
        prefetch(ahead + 64 * line)
    return &square[row, start]


cdef inline Py_ssize_t first_apart(
    const Real* x, const Real* y, Py_ssize_t count, double share, double amount
) noexcept nogil:
    cdef Py_ssize_t at
    cdef double gap
    if memcmp(x, y, count * sizeof(Real)) != 0:
        for at in range(count):
            gap = fabs(x[at] - y[at])
            if not (gap <= amount or gap <= share * min(x[at], y[at])):
                return at
    return -1


def find_unlike(
    const Real[:, :] square, Py_ssize_t top, Py_ssize_t bottom, double share, double amount
):
    """A pair, with its earlier row in [top, bottom), whose two cells differ by more than both
    the `amount` and the `share` of their size; or None. Each row must be one run in memory."""
    cdef Py_ssize_t n = square.shape[0], i, j, start, stop, end
    cdef Real mirror[SIDE][SIDE + 8]
    cdef const Real* cells
    with nogil:
        while top < bottom:
            start, end = top, min(top + SIDE, bottom)
            while start < n:
                stop = min(start + SIDE, n)
                for j in range(start, stop):
                    cells = run_at(square, j, top)
                    for i in range(end - top):
                        mirror[i][j - start] = cells[i]
                for i in range(top, end):
                    cells = run_at(square, i, start)
                    j = first_apart(
                        cells, <const Real*>mirror[i - top], stop - start, share, amount
                    )
                    if j >= 0:
                        with gil:
                            return i, start + j
                start = stop
            top = end
    return None
