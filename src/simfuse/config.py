"""What this installation runs on."""

from __future__ import annotations

import platform
from typing import Any, Literal

from simfuse.engine import cpu, isa
from simfuse.engine.threads import count_workers


def show_config(mode: Literal["stdout", "dicts"] = "stdout") -> dict[str, Any] | None:
    """Prints the instruction set in use, the default threads and the versions.

    Set ``SIMFUSE_ISA`` to ``baseline``, ``avx2`` or ``avx512`` before the import to
    choose another instruction set that the CPU has.

    Parameters
    ----------
    mode : {"stdout", "dicts"}
        "dicts" returns the facts instead.

    Examples
    --------
    >>> "baseline" in sf.show_config("dicts")["available"]
    True
    """
    from importlib.metadata import version

    if mode not in ("stdout", "dicts"):
        raise ValueError(f'mode must be "stdout" or "dicts", not {mode!r}')
    facts = {
        "simfuse": version("simfuse"),
        "isa": isa.name,
        "available": isa.available,
        "vector popcount": bool(cpu.vector_popcount) and isa.name == "avx512",
        "workers": count_workers(None),
        "machine": platform.machine(),
        "python": platform.python_version(),
        "numpy": version("numpy"),
        "scipy": version("scipy"),
    }
    if mode == "dicts":
        return facts
    for key, value in facts.items():
        print(f"{key + ':':<17}{', '.join(value) if isinstance(value, tuple) else value}")
    return None
