"""A pool of threads for one call.

Our own, because OpenMP hangs after a fork and does not see Ctrl-C. The calling thread
works too, and meets any signal between two tasks.
"""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterable, Sized
from typing import TypeVar

from simfuse.engine.containers import cpu_quota

Task = TypeVar("Task")


def count_workers(workers: int | None) -> int:
    """How many threads to use. By default the usable CPUs, capped by OMP_NUM_THREADS."""
    if workers is not None and workers > 0:
        return int(workers)
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    usable = int(min(cpus or 1, cpu_quota()))
    cap = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    if workers is None and cap.isdecimal() and int(cap) > 0:
        return min(usable, int(cap))
    return usable


def run_tasks(
    tasks: Iterable[Task], start_worker: Callable[[], Callable[[Task], object]], threads: int
) -> None:
    """Hands out `tasks` in order. The first exception stops every thread, and is raised."""
    queue, lock = iter(tasks), threading.Lock()
    errors: list[BaseException] = []

    def work() -> None:
        try:
            perform = start_worker()
            while not errors:
                with lock:
                    task = next(queue, None)
                if task is None:
                    return
                perform(task)
        except BaseException as error:
            errors.append(error)

    def assist(done: threading.Event) -> None:
        try:
            work()
        finally:
            done.set()

    if isinstance(tasks, Sized):
        threads = min(threads, len(tasks))
    helpers = []
    try:
        for _ in range(threads - 1):
            done = threading.Event()
            helper = threading.Thread(target=assist, args=[done], name="simfuse")
            helpers.append((helper, done))
            try:
                helper.start()
            except RuntimeError:  # the system has no more threads, and fewer will do
                break
        work()
    except BaseException as error:
        errors.append(error)
    # No thread may outlive the call, because each writes to the caller's memory.
    for helper, done in helpers:
        while helper.is_alive():
            try:
                done.wait()  # an interrupted join can mark a running thread as ended
                helper.join()
            except BaseException as error:
                errors.append(error)
    if errors:
        try:
            raise errors[0]
        finally:
            errors.clear()  # or the traceback would keep the arrays alive in a cycle
