"""Cuts a job into blocks of a few milliseconds, and runs them on threads."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Iterator
from typing import Any, ClassVar, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from simfuse.engine.driver import Job, Program, Worker
from simfuse.engine.progress import progress_bar
from simfuse.engine.threads import count_workers, run_tasks
from simfuse.options import Options

# In nanoseconds, by the compiler's estimate.
WORTH_A_THREAD = 120e3
SHORTEST_BLOCK, LONGEST_BLOCK = 40e3, 4e6
# A right side that costs more to pack than this has outgrown the cache, with about 8 MB. Blocks
# then have so many rows, which share each fetch.
CACHED_PACKING, TALL_BLOCK = 250e3, 256


Indices: TypeAlias = NDArray[np.int64]


class Panels(dict[Any, Any]):
    """By operand, what jobs have made of a `table` that is kept as their right side."""

    def __init__(self, table: Any, are_packed: bool = True) -> None:
        self.table, self.are_packed = table, are_packed


class Boxes(NamedTuple):
    """Skips the tiles whose rows lie too far apart: see boxes.pxi. Reals are the program's."""

    corners: NDArray[Any]  # of the right rows' tree
    points: NDArray[Any]  # of the left rows: `columns` x `pitch`, with room for a last vector
    reaches: NDArray[Any]  # by the leading 16 bits of a bound plus the `offset`
    visits: Indices  # gets the leaves that each tile of left rows has met
    offset: float
    order: int  # of the length: 1, 2, or 0 for the maximum
    leaf_rows: int  # a multiple of a panel and of the register tile
    height: int  # of a tile: 4 or 8
    columns: int
    pitch: int
    leaves_in_reach: float  # about, to size the blocks
    # If the sink has its bounds by group, and wants no pair within one:
    groups: Indices | None = None  # of each left row
    owners: Indices | None = None  # for each node, the group that all its rows are in, or -1
    widest: NDArray[Any] | None = None  # for each group, a reach that is not rounded up


class Pairs(NamedTuple):
    """What a job runs on: each left row with each right row, or the pairs i < j of `left`."""

    program: Program
    bindings: Any
    left: Any
    right: Any = None
    panels: Panels | None = None
    # The rest is for searches and clusterings.
    own: Indices | None = None  # for each left row, a right row to leave out
    # Left row i is held only against the right rows candidates[starts[i] : starts[i + 1]].
    starts: Indices | None = None
    candidates: Indices | None = None
    barred: tuple[Any, Any] = (None, None)  # masks of rows that a search passes over
    boxes: Boxes | None = None
    # For each side, the row at each position, in a rectangle. It may change between blocks.
    listed: tuple[Indices | None, Indices | None] = (None, None)

    @property
    def rows(self) -> Any:
        return self.left if self.right is None else self.right

    def job(self) -> Job:
        return Job(self.program, self)


class Block(NamedTuple):
    top: int
    bottom: int
    start: int
    stop: int


class Sink:
    """Receives a job's tiles. It begins with a `state`, which all threads share; its kernel
    takes each tile; and `merge` gets what that has found in each block, in their order."""

    kind: ClassVar[str]  # as the kernel registered it
    label = ""  # of the progress bar
    state: tuple[Any, ...]  # the fields of the kernel's struct
    bounds: Any = np.inf  # no greater value matters to it: for all left rows, or for each

    def blocks(self, job: Job, threads: int) -> Iterable[Block]:
        return cut(job, 0, job.n_left, 2 * threads - 1)

    def digest(self, block: tuple[int, int, int, int], part: memoryview) -> Any:
        """What to merge, if anything. It runs on the block's thread, which reuses `part`."""
        return bytes(part)

    def merge(self, part: Any) -> None:
        raise NotImplementedError


# For each row, the first column and the one past the last that it needs. Both only rise.
Reach: TypeAlias = tuple[NDArray[Any], NDArray[Any]]


def pairs_in(job: Job, block: tuple[int, int, int, int]) -> int:
    top, bottom, start, stop = block
    if not job.triangle:
        return (bottom - top) * (stop - start)

    def before(column: int) -> int:
        rows = max(min(bottom, column) - top, 0)
        return rows * (column - top) - rows * (rows + 1) // 2

    return before(stop) - before(start)


def cut(
    job: Job,
    top: int,
    bottom: int,
    shares: int,
    shrink: bool = True,
    reach: Reach | None = None,
) -> Iterator[Block]:
    """Blocks in the order of the result. If they `shrink`, threads finish together."""
    if job.goes_by_row:
        size = min(max(job.duration / shares, SHORTEST_BLOCK), LONGEST_BLOCK)
        step = (
            int(job.n_left * size / (job.duration + 1)) // job.tile_rows + 1
        ) * job.tile_rows
        yield from (
            Block(i, min(i + step, bottom), 0, job.n_right) for i in range(top, bottom, step)
        )
        return
    cost = job.pair_cost + job.program.row_cost / max(min(job.n_left, job.n_right, 64), 1)
    remaining = pairs_in(job, (top, bottom, 0, job.n_right))
    is_tall = reach is None and job.n_right * job.program.row_cost > CACHED_PACKING
    fewest = max(is_tall * TALL_BLOCK // job.tile_rows, 1)

    def next_size() -> int:
        return int(min(max(remaining * cost / shares, SHORTEST_BLOCK), LONGEST_BLOCK) / cost)

    while top < bottom:
        start = max(top + 1 if job.triangle else 0, 0 if reach is None else int(reach[0][top]))
        start -= start % job.panel_rows
        tiles = next_size() // max(job.n_right - start, 1) // job.tile_rows
        height = min(max(tiles, fewest) * job.tile_rows, bottom - top)
        end = job.n_right if reach is None else int(reach[1][top + height - 1])
        while start < end:
            tiles = next_size() // height // job.tile_columns + 1
            stop = min(start + tiles * job.tile_columns, end)
            yield (block := Block(top, top + height, start, stop))
            remaining -= shrink * pairs_in(job, block)
            start = stop
        top += height


def pack_right_side(job: Job, threads: int) -> None:
    """Packs it once for all tiles. Otherwise each tile packs what it needs, in cache."""
    if not job.make_resident():
        return
    duration = job.n_right * job.program.row_cost
    if duration < 3 * WORTH_A_THREAD:
        job.pack(0, job.n_right)
        return job.share_panels()
    rows = int(min(duration / threads, LONGEST_BLOCK) / job.program.row_cost)
    rows += job.panel_rows - rows % job.panel_rows
    run_tasks(
        range(0, job.n_right, rows),
        lambda: lambda start: job.pack(start, min(start + rows, job.n_right)),
        threads,
    )
    job.share_panels()


def pack_ahead(job: Job, options: Options) -> int:
    """Packs what is worth packing ahead. Returns the threads to use."""
    program, duration, threads = job.program, job.duration, 1
    # A user's functions would only queue for the interpreter, and need not be thread-safe.
    if duration > 2 * WORTH_A_THREAD and not program.calls_python:
        threads = min(count_workers(options.workers), int(duration / WORTH_A_THREAD))
    is_reused = job.n_left > 2 * job.tile_rows or (job.triangle and program.row_cost > 20)
    if job.candidate_count < 0 and (is_reused or job.has_panels_to_keep()):
        pack_right_side(job, threads)
    return threads


def run_blocks(
    job: Job,
    sink: Sink,
    blocks: Iterable[Block],
    threads: int,
    advance: Callable[[int], None] | None,
) -> None:
    """`advance` gets the pairs of each block."""
    early: dict[int, Any] = {}  # the parts that are done before an earlier one
    merged, lock = 0, threading.Lock()

    def start_worker() -> Callable[[tuple[int, Block]], None]:
        worker = Worker(job)

        def perform(task: tuple[int, Block]) -> None:
            nonlocal merged
            early[task[0]] = sink.digest(task[1], worker.run(*task[1]))
            with lock:
                while merged in early:
                    if part := early.pop(merged):
                        sink.merge(part)
                    merged += 1
            if advance is not None:
                advance(pairs_in(job, task[1]))

        return perform

    threads = min(threads, len(blocks)) if isinstance(blocks, list) else threads
    run_tasks(enumerate(blocks), start_worker, threads)


def run(job: Job, sink: Sink, options: Options, is_cut: bool = False) -> None:
    """Unless it `is_cut`, a short job is one block."""
    job.attach(sink.kind, sink.state, sink.bounds)
    if job.pair_count == 0:
        return
    is_short = job.duration <= SHORTEST_BLOCK and not is_cut
    if is_short and not (job.has_panels_to_keep() or options.progress):
        # Stricter than in `pack_ahead`, since here the call to pack is a cost that shows.
        is_reused = job.n_left > 6 * job.tile_rows or (
            job.triangle and job.program.row_cost > 50
        )
        if is_reused and job.candidate_count < 0:
            pack_right_side(job, 1)
        worker, block = Worker(job), (0, job.n_left, 0, job.n_right)
        if part := sink.digest(block, worker.run(*block)):
            sink.merge(part)
        return
    threads, pairs = pack_ahead(job, options), job.pair_count
    # Short jobs are one block with or without a bar, since a sum depends on its blocks.
    blocks = [Block(0, job.n_left, 0, job.n_right)] if is_short else sink.blocks(job, threads)
    if options.progress and isinstance(blocks, list):
        pairs = sum(pairs_in(job, block) for block in blocks)
    with progress_bar(pairs, options.progress, sink.label) as advance:
        run_blocks(job, sink, blocks, threads, advance if options.progress else None)
