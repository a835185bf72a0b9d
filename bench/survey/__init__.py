"""The survey: the whole public interface, on shapes and data drawn from a seed."""

from dataclasses import replace
from itertools import islice

import numpy as np

from bench import threads
from bench.survey import others, pairwise
from bench.survey.cells import deck
from bench.targets import AtLeast

SUITE = "survey"
BUDGET = 0.04
TARGET = AtLeast(1, "SciPy", above=50e-6)


def makers(rng):
    """Functions that each draw a workload: first one of every kind, then the common kinds."""
    kinds = pairwise.Kinds(rng)
    yield from kinds.always()
    yield from kinds.each_function()
    yield from others.makers(rng)
    while True:
        yield kinds.common


def draw(seed, cells):
    rng = np.random.default_rng(seed)
    counts = deck(rng, [1, min(2, threads.THREADS)])
    drawn = []
    for number, make in enumerate(islice(makers(rng), cells), 1):
        count = next(counts)
        with threads.limited(count, libraries=False):
            workload = make()
        has_scipy = any(call.name == "SciPy" and not call.baseline for call in workload.peers)
        drawn.append(
            replace(
                workload,
                name=f"{number:03} {workload.name}, {count} thread{'s' * (count > 1)}",
                suite=SUITE,
                targets=[TARGET] if has_scipy else [],
                threads=count,
                budget=BUDGET,
            )
        )
    return drawn
