"""Metrics with a power, a logarithm or a matrix in each term."""

from bench import data
from bench.declarations import Workload, ours
from bench.peers import scipy
from bench.targets import AtLeast

METRICS = [
    ("minkowski p=3", {"metric": "minkowski", "p": 3}, 40),
    ("minkowski p=1.5", {"metric": "minkowski", "p": 1.5}, 10),
    ("jensenshannon", {"metric": "jensenshannon"}, 15),
    ("mahalanobis", {"metric": "mahalanobis"}, 100),
]


def workloads(rng):
    for name, keywords, factor in METRICS:
        yield Workload(
            f"pdist {name} 4000x128",
            "costly-metrics",
            data.uniform((4000, 128)),
            ours("pdist", **keywords),
            [scipy.call("pdist", shrink=8, **keywords)],
            [AtLeast(factor, "SciPy")],
        )
