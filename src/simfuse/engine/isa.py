"""Chooses the kernels' instruction set, once, at import."""

import functools
import importlib
import os
from typing import Any

from simfuse.engine import cpu

name = os.environ.get("SIMFUSE_ISA") or cpu.instruction_sets[-1]
if name not in cpu.instruction_sets:
    raise ImportError(
        f"SIMFUSE_ISA is {name!r}, but this CPU runs only {', '.join(cpu.instruction_sets)}"
    )


@functools.cache
def kernels(single: bool = False) -> Any:
    """The kernel module for float32 (`single`) or float64 arithmetic."""
    return importlib.import_module(f"simfuse.engine.kernels.{name}_float{32 if single else 64}")


Op, TableOp = kernels().Op, kernels().TableOp
