"""Python's handles on the kernels: a program, a job on some rows, and a thread's worker."""

from cpython.buffer cimport PyBUF_FORMAT, PyBUF_READ, PyBUF_STRIDES, PyBUF_WRITE
from cpython.buffer cimport PyBuffer_Release, PyObject_GetBuffer
from cpython.mem cimport PyMem_Calloc, PyMem_Free, PyMem_Malloc
from cpython.memoryview cimport PyMemoryView_FromMemory
from cpython.pycapsule cimport PyCapsule_GetPointer
from cpython.pyport cimport PY_SSIZE_T_MAX
from libc.stdint cimport int64_t
from libc.stdlib cimport free
from libc.string cimport memcpy, strchr, strlen

cimport simfuse.engine.contract as c

import numpy as np

from simfuse.engine.cpu import vector_popcount
from simfuse.engine.postings import describe_sparse

FOUND = np.dtype([("row", np.int64), ("column", np.int64), ("value", np.float64)])

cdef enum:
    CELLS_PER_CALL = 1 << 14

cdef int64_t MOST_PAIRS = <int64_t>1 << 62  # so that places in the result fit in 64 bits


cdef void* zeroed(size_t count, size_t size) except NULL:
    cdef void* memory = PyMem_Calloc(count + 1, size)
    if memory == NULL:
        raise MemoryError
    return memory


cdef char* address(array) except? NULL:
    """Where an array's data starts. The caller keeps the array alive."""
    cdef Py_buffer view
    if array is None:
        return NULL
    PyObject_GetBuffer(array, &view, PyBUF_STRIDES)
    cdef char* data = <char*>view.buf
    PyBuffer_Release(&view)
    return data


cdef c.Matrix describe(array, Py_ssize_t rows, Py_ssize_t columns) except *:
    cdef Py_buffer view
    PyObject_GetBuffer(array, &view, PyBUF_STRIDES | PyBUF_FORMAT)
    try:
        if view.ndim != 2 or view.shape[0] != rows or view.shape[1] != columns:
            raise ValueError(f"the kernels expected {rows} x {columns} cells")
        if strlen(view.format) != 1 or strchr("dfbBhHiIlLqQ?", view.format[0]) == NULL:
            raise TypeError(f"the kernels cannot read {array.dtype}")
        return c.Matrix(<char*>view.buf, view.strides[0], view.strides[1], view.format[0])
    finally:
        PyBuffer_Release(&view)


cdef inline char* on_a_line(char* memory) noexcept:
    return memory + (-<size_t>memory) % c.LINE_BYTES


cdef inline Py_ssize_t round_up(Py_ssize_t count, Py_ssize_t unit) noexcept:
    return (count + unit - 1) // unit * unit


cdef check_tables(step, Py_ssize_t rounds):
    """The kernels read them unchecked. `rounds` are those of the latest loop."""
    cdef Py_ssize_t needed = rounds if step.kind == c.CONSTANT else step.count
    for number, table in enumerate(step.tables):
        if table is None:
            continue
        size = needed * rounds if number == 0 and step.span else needed
        if table.size < max(size, step.kind == c.TABLE):
            raise ValueError(f"the kernels expected {size} numbers, not {table.size}")


include "program.pxi"
include "job.pxi"
include "worker.pxi"
