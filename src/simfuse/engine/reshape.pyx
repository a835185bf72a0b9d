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


cdef inline Py_ssize_t row_start(Py_ssize_t n, Py_ssize_t i) noexcept nogil:
    """Pair (i, j) of the condensed form is at row_start(n, i) + j."""
    return n * i - (i + 1) * (i + 2) // 2


def expand(const Item[::1] condensed, Item[:, ::1] square, Py_ssize_t top, Py_ssize_t bottom):
    """Fills rows [top, bottom) of `square`, except for the diagonal."""
    cdef Py_ssize_t n = square.shape[0], i, j, band = top, end, start, stop
    with nogil:
        while band < bottom:
            end = min(band + BLOCK, bottom)
            for i in range(band, min(end, n - 1)):
                memcpy(
                    &square[i, i + 1], &condensed[row_start(n, i) + i + 1],
                    (n - i - 1) * sizeof(Item),
                )
            start = 0
            while start < end:
                stop = start + BLOCK
                for i in range(band, end):
                    for j in range(start, min(stop, i)):
                        square[i, j] = condensed[row_start(n, j) + i]
                start = stop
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
