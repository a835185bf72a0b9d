"""The likelihood of the link: similarity, hierarchy and consensus."""

from functools import partial

from scipy.cluster import hierarchy
from scipy.special import ndtr
from scipy.stats import rankdata

from bench import data
from bench.declarations import OURS, Call, Workload, baseline
from bench.targets import AtLeast, AtMost
from simfuse import lla

METHODS = ("lla", "tippett", "average", "complete", "fisher", "uniform", "normal", "maximum")


def scores(n):
    return lambda rng: (lla.similarity(rng.random((n, 8))),)


def noisy_trees(count, n):
    def make(rng):
        X = rng.normal(size=(n, 8))
        return tuple(
            hierarchy.linkage(X + rng.normal(0, 0.5, X.shape), "ward") for _ in range(count)
        )

    return make


def fastcluster_average(distances):
    import fastcluster

    return fastcluster.linkage(distances, "average")


def as_distances(z):
    return ndtr(-z)


def scipy_consensus(*trees):
    return hierarchy.linkage(sum(rankdata(hierarchy.cophenet(Z)) for Z in trees), "average")


def linkage_workload(method, n, recipe, targets=()):
    # On 1 - Phi(z), fastcluster builds the tree of our "average" and of no other method.
    peer = Call(
        "fastcluster average",
        fastcluster_average,
        module="fastcluster",
        prepare=as_distances,
        baseline=method != "average",
    )
    call = Call(OURS, partial(lla.linkage, method=method))
    return Workload(f"linkage {method}, {n} objects", "lla", recipe, call, [peer], targets)


def workloads(rng):
    gower = baseline("simfuse Gower", "pdist", metric="gower", types="nominal")
    yield Workload(
        "similarity 4000x20, nominal",
        "lla",
        data.levels((4000, 20)),
        Call(OURS, partial(lla.similarity, types="nominal")),
        [gower],
        [AtMost(2, gower.name)],
    )
    recipe = scores(6000)
    for method in ("lla", "average"):
        yield linkage_workload(method, 6000, recipe, [AtLeast(1, "fastcluster average")])
    for n in (1000, 8000):
        recipe = scores(n)
        for method in METHODS:
            yield linkage_workload(method, n, recipe)
    yield Workload(
        "consensus, 10 trees of 5000 leaves",
        "lla",
        noisy_trees(10, 5000),
        Call(OURS, lambda *trees: lla.consensus(trees)),
        [Call("SciPy", scipy_consensus, module="scipy.cluster", baseline=True, once=True)],
        [AtLeast(20, "SciPy")],
    )
