"""Errors and warnings that several parts of the package give."""

from __future__ import annotations

import importlib
import inspect
import warnings
from collections.abc import Iterable
from typing import Any


def unknown(what: str, name: str, known: Iterable[str], advice: str = "") -> ValueError:
    import difflib

    known = list(known)
    nearest = difflib.get_close_matches(name, known, n=3, cutoff=0.5)
    if nearest:
        advice = f"Did you mean {' or '.join(map(repr, nearest))}? {advice}"
    return ValueError(f"Unknown {what} {name!r}. {advice or f'Choose from {known}.'}".rstrip())


def import_extra(module: str, extra: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ImportError(
            f"simfuse.{extra} needs {module}. In simfuse's source folder, run: "
            f'pip install ".[{extra}]"'
        ) from error


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warns at the user's line, however deep in the package the cause was found."""
    frame, level = inspect.currentframe(), 1
    while frame is not None and frame.f_globals.get("__name__", "").startswith("simfuse."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
