# A compiled formula, in the form that the kernels read.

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
