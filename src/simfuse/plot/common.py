"""What all the pictures need: axes, and labels that stay plain text."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from simfuse.messages import import_extra

import_extra("matplotlib", "plot")

MOST_LABELS = 60
LONGEST_LABEL = 40
AS_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}


def new_axes(size: tuple[float, float], **grid: Any) -> Any:
    from matplotlib import pyplot

    return pyplot.subplots(figsize=size, layout="constrained", **grid)[1]


def label_ticks(axis: Any, labels: Sequence[Any], **style: Any) -> None:
    texts = [
        text if len(text) <= LONGEST_LABEL else text[: LONGEST_LABEL - 1] + "…"
        for text in map(str, labels)
    ]
    axis.set_ticks(range(len(texts)), texts, **AS_TEXT, **style)


def read_labels(labels: Iterable[Any] | None, n: int) -> list[Any]:
    names = list(range(n) if labels is None else labels)
    if len(names) != n:
        raise ValueError(f"labels must name each of the {n} rows, but has {len(names)} entries")
    return names
