"""Screens narrow rows by boxes.

The rows are put in the order of a k-d tree, whose leaves are runs of panels. Queries that lie
near each other walk it together, and the one loop runs on the leaves that one of them needs.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from simfuse.engine import isa
from simfuse.engine.expression import Floats
from simfuse.engine.schedule import Boxes, Indices, Pairs, Panels
from simfuse.engine.sinks.nearest import Labels, nearest
from simfuse.engine.sinks.within import within
from simfuse.engine.threads import count_workers, run_tasks
from simfuse.measures.embedding import PRODUCT, Embedding
from simfuse.search.task import Best, Found, Task, has_only_gaps

MOST_COLUMNS = 23
PROBE = 32  # tiles of queries that show whether it pays
# Nanoseconds: to sort a row into the tree, to reach a leaf, and for a call.
SORTING, VISITING, CALLING = 150.0, 150.0, 60e3


def in_tree_order(
    points: Floats, leaf_rows: int, workers: int | None
) -> tuple[Indices, Floats]:
    """The rows without a NaN, and for each node its lower and its upper corner."""
    order = np.flatnonzero(~np.isnan(np.einsum("ij->i", points)))
    leaves, count = -(-len(order) // leaf_rows), points.shape[1]
    corners, keys = np.zeros((2 << (leaves - 1).bit_length(), 2, count)), np.empty(len(order))
    addresses = tuple(array.ctypes.data for array in (points, order, keys, corners))

    def split(node: tuple[int, int, int], levels: int = -1) -> None:
        isa.kernels().split_rows(addresses, len(order), count, leaf_rows, node, levels)

    if leaves > 256:
        split((0, 0, leaves), 1)
        halves = [(1, 0, leaves // 2), (2, leaves // 2, leaves)]
        run_tasks(halves, lambda: split, count_workers(workers))
        corners[0] = corners[1:3, 0].min(axis=0), corners[1:3, 1].max(axis=0)
    elif leaves:
        split((0, 0, leaves))
    return order, corners


@np.errstate(all="ignore")
def points_of(rows: Any, embedding: Embedding) -> Floats | None:
    """None if some are too large for the gaps between them."""
    points = np.ascontiguousarray(embedding.points(rows.values))
    least, greatest = points.min(initial=0), points.max(initial=0)
    if np.isnan(least):
        if not has_only_gaps(rows.values, points.sum(axis=1)):
            return None
        least, greatest = (
            extreme.reduce(points, None, initial=0) for extreme in (np.fmin, np.fmax)
        )
    return points if least > -1e37 and greatest < 1e37 else None


class Tree(NamedTuple):
    order: Indices
    panels: Panels  # of the rows in that order
    corners: NDArray[Any]
    leaf_rows: int

    @classmethod
    def of(cls, task: Task, embedding: Embedding) -> Tree | None:
        rows, dtype = task.pairs.rows, task.pairs.program.dtype
        if (points := points_of(rows, embedding)) is None:
            return None
        kernels, count = isa.kernels(dtype.itemsize == 4), points.shape[1]
        leaf_rows = max(
            16 if count <= 3 else 32 if count <= 6 else 64, kernels.register_tile[1]
        )
        order, corners = in_tree_order(points, leaf_rows, task.options.workers)
        if len(order) == 0:
            return None
        return cls(
            order, Panels(rows.take(order)), corners.astype(dtype, copy=False), leaf_rows
        )

    @np.errstate(all="ignore")
    def reaches(self, task: Task, embedding: Embedding, offset: float) -> NDArray[Any]:
        """By the 16 leading bits of a bound plus the offset, the widest gap that matters."""
        edges = (np.minimum(np.arange(1, 0x7FF2, dtype=np.uint64), 0x7FF0) << 48).view(
            np.float64
        )
        return self.widest_gaps(task, embedding, edges - offset)

    @np.errstate(all="ignore")
    def widest_gaps(self, task: Task, embedding: Embedding, bounds: Floats) -> NDArray[Any]:
        """In the units of the kernel, which may be squares."""
        limits, count = np.finfo(self.corners.dtype), self.corners.shape[2]
        # A query's point errs by no more than a row's does, and a share of the gap.
        share = embedding.error and (embedding.error + float(limits.eps)) * count
        error = 2 * share * float(np.abs(self.corners[0]).max())
        lengths = task.length(embedding, bounds) * (1 + share) + error
        return (lengths ** (2 if 1 < embedding.p <= 2 else 1) + limits.tiny).astype(
            limits.dtype
        )

    def owners(self, groups: Indices) -> Indices:
        """For each node, the one of its rows' `groups` if they share it, or -1."""
        owners = np.empty(len(self.corners), np.int64)
        isa.kernels().mark_owners(
            groups.ctypes.data, len(groups), self.leaf_rows, owners.ctypes.data
        )
        return owners


class Walk(NamedTuple):
    """The queries of one task, in an order of their own."""

    task: Task
    tree: Tree
    queries: Indices
    pairs: Pairs

    @classmethod
    def of(cls, task: Task, k: int, is_triangle: bool = False) -> Walk | None:
        if not 0 < task.pairs.rows.shape[1] <= MOST_COLUMNS or not saves_time(task, k):
            return None
        if (embedding := task.embedding) is None or embedding.p == PRODUCT:
            return None
        pairs, dtype = task.pairs, task.pairs.program.dtype
        tree = task.keep(("boxes", dtype, isa.name), lambda: Tree.of(task, embedding))
        if tree is None:
            return None
        rows, count = tree.panels.table, tree.corners.shape[2]
        left, queries = (rows, tree.order) if pairs.right is None else (pairs.left, None)
        if (points := points_of(left, embedding)) is None:
            return None
        # Queries that are fewer than the rows lie farther apart, and share fewer leaves.
        height = 8 if count <= 6 and 2 * len(points) > len(tree.order) else 4
        if queries is None:
            queries = in_tree_order(points, height, task.options.workers)[0]
            left, points = left.take(queries), points[queries]
        by_column = np.zeros((count, len(points) + 32), dtype)
        by_column[:, : len(points)] = points.T
        offset = float(task.plan.similarity)
        key = ("reaches", dtype, offset)
        reaches = task.keep(key, lambda: tree.reaches(task, embedding, offset))
        order = 1 if embedding.p == 1 else 2 if embedding.p <= 2 else 0
        visits = np.zeros(len(points) // height + 1, np.int64)
        arrays = (tree.corners, by_column, reaches, visits)
        boxes = Boxes(
            *arrays, offset, order, tree.leaf_rows, height, count, len(by_column.T), 30.0
        )
        own = np.arange(len(points)) if pairs.right is None else None
        right, own = (None, None) if is_triangle else (rows, own)
        return cls(
            task, tree, queries, Pairs(*pairs[:2], left, right, tree.panels, own, boxes=boxes)
        )

    def sample(self) -> Pairs:
        boxes, m = self.pairs.boxes, len(self.queries)
        assert boxes is not None
        tops = np.linspace(0, m // boxes.height - 1, PROBE).astype(np.int64) * boxes.height
        return self.some((tops[:, None] + np.arange(boxes.height)).ravel())

    def some(self, chosen: Indices) -> Pairs:
        """The queries at these positions."""
        pairs, boxes = self.pairs, self.pairs.boxes
        assert boxes is not None
        points = boxes.points.take(np.append(chosen, np.zeros(32, np.int64)), axis=1)
        visits = np.zeros(-(-len(chosen) // boxes.height), np.int64)
        boxes = boxes._replace(points=points, pitch=points.shape[1], visits=visits)
        own = None if pairs.own is None else chosen
        return pairs._replace(
            left=pairs.left.take(chosen), right=pairs.rows, own=own, boxes=boxes
        )

    def probed(self, run: Any) -> Pairs | None:
        """Its pairs, unless a sample of them shows that the plain loop is quicker."""
        boxes, program = self.pairs.boxes, self.pairs.program
        assert boxes is not None
        if len(self.queries) < 8 * PROBE * boxes.height:
            return self.pairs
        sample = self.sample()
        run(sample, self.task.options._replace(workers=1, progress=False))
        assert sample.boxes is not None
        leaves = float(sample.boxes.visits.mean())
        cost = leaves * (boxes.leaf_rows * program.pair_cost + VISITING / boxes.height)
        is_halved = self.task.pairs.right is None is not self.pairs.right
        if 1.2 * cost > len(self.tree.order) * program.pair_cost / (1 + is_halved):
            return None
        return self.pairs._replace(boxes=boxes._replace(leaves_in_reach=2 * leaves))


def saves_time(task: Task, k: int) -> bool:
    """As far as the shapes tell, for rows that fill their columns evenly."""
    pairs, (n, count), m = task.pairs, task.pairs.rows.shape, task.pairs.left.shape[0]
    plain = m * n * pairs.program.pair_cost / (2 if pairs.right is None else 1)
    sorting = m * SORTING + (CALLING if task.is_kept else n * SORTING + 20 * CALLING)
    is_unprobed = m < 8 * PROBE * 8
    if 16 * k > n or (is_unprobed and 2.0**count * 40 * (1 + k / 30) > n):
        return False
    return sorting * min(max(count - 3.5, 1.5), 8) < plain + n * pairs.program.row_cost


def find_best(task: Task, k: int) -> Best | None:
    if (walk := Walk.of(task, k)) is None:
        return None
    m, n = task.pairs.left.shape[0], task.pairs.rows.shape[0]
    pairs = walk.probed(lambda sample, options: nearest(sample, k, options, task.limit))
    labels = Labels(walk.queries, walk.tree.order, m, n)
    return pairs and nearest(pairs, k, task.options, task.limit, labels)


def find_within(task: Task) -> Found | None:
    if (walk := Walk.of(task, 0, task.pairs.right is None)) is None:
        return None
    if (
        pairs := walk.probed(lambda sample, options: within(sample, task.limit, options))
    ) is None:
        return None
    found = within(pairs, task.limit, task.options)
    for part in found:
        part["row"], part["column"] = walk.queries[part["row"]], walk.tree.order[part["column"]]
    return found
