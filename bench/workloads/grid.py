"""The plain metrics, from narrow to wide data, on all threads and on one."""

from itertools import product

from bench import data, peers
from bench.declarations import Workload, ours
from bench.targets import AtLeast, GeometricMean

SHAPES = [(8000, 3), (6000, 16), (4000, 128), (2000, 1024)]
METRICS = ["euclidean", "sqeuclidean", "seuclidean", "cityblock", "chebyshev"]
METRICS += ["cosine", "correlation", "braycurtis", "canberra", "hamming"]
BLAS_METRICS = ("euclidean", "sqeuclidean", "cosine")

# A floor and a goal for each cell, and for the mean.
AGAINST_SCIPY = [AtLeast(factor, "SciPy") for factor in (2.5, 4)]
AGAINST_SCIPY += [GeometricMean("grid", AtLeast(factor, "SciPy")) for factor in (6, 8)]


def cells():
    for function, (rows, columns), metric in product(data.TABLES, SHAPES, METRICS):
        draw = data.levels if metric == "hamming" else data.uniform
        tables = draw((rows, columns), data.TABLES[function])
        yield f"{function} {metric} {rows}x{columns}", function, metric, columns, tables


def workloads(rng):
    for name, function, metric, columns, tables in cells():
        near_limit = columns >= 512 and metric in BLAS_METRICS
        yield Workload(
            name,
            "grid",
            tables,
            ours(function, metric=metric),
            peers.calls(function, metric),
            [*AGAINST_SCIPY, AtLeast(1.2 if near_limit else 2)],
        )
    for name, function, metric, _, tables in cells():
        yield Workload(
            name,
            "one-thread",
            tables,
            ours(function, metric=metric, workers=1),
            peers.scipy.calls(function, metric),
            [GeometricMean("grid on one thread", AtLeast(5, "SciPy"))],
        )
