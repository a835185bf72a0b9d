"""Checks on what users pass to a measure, and what every step has in common."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from simfuse.engine.expression import Floats
from simfuse.inputs.frames import Names, find_column


@dataclass(frozen=True, repr=False)
class Step:
    """Its name and parameters are all that is needed to make it again."""

    name: str
    parameters: tuple[Any, ...] = ()

    @property
    def is_own(self) -> bool:
        """Whether it is a user's function."""
        return bool(self.parameters) and callable(self.parameters[0])

    def __repr__(self) -> str:
        if not self.parameters or self.is_own:
            return self.name
        return f"{self.name}({', '.join(f'{value:g}' for value in self.parameters)})"


def number(value: Any, argument: str) -> float:
    if (
        isinstance(value, str | bytes | complex)
        or not hasattr(value, "__float__")
        or np.ndim(value)
    ):
        raise TypeError(f"{argument} must be a number, not {value!r}")
    return float(value)


def positive(value: Any, argument: str) -> float:
    if not 0 < number(value, argument) < math.inf:
        raise ValueError(f"{argument} must be greater than 0 and finite, not {value}")
    return float(value)


def whole_number(value: Any, argument: str, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, int | np.integer):
        raise TypeError(f"{argument} must be an integer, not {value!r}")
    if value < least:
        raise ValueError(f"{argument} must be at least {least}, not {value}")
    return int(value)


def floats(values: Any, argument: str) -> Floats:
    """A copy that nothing can change later."""
    try:
        if np.iscomplexobj(values) or np.ma.is_masked(values):
            raise ValueError("some are complex or masked")
        array = np.array(values, np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{argument} must hold real numbers: {error}") from None
    array.flags.writeable = False
    return array


def per_column(values: Any, argument: str, negative_ok: bool = False) -> Any:
    """A number for each column: an array, or a dict if they are given by name."""
    by_name = isinstance(values, Mapping)
    if hasattr(values, "keys") and not by_name:  # a pandas Series, labelled or just numbered
        by_name = all(isinstance(key, str) for key in values.keys())  # noqa: SIM118
    array = floats([value for _, value in values.items()] if by_name else values, argument)
    if array.ndim != 1:
        raise ValueError(f"{argument} must be 1-dimensional, but has shape {array.shape}")
    if not negative_ok and array.size and np.fmin.reduce(array) < 0:
        raise ValueError(f"{argument} must not be negative, but holds {np.nanmin(array)}")
    if not by_name:
        return array
    kind = dict if isinstance(values, Mapping) else Labelled
    return kind(zip(values.keys(), array.tolist(), strict=True))


class Labelled(dict[Any, float]):
    """A pandas Series: by name if the table's columns have names, else by position."""


def by_position(values: Any, names: Names | None, count: int, argument: str) -> Floats:
    """What `per_column` gave, in a table's order. Columns that a mapping leaves out get 1."""
    if isinstance(values, Labelled) and not (names and values.keys() & names):
        values = np.array(list(values.values()))
    if isinstance(values, dict):
        array = np.ones(count)
        for key, value in values.items():
            array[find_column(key, names, count, argument)] = value
        if not array.any():
            raise ValueError(f"{argument} must give some column a value above 0")
        return array
    if values.shape != (count,):
        raise ValueError(
            f"{argument} must have one entry for each of the {count} columns, "
            f"but has shape {values.shape}"
        )
    return values


def check_similarities(function: Callable[..., Any], step: str) -> Callable[..., Any]:
    def checked(*arguments: Floats) -> Any:
        values = np.asarray(function(*arguments), float)
        low, high = np.fmin.reduce(values, axis=None), np.fmax.reduce(values, axis=None)
        if low < -1e-6 or high > 1 + 1e-6:
            raise ValueError(
                f"The {step} {getattr(function, '__name__', function)} gave "
                f"{low if low < 0 else high}, but a similarity lies in [0, 1]. "
                "Add a scale, or clip it."
            )
        return values if not (low < 0 or high > 1) else values.clip(0, 1)

    return checked
