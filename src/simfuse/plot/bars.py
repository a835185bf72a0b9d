"""Bar charts with a bar for each attribute."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from simfuse.display import show_pair
from simfuse.engine.expression import Floats
from simfuse.measures.explanation import Explanation, Weights
from simfuse.options import whole_number
from simfuse.plot.common import AS_TEXT, check_axes, new_axes
from simfuse.plot.ticks import (
    LABEL_SHARE,
    LARGEST_FONT,
    SMALLEST_FONT,
    label_ticks,
    longest_in_ems,
    right_ticks,
)

LONGEST_VALUE = 24


def explanation(explained: Explanation, *, top: int = 20, ax: Any = None) -> Any:
    """Each attribute's contribution to one pair's score, the greatest first.

    The two rows' values stand to the right of each bar.

    Parameters
    ----------
    explained : Explanation
        From `Measure.explain`.
    top : int
        How many attributes get a bar of their own. The rest share one.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> ax = sf.plot.explanation(sf.measure("cityblock").explain([0, 5], [1, 2]))
    >>> ax.get_title()
    'Distance 4'
    """
    if not isinstance(explained, Explanation):
        raise TypeError(f"explained must come from Measure.explain, not be {type(explained)}")
    labels = [
        f"{name} (not compared)" if np.isnan(comparison) else name
        for name, comparison in zip(explained.attributes, explained.comparison, strict=True)
    ]
    cells = list(zip(explained.x or (), explained.y or (), strict=True))
    ax = draw_bars(labels, [explained.contribution], top, ax, cells)
    ax.set_xlabel(f"Contribution to {explained.meaning}", **AS_TEXT)
    title = f"Distance {explained.distance:.3g}"
    if explained.similarity is not None:
        title += f", similarity {explained.similarity:.3g}"
    ax.set_title(title)
    return ax


def implied_weights(weights: Weights, *, top: int = 20, ax: Any = None) -> Any:
    """The weight that a measure really puts on each column, the greatest first.

    If there are shares of the mean distance, they get a second bar and set the order.

    Parameters
    ----------
    weights : Weights
        From `Measure.implied_weights`.
    top, ax
        As in `explanation`.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> weights = sf.measure("euclidean").implied_weights([[0, 0], [1, 3]])
    >>> len(sf.plot.implied_weights(weights).patches)
    2
    """
    if not isinstance(weights, Weights):
        raise TypeError(
            f"weights must come from Measure.implied_weights, not be {type(weights)}"
        )
    if weights.shares is None:
        ax = draw_bars(weights.attributes, [np.asarray(weights)], top, ax)
        ax.set_xlabel("Implied weight")
        return ax
    ax = draw_bars(
        weights.attributes, [np.asarray(weights), np.asarray(weights.shares)], top, ax
    )
    names = ["Implied weight", "Share of the mean distance"]
    place = {"loc": "lower center", "bbox_to_anchor": (0.5, 1)}
    ax.legend(ax.containers[-2:], names, ncols=2, frameon=False, **place)
    return ax


def draw_bars(
    labels: Sequence[Any],
    series: Sequence[Floats],
    top: int,
    ax: Any,
    notes: Sequence[tuple[Any, Any]] = (),
) -> Any:
    """A bar of each series for each label, in the order of the last. `notes` are two cells."""
    order = np.argsort(-np.abs(series[-1]), kind="stable")
    shown, rest = order[: whole_number(top, "top")], order[top:]
    names = [labels[at] for at in shown] + [f"{len(rest)} more"] * bool(len(rest))
    cells = [notes[at] for at in shown] if notes else []
    texts = ["  vs  ".join(show_pair(x, y, LONGEST_VALUE)) for x, y in cells]
    ems = longest_in_ems(names) + longest_in_ems(texts, str)
    if ax is None:
        height = 1.2 + (0.1 + 0.2 * len(series)) * len(names)
        ax, font = new_axes((max(6.4, 4.4 + ems * LARGEST_FONT / 72), height)), None
    else:
        room = LABEL_SHARE * check_axes(ax, "ax").bbox.width * 72 / ax.figure.dpi
        font = None if ems * LARGEST_FONT < room else max(SMALLEST_FONT + 2, room / ems)
    for number, values in enumerate(series):
        lengths = values[shown].tolist() + [values[rest].sum()] * bool(len(rest))
        if len(series) > 1:
            colors = ["0.7" if number == 0 else "C0"]
        else:
            colors = ["C0" if length >= 0 else "C3" for length in values[shown]] + ["0.6"]
        thickness = 0.8 / len(series)
        places = np.arange(len(names)) + (number + 0.5) * thickness - 0.4
        drawn = np.nan_to_num(lengths, posinf=0, neginf=0)
        bars = ax.barh(places, drawn, thickness, color=colors)
        ax.bar_label(bars, [f"{length:.3g}" for length in lengths], padding=3)
    label_ticks(ax.yaxis, names, **(style := {"fontsize": font} if font else {}))
    if texts:
        right_ticks(ax, range(len(texts)), texts, color="0.3", **style)
    ax.set_ylim(len(names) - 0.4, -0.6)
    ax.margins(x=0.2)
    ax.spines[["top", "right"]].set_visible(False)
    return ax
