"""The boolean metrics on `bool` columns."""

from bench import data
from bench.declarations import Workload, ours
from bench.peers import numkong, scipy
from bench.targets import AtLeast

METRICS = ["jaccard", "hamming", "dice", "rogerstanimoto", "russellrao", "sokalsneath", "yule"]


def workloads(rng):
    for metric in METRICS:
        yield Workload(
            f"pdist {metric} 4000x2048",
            "bits",
            data.bits((4000, 2048)),
            ours("pdist", metric=metric),
            [scipy.call("pdist", metric=metric, shrink=8), *numkong.calls("pdist", metric)],
            [AtLeast(500, "SciPy")],
        )
