# The kernels. The build compiles this source once per instruction set and precision.

from cpython.pycapsule cimport PyCapsule_New
from libc.math cimport INFINITY, NAN, isnan, sqrt
from libc.stdint cimport (
    int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
)
from libc.stdlib cimport calloc, free, realloc
from libc.string cimport memcpy, memset

from simfuse.engine.contract cimport *
from simfuse.engine.kernels.simd cimport *

cdef extern from *:
    """
    #define PANEL ((Py_ssize_t)(64 / sizeof(real)))
    #define ALL_LANES ((1u << LANES) - 1)
    """
    const Py_ssize_t PANEL  # rows in a panel
    const unsigned ALL_LANES

cdef enum:
    # Each addition rounds, so float32 sums start afresh after a run of so many terms.
    RUN = 32

include "elementary.pxi"
include "close_logs.pxi"
include "operations.pxi"
include "prepare.pxi"
include "pack.pxi"
include "tile.pxi"
include "batches.pxi"
include "products.pxi"
include "fold.pxi"
include "map.pxi"
include "tables.pxi"
include "shelf.pxi"
include "repair.pxi"
include "sparse.pxi"
include "deliver.pxi"
include "sieve.pxi"
include "ordering.pxi"
include "evaluate.pxi"
include "boxes.pxi"

cdef Kernels kernels = Kernels(pack_resident, run_block, prepare_stored)

table = PyCapsule_New(&kernels, "simfuse.kernels", NULL)
lanes = LANES
run_length = RUN
register_tile = (ROWS, VECTORS * LANES)


def left_byte_levels(bint native):
    """The greatest byte that the left side of BYTE_PRODUCT may hold."""
    return 63 if byte_bias(native) == 64 else 127
