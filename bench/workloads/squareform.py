"""From the condensed form to the square one, and back."""

from scipy.spatial import distance

from bench import data
from bench.declarations import Workload, ours
from bench.peers import scipy
from bench.targets import AtLeast

ROWS = 6000
vector = data.uniform(ROWS * (ROWS - 1) // 2)


def matrix(rng):
    return (distance.squareform(*vector(rng)),)


def workloads(rng):
    for direction, tables in (("to matrix", vector), ("to vector", matrix)):
        yield Workload(
            f"{direction}, {ROWS} rows",
            "squareform",
            tables,
            ours("squareform"),
            [scipy.call("squareform")],
            [AtLeast(2, "SciPy")],
        )
