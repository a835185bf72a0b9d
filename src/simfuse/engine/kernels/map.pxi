# Applies one operation to whole registers.

cdef struct MapTask:
    View target
    View arguments[3]
    Py_ssize_t rows
    Py_ssize_t vectors


cdef inline void map_vectors(
    int op, real* target, const real* x, const real* y, const real* z, const MapTask* task,
    Py_ssize_t count,
) noexcept nogil:
    cdef Py_ssize_t c
    for c in range(count):
        store(target + c * LANES, operate(
            op,
            load(x + c * task.arguments[0].vector_step),
            load(y + c * task.arguments[1].vector_step),
            load(z + c * task.arguments[2].vector_step),
        ))


cdef inline void map_with(int op, void* context) noexcept nogil:
    cdef MapTask task = (<MapTask*>context)[0]
    cdef View x = task.arguments[0], y = task.arguments[1], z = task.arguments[2]
    cdef const real* xs
    cdef const real* ys
    cdef const real* zs
    cdef real* target
    cdef Py_ssize_t r, _
    if op > WHERE:
        return
    for r in range(task.rows):
        target = task.target.data + r * task.target.row_step
        xs, ys, zs = x.data + r * x.row_step, y.data + r * y.row_step, z.data + r * z.row_step
        for _ in range(<size_t>task.vectors // 4):
            map_vectors(op, target, xs, ys, zs, &task, 4)
            target += 4 * LANES
            xs, ys, zs = xs + 4 * x.vector_step, ys + 4 * y.vector_step, zs + 4 * z.vector_step
        map_vectors(op, target, xs, ys, zs, &task, <size_t>task.vectors % 4)


cdef inline MapTask map_task(Workspace* work, const Instruction* step) noexcept nogil:
    cdef MapTask task
    cdef int a
    for a in range(3):
        task.arguments[a] = view(work, step.arguments[a if step.arguments[a] >= 0 else 0])
    task.target = claim(work, step)
    task.rows = work.sides[0].count if step.shape & BY_ROW else 1
    task.vectors = (work.sides[1].count - 1) // LANES + 1 if step.shape & BY_COLUMN else 1
    return task


cdef void map_tile(Workspace* work, const Instruction* step) noexcept nogil:
    cdef MapTask task = map_task(work, step)
    specialise(map_with, step.op, &task)
