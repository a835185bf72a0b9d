"""Checks on what users pass to a measure, and what every step has in common."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from simfuse.engine.expression import Floats
from simfuse.inputs.frames import Names, is_pandas, label
from simfuse.inputs.matching import find_columns, plain_name

LARGEST_KEPT_PARAMETER = 1 << 17  # bytes
SCALARS = frozenset({int, float, str})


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


def floats(values: Any, argument: str) -> Floats:
    """A copy that nothing can change later."""
    try:
        if np.iscomplexobj(values) or np.ma.is_masked(values):
            raise ValueError("some are complex or masked")
        array = np.array(values, np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"{argument} must hold real numbers: {error}") from None
    array.flags.writeable = False
    return array


def per_column(values: Any, argument: str, negative_ok: bool = False) -> Any:
    """A number for each column: an array, or a dict if they are given by name."""
    is_mapping = isinstance(values, Mapping)
    array = floats(list(values.values()) if is_mapping else values, argument)
    if array.ndim != 1:
        raise ValueError(f"{argument} must be 1-dimensional, but has shape {array.shape}")
    if not negative_ok and array.size and np.fmin.reduce(array) < 0:
        raise ValueError(f"{argument} must not be negative, but holds {np.nanmin(array)}")
    if not hasattr(values, "keys"):
        return array
    kind = dict if is_mapping and not isinstance(values, Labelled) else Labelled
    keys = values.keys()  # pandas is slow to hand them out one by one
    keys = keys.tolist() if hasattr(keys, "tolist") else keys
    named = kind(zip(keys, array.tolist(), strict=True))
    return named if len(named) == len(array) else array  # repeated labels name no column


class Labelled(dict[Any, float]):
    """A pandas Series: by label if it has any of the columns' names, else by position."""

    @classmethod
    def of(cls, content: tuple[Names, bytes]) -> Labelled:
        return cls(zip(content[0], np.frombuffer(content[1]).tolist(), strict=True))

    def in_order(self) -> Floats:
        return floats(list(self.values()), "")


def goes_by_name(values: Any, names: Names | None) -> bool:
    if not isinstance(values, Labelled):
        return isinstance(values, dict)
    if type(first := next(iter(values), None)) is str and first in (names or ()):
        return True
    shared = set(map(plain_name, values)) & set(map(plain_name, names or ()))
    is_numbered = list(values) == list(range(len(names or ())))  # pandas' default labels
    return len(shared) == len(values) or bool(shared and not is_numbered)


def by_position(values: Any, names: Names | None, count: int, argument: str) -> Floats:
    """What `per_column` gave, in a table's order. Columns that a mapping leaves out get 1."""
    if goes_by_name(values, names):
        array = np.fromiter(values.values(), np.float64, len(values))
        if tuple(values) != names:
            places = find_columns(values, names, count, argument, isinstance(values, Labelled))
            given, array = array, np.ones(count)
            array[places] = given
        if not array.any():
            raise ValueError(f"{argument} must give some column a value above 0")
        return array
    if isinstance(values, Labelled):
        values = values.in_order()
    if values.shape != (count,):
        raise ValueError(
            f"{argument} must have one entry for each of the {count} columns, "
            f"but has shape {values.shape}"
        )
    return values


def entries_by_position(
    values: Any, names: Names | None, count: int, argument: str
) -> dict[int, Any]:
    """Those that are not None, from a list, a dict or a Series of any kind of entries."""
    entries = list(values.values() if isinstance(values, dict) else values)
    if goes_by_name(values, names):
        places = find_columns(values, names, count, argument, isinstance(values, Labelled))
    elif len(places := list(range(count))) != len(entries):
        raise ValueError(
            f"{argument} must have one entry for each of the {count} columns, "
            f"but has {len(entries)}"
        )
    for at, uses in Counter(places).items():
        if uses > 1:
            raise ValueError(f"{argument} names column {label(names, at)!r} twice")
    return {at: own for at, own in zip(places, entries, strict=True) if own is not None}


def by_value(key: str, value: Any) -> tuple[Any, ...] | None:
    """A parameter as its name, its kind and its content, if those can be a key."""
    kind = type(value)
    if kind is np.ndarray and value.dtype.kind in "biuf":
        fits = value.nbytes <= LARGEST_KEPT_PARAMETER
        return (key, (value.dtype, value.shape), value.tobytes()) if fits else None
    if kind in (list, tuple) and SCALARS.issuperset(map(type, value)):
        return key, kind, tuple(value)
    if kind is dict and SCALARS.issuperset(map(type, (*value, *value.values()))):
        return key, kind, tuple(value.items())
    if key == "w" and is_pandas(value) and value.ndim == 1 and value.dtype == np.float64:
        labels = value.index.tolist() if value.nbytes <= LARGEST_KEPT_PARAMETER else ()
        if set(map(type, labels)) == {str} and value.index.is_unique:
            return key, Labelled.of, (tuple(labels), value.to_numpy().tobytes())
    return (key, kind, value) if value is None or kind is bool or kind in SCALARS else None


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
