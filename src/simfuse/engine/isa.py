"""Chooses the kernels' instruction set, once, at import."""

import functools
import importlib
import os
from importlib.util import find_spec
from typing import Any, NamedTuple

from simfuse.engine import cpu

available = tuple(
    each for each in cpu.instruction_sets if find_spec(f"simfuse.engine.kernels.{each}_float64")
)
name = os.environ.get("SIMFUSE_ISA") or available[-1]
if name not in available:
    raise ImportError(
        f"SIMFUSE_ISA is {name!r}, but this build on this CPU runs only {', '.join(available)}"
    )


@functools.cache
def kernels(single: bool = False) -> Any:
    """The kernel module for float32 (`single`) or float64 arithmetic."""
    return importlib.import_module(f"simfuse.engine.kernels.{name}_float{32 if single else 64}")


Op, TableOp = kernels().Op, kernels().TableOp


class Algebra(NamedTuple):
    """What is known of an operation. operations.pxi has the table."""

    # It is 0 if the "first" argument is, "both" of the first two, "either", or both "branches".
    keeps_zero: str = ""
    is_mismatch: bool = False  # on 0 and 1
    cost: float = 0.0  # nanoseconds for a vector, if it is slow


def algebra_of(op: Any) -> Algebra:
    return Algebra(*kernels().algebra.get(op, ()))
