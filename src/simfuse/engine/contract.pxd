# What the driver hands to the kernels. docs/kernels.md draws the memory layout.

from libc.stdint cimport int64_t

cdef extern from * nogil:
    """
    #include <stdlib.h>
    #ifdef _WIN32
    #include <malloc.h>
    #define allocate_lines(size) ((char *)_aligned_malloc(size, 64))
    #define free_lines _aligned_free
    #else
    static inline char *allocate_lines(size_t size) {
        void *lines;
        return posix_memalign(&lines, 64, size) ? NULL : (char *)lines;
    }
    #define free_lines free
    #endif
    """
    char* allocate_lines(size_t size)  # aligned to a line, or NULL
    void free_lines(void* lines)

cdef enum:
    LINE_BYTES = 64  # one attribute of one panel
    STATE_WORDS = 16  # room for a sink's state
    MARKS = 32  # pairs in a word that has a bit for each

cpdef enum Side:
    LEFT
    RIGHT

cpdef enum Shape:  # what a register's values depend on
    SCALAR = 0
    BY_ROW = 1
    BY_COLUMN = 2
    BY_PAIR = 3

cpdef enum Preparation:
    AS_IS = 0
    CENTER = 1  # subtract the row's mean; combines with the next two
    NORM = 2  # statistic: 1 / norm
    UNIT_NORM = 4
    UNIT_SUM = 8  # statistic: 1 if the row is no distribution, else 0
    ROOT = 16  # square roots; combines with UNIT_SUM
    BITS = 32  # one bit per non-zero cell; statistic: their number
    WORDS = 64  # the same, for rows that already are 64-bit words
    BYTES = 128  # each float32 holds four signed bytes; statistic: their sum, as an integer
    # These add a second line for each attribute, after all the first, and after UNIT_SUM.
    SPLIT_ROOTS = 256  # the square root, and then what rounding took from it
    WITH_LOGS = 512
    WITH_X_LOG_X = 1024  # half of it
    SECOND_LINES = 1792  # any of those
    MODERATE = 2048  # statistic: 0 if each cell is 0 or has a size within 2^-190 and 2^190

cpdef enum Aggregate:
    SUM  # sum of weight * term
    MAX  # max of weight * term
    MIN  # min of weight * term + level
    MAX_MIN  # max of min(weight * term, level)
    MIN_MAX  # min of max(weight * term, level)

cpdef enum Kind:
    CONSTANT
    CELL
    MAP
    TABLE
    FOLD
    SPARSE_FOLD
    INPUT
    STORED
    LOOP
    REPAIR
    CALL
    EMIT
    EMIT_ROOT
    FORESTALL

cdef struct Matrix:
    const char* data
    Py_ssize_t row_stride
    Py_ssize_t column_stride
    char format  # as in the struct module

cdef struct SparseRows:
    const int64_t* starts
    const int64_t* places
    const double* values

cdef struct Operand:
    Matrix sides[2]
    # Instead, CSR for each side. The third is the right side by column, where `starts`
    # holds a start and a stop for each stored cell of the left side.
    SparseRows sparse[3]
    bint is_sparse
    bint is_lazy  # instead, the driver makes each tile's rows dense when asked
    Py_ssize_t columns
    Py_ssize_t depth  # packed attributes: columns, or words of bits
    Py_ssize_t panel_bytes
    int preparation
    const void* weights
    bint spreads_gaps  # a NaN makes every pair of its row NaN
    bint has_gaps  # set by whichever thread packs one
    char* resident  # the right side, packed whole, or NULL
    char* shelf  # or in a careful program, as far as it was needed: see shelf.pxi

cdef struct Instruction:
    int kind
    int op
    int shape
    int target
    int arguments[3]  # registers, or -1
    int operands[2]
    int aggregate
    bint omit
    # CELL: the line, or -1 for the loop's. FOLD, LOOP: attributes. TABLE: entries.
    # CALL: 1 if it compares the cells of operands[0].
    Py_ssize_t count
    # LOOP: instructions in its body. FORESTALL: those up to its REPAIR.
    Py_ssize_t span  # FOLD: weights per outer attribute
    double value
    const void* tables[3]

cdef struct Sink:  # one kind of receiver of tiles: see kernels/sinks
    # Returns -1 to stop the block. `channel` is the attribute, if each gets a tile of its own.
    int (*take)(Workspace*, int result, bint squared, Py_ssize_t channel) noexcept nogil
    void (*finish)(const void* state, Py_ssize_t top, Py_ssize_t bottom) noexcept nogil
    size_t state_bytes
    bint takes_squares  # and their root itself, where that is the last step
    bint shuffles  # it is quicker if the tiles of a row come out of order

# The mean of a block of values and of so many before it, whose mean is given.
ctypedef double (*Mean)(
    const double* values, Py_ssize_t pitch, Py_ssize_t height, Py_ssize_t width, double mean,
    double before,
) noexcept nogil

cdef struct Boxes:  # in fields of 8 bytes: see `Boxes` in schedule.py
    const void* bounds  # the sink's, for each left row; or NULL
    double limit
    const void* corners
    const void* points
    const void* reaches
    int64_t* visits
    double offset
    int64_t order
    int64_t leaf_rows
    int64_t height
    int64_t columns
    int64_t pitch
    const int64_t* groups
    const int64_t* owners
    const void* widest

cdef struct Job:
    const Instruction* instructions
    int instruction_count
    int register_count
    int result
    Operand* operands
    int operand_count
    Py_ssize_t counts[2]  # rows on each side
    Py_ssize_t tile[2]
    bint triangle  # both sides are the same rows, and only pairs i < j count
    bint native_popcount
    bint native_bytes
    const double* stored  # what STORED reads, at stored_pitch * left row + right row
    Py_ssize_t stored_pitch
    const int64_t* listed[2]  # these five: see `Pairs` in schedule.py
    const int64_t* own
    const int64_t* starts
    const int64_t* candidates
    const char* barred[2]
    const Boxes* boxes  # or NULL
    const Sink* sink  # NULL if the program runs inside another
    const void* state  # the sink's, which all threads share
    # The rest is for a careful program.
    bint has_repairs
    bint has_one_table
    bint may_shelve
    double start_cost  # in nanoseconds: of a tile, or 0 if the costs are unknown
    double pair_cost
    double row_cost

cdef struct Selection:  # the rows of one side of a tile
    Py_ssize_t first  # its position
    Py_ssize_t count
    const int64_t* index  # their numbers, or NULL if they run on from `first`
    char** panels  # by operand; NULL until packed
    char** buffers

cdef struct Register:
    void* data
    int shape

cdef struct Workspace:  # one thread's state
    Job* job
    const Py_ssize_t* block  # its top, bottom, start and stop
    Selection sides[2]
    Register* registers
    int64_t* gathered[2]
    char* part  # what the sink has found in this block
    size_t part_bytes
    size_t part_room
    bint left_range  # this tile has overflowed or underflowed
    void* owner
    Workspace** inner  # for the instructions that have a program; NULL until opened
    Workspace* (*open_inner)(void* owner, int instruction) noexcept nogil
    int (*call)(void* owner, int instruction, Py_ssize_t attribute) noexcept nogil
    int (*fetch)(void* owner, int operand, int side, Matrix* rows) noexcept nogil
    unsigned* suspects  # marks: for each left row, for any, and for each gathered one
    # The rest is for a careful program.
    const unsigned* wanted  # marks of the pairs that it is asked for, or NULL for all
    Py_ssize_t redone  # pairs so far
    Py_ssize_t streak  # tiles in a row that had nothing but suspects

cdef struct Kernels:
    void (*pack_resident)(Operand*, Py_ssize_t first, Py_ssize_t count) noexcept nogil
    int (*run_block)(Workspace*, const Py_ssize_t* bounds) noexcept nogil
    void (*prepare_stored)(const Operand*, Py_ssize_t rows, double** found) noexcept nogil
