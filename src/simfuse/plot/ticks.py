"""Tick labels that stay plain text, keep apart, and leave room for the picture."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from simfuse.plot.common import AS_TEXT, MOST_LABELS

LONGEST_LABEL = 40
LARGEST_FONT, SMALLEST_FONT = 10, 4
LABEL_SHARE = 0.4  # the most that labels may take of axes that are given


def label_ticks(axis: Any, labels: Sequence[Any], **style: Any) -> None:
    axis.set_ticks(range(len(labels)), list(map(one_line, labels)), **AS_TEXT, **style)


def one_line(label: Any) -> str:
    text = " ".join(str(label).splitlines())
    return text if len(text) <= LONGEST_LABEL else text[: LONGEST_LABEL - 1] + "…"


def fit_labels(ax: Any, labels: Sequence[Any], sides: str, *, may_grow: bool) -> None:
    """Labels "x" or "xy". Our own figure grows to hold long names; in a user's they shrink."""
    width, height = ax.bbox.size * 72 / ax.figure.dpi
    along = min(width, height) if sides == "xy" else width
    size = min(LARGEST_FONT, 0.85 * along / (len(labels) + 1))
    if not labels or (size < SMALLEST_FONT and len(labels) > MOST_LABELS):
        ax.set_xticks([])
        return
    length = longest_in_ems(labels)
    if may_grow:
        (wide, tall), extra = ax.figure.get_size_inches(), length * size / 72
        ax.figure.set_size_inches(wide + extra * ("y" in sides), tall + extra)
    elif length * size > LABEL_SHARE * height:
        size = min(size, max(SMALLEST_FONT, LABEL_SHARE * height / length))
    label_ticks(ax.xaxis, labels, rotation=90, fontsize=size)
    if "y" in sides:
        label_ticks(ax.yaxis, labels, fontsize=size)


def longest_in_ems(labels: Sequence[Any]) -> float:
    from matplotlib.font_manager import FontProperties
    from matplotlib.textpath import text_to_path

    measure, font = text_to_path.get_text_width_height_descent, FontProperties(size=1)
    return max(measure(one_line(label), font, ismath=False)[0] for label in labels)
