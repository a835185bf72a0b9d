"""What weights and missing cells cost, over our own call without them."""

from bench import data
from bench.declarations import Workload, baseline, ours
from bench.peers import scipy, sklearn
from bench.targets import AtMost

SHAPE = (4000, 128)


def workloads(rng):
    w = rng.uniform(0.5, 2, SHAPE[1])
    nan_euclidean = sklearn.calls("pdist", "nan_euclidean", prepare=data.with_gaps)
    for metric in ("euclidean", "cityblock", "chebyshev"):
        plain = baseline("plain simfuse", "pdist", metric=metric)
        yield Workload(
            f"pdist {metric} 4000x128",
            "weights",
            data.uniform(SHAPE),
            ours("pdist", metric=metric, w=w),
            [plain, scipy.call("pdist", metric=metric, w=w)],
            [AtMost(1.3, plain.name)],
        )
        yield Workload(
            f"pdist {metric} 4000x128, 10% omitted",
            "missing-cells",
            data.uniform(SHAPE),
            ours("pdist", metric=metric, nan_policy="omit", prepare=data.with_gaps),
            [plain, *(nan_euclidean if metric == "euclidean" else [])],
            [AtMost(2.5, plain.name)],
        )
