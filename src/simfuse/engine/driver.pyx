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


cdef class Program:
    """Instructions for one kernel module. It holds no rows, so it can be used again."""

    cdef c.Job template
    cdef const c.Kernels* kernels
    cdef Py_ssize_t lanes, register_columns, itemsize
    cdef list tables
    cdef dict inner_programs
    cdef readonly list steps, operands
    cdef readonly object dtype
    cdef readonly double pair_cost, row_cost
    cdef readonly bint calls_python, reads_stored

    def __cinit__(self, module, dtype, list steps, list operands, int result, tile, costs):
        cdef c.Instruction* instruction
        cdef int a
        cdef Py_ssize_t rounds = 1
        self.kernels = <c.Kernels*>PyCapsule_GetPointer(module.table, "simfuse.kernels")
        self.lanes, self.register_columns = module.lanes, module.register_tile[1]
        self.dtype, self.itemsize = dtype, dtype.itemsize
        self.steps, self.operands, self.tables = steps, operands, []
        self.inner_programs = {}
        self.pair_cost, self.row_cost = costs
        self.template.tile[0], self.template.tile[1] = tile
        self.template.result = result
        self.template.native_popcount = vector_popcount
        self.template.instruction_count = len(steps)
        self.template.operand_count = len(operands)
        instruction = <c.Instruction*>zeroed(len(steps), sizeof(c.Instruction))
        self.template.instructions = instruction
        for step in steps:
            instruction.kind, instruction.op = step.kind, step.op
            instruction.shape, instruction.target = step.shape, step.target
            instruction.aggregate, instruction.omit = step.aggregate, step.omit
            instruction.count, instruction.span = step.count, step.span
            instruction.value = step.value
            instruction.operands[0], instruction.operands[1] = step.operands
            for a in range(3):
                instruction.arguments[a] = step.arguments[a] if a < len(step.arguments) else -1
            if instruction.kind == c.LOOP:
                rounds = instruction.count
            if step.tables:
                check_tables(step, rounds)
            for a, table in enumerate(step.tables):
                instruction.tables[a] = self.keep(table)
            self.reads_stored |= instruction.kind == c.STORED
            self.calls_python |= instruction.kind == c.CALL
            self.template.register_count = max(
                self.template.register_count, instruction.target + 1
            )
            instruction += 1
        self.template.operands = <c.Operand*>zeroed(len(operands), sizeof(c.Operand))
        for a, operand in enumerate(operands):
            self.template.operands[a].columns = operand.columns
            self.template.operands[a].depth = operand.depth
            # An odd number of lines keeps neighbouring panels in different cache sets.
            self.template.operands[a].panel_bytes = ((operand.depth + 2) | 1) * c.LINE_BYTES
            self.template.operands[a].preparation = operand.preparation
            self.template.operands[a].weights = self.keep(operand.weights)
            self.template.operands[a].spreads_gaps = operand.spreads_gaps
            self.template.operands[a].is_lazy = operand.is_lazy
            self.template.operands[a].is_sparse = operand.is_sparse

    def __dealloc__(self):
        PyMem_Free(<void*>self.template.instructions)
        PyMem_Free(self.template.operands)

    cdef Program inner(self, int number):
        """The program of an instruction that has one, compiled on first use."""
        if number not in self.inner_programs:
            self.inner_programs[number] = self.steps[number].function()
        return self.inner_programs[number]

    cdef char* keep(self, table) except? NULL:
        if table is not None:
            if self.itemsize == 4:  # the compiler drops a program that float32 cannot hold
                table = np.where(np.abs(table) > 1e38, np.copysign(np.inf, table), table)
            table = np.ascontiguousarray(table, self.dtype)
            self.tables.append(table)
        return address(table)


cdef class Job:
    """A program on two sets of rows, or on the pairs i < j of one if `right` is None."""

    cdef c.Job job
    cdef list kept
    cdef dict inner_jobs
    cdef object left, right, out
    cdef readonly Program program
    cdef readonly bint triangle
    cdef readonly Py_ssize_t n_left, n_right, tile_rows, tile_columns, panel_rows, channels
    cdef readonly Py_ssize_t pairs
    cdef readonly double pair_cost

    def __cinit__(self, Program program not None, left, right, Job parent=None):
        cdef int number
        self.program, self.job, self.kept = program, program.template, []
        self.job.operands = NULL
        self.job.triangle = self.triangle = right is None
        self.left, self.right = left, left if right is None else right
        self.job.counts[0] = self.n_left = self.left.shape[0]
        self.job.counts[1] = self.n_right = self.right.shape[0]
        if self.n_right and self.n_left > MOST_PAIRS // self.n_right:
            raise ValueError(
                f"{self.n_left} x {self.n_right} pairs are too many: the limit is 2^62"
            )
        self.panel_rows = c.LINE_BYTES // program.itemsize
        if parent is None:
            self.tile_rows = min(self.job.tile[0], round_up(max(self.n_left, 1), 4))
            self.tile_columns = min(
                self.job.tile[1],
                round_up(max(self.n_right, 1), max(program.register_columns, self.panel_rows)),
            )
        else:
            self.tile_rows, self.tile_columns = parent.tile_rows, parent.tile_columns
        self.job.tile[0], self.job.tile[1] = self.tile_rows, self.tile_columns
        self.job.operands = <c.Operand*>zeroed(self.job.operand_count, sizeof(c.Operand))
        self.pairs = self.n_left * self.n_right
        if self.triangle:
            self.pairs = (self.pairs - self.n_left) // 2
        self.pair_cost = program.pair_cost
        for number in range(self.job.operand_count):
            self.job.operands[number] = program.template.operands[number]
            if not self.job.operands[number].is_lazy:
                self.bind(number)

    cdef bind(self, int number):
        cdef c.Operand* operand = &self.job.operands[number]
        cdef int side
        read = self.program.operands[number].read
        left = read(self.left)
        right = left if self.right is self.left else read(self.right)
        if not operand.is_sparse:
            self.kept += left, right
            operand.sides[0] = describe(left, self.n_left, operand.columns)
            operand.sides[1] = operand.sides[0]
            if self.right is not self.left:
                operand.sides[1] = describe(right, self.n_right, operand.columns)
            return
        joins = any([step.kind == c.SPARSE_FOLD and step.op for step in self.program.steps])
        arrays, cost = describe_sparse(left, right, joins)
        self.kept.append(arrays)
        self.pair_cost += cost
        for side, (starts, places, values) in enumerate(arrays):
            operand.sparse[side] = c.SparseRows(
                <int64_t*>address(starts), <int64_t*>address(places), <double*>address(values)
            )

    def __dealloc__(self):
        PyMem_Free(self.job.operands)

    def make_resident(self):
        """Makes room for the whole right side, which `pack` must then fill."""
        cdef int number
        cdef Py_ssize_t panels = round_up(self.n_right, self.panel_rows) // self.panel_rows
        for number in range(self.job.operand_count):
            if self.job.operands[number].is_lazy or self.job.operands[number].is_sparse:
                continue
            room = np.empty(panels * self.job.operands[number].panel_bytes + c.LINE_BYTES, "B")
            self.kept.append(room)
            self.job.operands[number].resident = on_a_line(address(room))

    def pack(self, Py_ssize_t start, Py_ssize_t stop):
        cdef int number
        with nogil:
            for number in range(self.job.operand_count):
                if self.job.operands[number].resident != NULL:
                    self.program.kernels.pack_resident(
                        &self.job.operands[number], start, stop - start
                    )

    def store_into(self, out, Py_ssize_t offset, bint transposed, bint finds_nan):
        self.out = out
        self.job.sink.kind, self.job.sink.values = c.STORE, address(out)
        self.job.sink.single = out.itemsize == 4
        self.job.sink.offset, self.job.sink.transposed = offset, transposed
        self.job.sink.finds_nan = finds_nan

    def read_from(self, stored):
        self.kept.append(stored)
        self.job.sink.stored = <double*>address(stored)

    def sum_moments(self, Py_ssize_t channels):
        self.job.sink.kind, self.channels = c.MOMENTS, channels

    def keep_nearest(self, values, indices, bounds, worst, locks, bint single):
        cdef c.Sink* sink = &self.job.sink
        self.kept += values, indices, bounds, worst, locks
        sink.kind, sink.k, sink.single = c.NEAREST, values.shape[1], single
        sink.values, sink.indices = address(values), <int64_t*>address(indices)
        sink.bounds, sink.worst = address(bounds), <int64_t*>address(worst)
        sink.locks = address(locks)

    def sort(self, Py_ssize_t top, Py_ssize_t bottom):
        with nogil:
            self.program.kernels.sort_heaps(&self.job.sink, top, bottom - top)

    def keep_within(self, double limit, bint single):
        self.job.sink.kind, self.job.sink.limit, self.job.sink.single = c.WITHIN, limit, single

    def restrict(self, *lists):
        """Takes `own`, `starts` and `candidates` of a `Search`."""
        own, starts, candidates = arrays = [
            None if rows is None else np.ascontiguousarray(rows, np.int64) for rows in lists
        ]
        self.kept += arrays
        self.job.sink.own = <int64_t*>address(own)
        self.job.sink.starts = <int64_t*>address(starts)
        self.job.sink.candidates = <int64_t*>address(candidates)

    cdef Job inner_job(self, int number):
        if self.inner_jobs is None:
            self.inner_jobs = {}
        if number not in self.inner_jobs:
            program = self.program.inner(number)
            self.inner_jobs[number] = Job(program, self.left, self.right, self)
        return self.inner_jobs[number]


cdef class Worker:
    """The memory in which one thread evaluates a job's tiles."""

    cdef c.Workspace work
    cdef Job job
    cdef char* register_file
    cdef void** pointers
    cdef Py_ssize_t register_bytes, buffer_count
    cdef list inner_workers
    cdef object fetched
    cdef dict returned  # by Python steps
    cdef list errors  # shared with the inner workers

    def __cinit__(self, Job job not None, list errors=None):
        cdef int number, side, operands = job.job.operand_count
        cdef int registers = job.job.register_count
        self.job, self.inner_workers, self.returned = job, [], {}
        self.errors = [] if errors is None else errors
        self.work.job, self.work.owner = &job.job, <void*>self
        self.work.open_inner, self.work.call, self.work.fetch = open_inner, call, fetch
        self.register_bytes = job.tile_rows * job.tile_columns * job.program.itemsize
        self.register_file = <char*>PyMem_Malloc(
            registers * self.register_bytes + c.LINE_BYTES
            + 2 * (job.tile_rows + job.tile_columns) * sizeof(int64_t)
        )
        if self.register_file == NULL:
            raise MemoryError
        self.work.registers = <c.Register*>zeroed(registers, sizeof(c.Register))
        cdef char* room = on_a_line(self.register_file)
        for number in range(registers):
            self.work.registers[number].data = room + number * self.register_bytes
        self.work.gathered[0] = <int64_t*>(room + registers * self.register_bytes)
        self.work.gathered[1] = self.work.gathered[0] + 2 * job.tile_rows
        self.pointers = <void**>zeroed(4 * operands + job.job.instruction_count, sizeof(void*))
        for side in range(2):
            self.work.sides[side].buffers = <char**>self.pointers + side * operands
            self.work.sides[side].panels = <char**>self.pointers + (2 + side) * operands
        self.work.inner = <c.Workspace**>self.pointers + 4 * operands
        self.buffer_count = 2 * operands

    def __dealloc__(self):
        cdef int number
        for number in range(self.buffer_count):
            free(self.pointers[number])
        free(self.work.found)
        PyMem_Free(self.pointers)
        PyMem_Free(self.work.registers)
        PyMem_Free(self.register_file)

    def run(self, Py_ssize_t top, Py_ssize_t bottom, Py_ssize_t start, Py_ssize_t stop):
        """Evaluates rows [top, bottom) against columns [start, stop).

        Returns what the sink found there, if it does not write in place.
        """
        cdef Py_ssize_t[4] bounds = [top, bottom, start, stop]
        cdef int status
        found, self.work.first_nan, self.work.found_count = None, PY_SSIZE_T_MAX, 0
        if self.job.job.sink.kind == c.MOMENTS:
            found = np.zeros((self.job.channels, c.MOMENT_COUNT))
            found[:, c.MOMENT_COUNT - 1] = -np.inf
            self.work.moments = <double*>address(found)
        with nogil:
            status = self.job.program.kernels.run_block(&self.work, bounds)
        if status < 0:
            raise self.errors.pop() if self.errors else MemoryError
        if self.job.job.sink.kind == c.WITHIN:
            found = np.empty(self.work.found_count, FOUND)
            if self.work.found_count:
                memcpy(address(found), self.work.found, found.nbytes)
        return self.work.first_nan if self.work.first_nan < PY_SSIZE_T_MAX else found

    cdef call(self, int number, Py_ssize_t attribute):
        """Runs a Python step. It gets copies, which it may keep or change."""
        cdef const c.Instruction* step = &self.work.job.instructions[number]
        cdef Py_ssize_t rows = self.work.sides[0].count, columns = self.work.sides[1].count
        # A comparison takes a run of attributes at once, so that small tiles share a call.
        cdef Py_ssize_t run = CELLS_PER_CALL // (rows * columns) + 1 if step.count else 1
        if attribute % run == 0:
            if step.count:
                left = self.lines(0, step.operands[0], attribute, run)
                right = self.lines(1, step.operands[0], attribute, run)
                arguments = left[:, :, None], right[:, None, :]
            else:
                registers = self.job.program.steps[number].arguments
                arguments = [self.cells(a).copy() for a in registers]
            with np.errstate(all="ignore"):  # a tile has pairs that nobody asked for
                self.returned[number] = self.job.program.steps[number].function(*arguments)
        values = self.returned[number]
        self.work.registers[step.target].shape = step.shape
        self.cells(step.target)[...] = values[attribute % run] if step.count else values

    cdef c.Matrix fetch(self, int number, int side) except *:
        """The tile's rows of a lazy operand. They stay alive until the next are fetched."""
        cdef const c.Selection* chosen = &self.work.sides[side]
        if chosen.index == NULL:
            rows = slice(chosen.first, chosen.first + chosen.count)
        else:
            rows = np.array([chosen.index[at] for at in range(chosen.count)])
        self.fetched = None
        self.fetched = self.job.program.operands[number].read(
            self.job.right if side else self.job.left, rows
        )
        return describe(self.fetched, chosen.count, self.work.job.operands[number].columns)

    cdef lines(self, int side, int number, Py_ssize_t first, Py_ssize_t count):
        """Some attributes of one side's packed rows, as an array with a row for each."""
        cdef const c.Operand* operand = &self.work.job.operands[number]
        cdef Py_ssize_t rows = self.work.sides[side].count, width = self.job.panel_rows
        cdef Py_ssize_t panels = round_up(rows, width) // width
        memory = PyMemoryView_FromMemory(
            self.work.sides[side].panels[number], panels * operand.panel_bytes, PyBUF_READ
        )
        cells = np.frombuffer(memory, self.job.program.dtype).reshape(panels, -1, width)
        cells = cells[:, first : min(first + count, operand.depth)].swapaxes(0, 1)
        return cells.reshape(len(cells), -1)[:, :rows].copy()

    cdef cells(self, int number):
        """A register as an array, without its padding."""
        cdef c.Register* held = &self.work.registers[number]
        cdef Py_ssize_t rows = self.work.sides[0].count if held.shape & c.BY_ROW else 1
        cdef Py_ssize_t columns = 1, pitch = self.job.program.lanes
        if held.shape & c.BY_COLUMN:
            columns, pitch = self.work.sides[1].count, self.job.tile_columns
        memory = PyMemoryView_FromMemory(<char*>held.data, self.register_bytes, PyBUF_WRITE)
        return np.ndarray((rows, pitch), self.job.program.dtype, memory)[:, :columns]


cdef c.Workspace* open_inner(void* owner, int number) noexcept with gil:
    cdef Worker worker = <Worker>owner, inner
    try:
        inner = Worker(worker.job.inner_job(number), worker.errors)
        worker.inner_workers.append(inner)
        return &inner.work
    except BaseException as error:
        worker.errors.append(error)
        return NULL


cdef int call(void* owner, int number, Py_ssize_t attribute) noexcept with gil:
    cdef Worker worker = <Worker>owner
    try:
        worker.call(number, attribute)
        return 0
    except BaseException as error:
        worker.errors.append(error)
        return -1


cdef int fetch(void* owner, int number, int side, c.Matrix* rows) noexcept with gil:
    cdef Worker worker = <Worker>owner
    try:
        rows[0] = worker.fetch(number, side)
        return 0
    except BaseException as error:
        worker.errors.append(error)
        return -1
