"""Fixtures, and the profiles of generated cases."""

import signal

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

from simfuse.engine import cpu, driver, isa
from simfuse.engine.sinks.store import compile_map

pytest.register_assert_rewrite("tests.support")

# Every run generates the same cases. For more of them: --hypothesis-profile=thorough
settings.register_profile(
    "quick",
    max_examples=100,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.register_profile("thorough", settings.get_profile("quick"), max_examples=11_000)
settings.load_profile("quick")


def forget_programs():
    isa.kernels.cache_clear()
    compile_map.cache_clear()


@pytest.fixture(params=isa.available)
def each_isa(request, monkeypatch):
    """Runs the test on each instruction set that the CPU has."""
    monkeypatch.setattr(isa, "name", request.param)
    forget_programs()
    yield request.param
    forget_programs()


@pytest.fixture(params=sorted({False, bool(cpu.vector_popcount)}), ids="vpopcnt={}".format)
def each_popcount(request, monkeypatch, each_isa):
    """The same, with and without the vector popcount that only some AVX-512 CPUs have."""
    monkeypatch.setattr(driver, "vector_popcount", request.param)


@pytest.fixture
def ctrl_c_raises():
    """A process that was started in the background ignores SIGINT."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous)


@pytest.fixture
def rng():
    return np.random.default_rng(0)
