"""The survey's frames of thousands of columns."""

from functools import partial

from bench.survey.cells import log_uniform
from bench.workloads.search_corners import BY_NAME, wide_frame


def makers(rng):
    for name in rng.choice(list(BY_NAME), 3, replace=False):
        yield partial(wide_frame, name, log_uniform(rng, 10, 200), log_uniform(rng, 1000, 4000))
