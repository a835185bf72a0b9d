"""The time that no implementation can beat on this machine, measured without simfuse."""

import ctypes
import functools
import mmap
import shutil
import subprocess
import tempfile
import timeit
from pathlib import Path

import numpy as np
from scipy.sparse import issparse

from bench import threads
from bench.machine import CONFIG

FLAGS = {"avx512": ["-DBYTES=64", "-mavx512f"], "avx2": ["-DBYTES=32", "-mavx2", "-mfma"]}
ROUNDS = 5_000_000


def best(run, repeat=3):
    return min(timeit.repeat(run, number=1, repeat=repeat))


def compile_library(source, flags=()):
    with tempfile.TemporaryDirectory() as folder:
        built = Path(folder, "library.so")
        subprocess.run(["cc", "-shared", "-fPIC", *flags, source, "-o", built], check=True)
        return ctypes.CDLL(str(built))


@functools.cache
def loops():
    flags = ["-O3", "-ffp-contract=fast", *FLAGS.get(CONFIG["isa"], ["-DBYTES=16"])]
    library = compile_library(Path(__file__).with_name("peak.c"), flags)
    for loop in (library.fused, library.mixed):
        loop.restype = ctypes.c_double
        loop.argtypes = [ctypes.c_long, ctypes.c_double, ctypes.POINTER(ctypes.c_double)]
    return library.fused, library.mixed


@functools.cache
def peak(count):
    """Operations on 64-bit lanes in a second, on `count` threads."""

    def rate(loop):
        def run(rounds):
            return loop(rounds, 0.5, ctypes.c_double())

        return run(1) * ROUNDS * count / best(lambda: threads.each(run, [ROUNDS] * count), 5)

    return max(map(rate, loops()))


@functools.cache
def first_touch(size, count):
    """Seconds to allocate `size` bytes and write to each page, on one thread or on all."""

    def touch(parts):
        pages = np.empty(size, np.uint8)[:: mmap.PAGESIZE]
        if parts == 1:
            pages.fill(1)
        else:
            threads.each(lambda part: part.fill(1), np.array_split(pages, parts))

    return min(best(functools.partial(touch, parts)) for parts in {1, count})


def size_of(result):
    if issparse(result):
        result = result.data, result.indices, result.indptr
    if isinstance(result, tuple | list):
        return sum(map(size_of, result))
    return getattr(result, "nbytes", 0)


def limit(size, operations):
    """Seconds, and what sets them. None if there are operations and no compiler."""
    count = threads.count()
    bounds = [(first_touch(size, count), "memory")]
    if operations:
        if not shutil.which("cc"):
            return None
        bounds.append((operations / peak(count), "vector"))
    return max(bounds)
