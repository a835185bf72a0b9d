"""Tick labels that stay plain text, keep apart, and leave room for the picture."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from simfuse.display import one_line
from simfuse.plot.common import AS_TEXT, MOST_LABELS

LARGEST_FONT, SMALLEST_FONT = 10, 4
LABEL_SHARE = 0.4  # the most that labels may take of axes that are given


def label_ticks(axis: Any, labels: Sequence[Any], **style: Any) -> None:
    axis.set_ticks(range(len(labels)), list(map(one_line, labels)), **AS_TEXT, **style)


def right_ticks(ax: Any, places: Any, texts: Sequence[str], **style: Any) -> Any:
    """A column of text beside the axes."""
    side = ax.secondary_yaxis("right")
    side.set_yticks(places, texts, **AS_TEXT, **style)
    side.tick_params(length=0)
    side.spines["right"].set_visible(False)
    return side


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


def longest_in_ems(labels: Sequence[Any], shown: Callable[[Any], str] = one_line) -> float:
    from matplotlib.font_manager import FontProperties
    from matplotlib.textpath import text_to_path

    measure, font = text_to_path.get_text_width_height_descent, FontProperties(size=1)
    return max((measure(text, font, ismath=False)[0] for text in map(shown, labels)), default=0)
