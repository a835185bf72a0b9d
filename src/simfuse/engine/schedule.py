"""Cuts a job into blocks of a few milliseconds, and runs them on threads."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple, TypeAlias

from numpy.typing import NDArray

from simfuse.engine.driver import Job, Worker
from simfuse.engine.progress import progress_bar
from simfuse.engine.threads import count_workers, run_tasks

# In nanoseconds, by the compiler's estimate.
WORTH_A_THREAD = 120e3
SHORTEST_BLOCK, LONGEST_BLOCK = 40e3, 4e6


class Options(NamedTuple):
    workers: int | None = None
    progress: bool = False


class Block(NamedTuple):
    top: int
    bottom: int
    start: int
    stop: int


Collect: TypeAlias = Callable[[Block, Any], None]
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
    cost = job.pair_cost + job.program.row_cost / max(min(job.n_left, job.n_right, 64), 1)
    remaining = pairs_in(job, (top, bottom, 0, job.n_right))

    def next_size() -> int:
        return int(min(max(remaining * cost / shares, SHORTEST_BLOCK), LONGEST_BLOCK) / cost)

    while top < bottom:
        start = max(top + 1 if job.triangle else 0, 0 if reach is None else int(reach[0][top]))
        start -= start % job.panel_rows
        tiles = next_size() // max(job.n_right - start, 1) // job.tile_rows
        height = min(max(tiles, 1) * job.tile_rows, bottom - top)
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
    job.make_resident()
    duration = job.n_right * job.program.row_cost
    if duration < 3 * WORTH_A_THREAD:
        job.pack(0, job.n_right)
        return
    rows = int(min(duration / threads, LONGEST_BLOCK) / job.program.row_cost)
    rows += job.panel_rows - rows % job.panel_rows
    run_tasks(
        range(0, job.n_right, rows),
        lambda: lambda start: job.pack(start, min(start + rows, job.n_right)),
        threads,
    )


def prepare(job: Job, options: Options) -> int:
    """Packs what is worth packing ahead. Returns the threads to use, or 0 for a tiny job."""
    program, n_left, n_right = job.program, job.n_left, job.n_right
    duration = job.pairs * job.pair_cost + (n_left + n_right) * program.row_cost
    # A user's functions would only queue for the interpreter, and need not be thread-safe.
    threads = int(duration > SHORTEST_BLOCK)
    if duration > 2 * WORTH_A_THREAD and not program.calls_python:
        threads = min(count_workers(options.workers), int(duration / WORTH_A_THREAD))
    if n_left > 2 * job.tile_rows or (job.triangle and program.row_cost > 20):
        pack_right_side(job, max(threads, 1))
    return threads


def run_blocks(
    job: Job,
    blocks: Iterable[Block],
    threads: int,
    collect: Collect | None,
    advance: Callable[[int], None] | None,
) -> None:
    """`collect` gets what the sink found in each block, and `advance` its pairs."""

    def start_worker() -> Callable[[Block], None]:
        worker = Worker(job)

        def perform(block: Block) -> None:
            found = worker.run(*block)
            if collect is not None:
                collect(block, found)
            if advance is not None:
                advance(pairs_in(job, block))

        return perform

    run_tasks(blocks, start_worker, threads)


def run(
    job: Job,
    options: Options,
    collect: Collect | None = None,
    plan: Callable[[int], list[Block]] | None = None,
) -> None:
    """Evaluates every pair, or the blocks that `plan` makes for so many threads."""
    if job.pairs == 0:
        return
    threads = prepare(job, options)
    if not (threads or collect or options.progress):
        Worker(job).run(0, job.n_left, 0, job.n_right)
        return
    threads, pairs = max(threads, 1), job.pairs
    if plan is None:
        blocks: Iterable[Block] = cut(job, 0, job.n_left, 2 * threads - 1)
    else:
        blocks = plan(threads)
        pairs = sum(pairs_in(job, block) for block in blocks) if options.progress else 0
    with progress_bar(pairs, options.progress, "learning" if job.channels else "") as advance:
        run_blocks(job, blocks, threads, collect, advance if options.progress else None)
