"""The measure that users hold."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from simfuse.measures import parameters as check
from simfuse.measures.catalog import find_entry
from simfuse.measures.entry import Named
from simfuse.measures.formula import Formula


class Measure:
    _formula: Formula
    _learnt: dict[str, Any]
    _programs: dict[Any, Any]


def check_order(p: Any) -> float:
    return np.inf if abs(check.number(p, "p")) == np.inf else check.positive(p, "p")


CHECKS = {
    "w": lambda w: check.per_column(w, "w"),
    "V": lambda V: check.per_column(V, "V", negative_ok=True),
    "VI": lambda VI: check.floats(VI, "VI"),
    "p": check_order,
}


def measure(name: str, **params: Any) -> Measure:
    entry = find_entry(name)
    given = {}
    for key, value in params.items():
        if value is None and key in ("w", "V", "VI"):
            continue
        if key not in entry.parameters:
            takes = ", ".join(entry.parameters) or "none"
            raise TypeError(f"{entry.name} has no parameter {key!r}; it takes {takes}")
        given[key] = CHECKS[key](value)
    made = Measure()
    made._formula, made._learnt, made._programs = Named(entry, given), {}, {}
    return made


plain_measure = functools.lru_cache(256, typed=True)(measure)


def resolve(metric: Any, params: dict[str, Any]) -> Measure:
    if isinstance(metric, str):
        # Kept with their programs if that is cheap, since building one takes a while.
        if not params or all(type(value) in (int, float, str) for value in params.values()):
            return plain_measure(metric, **params)
        return measure(metric, **params)
    raise TypeError(f"metric must be a name, a Measure or a function, not {metric!r}")
