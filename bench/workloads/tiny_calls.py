"""Calls so small that the overhead is most of their time."""

from bench import data
from bench.declarations import Workload, ours
from bench.peers import scipy
from bench.targets import AtLeast, AtMost


def workloads(rng):
    for rows, target in ((10, AtMost(1.5, "SciPy")), (100, AtLeast(1, "SciPy"))):
        yield Workload(
            f"pdist euclidean {rows}x4",
            "tiny-calls",
            data.uniform((rows, 4)),
            ours("pdist"),
            [scipy.call("pdist")],
            [target],
        )
