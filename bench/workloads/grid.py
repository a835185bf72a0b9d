"""The plain metrics, from narrow to wide data, on all threads and on one."""

from dataclasses import replace
from itertools import product

from bench import data, peers
from bench.declarations import Workload, ours
from bench.machine import CONFIG
from bench.targets import AtLeast, GeometricMean

SHAPES = [(8000, 3), (6000, 16), (4000, 128), (2000, 1024)]
METRICS = ["euclidean", "sqeuclidean", "seuclidean", "cityblock", "chebyshev"]
METRICS += ["cosine", "correlation", "braycurtis", "canberra", "hamming"]
BLAS_METRICS = ("euclidean", "sqeuclidean", "cosine")

# A floor and a goal for each cell, and for the mean.
AGAINST_SCIPY = [AtLeast(factor, "SciPy") for factor in (3.5, 4)]
AGAINST_SCIPY += [GeometricMean("grid", AtLeast(factor, "SciPy")) for factor in (8, 10)]
WITH_AVX2 = [AtLeast(3.5, "SciPy"), GeometricMean("grid with AVX2", AtLeast(7, "SciPy"))]


def cells():
    for function, (rows, columns), metric in product(data.TABLES, SHAPES, METRICS):
        draw = data.levels if metric == "hamming" else data.uniform
        tables = draw((rows, columns), data.TABLES[function])
        yield f"{function} {metric} {rows}x{columns}", function, metric, columns, tables


def contenders(function, metric, columns):
    """On wide data, peers without BLAS are slow, and lose nothing by having fewer rows."""
    return [
        replace(call, shrink=2)
        if columns >= 128 and (call.name == "SciPy" or metric not in BLAS_METRICS)
        else call
        for call in peers.calls(function, metric)
    ]


def workloads(rng):
    for name, function, metric, columns, tables in cells():
        near_limit = columns >= 512 and metric in BLAS_METRICS
        targets = [*AGAINST_SCIPY, AtLeast(1.2 if near_limit else 2)]
        calls = contenders(function, metric, columns)
        yield Workload(
            name,
            "grid",
            tables,
            ours(function, metric=metric),
            calls,
            WITH_AVX2 if CONFIG["isa"] == "avx2" else targets,
        )
        yield Workload(
            name,
            "one-thread",
            tables,
            ours(function, metric=metric, workers=1),
            [call for call in calls if call.name == "SciPy"],
            [GeometricMean("grid on one thread", AtLeast(5, "SciPy"))],
            threads=1,
        )
