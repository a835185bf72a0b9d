"""What all the pictures need: axes, and names for the rows."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from simfuse.messages import import_extra

import_extra("matplotlib", "plot")

MOST_LABELS = 60
AS_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}


def new_axes(size: tuple[float, float], **grid: Any) -> Any:
    from matplotlib import pyplot

    return pyplot.subplots(figsize=size, layout="constrained", **grid)[1]


def check_axes(ax: Any, argument: str) -> Any:
    from matplotlib.axes import Axes

    if not isinstance(ax, Axes):
        raise TypeError(f"{argument} must be Matplotlib axes, not {type(ax).__name__}")
    return ax


def read_labels(labels: Iterable[Any] | None, n: int) -> list[Any]:
    if labels is not None and not np.iterable(labels):
        raise TypeError(f"labels must be a sequence, not {type(labels).__name__}")
    names = list(range(n) if labels is None else labels)
    if len(names) != n:
        raise ValueError(f"labels must name each of the {n} rows, but has {len(names)} entries")
    return names
