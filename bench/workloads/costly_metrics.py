"""Metrics with a power, a logarithm or a matrix in each term."""

import simfuse as sf
from bench import data
from bench.declarations import Workload, baseline, ours
from bench.peers import scipy
from bench.targets import AtLeast, AtMost

METRICS = [
    ("minkowski p=3", {"metric": "minkowski", "p": 3}, 40),
    ("minkowski p=1.5", {"metric": "minkowski", "p": 1.5}, 10),
    ("jensenshannon", {"metric": "jensenshannon"}, 15),
    ("mahalanobis", {"metric": "mahalanobis"}, 100),
]

CHEAPLY = (
    "jeffreys lorentzian geometric_mean_min squared_chord matusita chi_squared ichino_yaguchi "
    "clark divergence canberra"
)
# Each with the most that it may take, in multiples of cityblock's time.
CORNERS = [
    *((name, {"metric": name}, 4) for name in CHEAPLY.split()),
    ("closeness-geometric", {"metric": sf.Measure("closeness", "geometric")}, 4),
    ("ratio-geometric", {"metric": sf.Measure("ratio", "geometric")}, 4),
    ("jensenshannon", {"metric": "jensenshannon"}, 12),
    ("exponential", {"metric": "exponential"}, 12),
    ("gaussian-mean", {"metric": sf.Measure("gaussian", "mean")}, 12),
    ("minkowski p=1.5", {"metric": "minkowski", "p": 1.5}, 20),
    ("minkowski p=1.7", {"metric": "minkowski", "p": 1.7}, 20),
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
    cityblock = baseline("simfuse cityblock", "pdist", metric="cityblock")
    for name, keywords, factor in CORNERS:
        yield Workload(
            f"pdist {name} 2000x128",
            "corners",
            data.uniform((2000, 128)),
            ours("pdist", **keywords),
            [cityblock],
            [AtMost(factor, cityblock.name)],
        )
