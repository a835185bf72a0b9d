"""What cannot be a similarity is refused, with the step to add."""

import numpy as np
import pytest

import simfuse as sf
from simfuse import Combine, Measure, measure, steps

X = [[0.0, 1.0], [3.0, -1.0]]
ADD_A_TRANSFORM = "reciprocal.*exp.*max_d"
REFUSALS = [
    (lambda: sf.psim(X, Measure("absdiff", "sum")), ADD_A_TRANSFORM),
    (lambda: sf.csim(X, X, Measure("sqdiff", "sum", "sqrt")), ADD_A_TRANSFORM),
    (lambda: Combine([Measure("absdiff", "mean")]), ADD_A_TRANSFORM),
    (lambda: Measure("absdiff", "sum", "complement"), ADD_A_TRANSFORM),
    (lambda: measure("euclidean", transform="complement"), ADD_A_TRANSFORM),
    (lambda: measure("cosine", transform="complement"), ADD_A_TRANSFORM),
    (lambda: measure("euclidean", transform="sqrt"), ADD_A_TRANSFORM),
    (lambda: Measure("match", "sum"), '"mean"'),
    (lambda: Combine(["euclidean", "cityblock"], "sum"), '"mean"'),
    (lambda: Measure("match", "mean", "reciprocal"), "Drop it"),
    (lambda: Measure("absdiff", "mean", ["exp", "complement"]), "Drop it"),
    (lambda: sf.psim(X, Measure("closeness", "mean")), 'column 0.*scale="range"'),
    (lambda: sf.psim(X, Measure("sqdiff", "max", "complement")), 'scale="range"'),
    (lambda: sf.psim(X, Measure("closeness", "mean", scale="std")), 'scale="range"'),
    (lambda: sf.psim(X, Combine(["cosine", "euclidean"], "geometric")), "part 0.*transform"),
]
BAD_ARGUMENTS = [
    (lambda: Measure("absdif", "sum"), "absdiff"),
    (lambda: Measure("absdiff", "meen"), "mean"),
    (lambda: Measure("absdiff", "sum", "reciprocel"), "reciprocal"),
    (lambda: Measure("absdiff", "sum", scale="variance"), "scale"),
    (lambda: Measure("absdiff", "sum", scale=[1, 0]), "scale"),
    (lambda: Measure("absdiff", "sum", w=[1, -1]), r"\bw\b"),
    (lambda: Measure("absdiff", "sum", w=[1, np.nan]), r"\bw\b"),
    (lambda: Measure("absdiff", "mean", w=[0, 0]), r"\bw\b"),
    (lambda: sf.pdist(X, Measure("absdiff", "mean", w={0: 0, 1: 0})), r"\bw\b"),
    (lambda: sf.pdist(X, Measure("absdiff", "sum", w=[1, 2, 3])), r"\bw\b"),
    (lambda: sf.pdist(X, Measure("absdiff", "sum", scale=[1, 2, 3])), "scale"),
    (lambda: Combine([]), "parts"),
    (lambda: Combine(["euclidean"], w=[1, 2]), r"\bw\b"),
    (lambda: measure("ochai"), "ochiai"),
    (lambda: steps.power(0), r"\bp\b"),
    (lambda: steps.power_mean(-1), r"\bp\b"),
    (lambda: steps.root(np.nan), r"\bp\b"),
    (lambda: steps.gaussian(0), "sigma"),
    (lambda: steps.exp(-1), "rate"),
]
WRONG_TYPES = [
    (lambda: Measure(steps.exp(), "sum"), "compare"),
    (lambda: Measure("absdiff", np.sum), "aggregate"),
    (lambda: Measure("absdiff", "sum", steps.power(2)), "transform"),
    (lambda: measure("hellinger", w=[1, 2]), "'w'"),
    (lambda: sf.pdist(X, measure("euclidean"), w=[1, 2]), "'w'"),
    (lambda: Combine([(0, 1)]), "measure"),
]


@pytest.mark.parametrize(("call", "message"), REFUSALS + BAD_ARGUMENTS)
def test_value_errors(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize(("call", "message"), WRONG_TYPES)
def test_type_errors(call, message):
    with pytest.raises(TypeError, match=message):
        call()


def test_a_sum_whose_weights_add_up_to_one_is_a_mean():
    assert sf.psim([[1, 2], [1, 3]], Measure("match", "sum", w=[0.25, 0.75])) == [0.25]
