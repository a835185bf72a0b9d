"""Each case returns rows of (check, figure, target, met). A wrong value is an error."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from functools import partial
from pathlib import Path

import numpy as np

import simfuse as sf
from bench.agreement import same_values
from bench.report import duration, ratio
from bench.scale import hierarchies, memory, serial

K = 10
NOISE = 1.1  # the ratio of two times that still counts as no worse
LAZY = ("scipy", "narwhals", "tqdm")
IMPORT = """
import sys, time, numpy
start = time.perf_counter()
import simfuse
print(time.perf_counter() - start, *sys.modules)
"""


def table(options, rows, columns):
    return np.random.default_rng(options.seed).random((rows // options.shrink, columns))


def neighbors(options):
    X = table(options, 200_000, 64)
    start = time.perf_counter()
    (distances, indices), extra = memory.with_extra_memory(partial(sf.kneighbors, X, K))
    seconds = time.perf_counter() - start
    for row in np.linspace(0, len(X) - 1, 10, dtype=int):
        expected = np.linalg.norm(X - X[row], axis=1)
        nearest = np.argsort(expected)[1 : K + 1]
        np.testing.assert_array_equal(indices[row], nearest)
        same_values(distances[row], expected[nearest], 1e-12)
    check = f"{K} neighbours of {len(X)}x64: extra memory, with the result"
    figure = f"{ratio(extra / X.nbytes)} the input, in {duration(seconds)}"
    return [(check, figure, "under 3x", extra < 3 * X.nbytes)]


def check_condensed(values, X, rng):
    n = len(X)
    size = n * (n - 1) // 2
    np.testing.assert_equal((values.shape, values.dtype), ((size,), np.float32))
    places = np.r_[:1000, size - 1000 : size, rng.integers(size, size=10_000)]
    starts = np.r_[0, np.cumsum(np.arange(n - 1, 0, -1))]
    i = np.searchsorted(starts, places, side="right") - 1
    j = places - starts[i] + i + 1
    same_values(values[places], np.linalg.norm(X[i] - X[j], axis=1), 1e-6)


def file(options):
    X = table(options, 66_000, 16)
    with tempfile.TemporaryDirectory(dir=options.folder) as folder:
        path = Path(folder, "distances.npy")
        start = time.perf_counter()
        peak = memory.with_anonymous_peak(partial(sf.pdist, X, out=path, dtype=np.float32))[1]
        seconds = time.perf_counter() - start
        check_condensed(np.load(path, mmap_mode="r"), X, np.random.default_rng(options.seed))
        size = path.stat().st_size
    check = f"pdist of {len(X)}x16 to a file of {size / 1e9:.2g} GB: peak anonymous memory"
    return [(check, f"{peak / 1e6:.0f} MB, in {duration(seconds)}", "under 1 GB", peak < 1e9)]


def growth(options):
    def per_pair(run, rows):
        X = table(options, rows, 64)
        return (
            min(timeit.repeat(partial(run, X), number=1, repeat=3)) / len(X) / (len(X) - 1) * 2
        )

    found = []
    for name, run, rows in (
        ("pdist", sf.pdist, 6000),
        ("kneighbors", partial(sf.kneighbors, k=K), 15_000),
    ):
        few, many = per_pair(run, rows), per_pair(run, round(rows * 10**0.5))
        check = f"{name} from {rows // options.shrink}x64: time per pair at ten times the pairs"
        figure = f"{few * 1e9:.3g} ns, then {many * 1e9:.3g} ns"
        found.append((check, figure, f"at most {NOISE}x", many <= NOISE * few))
    return found


def importing(options):
    """From compiled bytecode, as after an installation. The first run writes it."""
    with tempfile.TemporaryDirectory() as cache:
        env = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": cache}
        run = partial(
            subprocess.check_output, [sys.executable, "-c", IMPORT], env=env, text=True
        )
        runs = [run().split() for _ in range(8)][1:]
    seconds = statistics.median(float(run[0]) for run in runs)
    loaded = ", ".join(name for name in LAZY if name in runs[0])
    return [
        (
            "import simfuse after NumPy, median",
            duration(seconds),
            "under 50 ms",
            seconds < 0.05,
        ),
        (f"of {', '.join(LAZY)}, it loads", loaded or "none", "none", not loaded),
    ]


CASES = {
    "neighbors": neighbors,
    "file": file,
    "growth": growth,
    "import": importing,
    "serial": serial.shares,
    "linkage": hierarchies.linkage_memory,
    "large-linkage": hierarchies.large_linkage,
    "large-lla": hierarchies.large_lla,
}
