"""Ranges that the user gives to some columns, in place of the spans of their values."""

from __future__ import annotations

import datetime as dt
from collections.abc import Mapping
from typing import Any

import numpy as np

from simfuse.inputs import cells as c
from simfuse.inputs.series import EXACT_BELOW
from simfuse.inputs.tables.column_types import type_name
from simfuse.inputs.tables.encoding import FAR, Encoder

NARROWEST = 1e-150
FORMS = "a width or a pair (low, high)"


def are_floats(ends: Any) -> bool:
    """Whether these are two of Python's numbers that need no reading."""
    is_pair = type(ends) is tuple and len(ends) == 2
    return is_pair and all(type(end) in (int, float) and abs(end) < EXACT_BELOW for end in ends)


def check_range(given: Any, column: Any) -> Any:
    """A width, or a tuple of two ends, in types that a stored measure can hold."""
    if are_floats(given):
        return given
    subject = f"The range of column {column!r}"
    if c.collection_kind(type(given)) == "intervals":
        given = given.left, given.right
    if isinstance(given, list | tuple) or (hasattr(given, "__len__") and np.ndim(given) == 1):
        if len(ends := tuple(map(plain, given))) != 2 or isinstance(given, range):
            raise ValueError(f"{subject} must be {FORMS}, not {given!r}")
        if any(c.is_missing(end) or c.collection_kind(type(scalar(end))) for end in ends):
            raise ValueError(f"{subject} must have one value at each end, not {given!r}")
        return ends
    family = c.family_of(type(scalar(given := plain(given))))
    if family not in (c.NUMBERS, c.DURATIONS) or isinstance(given, bool):
        raise ValueError(
            f"{subject} must be {FORMS}, not {given!r}. A width is a number or a timedelta."
        )
    check_width(size_of(given, subject), subject, given)
    return given


def plain(value: Any) -> Any:
    """As Python's own type. A time that this would round is an array without axes."""
    value = scalar(value)
    has_nanoseconds = getattr(value, "nanoseconds", 0) or getattr(value, "nanosecond", 0)
    if has_nanoseconds and getattr(value, "tzinfo", None) is None:
        value = value.to_numpy()
    if isinstance(value, np.datetime64 | np.timedelta64):
        if np.datetime_data(value.dtype)[0] == "generic":
            return None
        return np.array(value) if isinstance(value.item(), int) else value.item()
    if hasattr(value, "to_pytimedelta"):
        return value.to_pytimedelta()
    if hasattr(value, "to_pydatetime"):
        return value.to_pydatetime(warn=False) if value == value else None
    return value.item() if isinstance(value, np.generic) else value


def scalar(value: Any) -> Any:
    return value[()] if isinstance(value, np.ndarray) and value.ndim == 0 else value


def size_of(width: Any, subject: str) -> float:
    """A duration's is in seconds."""
    if isinstance(width := scalar(width), dt.timedelta | np.timedelta64):
        return float(sum(c.in_seconds(width, subject)))
    return float(c.as_floats(np.array(width, object), subject))


def check_width(width: float, subject: str, given: Any) -> float:
    if not NARROWEST <= width < np.inf:
        need = "run from low to high" if isinstance(given, tuple) else "be above 0"
        least = f", by at least {NARROWEST}" if 0 < width < NARROWEST else ""
        raise ValueError(f"{subject} must be finite and {need}{least}, not {given!r}")
    return width


def width_of(given: Any, facts: Mapping[str, Any], column: Any) -> float:
    """What `check_range` gave, in the units that the column is encoded in."""
    subject, kind = f"The range of column {column!r}", type_name(facts["type"])
    if kind not in ("numeric", "ordinal"):
        raise ValueError(
            f"ranges names column {column!r}, whose type is {kind} and has no range. Only "
            '"numeric" and "ordinal" columns have one: see types.'
        )
    if "steps" in facts:
        raise ValueError(
            f"ranges names column {column!r}, whose values are ranked since it is ordinal. "
            'Declare it "numeric", or list its levels in types.'
        )
    family = c.NUMBERS if "levels" in facts else facts.get("family")
    if isinstance(given, tuple):
        low, high = encoded_ends(given, facts, subject)
        return check_width(high - low, subject, given)
    is_duration = c.family_of(type(scalar(given))) == c.DURATIONS
    if family is not None and is_duration == (family == c.NUMBERS):
        need = "a number" if is_duration else "a duration such as timedelta(days=30)"
        holds = "levels" if "levels" in facts else family
        raise ValueError(f"{subject}, which holds {holds}, must be {need}, not {given!r}")
    return size_of(given, subject)


def encoded_ends(ends: tuple[Any, ...], facts: Mapping[str, Any], subject: str) -> list[float]:
    """They are read as new cells of the column would be."""
    if "family" not in facts and "levels" not in facts:  # the column is empty
        return [0.0, 1.0]
    family, failure = facts.get("family"), None
    is_plain = (facts["type"], family, facts.get("origin")) == ("numeric", c.NUMBERS, 0)
    if is_plain and are_floats(ends):
        return list(map(float, ends))
    # The width between two dates needs no time zone.
    for reading in (family, c.DATES) if family == c.ZONED else (family,):
        try:
            cells = c.read_array(c.as_objects(map(scalar, ends)), subject)
            (codes,) = Encoder({**facts, "family": reading}, True, [subject]).encode([cells])
        except ValueError as error:
            failure = error
        else:
            if "levels" not in facts or codes.max() < FAR:
                return codes.tolist()
    need = f"of its levels {list(facts['levels'])}" if "levels" in facts else f"finite {family}"
    raise ValueError(f"{subject} must be two {need}, not {ends!r}") from failure
