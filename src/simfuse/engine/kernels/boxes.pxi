# Skips the tiles that cannot matter. The right rows lie in the order of a k-d tree, whose node
# n has the children 2n + 1 and 2n + 2, and a box: the least of each column, then the greatest.

cdef enum:
    MOST_ASKING = 8  # left rows that walk the tree together
    DEEPEST = 40

cdef struct Node:
    Py_ssize_t number
    Py_ssize_t start  # its leaves
    Py_ssize_t stop


cdef inline Node child(Node node, int side) noexcept nogil:
    cdef Py_ssize_t middle = (node.start + node.stop) // 2
    if side == 0:
        return Node(2 * node.number + 1, node.start, middle)
    return Node(2 * node.number + 2, middle, node.stop)


cdef inline vec add_gap(int order, vec total, vec x, vec low, vec high) noexcept nogil:
    cdef vec gap = vmax(vmax(low - x, x - high), splat(0))
    if order == 2:
        return vfma(gap, gap, total)
    return total + gap if order == 1 else vmax(gap, total)


cdef inline void measure_children(
    const Boxes* boxes, int order, Py_ssize_t parent, const real* points, real* first,
    real* second,
) noexcept nogil:
    """From each of LANES points to the two boxes: the length, or for order 2 its square."""
    cdef Py_ssize_t k, count = boxes.columns
    cdef const real* box = <const real*>boxes.corners + 2 * count * (2 * parent + 1)
    cdef vec x, one = splat(0), other = splat(0)
    for k in range(count):
        x = load(points + k * boxes.pitch)
        one = add_gap(order, one, x, splat(box[k]), splat(box[count + k]))
        other = add_gap(order, other, x, splat(box[2 * count + k]), splat(box[3 * count + k]))
    store(first, one)
    store(second, other)


cdef inline real reach_of(const Boxes* boxes, Py_ssize_t row) noexcept nogil:
    """The widest gap that could still matter, looked up by the bound's leading bits."""
    cdef const real* bounds = <const real*>boxes.bounds
    cdef Py_ssize_t at = row if boxes.groups == NULL else boxes.groups[row]
    cdef double bound = boxes.offset + (boxes.limit if bounds == NULL else bounds[at])
    cdef uint64_t bits = 0
    if bound > 0:
        memcpy(&bits, &bound, 8)
    cdef real reach = (<const real*>boxes.reaches)[bits >> 48]
    return reach if boxes.groups == NULL else min(reach, (<const real*>boxes.widest)[at])


cdef inline int walk(Workspace* work, int order, Py_ssize_t top) noexcept nogil:
    """Evaluates the selected left rows against the leaves in reach, the nearer ones first."""
    cdef const Boxes* boxes = work.job.boxes
    cdef const real* points = <const real*>boxes.points + top
    cdef Py_ssize_t r, first, height = work.sides[0].count, depth = 1, n = work.job.counts[1]
    cdef Py_ssize_t vectors = (height - 1) // LANES + 1
    cdef real reaches[2 * MOST_ASKING]
    cdef real gaps[DEEPEST][2 * MOST_ASKING]
    cdef Node pending[DEEPEST]
    cdef Node node
    cdef vec x
    cdef unsigned is_near, is_first
    cdef int64_t owner
    for r in range(<Py_ssize_t>(2 * MOST_ASKING)):
        reaches[r], gaps[0][r] = reach_of(boxes, top + r) if r < height else -1, 0
    pending[0] = Node(0, 0, (n - 1) // boxes.leaf_rows + 1)
    while depth:
        depth -= 1
        node, is_near = pending[depth], 0
        for r in range(vectors):
            x = load(gaps[depth] + r * LANES)
            is_near |= lane_bits(at_most(x, load(reaches + r * LANES))) << r * LANES
        owner = -1 if boxes.owners == NULL else boxes.owners[node.number]
        for r in range(height if is_near and owner >= 0 else 0):
            is_near &= ~(<unsigned>(boxes.groups[top + r] == owner) << r)
        if not is_near or (work.job.triangle and node.stop * boxes.leaf_rows <= top + 1):
            continue
        if node.stop - node.start > 1:
            for r in range(vectors):
                measure_children(
                    boxes, order, node.number, points + r * LANES, gaps[depth] + r * LANES,
                    gaps[depth + 1] + r * LANES,
                )
            is_first = gaps[depth][height // 2] <= gaps[depth + 1][height // 2]
            pending[depth + is_first] = child(node, 0)
            pending[depth + 1 - is_first] = child(node, 1)
            for r in range(vectors):
                x = load(gaps[depth] + r * LANES)
                store(gaps[depth] + r * LANES, load(gaps[depth + is_first] + r * LANES))
                store(gaps[depth + is_first] + r * LANES, x)
            depth += 2
            continue
        first = node.start * boxes.leaf_rows
        select_rows(work, RIGHT, first, min(boxes.leaf_rows, n - first), NULL)
        if evaluate(work) < 0:
            return -1
        boxes.visits[top // work.job.tile[0]] += 1
        for r in range(height):
            reaches[r] = reach_of(boxes, top + r)
    return 0


cdef int run_boxes(Workspace* work, Py_ssize_t top, Py_ssize_t bottom) noexcept nogil:
    cdef int status = 0
    while top < bottom and status == 0:
        select_rows(work, LEFT, top, min(work.job.tile[0], bottom - top), NULL)
        if work.job.boxes.order == 2:
            status = walk(work, 2, top)
        else:
            status = walk(work, work.job.boxes.order, top)
        top += work.job.tile[0]
    return status


cdef struct Splitting:
    const real* points  # by row
    Py_ssize_t count
    Py_ssize_t columns
    Py_ssize_t leaf_rows
    int64_t* order
    real* keys  # room for one of each row
    real* corners


cdef inline void enclose(
    const Splitting* tree, Py_ssize_t first, Py_ssize_t last, Py_ssize_t step, real* box
) noexcept nogil:
    cdef Py_ssize_t k, at, columns = tree.columns
    cdef real x, low, high
    for k in range(columns):
        low, high, at = INFINITY, -INFINITY, first
        while at < last:
            x = tree.points[tree.order[at] * columns + k]
            low, high, at = min(low, x), max(high, x), at + step
        box[k], box[columns + k] = low, high


cdef void split_node(const Splitting* tree, Node node, int levels) noexcept nogil:
    """At the median of the column in which a sample of its rows is widest."""
    cdef Py_ssize_t k, at, widest = 0, columns = tree.columns
    cdef Py_ssize_t first = node.start * tree.leaf_rows
    cdef Py_ssize_t last = min(node.stop * tree.leaf_rows, tree.count)
    cdef real* box = tree.corners + 2 * columns * node.number
    if node.stop - node.start == 1:
        enclose(tree, first, last, 1, box)
        return
    enclose(tree, first, last, (last - first) // 24 + 1, box)
    for k in range(columns):
        if box[columns + k] - box[k] > box[columns + widest] - box[widest]:
            widest = k
    for at in range(first, last):
        tree.keys[at] = tree.points[tree.order[at] * columns + widest]
    at = child(node, 0).stop * tree.leaf_rows
    bring_forward(tree.keys + first, tree.order + first, last - first, at - first, False)
    if levels == 1:
        return
    split_node(tree, child(node, 0), levels - 1)
    split_node(tree, child(node, 1), levels - 1)
    cdef const real* low = tree.corners + 2 * columns * (2 * node.number + 1)
    cdef const real* high = low + 2 * columns
    for k in range(columns):
        box[k] = min(low[k], high[k])
        box[columns + k] = max(low[columns + k], high[columns + k])


def split_rows(
    tuple addresses, Py_ssize_t count, Py_ssize_t columns, Py_ssize_t leaf_rows, node,
    int levels,
):
    """Orders a node's rows, and so many `levels` below it. Only a whole tree gets its boxes.

    `addresses` are those of the points, the order, the keys and the corners.
    """
    cdef size_t[4] at = addresses
    cdef Splitting tree = Splitting(
        <real*>at[0], count, columns, leaf_rows, <int64_t*>at[1], <real*>at[2], <real*>at[3]
    )
    cdef Node top = Node(node[0], node[1], node[2])
    with nogil:
        split_node(&tree, top, levels)


cdef int64_t mark_owner(
    const int64_t* groups, Py_ssize_t count, Py_ssize_t leaf_rows, Node node, int64_t* owners
) noexcept nogil:
    cdef Py_ssize_t at
    cdef int64_t owner = groups[node.start * leaf_rows], differing = 0
    if node.stop - node.start == 1:
        for at in range(node.start * leaf_rows, min(node.stop * leaf_rows, count)):
            differing |= groups[at] ^ owner
    else:
        for at in range(2):
            differing |= mark_owner(groups, count, leaf_rows, child(node, at), owners) ^ owner
    owners[node.number] = -1 if differing else owner
    return owners[node.number]


def mark_owners(size_t groups, Py_ssize_t count, Py_ssize_t leaf_rows, size_t owners):
    """Gives each node the group that all its rows are in, or -1. It takes two addresses."""
    cdef Node top = Node(0, 0, (count - 1) // leaf_rows + 1)
    mark_owner(<const int64_t*>groups, count, leaf_rows, top, <int64_t*>owners)
