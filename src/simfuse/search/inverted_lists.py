"""Skips the pairs of sparse rows that share no column, or only common ones.

A query walks its columns' lists of rows, the shortest first, and leaves out the long ones once
they cannot lift a row past the limit or the k-th best (Turtle and Flood 1995; Bayardo, Ma and
Srikant 2007). The measure's own program scores the rows that the walk proposes.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from simfuse.engine import memory
from simfuse.engine.postings import as_arrays
from simfuse.engine.progress import progress_bar
from simfuse.engine.schedule import Indices, Pairs, Panels
from simfuse.engine.sinks.nearest import nearest
from simfuse.engine.sinks.store import store
from simfuse.engine.sinks.within import Growth, within
from simfuse.engine.threads import count_workers, run_tasks
from simfuse.inputs.arrays.compressed import Sparse
from simfuse.measures.embedding import PRODUCT, as_points
from simfuse.measures.score import Overlap
from simfuse.measures.terms.columns import WORDS_PER_CELL, are_dear_as_bits
from simfuse.options import FLOAT32, ONE_THREAD, Options
from simfuse.search.task import Best, Found, Task
from simfuse.search.walking import Walker, read_cells

FEWEST_QUERIES = 16  # to pay for lists that are not kept
RESCORING_COST = 32  # of a candidate, in pairs of the plain loop
SAMPLE = 32
PAIR_COST = 8.0  # nanoseconds in the plain loop, for rows that share few cells
# In nanoseconds. Each block starts a job, and holds the interpreter's lock for that.
SHORTEST_BLOCK, LONGEST_BLOCK = 1e6, 16e6
# Takes the pairs of some queries, their numbers, and the options to score them with.
Deliver = Callable[[Pairs, Indices, Options], None]


class Lists(NamedTuple):
    by_row: tuple[NDArray[Any], ...]  # starts, places and values
    by_column: tuple[NDArray[Any], ...]
    greatest: NDArray[np.float32]  # magnitude in each column
    sizes: NDArray[np.float64]
    order: NDArray[np.int32]  # of the rows, for a query with which they share nothing
    used: NDArray[Any] | None  # the columns, if the others are left out; then one past all
    idle: list[Walker]  # a thread takes one out while it walks


class Queries(NamedTuple):
    starts: Indices
    places: Indices
    values: NDArray[np.float32]
    sizes: NDArray[np.float64]
    own: Indices | None
    is_triangle: bool


def find_best(task: Task, k: int) -> Best | None:
    n, parts = task.pairs.left.shape[0], []
    if k > task.pairs.rows.shape[0] // 16 or (walk := Walk.of(task, k)) is None:
        return None

    def deliver(pairs: Pairs, numbers: Indices, options: Options) -> None:
        parts.append((numbers, nearest(pairs, k, options, task.limit)))

    if n > 1:
        memory.check_room(
            32 * n * k, "Ask for fewer neighbours (k), or fewer queries at a time."
        )
    if not walk.run(deliver):
        return None
    if len(parts) == 1:
        return parts[0][1]
    values, indices = np.empty((n, k)), np.empty((n, k), np.int64)
    for numbers, best in parts:  # the crowded queries come again at the end
        values[numbers], indices[numbers] = best
    return values, indices


def find_within(task: Task) -> Found | None:
    found: Found = []
    growth = Growth()

    def deliver(pairs: Pairs, numbers: Indices, options: Options) -> None:
        for part in within(pairs, task.limit, options):
            part["row"] = numbers[part["row"]]
            is_twice = task.pairs.right is None and pairs.candidates is None
            found.append(part[part["row"] < part["column"]] if is_twice else part)
            growth.add(part.nbytes)

    walk = Walk.of(task, 0)
    return found if walk is not None and walk.run(deliver) else None


class Walk(NamedTuple):
    task: Task
    lists: Lists
    queries: Queries
    overlap: Overlap
    least: float  # key
    k: int  # or 0, for all within the limit
    crowded: list[int]  # the queries with too many candidates, which the plain loop takes

    @classmethod
    def of(cls, task: Task, k: int) -> Walk | None:
        pairs = task.pairs
        left, rows, n = pairs.left, pairs.rows, pairs.left.shape[0]
        if not (
            isinstance(getattr(rows, "values", None), Sparse)
            and left.storage == rows.storage == "sparse"
            and not (has_gaps(pairs) and task.options.nan_policy == "omit")
            and not rows.values.are_parallel  # float32 would not tell them apart
            and n >= (1 if task.is_kept else FEWEST_QUERIES)
            and pairs.barred[0] is None is pairs.barred[1]
            and (overlap := task.keep(("overlap", pairs.program), lambda: overlap_of(task)))
        ):
            return None
        is_counted = overlap.cells in ("truth", "ones") and n >= FEWEST_QUERIES
        if is_counted and not are_dear_as_bits((left, rows), WORDS_PER_CELL / 4):
            return None
        least = -np.inf
        if task.limit < np.inf:
            offset = pairs.bindings.score.offset if task.plan.similarity else 0
            least = float(overlap.least(task.limit + offset))
        rounding = 1e-6 if task.options.dtype == FLOAT32 else 1e-14
        if k == 0 and least <= {"sum": 0, "gap": -np.inf}.get(overlap.form, rounding):
            return None  # rows that share nothing match too
        kind = "lists", overlap.form, overlap.is_min, overlap.cells
        lists = task.keep(kind, lambda: make_lists(rows.values, overlap))
        if lists is None or (cells := cells_of(left.values, overlap)) is None:
            return None
        starts, places, values, sizes = cells
        if lists.used is not None:
            nearby = lists.used.searchsorted(places)
            places = np.where(lists.used[nearby] == places, nearby, len(lists.used) - 1)
        own = np.arange(n) if pairs.right is None else pairs.own
        queries = Queries(starts, places, values, sizes, own, pairs.right is None)
        if not task.is_kept:  # the blocks' jobs share what they make of the rows
            task = task._replace(pairs=pairs._replace(panels=Panels(rows)))
        return cls(task, lists, queries, overlap, least, k, [])

    def propose(self, numbers: range) -> tuple[Indices, Indices, list[int], int]:
        """As `Walker.propose`, and the work that it took."""
        try:
            walker = self.lists.idle.pop()
        except IndexError:
            walker = Walker(self.lists, self.overlap.is_min)
        most = len(self.lists.sizes) // RESCORING_COST + 4 * self.k + 64
        found = walker.propose(self.queries, self.overlap, self.least, self.k, most, numbers)
        work = walker.work
        self.lists.idle.append(walker)
        return *found, work

    def advance(self, top: int, bottom: int, deliver: Deliver, options: Options) -> int:
        """Delivers the queries from `top` on, as many as fit. Returns the next."""
        pairs, (starts, candidates, crowded, _) = (
            self.task.pairs,
            self.propose(range(top, bottom)),
        )
        numbers = np.arange(top, top + len(starts) - 1)
        if len(numbers) == pairs.left.shape[0] and pairs.right is not None:
            deliver(pairs._replace(starts=starts, candidates=candidates), numbers, options)
        else:
            deliver(self.task.subset(numbers, starts, candidates), numbers, options)
        self.crowded.extend(crowded)
        return top + len(numbers)

    def run(self, deliver: Deliver) -> bool:
        """Whether it has paid. If not, nothing is delivered."""
        pairs, options, n = self.task.pairs, self.task.options, len(self.queries.sizes)
        if n == 1 and not options.progress:
            self.advance(0, 1, deliver, options)
        else:
            starts, _, crowded, work = self.propose(range(0, n, max(n // SAMPLE, 8)))
            if 2 * len(crowded) >= len(starts):
                return False
            duration = work * n / (len(starts) - 1)
            rows = pairs.rows.values  # the plain loop has their full columns at little cost
            if len(rows.full_columns) and duration > PAIR_COST * n * len(rows):
                return False
            threads = min(count_workers(options.workers), int(duration / SHORTEST_BLOCK) + 1)
            step = int(n * min(1 / threads, LONGEST_BLOCK / duration)) + 1
            total = n * (n - 1) // 2 if pairs.right is None else n * pairs.rows.shape[0]
            alone = options._replace(workers=1, progress=False)

            def perform(top: int) -> None:
                at, bottom = top, min(top + step, n)
                while at < bottom:
                    at = self.advance(at, bottom, deliver, alone)
                report(total * bottom // n - total * top // n)

            with progress_bar(total, options.progress) as report:
                run_tasks(range(0, n, step), lambda: perform, threads)
        if self.crowded:
            numbers = np.sort(self.crowded)
            deliver(self.task.subset(numbers), numbers, options._replace(progress=False))
        return True


def has_gaps(pairs: Pairs) -> bool:
    return pairs.left.values.has_gaps or pairs.rows.values.has_gaps


def cells_of(rows: Sparse, overlap: Overlap) -> tuple[Indices, Indices, Any, Any] | None:
    """The rows' starts, places, values and sizes, if the walk can take them."""
    matrix = rows.without_gapped_rows()  # which are nobody's neighbours
    starts, places, values = as_arrays(matrix.indptr, matrix.indices, matrix.data)
    if overlap.cells == "ones" and not (values == 1).all():
        return None
    values = np.ones(len(values)) if overlap.cells == "truth" else values
    cells = read_cells(starts, values, overlap.form, overlap.is_min)
    return cells and (starts, places, *cells)


def make_lists(rows: Sparse, overlap: Overlap) -> Lists | None:
    matrix = rows.matrix
    if matrix.nnz >= 2**31 or (cells := cells_of(rows, overlap)) is None or not len(cells[1]):
        return None
    (starts, places, values, sizes), (n, width), used = cells, matrix.shape, None
    if width > 4 * matrix.nnz:  # hashed features, say
        used, places = np.unique(places, return_inverse=True)
        used, width = np.append(used, width), len(used) + 1
    places = np.ascontiguousarray(places, np.int32)
    lists = type(matrix)((values, places, starts.astype(np.int32)), (n, width)).tocsc()
    greatest = np.zeros(width, np.float32)
    np.maximum.at(greatest, places, np.abs(values))
    turns = sizes if overlap.form == "gap" else (sizes == 0).astype(np.float64)
    if rows.has_gaps:  # last in the order, and under "gap" infinitely far
        turns[np.diff(rows.gaps.starts) > 0] = np.inf
    order = np.argsort(turns, kind="stable")
    by_column = lists.indptr.astype(np.int64), lists.indices.astype(np.int32), lists.data
    return Lists(
        (starts, places, values), by_column, greatest, sizes, order.astype(np.int32), used, []
    )


def overlap_of(task: Task) -> Overlap | None:
    """From the formula's own declaration, or else its traits or its embedding."""
    facts, traits = task.pairs.bindings, task.plan.traits
    score = facts.score
    if score.overlap is not None and score.overlap.of is score.distance:
        return score.overlap
    if traits.grows_with_overlap and traits.is_count_ratio:
        return of_counts(task)
    embedding = facts.of(score.embedding)
    if embedding is None or embedding.points is not as_points or score.shortfall is not None:
        return None
    p, length = embedding.p, embedding.length
    if p == PRODUCT:
        return Overlap("sum", np.negative) if length is np.asarray else None
    # Without a similarity the distance is a power of the length. Beyond the first two powers,
    # rounding would make ties of lengths that the walk tells apart.
    if p in (1, 2) and score.similarity is None and 1.4 < length(2.0) / length(1.0) < 2.1:

        @np.errstate(over="ignore")
        def least(distance: float) -> float:
            return -0.5 * np.float64(length(distance)) ** p

        return Overlap("gap", least, is_min=p == 1, shares=(0.5, 0.5))
    return None


def of_counts(task: Task) -> Overlap | None:
    """If a ratio of linear forms is a / (a + u b + v c). A few rows settle that."""
    from scipy.sparse import csr_array

    pairs, width = task.pairs, task.pairs.rows.shape[1]
    if width < 8:
        return None
    truth = np.unpackbits(np.array([[1], [3], [7], [14], [61], [240], [255]], np.uint8), axis=1)

    def distances(cell: float) -> NDArray[Any]:
        (matrix := csr_array(truth * cell)).resize(len(truth), width)
        rows = pairs.rows._replace(values=Sparse(matrix, "sparse"), shape=matrix.shape)
        found = np.empty((len(truth), len(truth)))
        store(Pairs(pairs.program, pairs.bindings, rows, rows), found, ONE_THREAD)
        return found + task.plan.similarity

    found, a, ones = distances(1.0), truth @ truth.T, truth.sum(axis=1)
    if not (0.01 < found[1, 0] < 0.99 and 0.01 < found[0, 1] < 0.99):
        return None
    u, v = (float(distance / (1 - distance)) for distance in (found[1, 0], found[0, 1]))
    apart = u * (ones[:, None] - a) + v * (ones - a)
    if not np.allclose(found, apart / (a + apart), 0, 1e-13):
        return None
    cells = "truth" if np.array_equal(found, distances(0.5)) else "ones"
    return Overlap.ratio(True, u, v)._replace(cells=cells)
