"""The survey: the whole public interface, on shapes and data drawn from a seed."""

from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np

from bench import threads
from bench.survey import jobs, others, pairwise, wide
from bench.survey.cells import deck
from bench.targets import AtLeast, AtMost
from bench.workloads.search_corners import EASY

SUITE = "survey"
BUDGET = 0.04
NOTICEABLE = 1e-3  # seconds


def targets(workload):
    peers = {call.name for call in workload.peers if not call.baseline}
    if "SciPy" in peers:
        yield AtLeast(1, "SciPy", above=50e-6)
    if peers:
        yield AtLeast(1, ours_above=NOTICEABLE)
    if any(call.name == EASY for call in workload.peers):
        yield AtMost(3, EASY, ours_above=NOTICEABLE)


def makers(rng):
    """Functions that each draw a workload: first one of every kind, then the common kinds."""
    kinds = pairwise.Kinds(rng)
    yield from kinds.always()
    yield from kinds.each_function()
    yield from others.makers(rng)
    yield from wide.makers(rng)
    yield from (partial(kinds.draw, *job, hard=True) for job in jobs.JOBS)
    for job in deck(rng, jobs.JOBS):
        yield partial(kinds.draw, *job, hard=True)
        yield kinds.common


def draw(seed, cells):
    rng = np.random.default_rng(seed)
    counts = deck(rng, [1, min(2, threads.THREADS)])
    drawn = []
    for number, make in enumerate(islice(makers(rng), cells), 1):
        count = next(counts)
        with threads.limited(count, libraries=False):
            workload = make()
        drawn.append(
            replace(
                workload,
                name=f"{number:03} {workload.name}, {count} thread{'s' * (count > 1)}",
                suite=SUITE,
                targets=list(targets(workload)),
                threads=count,
                budget=BUDGET,
            )
        )
    return drawn
