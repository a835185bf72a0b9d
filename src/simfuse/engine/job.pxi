# Binds a program to its rows, its numbers and its sink.

cdef enum:
    STEP_COST = 10  # nanoseconds, to start one on a tile
    GATHER_COST = 3  # a listed row's packing, over that of one in a run


cdef inline bint is_unpacked(const c.Operand* operand) noexcept:
    return not (operand.is_lazy or operand.is_sparse or operand.resident != NULL)


cdef class Job:
    """Runs a program on `schedule.Pairs`. With a `parent`, inside that job's program."""

    cdef c.Job job
    cdef int64_t state[c.STATE_WORDS]
    cdef c.Boxes boxes
    cdef list kept
    cdef dict inner_jobs, unpacked
    cdef object pairs, bindings, left, right, panels, stored
    cdef readonly Program program
    cdef readonly bint triangle, keeps_panels
    cdef readonly Py_ssize_t n_left, n_right, tile_rows, tile_columns, panel_rows, pair_count
    cdef readonly Py_ssize_t candidate_count  # or -1
    cdef readonly bint goes_by_row  # each left row has its own right rows
    cdef readonly double pair_cost, duration  # in nanoseconds, by the compiler's estimate

    def __cinit__(self, Program program not None, pairs, Job parent=None):
        cdef int number
        self.program, self.job, self.kept = program, program.template, []
        self.job.operands, self.job.native_popcount = NULL, vector_popcount
        (
            _, self.bindings, left, right, panels, own, starts, candidates, barred, boxes,
            listed,
        ) = pairs
        self.job.native_bytes = program.itemsize == 4 and program.isa in cpu.byte_products
        self.pairs = pairs
        self.triangle = self.job.triangle = right is None and parent is None
        self.left, self.right = left, left if right is None else right
        self.keeps_panels = panels is not None and panels.table is self.right
        self.panels = panels if self.keeps_panels else {}
        self.keeps_panels = self.keeps_panels and panels.are_packed
        if program.slots:
            self.bind_numbers()
        self.job.own, self.job.starts = self.keep_indices(own), self.keep_indices(starts)
        self.job.candidates = self.keep_indices(candidates)
        self.job.barred[0], self.job.barred[1] = address(barred[0]), address(barred[1])
        for number in range(2):
            self.job.listed[number] = <int64_t*>address(listed[number])
        self.job.counts[0] = self.n_left = self.left.shape[0]
        self.job.counts[1] = self.n_right = self.right.shape[0]
        if self.n_right and self.n_left > MOST_PAIRS // self.n_right:
            raise ValueError(
                f"{self.n_left} x {self.n_right} pairs are too many: the limit is 2^62"
            )
        self.panel_rows = c.LINE_BYTES // program.itemsize
        if parent is not None:
            self.tile_rows, self.tile_columns = parent.tile_rows, parent.tile_columns
            if any([step.kind == c.LOOP for step in program.steps]):  # to stay in L1
                self.tile_rows = min(self.tile_rows, self.job.tile[0])
        elif boxes is not None:
            self.tile_rows, self.tile_columns = boxes.height, boxes.leaf_rows
        else:
            self.tile_rows = min(self.job.tile[0], round_up(max(self.n_left, 1), 4))
            if self.keeps_panels and self.n_left <= 4 and candidates is None:
                self.job.tile[1] = max(self.job.tile[1], program.lone_columns)
            self.tile_columns = min(
                self.job.tile[1],
                round_up(max(self.n_right, 1), max(program.register_columns, self.panel_rows)),
            )
        self.job.tile[0], self.job.tile[1] = self.tile_rows, self.tile_columns
        self.job.operands = <c.Operand*>zeroed(self.job.operand_count, sizeof(c.Operand))
        self.pair_count = self.n_left * self.n_right
        if self.triangle:
            self.pair_count = (self.pair_count - self.n_left) // 2
        self.pair_cost, self.candidate_count = program.pair_cost, -1
        if candidates is not None:
            self.pair_count = self.candidate_count = len(candidates)
            self.pair_cost = 8 * program.pair_cost + program.row_cost
        self.goes_by_row = candidates is not None or boxes is not None
        for number in range(self.job.operand_count):
            self.job.operands[number] = program.template.operands[number]
            if not (self.job.operands[number].is_lazy or self.inherit_rows(number, parent)):
                self.bind_rows(number)
        self.duration = self.pair_count * self.pair_cost + self.n_left * program.row_cost
        if boxes is not None:
            self.duration *= boxes.leaves_in_reach * boxes.leaf_rows / self.n_right
        elif candidates is None:
            self.duration += self.n_right * program.row_cost

    def __dealloc__(self):
        cdef int number
        for number in range(self.job.operand_count if self.job.operands != NULL else 0):
            free(self.job.operands[number].shelf)
        PyMem_Free(self.job.operands)

    cdef const int64_t* keep_indices(self, indices) except? NULL:
        if indices is None:
            return NULL
        self.kept.append(np.ascontiguousarray(indices, np.int64))
        return <int64_t*>address(self.kept[len(self.kept) - 1])

    cdef bind_numbers(self):
        cdef size_t size = self.job.instruction_count * sizeof(c.Instruction)
        cdef int number, table
        self.kept.append(bytearray((<char*>self.job.instructions)[:size]))
        cdef c.Instruction* steps = <c.Instruction*>address(self.kept[0])
        self.job.instructions = steps
        for number, table, count, bound in self.program.slots:
            value = self.bindings[bound]
            if table < 0:
                steps[number].value = value
            else:
                steps[number].tables[table] = self.program.keep(value, count, self.kept)

    cdef bint inherit_rows(self, int number, Job parent) except -1:
        """Takes an operand as the parent has read and packed it, if it has."""
        source = self.program.operands[number]
        if parent is None or source.is_sparse or source not in parent.program.operands:
            return False
        self.job.operands[number] = parent.job.operands[
            <int>parent.program.operands.index(source)
        ]
        self.job.operands[number].shelf = NULL
        return True

    cdef bind_rows(self, int number):
        cdef c.Operand* operand = &self.job.operands[number]
        cdef int side
        source = self.program.operands[number]
        right, room, has_gaps = self.panels.get(source, (None, None, False))
        if right is None:
            right = source.read(self.bindings, self.right)
            self.panels[source] = right, None, False
        left = right if self.left is self.right else source.read(self.bindings, self.left)
        self.kept += left, right, room
        if not operand.is_sparse:
            operand.sides[0] = operand.sides[1] = describe(right, self.n_right, operand.columns)
            if left is not right:
                operand.sides[0] = describe(left, self.n_left, operand.columns)
            if room is not None:
                operand.resident, operand.has_gaps = on_a_line(address(room)), has_gaps
            return
        joins = any([step.kind == c.SPARSE_FOLD and step.op for step in self.program.steps])
        joins = joins and self.candidate_count < 0 and self.job.listed[1] == NULL
        arrays, cost = describe_sparse(left, right, joins)
        self.kept.append(arrays)
        self.pair_cost += cost
        for side in range(len(arrays)):
            operand.sparse[side] = sparse_rows(arrays[side])

    def has_panels_to_keep(self):
        """Whether later jobs would gain from its packing the right side."""
        cdef int number
        for number in range(self.job.operand_count if self.keeps_panels else 0):
            if is_unpacked(&self.job.operands[number]):
                return self.candidate_count < 0
        return False

    def make_resident(self):
        """Makes room for the whole right side. Says whether `pack` has any of it to fill."""
        cdef int number
        cdef c.Operand* operand
        cdef Py_ssize_t panels = round_up(self.n_right, self.panel_rows) // self.panel_rows
        self.unpacked = {}
        for number in range(self.job.operand_count):
            operand = &self.job.operands[number]
            if is_unpacked(operand):
                room = np.empty(panels * operand.panel_bytes + c.LINE_BYTES, "B")
                self.unpacked[number], operand.resident = room, on_a_line(address(room))
        return bool(self.unpacked)

    def pack(self, Py_ssize_t start, Py_ssize_t stop):
        cdef int number
        for number in self.unpacked:
            with nogil:
                self.program.kernels.pack_resident(
                    &self.job.operands[number], start, stop - start
                )

    def share_panels(self):
        """With later jobs on the same rows, once they are packed."""
        for number, room in self.unpacked.items() if self.keeps_panels else ():
            source = self.program.operands[number]
            has_gaps = self.job.operands[<int>number].has_gaps
            self.panels[source] = self.panels[source][0], room, has_gaps

    def read_from(self, stored, Py_ssize_t top=0, Py_ssize_t start=0):
        """A vector with a value for each right row, or a block's matrix."""
        self.stored = stored
        self.job.stored_pitch = stored.strides[0] // 8 if stored.ndim == 2 else 0
        self.job.stored = <double*>address(stored) - top * self.job.stored_pitch - start

    def attach(self, str kind, tuple state, bounds=np.inf):
        """`state` lists the fields of the sink's struct. For its `bounds`, see `Sink`."""
        if kind not in self.program.sinks:
            raise ValueError(f"The kernels have no sink {kind!r}")
        self.job.sink = <c.Sink*>PyCapsule_GetPointer(self.program.sinks[kind], "simfuse.sink")
        if not 8 * len(state) == self.job.sink.state_bytes <= sizeof(self.state):
            raise ValueError(f"The sink {kind!r} has no state of {len(state)} fields")
        self.kept.append(state)
        self.job.state = self.state
        fill_fields(self.state, state)
        if (boxes := self.pairs.boxes) is not None:
            self.kept.append(bounds)
            fields = (bounds, 0.0) if isinstance(bounds, np.ndarray) else (None, float(bounds))
            fill_fields(<int64_t*>&self.boxes, (*fields, *boxes[:10], *boxes[11:]))
            self.job.boxes = &self.boxes

    def finish(self, Py_ssize_t top, Py_ssize_t bottom):
        """The sink's last step, for these left rows."""
        with nogil:
            self.job.sink.finish(self.job.state, top, bottom)

    cdef Job inner_job(self, int number):
        if self.inner_jobs is None:
            self.inner_jobs = {}
        if number not in self.inner_jobs:
            inner = Job(self.program.inner(number), self.pairs, self)
            inner.plan_repairs()
            # Another thread may have made one meanwhile, and they are to share its shelves.
            self.inner_jobs.setdefault(number, inner)
        return self.inner_jobs[number]

    cdef plan_repairs(self):
        """What the kernels need to choose how to run this program on a tile's suspects."""
        cdef const c.Instruction* step
        cdef Py_ssize_t number, steps = self.job.instruction_count
        for number in range(self.job.instruction_count):
            step = &self.job.instructions[number]
            self.job.has_repairs |= step.kind == c.REPAIR
            steps += step.span * step.count if step.kind == c.LOOP else 0
        if self.program.calls_python or any(
            [operand.is_lazy or operand.is_sparse for operand in self.program.operands]
        ):
            return
        self.job.has_one_table = self.left is self.right
        self.job.may_shelve = self.n_left > 2 * self.tile_rows
        self.job.start_cost, self.job.pair_cost = STEP_COST * steps, self.program.pair_cost
        self.job.row_cost = GATHER_COST * self.program.row_cost
