"""Sparse rows, where the time should follow the non-zeros."""

from functools import partial

import simfuse as sf
from bench import data
from bench.declarations import OURS, Call, Workload
from bench.peers import sklearn
from bench.targets import AtLeast


def workloads(rng):
    for metric, factor in (("cosine", 2), ("cityblock", 30)):
        yield Workload(
            f"pdist {metric} 4000x20000, 0.2% stored",
            "sparse",
            data.sparse((4000, 20_000), 0.002),
            Call(OURS, partial(sf.pdist, metric=metric)),
            sklearn.calls("pdist", metric, once=metric == "cityblock"),
            [AtLeast(factor, sklearn.NAME)],
        )
