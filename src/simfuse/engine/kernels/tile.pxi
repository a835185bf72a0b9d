# A tile is the pairs between two selections of rows. Its values live in registers.

cdef struct Panels:
    const char* data
    Py_ssize_t bytes


cdef inline const real* cell(Panels panels, size_t row, Py_ssize_t line) noexcept nogil:
    return (
        <const real*>(panels.data + row // <size_t>PANEL * panels.bytes)
        + line * PANEL + row % <size_t>PANEL
    )


cdef void select_rows(
    Workspace* work, int side, Py_ssize_t first, Py_ssize_t count, const int64_t* index
) noexcept nogil:
    cdef Selection* rows = &work.sides[side]
    if index == NULL == rows.index and first == rows.first and count == rows.count:
        return
    rows.first, rows.count, rows.index = first, count, index
    memset(rows.panels, 0, work.job.operand_count * sizeof(char*))


cdef inline bint left_range(Workspace* work) noexcept nogil:
    """Whether the tile has over- or underflowed so far. Ask before other code runs."""
    if range_flags():
        work.left_range = True
    return work.left_range


cdef void add_bias(
    const Operand* operand, char* panels, Py_ssize_t count, bint native
) noexcept nogil:
    cdef Py_ssize_t p, v
    cdef real* cells
    for p in range((count + PANEL - 1) // PANEL):
        cells = <real*>(panels + p * operand.panel_bytes)
        for v in range(operand.depth * PANEL // LANES):
            store(cells + v * LANES, add_to_bytes(load(cells + v * LANES), byte_bias(native)))


cdef Panels packed(Workspace* work, int side, int number) noexcept nogil:
    """One side of an operand, packed on first use. `data` is NULL if that failed."""
    cdef Selection* rows = &work.sides[side]
    cdef Operand* operand = &work.job.operands[number]
    cdef Py_ssize_t capacity = min(work.job.tile[side], work.job.counts[side])
    cdef Selection in_order = Selection(0, rows.count, NULL, NULL, NULL)
    cdef Matrix fetched
    cdef bint is_biased = side == LEFT and operand.preparation == BYTES
    if rows.panels[number] != NULL:
        pass
    elif (
        operand.resident != NULL and (side == RIGHT or work.job.triangle)
        and rows.index == NULL and rows.first % PANEL == 0 and not is_biased
    ):
        rows.panels[number] = operand.resident + rows.first // PANEL * operand.panel_bytes
    else:
        if rows.buffers[number] == NULL:
            rows.buffers[number] = allocate_lines(
                (capacity + PANEL - 1) // PANEL * operand.panel_bytes
            )
        if rows.buffers[number] == NULL:
            return Panels(NULL, 0)
        if operand.is_lazy:
            left_range(work)
            if work.fetch(work.owner, number, side, &fetched) < 0:
                return Panels(NULL, 0)
            pack(operand, &fetched, &in_order, rows.buffers[number])
        else:
            pack(operand, &operand.sides[side], rows, rows.buffers[number])
        rows.panels[number] = rows.buffers[number]
        if is_biased:
            add_bias(operand, rows.buffers[number], rows.count, work.job.native_bytes)
    return Panels(rows.panels[number], operand.panel_bytes)


cdef Workspace* inner_workspace(Workspace* work, int number) noexcept nogil:
    """For an instruction's own program, which is compiled on first use. NULL if that failed."""
    if work.inner[number] == NULL:
        left_range(work)
        work.inner[number] = work.open_inner(work.owner, number)
    return work.inner[number]


cdef inline Py_ssize_t first_wanted(const Workspace* work, Py_ssize_t row) noexcept nogil:
    """The first column of this row of the tile that lies above the diagonal."""
    if not work.job.triangle:
        return 0
    return max(<Py_ssize_t>0, work.sides[0].first + row + 1 - work.sides[1].first)


cdef inline unsigned lanes_between(
    Py_ssize_t column, Py_ssize_t start, Py_ssize_t stop
) noexcept nogil:
    """As bits, the lanes of the vector at `column` that lie in [start, stop)."""
    cdef unsigned bits = ALL_LANES
    if start > column:
        bits &= ALL_LANES << min(start - column, <Py_ssize_t>LANES)
    if stop < column + LANES:
        bits &= ALL_LANES >> (column + LANES - stop)
    return bits


cdef struct View:  # of a register, which stores only as much as its shape needs
    real* data
    Py_ssize_t row_step
    Py_ssize_t vector_step


cdef inline View view(const Workspace* work, int number) noexcept nogil:
    cdef Register* held = &work.registers[number]
    cdef Py_ssize_t width = work.job.tile[1] if held.shape & BY_COLUMN else LANES
    return View(
        <real*>held.data,
        width if held.shape & BY_ROW else 0,
        LANES if held.shape & BY_COLUMN else 0,
    )


cdef inline View claim(Workspace* work, const Instruction* step) noexcept nogil:
    work.registers[step.target].shape = step.shape
    return view(work, step.target)


cdef inline real* row_of(const Workspace* work, int number, Py_ssize_t row) noexcept nogil:
    """A row of a register that holds a value for each pair."""
    return <real*>work.registers[number].data + row * work.job.tile[1]
