"""Reads the labels of one partition or several, of any type."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from simfuse.engine.schedule import Indices
from simfuse.inputs import frames
from simfuse.inputs.labels import read_labels


def read_partitions(labels: Any, n: int) -> tuple[Indices, bool]:
    """A row of codes 0, 1, ... for each, and whether `labels` has two dimensions."""
    labels = frames.collected(labels, "labels")
    if frames.is_frame(labels):
        raise TypeError(
            "labels must not be a frame. Give one of its columns, or a list of its columns."
        )
    if not is_sequence(labels):
        raise TypeError(
            f"labels must hold a label for each row of X, not be a {type(labels).__name__}"
        )
    if not holds_partitions(labels, n):
        return read_codes(labels, n, "labels")[None], False
    if getattr(labels, "ndim", 1) == 2 and labels.shape[0] == n != labels.shape[1]:
        raise ValueError(
            f"labels must have a row for each partition, but has the shape {labels.shape} for "
            f"the {n} rows of X. Transpose it."
        )
    return np.array([read_codes(p, n, f"labels[{at}]") for at, p in enumerate(labels)]), True


def is_sequence(item: Any) -> bool:
    is_other = isinstance(item, str | bytes | set | frozenset | Mapping)
    return hasattr(item, "__len__") and getattr(item, "ndim", 1) > 0 and not is_other


def holds_partitions(labels: Any, n: int) -> bool:
    if len(labels) == 0 or not isinstance(labels, list | tuple | np.ndarray):
        return False
    if isinstance(labels[0], tuple):  # which can be a label
        return len(labels[0]) == n or len(labels) != n
    return is_sequence(labels[0])


def read_codes(labels: Any, n: int, where: str) -> Indices:
    if not is_sequence(labels) or getattr(labels, "ndim", 1) != 1:
        raise ValueError(f"{where} must be one run of labels, with one for each row of X")
    if len(labels) != n:
        raise ValueError(f"{where} has {len(labels)} labels, but X has {n} rows")
    try:
        codes, names = read_labels(labels, where)
    except TypeError as error:
        raise ValueError(f"{where} holds values that cannot be compared: {error}") from None
    if (is_missing := codes < 0).any():
        raise ValueError(
            f"{where} is missing for row {is_missing.argmax()}. Drop such rows, or give them "
            "a label of their own."
        )
    if len(names) < 2:
        raise ValueError(f"{where} must have at least 2 clusters, not {len(names)}")
    return codes
