"""Python's handles on the kernels: a program, a job on some rows, and a thread's worker."""

from cpython.buffer cimport PyBUF_FORMAT, PyBUF_READ, PyBUF_STRIDES, PyBUF_WRITE
from cpython.buffer cimport PyBuffer_Release, PyObject_GetBuffer
from cpython.mem cimport PyMem_Calloc, PyMem_Free, PyMem_Malloc
from cpython.memoryview cimport PyMemoryView_FromMemory
from cpython.pycapsule cimport PyCapsule_GetPointer
from libc.stdint cimport int64_t
from libc.stdlib cimport free
from libc.string cimport memcpy, strchr, strlen

cimport simfuse.engine.contract as c

import numpy as np

from simfuse.engine import cpu
from simfuse.engine.bound import Bound
from simfuse.engine.cpu import vector_popcount
from simfuse.engine.postings import as_arrays, describe_sparse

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
    cdef char format
    PyObject_GetBuffer(array, &view, PyBUF_STRIDES | PyBUF_FORMAT)
    try:
        if view.ndim != 2 or view.shape[0] != rows or view.shape[1] != columns:
            raise ValueError(f"the kernels expected {rows} x {columns} cells")
        format = view.format[0]
        if format in b"lL":  # which have 32 bits on Windows
            format += (c"q" if view.itemsize == 8 else c"i") - c"l"
        elif format == c"g" and view.itemsize == 8:
            format = c"d"
        if strlen(view.format) != 1 or strchr("dfebBhHiIqQ?", format) == NULL:
            raise TypeError(f"the kernels cannot read {array.dtype}")
        return c.Matrix(<char*>view.buf, view.strides[0], view.strides[1], format)
    finally:
        PyBuffer_Release(&view)


cdef inline char* on_a_line(char* memory) noexcept:
    return memory + (-<size_t>memory) % c.LINE_BYTES


cdef inline Py_ssize_t round_up(Py_ssize_t count, Py_ssize_t unit) noexcept:
    return (count + unit - 1) // unit * unit


cdef fill_fields(int64_t* fields, tuple values):
    """A struct whose fields have 8 bytes, from floats, integers, arrays or None."""
    cdef Py_ssize_t at
    cdef double number
    for at, value in enumerate(values):
        if isinstance(value, float):
            number = value
            memcpy(&fields[at], &number, 8)
        else:
            fields[at] = value if isinstance(value, int) else <size_t>address(value)


cdef const c.Kernels* kernels_of(module) except NULL:
    return <c.Kernels*>PyCapsule_GetPointer(module.table, "simfuse.kernels")


cdef c.SparseRows sparse_rows(arrays) except *:
    starts, places, values = arrays
    return c.SparseRows(
        <int64_t*>address(starts), <int64_t*>address(places), <double*>address(values)
    )


def prepare_sparse(module, matrix, int preparation, weights):
    """A CSR array's prepared values, less what its zeros become; and for each row its
    statistic, and what its zeros become."""
    cdef const c.Kernels* kernels = kernels_of(module)
    cdef c.Operand operand
    cdef double* found[5]
    cdef Py_ssize_t at, rows = matrix.shape[0]
    stored = as_arrays(matrix.indptr, matrix.indices, matrix.data)
    weights = None if weights is None else np.ascontiguousarray(weights, float)
    lines = np.diff(stored[0]).max(initial=0) + 1
    arrays = list(map(np.empty, (matrix.nnz, rows, rows, lines * c.LINE_BYTES // 8, lines)))
    for at in range(5):
        found[at] = <double*>address(arrays[at])
    operand.sparse[0], operand.columns = sparse_rows(stored), matrix.shape[1]
    operand.preparation, operand.weights = preparation, address(weights)
    with nogil:
        kernels.prepare_stored(&operand, rows, found)
    return arrays[:3]


include "program.pxi"
include "job.pxi"
include "worker.pxi"
