# Rows as users hold them become panels: PANEL rows side by side, a line per attribute,
# then a line that marks rows with a NaN and a line for the preparation's statistic.

cdef enum:
    CHUNK = 64  # cells converted at a time, which is also the bits in a word
    MAX_PANEL = 16
    FETCH_BYTES = 4096  # at least this far ahead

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


cdef inline bint is_run_of_reals(char format, Py_ssize_t stride) noexcept nogil:
    return format == (c"f" if SIMFUSE_SINGLE else c"d") and stride == sizeof(real)


cdef inline const real* read_cells(
    char format, const char* cells, Py_ssize_t stride, Py_ssize_t count, real* buffer
) noexcept nogil:
    """`count` cells as consecutive reals: where they lie if possible, or in `buffer`."""
    if is_run_of_reals(format, stride):
        return <const real*>cells
    copy_cells(format, cells, stride, count, buffer)
    return buffer


cdef void copy_cells(
    char format, const char* cells, Py_ssize_t stride, Py_ssize_t count, real* buffer
) noexcept nogil:
    cdef Py_ssize_t k
    if format == c"d":
        convert(<const double*>cells, stride, count, buffer)
    elif format == c"f":
        convert(<const float*>cells, stride, count, buffer)
    elif format == c"e" and stride == 2:
        for k in range(count):
            buffer[k] = from_half((<const uint16_t*>cells)[k])
    elif format == c"e":
        for k in range(count):
            buffer[k] = from_half((<const uint16_t*>(cells + k * stride))[0])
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
    elif format == c"q":
        convert(<const int64_t*>cells, stride, count, buffer)
    else:
        convert(<const uint64_t*>cells, stride, count, buffer)


cdef inline mask transpose_block(
    const char* cells, Py_ssize_t stride, Py_ssize_t count, Py_ssize_t most, real* lines,
    mask known,
) noexcept nogil:
    """LANES rows, `stride` bytes apart, become `count` lines. A NaN clears `known`.

    `most` is a constant bound on `count`, which lets the compiler leave out shuffles.
    """
    cdef vec block[LANES]
    cdef Py_ssize_t lane
    for lane in range(LANES):
        block[lane] = load(<const real*>(cells + lane * stride))
    transpose(block)
    for lane in range(most):
        if lane < count:
            store(lines + lane * PANEL, block[lane])
        if lane % 2:
            known = known & present(block[lane - 1], block[lane])
    return known


cdef inline bint transpose_cells(
    const char* cells, Py_ssize_t stride, Py_ssize_t count, real* panel, Py_ssize_t ahead
) noexcept nogil:
    """PANEL rows of reals. It reads at least LANES of each, and says if none was NaN.

    Meanwhile it fetches what lies `ahead` bytes on: CPUs do not foresee so many streams.
    """
    cdef mask known = present(splat(0), splat(0))
    cdef Py_ssize_t k, r, lane, start
    cdef const char* rows
    cdef real* lines
    for r in range(PANEL // LANES):
        rows, lines, start = cells + r * LANES * stride, panel + r * LANES, 0
        if count <= 2:
            known = transpose_block(rows, stride, count, 2, lines, known)
        elif count <= 4 < LANES:
            known = transpose_block(rows, stride, count, 4, lines, known)
        elif count < LANES:
            known = transpose_block(rows, stride, count, LANES, lines, known)
        else:
            while start < count:
                k = min(start, count - LANES)  # the last block overlaps the one before
                if start % PANEL == 0:
                    for lane in range(LANES):
                        prefetch(rows + lane * stride + start * sizeof(real) + ahead)
                known = transpose_block(
                    rows + k * sizeof(real), stride, LANES, LANES, lines + k * PANEL, known
                )
                start += LANES
    return lane_bits(known) == ALL_LANES


cdef inline const char* row_start(
    const Matrix* matrix, const Selection* rows, Py_ssize_t at
) noexcept nogil:
    """The last row fills what is left of its panel."""
    return matrix.data + row_number(rows, min(at, rows.count - 1)) * matrix.row_stride


cdef bint pack_values(
    const Matrix* matrix, const Selection* rows, Py_ssize_t first, Py_ssize_t columns,
    real* panel,
) noexcept nogil:
    """Any panel. It says if it is sure to have met no NaN."""
    cdef real buffer[(MAX_PANEL + 1) * CHUNK]
    cdef const real* cells
    cdef const char* start = row_start(matrix, rows, first)
    cdef Py_ssize_t r, count, k = 0, stride = matrix.column_stride, step = matrix.row_stride
    cdef bint known = True, in_a_run = rows.index == NULL and first + PANEL <= rows.count
    if in_a_run and (0 < step < stride or columns == 1):  # nothing to transpose
        for k in range(columns):
            prefetch(start + k * stride + 4 * PANEL * step)
            cells = read_cells(matrix.format, start + k * stride, step, PANEL, buffer)
            memcpy(panel + k * PANEL, cells, LINE_BYTES)
        return False
    if in_a_run and step == columns * stride and columns <= CHUNK:  # one run of cells
        copy_cells(matrix.format, start, stride, PANEL * columns, buffer)
        return transpose_cells(<char*>buffer, columns * sizeof(real), columns, panel, 0)
    for r in range(PANEL if rows.index != NULL and 0 < stride <= 8 else 0):
        # Listed rows lie anywhere, so all their lines are asked for at once.
        start = row_start(matrix, rows, first + r)
        for count in range(min(columns * stride, <Py_ssize_t>FETCH_BYTES) // LINE_BYTES + 1):
            prefetch(start + count * LINE_BYTES)
    while k < columns:
        count = min(<Py_ssize_t>CHUNK, columns - k)
        for r in range(PANEL):
            start = row_start(matrix, rows, first + r) + k * stride
            prefetch(start + 2 * CHUNK * stride)
            copy_cells(matrix.format, start, stride, count, buffer + r * CHUNK)
        known &= transpose_cells(
            <char*>buffer, CHUNK * sizeof(real), count, panel + k * PANEL, 0
        )
        k += CHUNK
    return known


cdef inline uint64_t nonzero_cells(
    const Matrix* matrix, const char* start, Py_ssize_t count, unsigned* complete
) noexcept nogil:
    """A bit for each of up to 64 cells. Clears a bit of `complete` if one is NaN."""
    cdef real buffer[CHUNK]
    cdef uint64_t bits = 0
    cdef Py_ssize_t v
    cdef vec x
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
    const Matrix* matrix, const Selection* rows, Py_ssize_t first, const Operand* operand,
    real* panel,
) noexcept nogil:
    cdef const char* start
    cdef Py_ssize_t r, k, count
    cdef uint64_t bits
    cdef unsigned complete
    cdef bint of_bytes = matrix.column_stride == 1 and matrix.format in b"?bB"
    # A word's worth of bytes reaches from a row's end into the next rows, so those must exist.
    cdef bint has_room = (
        rows.index == NULL and max(rows.count - first - PANEL, 0) * matrix.row_stride >= CHUNK
    )
    for r in range(PANEL):
        complete, start = ALL_LANES, row_start(matrix, rows, first + r)
        for k in range(operand.depth):
            count = min(<Py_ssize_t>CHUNK, operand.columns - k * CHUNK)
            if of_bytes and (has_room or count == CHUNK):
                bits = nonzero_bytes(start + k * CHUNK) & (~<uint64_t>0 >> (CHUNK - count))
            else:
                bits = nonzero_cells(
                    matrix, start + k * CHUNK * matrix.column_stride, count, &complete
                )
            memcpy(panel + k * PANEL + r, &bits, sizeof(real))
        panel[operand.depth * PANEL + r] = 0 if complete == ALL_LANES else NAN


cdef void pack(
    Operand* operand, const Matrix* matrix, const Selection* rows, char* panels
) noexcept nogil:
    cdef Py_ssize_t p, v, first, step = matrix.row_stride, columns = operand.columns
    cdef Py_ssize_t depth = operand.depth, panel_bytes = operand.panel_bytes, direct = 0
    cdef Py_ssize_t ahead = PANEL * step * (1 + FETCH_BYTES // (PANEL * max(step, -step) + 1))
    cdef int preparation = operand.preparation
    cdef real* panel
    cdef real* gaps
    cdef bint known
    if rows.index == NULL and is_run_of_reals(matrix.format, matrix.column_stride):
        # A vector reaches from a short row into the next ones, so those must exist.
        direct = rows.count if columns >= LANES else (rows.count - LANES) * (step > 0)
    for p in range((rows.count + PANEL - 1) // PANEL):
        panel, first = <real*>(panels + p * panel_bytes), p * PANEL
        gaps = panel + depth * PANEL
        if preparation == BITS:
            pack_bits(matrix, rows, first, operand, panel)
            known = False
        elif columns and first + PANEL <= direct:
            known = transpose_cells(
                matrix.data + (rows.first + first) * step, step, columns, panel, ahead
            )
        else:
            known = pack_values(matrix, rows, first, columns, panel)
        for v in range(PANEL // LANES):
            if known or preparation == WORDS or not operand.spreads_gaps:
                store(gaps + v * LANES, splat(0))
            else:
                if preparation != BITS:
                    store(gaps + v * LANES, find_gaps(panel + v * LANES, columns))
                if lane_bits(present(load(gaps + v * LANES), splat(0))) != ALL_LANES:
                    operand.has_gaps = True
            if preparation != AS_IS:
                store(gaps + PANEL + v * LANES, prepare(operand, panel + v * LANES))


cdef void pack_resident(Operand* operand, Py_ssize_t first, Py_ssize_t count) noexcept nogil:
    cdef Selection rows = Selection(first, count, NULL, NULL, NULL)
    cdef char* panels = operand.resident + first // PANEL * operand.panel_bytes
    pack(operand, &operand.sides[1], &rows, panels)
