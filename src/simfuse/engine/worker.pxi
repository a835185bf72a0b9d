# Runs a job's blocks, and answers the kernels' calls back into Python.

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
        cdef Py_ssize_t words = (2 * job.tile_rows + 1) * (job.tile_columns // c.MARKS + 1)
        self.register_file = <char*>PyMem_Malloc(
            registers * self.register_bytes + c.LINE_BYTES
            + (2 * job.tile_rows + 3 * job.tile_columns) * sizeof(int64_t)
            + words * sizeof(unsigned)
        )
        if self.register_file == NULL:
            raise MemoryError
        self.work.registers = <c.Register*>zeroed(registers, sizeof(c.Register))
        cdef char* room = on_a_line(self.register_file)
        for number in range(registers):
            self.work.registers[number].data = room + number * self.register_bytes
        self.work.gathered[0] = <int64_t*>(room + registers * self.register_bytes)
        self.work.gathered[1] = self.work.gathered[0] + 2 * job.tile_rows
        self.work.suspects = <unsigned*>(self.work.gathered[1] + 3 * job.tile_columns)
        self.pointers = <void**>zeroed(4 * operands + job.job.instruction_count, sizeof(void*))
        for side in range(2):
            self.work.sides[side].buffers = <char**>self.pointers + side * operands
            self.work.sides[side].panels = <char**>self.pointers + (2 + side) * operands
        self.work.inner = <c.Workspace**>self.pointers + 4 * operands
        self.buffer_count = 2 * operands

    def __dealloc__(self):
        cdef int number
        for number in range(self.buffer_count):
            c.free_lines(self.pointers[number])
        free(self.work.part)
        PyMem_Free(self.pointers)
        PyMem_Free(self.work.registers)
        PyMem_Free(self.register_file)

    def run(self, Py_ssize_t top, Py_ssize_t bottom, Py_ssize_t start, Py_ssize_t stop):
        """Evaluates rows [top, bottom) against columns [start, stop).

        Returns the sink's part for them, as a view that holds until the next block.
        """
        cdef Py_ssize_t[4] bounds = [top, bottom, start, stop]
        cdef int status
        self.work.part_bytes = 0
        with nogil:
            status = self.job.program.kernels.run_block(&self.work, bounds)
        if status < 0:
            raise self.failure()
        if self.work.part_bytes == 0:
            return b""
        return PyMemoryView_FromMemory(self.work.part, self.work.part_bytes, PyBUF_WRITE)

    def failure(self):
        """Why a block has stopped."""
        return self.errors.pop() if self.errors else MemoryError()

    def addresses(self):
        """Of the Kernels and the Workspace, for compiled code that runs many small blocks."""
        return <size_t>self.job.program.kernels, <size_t>&self.work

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
            self.job.bindings, self.job.right if side else self.job.left, rows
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
