# A careful program's right side, packed once for all threads, but only where it is needed.
# An operand's shelf has a byte of state for each panel, and then the panels.

cdef extern from * nogil:
    """
    #define read_shared(place) __atomic_load_n(place, __ATOMIC_ACQUIRE)
    #define write_shared(place, value) __atomic_store_n(place, value, __ATOMIC_RELEASE)
    """
    char* read_shelf "read_shared"(char** place)
    char read_state "read_shared"(char* place)
    void write_state "write_shared"(char* place, char state)
    bint replace_shelf "__sync_bool_compare_and_swap"(char** place, char* old, char* new)
    bint replace_state "__sync_bool_compare_and_swap"(char* place, char old, char new)

cdef enum:
    UNPACKED
    BEING_PACKED
    PACKED


cdef inline bint is_worth_a_shelf(const Workspace* careful) noexcept nogil:
    """Rows that meet only themselves and a copy are not worth the memory."""
    return careful.job.may_shelve and careful.redone > 2 * careful.job.counts[1]


cdef char* from_shelf(Operand* operand, Py_ssize_t total, const Selection* rows) noexcept nogil:
    """The panels of these rows; NULL if there is no room, or another thread is packing one."""
    cdef Py_ssize_t p, size = operand.panel_bytes, count = (total - 1) // PANEL + 1
    cdef char* states = read_shelf(&operand.shelf)
    cdef Selection panel
    if states == NULL:
        states = <char*>calloc(count * (size + 1) + LINE_BYTES, 1)
        if states == NULL:
            return NULL
        if not replace_shelf(&operand.shelf, NULL, states):
            free(states)
            states = read_shelf(&operand.shelf)
    cdef char* panels = states + count + -<size_t>(states + count) % LINE_BYTES
    cdef bint is_ready = True
    for p in range(rows.first // PANEL, (rows.first + rows.count - 1) // PANEL + 1):
        if read_state(states + p) == UNPACKED:
            if replace_state(states + p, UNPACKED, BEING_PACKED):
                panel = Selection(p * PANEL, min(PANEL, total - p * PANEL), NULL, NULL, NULL)
                pack(operand, &operand.sides[1], &panel, panels + p * size)
                write_state(states + p, PACKED)
    for p in range(rows.first // PANEL, (rows.first + rows.count - 1) // PANEL + 1):
        is_ready &= read_state(states + p) == PACKED
    return panels + rows.first // PANEL * size if is_ready else NULL


cdef void borrow_panels(Workspace* careful, int side) noexcept nogil:
    """For the rows that it has selected. What the shelf cannot give, `packed` packs."""
    cdef const Job* job = careful.job
    cdef Selection* rows = &careful.sides[side]
    cdef Operand* operand
    cdef int number
    if not is_worth_a_shelf(careful) or rows.index != NULL or rows.first % PANEL:
        return
    for number in range(job.operand_count if side == RIGHT or job.has_one_table else 0):
        operand = &job.operands[number]
        if rows.panels[number] != NULL or operand.preparation == BYTES:
            continue
        if operand.resident != NULL:
            rows.panels[number] = operand.resident + rows.first // PANEL * operand.panel_bytes
        else:
            rows.panels[number] = from_shelf(operand, job.counts[1], rows)
