"""SciPy, which has one thread and no settings."""

from functools import partial

from scipy.spatial import distance

from bench.declarations import Call

NAME = "SciPy"


def call(function, *, shrink=1, **keywords):
    run = partial(getattr(distance, function), **keywords)
    return Call(NAME, run, module="scipy", shrink=shrink)


def calls(function, metric):
    return [call(function, metric=metric)]
