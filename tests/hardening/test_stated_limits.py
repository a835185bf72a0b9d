"""What docs/limits.md states: input at a limit works, and input past it is refused."""

import numpy as np
import pytest
from conftest import assert_close

import simfuse as sf

X = np.random.default_rng(0).random((5, 3))


def test_more_parts_than_python_has_frames():
    assert_close(sf.psim(X, sf.Combine(["cityblock"] * 1100)) + 1, sf.psim(X, "cityblock") + 1)
