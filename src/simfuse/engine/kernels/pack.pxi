# Rows as users hold them become panels: PANEL rows side by side, a line per attribute,
# then a line that marks rows with a NaN and a line for the preparation's statistic.

cdef enum:
    CHUNK = 64  # cells converted at a time, which is also the bits in a word
    MAX_PANEL = 16

ctypedef fused Stored:
    double
    float
    int8_t
    uint8_t
    int16_t
    uint16_t
    int32_t
    uint32_t
    int64_t
    uint64_t


cdef inline Py_ssize_t row_number(const Selection* rows, Py_ssize_t at) noexcept nogil:
    return rows.first + at if rows.index == NULL else rows.index[at]


cdef inline void convert(
    const Stored* cells, Py_ssize_t stride, Py_ssize_t count, real* values
) noexcept nogil:
    cdef Py_ssize_t k
    if stride == sizeof(Stored):
        for k in range(count):
            values[k] = <real>cells[k]
    else:
        for k in range(count):
            values[k] = <real>(<const Stored*>(<const char*>cells + k * stride))[0]


cdef const real* read_cells(
    char format, const char* cells, Py_ssize_t stride, Py_ssize_t count, real* buffer
) noexcept nogil:
    """`count` cells as consecutive reals: where they lie if possible, or in `buffer`."""
    cdef Py_ssize_t k
    if format == (c"f" if SIMFUSE_SINGLE else c"d") and stride == sizeof(real):
        return <const real*>cells
    if format == c"d":
        convert(<const double*>cells, stride, count, buffer)
    elif format == c"f":
        convert(<const float*>cells, stride, count, buffer)
    elif format == c"b":
        convert(<const int8_t*>cells, stride, count, buffer)
    elif format == c"B" or format == c"?":
        convert(<const uint8_t*>cells, stride, count, buffer)
        if format == c"?":  # a bool view of other bytes is true wherever it is not 0
            for k in range((count + LANES - 1) // LANES):
                store(buffer + k * LANES, vmin(load(buffer + k * LANES), splat(1)))
    elif format == c"h":
        convert(<const int16_t*>cells, stride, count, buffer)
    elif format == c"H":
        convert(<const uint16_t*>cells, stride, count, buffer)
    elif format == c"i":
        convert(<const int32_t*>cells, stride, count, buffer)
    elif format == c"I":
        convert(<const uint32_t*>cells, stride, count, buffer)
    elif format == c"q" or format == c"l":
        convert(<const int64_t*>cells, stride, count, buffer)
    else:
        convert(<const uint64_t*>cells, stride, count, buffer)
    return buffer


cdef void transpose_cells(const real** rows, Py_ssize_t count, real* panel) noexcept nogil:
    cdef vec block[LANES]
    cdef Py_ssize_t k, r, lane, start = 0
    if count < LANES:
        for k in range(count):
            for r in range(PANEL):
                panel[k * PANEL + r] = rows[r][k]
        return
    while start < count:
        k = min(start, count - LANES)  # the last block overlaps the one before
        for r in range(PANEL // LANES):
            for lane in range(LANES):
                block[lane] = load(rows[r * LANES + lane] + k)
            transpose(block)
            for lane in range(LANES):
                store(panel + (k + lane) * PANEL + r * LANES, block[lane])
        start += LANES


cdef void pack_values(
    const Matrix* matrix, const char** rows, bint in_a_run, Py_ssize_t columns, real* panel
) noexcept nogil:
    cdef real buffer[MAX_PANEL][CHUNK]
    cdef const real* cells[MAX_PANEL]
    cdef Py_ssize_t r, count, k = 0, stride = matrix.column_stride
    if in_a_run and 0 < matrix.row_stride < stride:  # column-major: nothing to transpose
        for k in range(columns):
            prefetch(rows[0] + k * stride + 2 * PANEL * matrix.row_stride)
            cells[0] = read_cells(
                matrix.format, rows[0] + k * stride, matrix.row_stride, PANEL, buffer[0]
            )
            memcpy(panel + k * PANEL, cells[0], LINE_BYTES)
        return
    while k < columns:
        count = min(<Py_ssize_t>CHUNK, columns - k)
        for r in range(PANEL):
            cells[r] = read_cells(
                matrix.format, rows[r] + k * stride, stride, count, buffer[r]
            )
        transpose_cells(cells, count, panel + k * PANEL)
        k += CHUNK


cdef inline uint64_t nonzero_cells(
    const Matrix* matrix, const char* start, Py_ssize_t count, unsigned* complete
) noexcept nogil:
    """A bit for each of up to 64 cells. Clears a bit of `complete` if one is NaN."""
    cdef real buffer[CHUNK]
    cdef uint64_t bits = 0
    cdef Py_ssize_t v
    cdef vec x
    if count == CHUNK and matrix.column_stride == 1 and matrix.format in b"?bB":
        return nonzero_bytes(start)
    cdef const real* cells = read_cells(
        matrix.format, start, matrix.column_stride, count, buffer
    )
    for v in range(count // LANES):
        x = load(cells + v * LANES)
        bits |= <uint64_t>lane_bits(unequal(x, splat(0))) << (v * LANES)
        complete[0] &= lane_bits(present(x, x))
    for v in range(count // LANES * LANES, count):
        bits |= <uint64_t>(cells[v] != 0) << v
        complete[0] &= 0 if isnan(cells[v]) else ALL_LANES
    return bits


cdef void pack_bits(
    const Matrix* matrix, const char** rows, const Operand* operand, real* panel
) noexcept nogil:
    cdef Py_ssize_t r, k
    cdef uint64_t bits
    cdef unsigned complete
    for r in range(PANEL):
        complete = ALL_LANES
        for k in range(operand.depth):
            bits = nonzero_cells(
                matrix, rows[r] + k * CHUNK * matrix.column_stride,
                min(<Py_ssize_t>CHUNK, operand.columns - k * CHUNK), &complete,
            )
            memcpy(panel + k * PANEL + r, &bits, sizeof(real))
        panel[operand.depth * PANEL + r] = 0 if complete == ALL_LANES else NAN


cdef void pack(
    Operand* operand, const Matrix* matrix, const Selection* rows, char* panels
) noexcept nogil:
    cdef const char* starts[MAX_PANEL]
    cdef real* panel
    cdef real* gaps
    cdef Py_ssize_t p, r, v, row
    cdef bint in_a_run
    for p in range((rows.count + PANEL - 1) // PANEL):
        panel = <real*>(panels + p * operand.panel_bytes)
        gaps = panel + operand.depth * PANEL
        for r in range(PANEL):  # the last row fills what is left of its panel
            row = row_number(rows, min(p * PANEL + r, rows.count - 1))
            starts[r] = matrix.data + row * matrix.row_stride
        memset(gaps, 0, LINE_BYTES)
        if operand.preparation == BITS:
            pack_bits(matrix, starts, operand, panel)
        else:
            in_a_run = rows.index == NULL and (p + 1) * PANEL <= rows.count
            pack_values(matrix, starts, in_a_run, operand.columns, panel)
        for v in range(PANEL // LANES):
            r = v * LANES
            if operand.spreads_gaps and not operand.preparation & (BITS | WORDS):
                store(gaps + r, find_gaps(panel + r, operand.depth))
            if lane_bits(present(load(gaps + r), splat(0))) != ALL_LANES:
                operand.has_gaps = True
            store(gaps + PANEL + r, prepare(operand, panel + r))


cdef void pack_resident(Operand* operand, Py_ssize_t first, Py_ssize_t count) noexcept nogil:
    cdef Selection rows = Selection(first, count, NULL, NULL, NULL)
    cdef char* panels = operand.resident + first // PANEL * operand.panel_bytes
    pack(operand, &operand.sides[1], &rows, panels)
