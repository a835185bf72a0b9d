"""Cuts a job into blocks of a few milliseconds, and runs them on threads."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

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


def pairs_in(job: Job, block: tuple[int, int, int, int]) -> int:
    top, bottom, start, stop = block
    if not job.triangle:
        return (bottom - top) * (stop - start)

    def before(column: int) -> int:
        rows = max(min(bottom, column) - top, 0)
        return rows * (column - top) - rows * (rows + 1) // 2

    return before(stop) - before(start)


def cut(job: Job, top: int, bottom: int, shares: int) -> Iterator[Block]:
    """Blocks in the order of the result. They shrink, so that threads finish together."""
    cost = job.program.pair_cost + job.program.row_cost / min(job.n_left, job.n_right, 64)
    remaining = pairs_in(job, (top, bottom, 0, job.n_right))

    def next_size() -> int:
        return int(min(max(remaining * cost / shares, SHORTEST_BLOCK), LONGEST_BLOCK) / cost)

    while top < bottom:
        start = (top + 1) // job.panel_rows * job.panel_rows if job.triangle else 0
        width = max(job.n_right - start, 1)
        height = min(
            max(next_size() // width // job.tile_rows, 1) * job.tile_rows, bottom - top
        )
        while start < job.n_right:
            tiles = next_size() // height // job.tile_columns + 1
            stop = min(start + tiles * job.tile_columns, job.n_right)
            yield Block(top, top + height, start, stop)
            remaining -= height * (stop - start)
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


def run(
    job: Job, options: Options, collect: Callable[[Block, Any], None] | None = None
) -> None:
    """Evaluates every pair. `collect` gets what the sink found in each block."""
    program, n_left, n_right = job.program, job.n_left, job.n_right
    pairs = n_left * (n_left - 1) // 2 if job.triangle else n_left * n_right
    if pairs == 0:
        return
    duration = pairs * program.pair_cost + (n_left + n_right) * program.row_cost
    # Python steps would only queue for the interpreter, and need not be thread-safe.
    threads = 1
    if duration > 2 * WORTH_A_THREAD and not program.calls_python:
        threads = min(count_workers(options.workers), int(duration / WORTH_A_THREAD))
    if n_left > 2 * job.tile_rows or (job.triangle and program.row_cost > 20):
        pack_right_side(job, threads)
    if duration < SHORTEST_BLOCK and collect is None and not options.progress:
        Worker(job).run(0, n_left, 0, n_right)
        return

    def start_worker() -> Callable[[Block], None]:
        worker = Worker(job)

        def perform(block: Block) -> None:
            found = worker.run(*block)
            if collect is not None:
                collect(block, found)
            if options.progress:
                advance(pairs_in(job, block))

        return perform

    # Sums over blocks must not depend on the number of threads, so nor may their blocks.
    shares = 16 if job.channels else 2 * threads - 1
    with progress_bar(pairs, options.progress, "learning" if job.channels else "") as advance:
        run_tasks(cut(job, 0, n_left, shares), start_worker, threads)
