"""Copies between the condensed and the square form, a band of rows at a time."""

from libc.stdint cimport uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy

ctypedef fused Item:
    uint8_t
    uint16_t
    uint32_t
    uint64_t

cdef enum:
    BLOCK = 32  # the side of a square whose rows and columns both stay in cache
    AHEAD = 12  # columns fetched early

cdef extern from *:
    void prefetch "__builtin_prefetch"(const void* address) nogil


cdef inline Py_ssize_t row_start(Py_ssize_t n, Py_ssize_t i) noexcept nogil:
    """Pair (i, j) of the condensed form is at row_start(n, i) + j."""
    return n * i - (i + 1) * (i + 2) // 2


def expand(const Item[::1] condensed, Item[:, ::1] square, Py_ssize_t top, Py_ssize_t bottom):
    """Fills rows [top, bottom) of `square`, except for the diagonal."""
    cdef Py_ssize_t n = square.shape[0], i, j, band = top, end, start
    cdef const Item* ahead
    with nogil:
        while band < bottom:
            end = min(band + BLOCK, bottom)
            for i in range(band, min(end, n - 1)):
                memcpy(
                    &square[i, i + 1], &condensed[row_start(n, i) + i + 1],
                    (n - i - 1) * sizeof(Item),
                )
            # Below the diagonal, a column of the band is a run of the condensed form.
            for j in range(end):
                ahead = &condensed[0] + row_start(n, min(j + AHEAD, band)) + band
                for i in range(BLOCK * sizeof(Item) // 64 + 1):
                    prefetch(<const char*>ahead + 64 * i)
                start = row_start(n, j)
                for i in range(max(band, j + 1), end):
                    square[i, j] = condensed[start + i]
            band = end


def condense(
    const Item[:, ::1] square, Item[::1] condensed, Py_ssize_t top, Py_ssize_t bottom,
    bint check,
):
    """Copies rows [top, bottom) above the diagonal. Says if any bit differs below it."""
    cdef Py_ssize_t n = square.shape[0], i, j, band = top, end, start
    cdef Item differences = 0
    with nogil:
        while band < bottom:
            end = min(band + BLOCK, bottom)
            for i in range(band, min(end, n - 1)):
                memcpy(
                    &condensed[row_start(n, i) + i + 1], &square[i, i + 1],
                    (n - i - 1) * sizeof(Item),
                )
            start = band if check else n
            while start < n:
                for i in range(band, end):
                    for j in range(start, min(start + BLOCK, n)):
                        differences |= square[i, j] ^ square[j, i]
                start += BLOCK
            band = end
    return differences != 0
