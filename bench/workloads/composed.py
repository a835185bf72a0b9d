"""Measures composed of steps, beside a built-in one and SciPy with a Python function."""

import numpy as np

import simfuse as sf
from bench import data
from bench.declarations import Workload, baseline, ours
from bench.peers import scipy
from bench.targets import AtLeast, AtMost

CHEAP = [
    ("absdiff", "mean", "reciprocal"),
    ("absdiff", "max", "complement"),
    ("sqdiff", "sum", "reciprocal"),
    ("match", "mean"),
]


def by_hand(x, y):
    t = np.abs(x - y).mean()
    return t / (1 + t)


# A user's function in place of each step that can take one.
AGAINST_CALLABLE = [
    ("our steps", ("absdiff", "mean", "reciprocal"), 300),
    ("NumPy comparison", (lambda x, y: np.abs(x - y), "mean", "reciprocal"), 10),
    ("NumPy transform", ("absdiff", "mean", lambda t: 1 / (1 + t)), 10),
]


def workloads(rng):
    cityblock = baseline("simfuse cityblock", "pdist", metric="cityblock")
    for rows, columns in ((4000, 32), (4000, 128), (2000, 1024)):
        for steps in CHEAP:
            yield Workload(
                f"pdist {'-'.join(steps)} {rows}x{columns}",
                "composed",
                data.uniform((rows, columns)),
                ours("pdist", metric=sf.Measure(*steps)),
                [cityblock],
                [AtMost(1.5, cityblock.name)],
            )
    for name, steps, factor in AGAINST_CALLABLE:
        yield Workload(
            f"pdist {name} 4000x32",
            "callables",
            data.uniform((4000, 32)),
            ours("pdist", metric=sf.Measure(*steps)),
            [scipy.call("pdist", metric=by_hand, shrink=16)],
            [AtLeast(factor, "SciPy")],
        )
