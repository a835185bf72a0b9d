"""Bar charts with a bar for each attribute."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from simfuse.engine.expression import Floats
from simfuse.measures.explanation import Explanation, Weights
from simfuse.options import whole_number
from simfuse.plot.common import AS_TEXT, new_axes
from simfuse.plot.ticks import label_ticks


def explanation(explained: Explanation, *, top: int = 20, ax: Any = None) -> Any:
    """Each attribute's contribution to one pair's score, the greatest first.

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
    ax = draw_bars(labels, explained.contribution, top, ax)
    ax.set_xlabel(f"Contribution to {explained.meaning}", **AS_TEXT)
    title = f"Distance {explained.distance:.3g}"
    if explained.similarity is not None:
        title += f", similarity {explained.similarity:.3g}"
    ax.set_title(title)
    return ax


def implied_weights(weights: Weights, *, top: int = 20, ax: Any = None) -> Any:
    """The weight that a measure really puts on each column, the greatest first.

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
    ax = draw_bars(weights.attributes, np.asarray(weights), top, ax)
    ax.set_xlabel("Implied weight")
    return ax


def draw_bars(labels: Sequence[Any], values: Floats, top: int, ax: Any) -> Any:
    order = np.argsort(-np.abs(values), kind="stable")
    shown, rest = order[: whole_number(top, "top")], order[top:]
    names, lengths = [labels[at] for at in shown], values[shown].tolist()
    colors = ["C0" if length >= 0 else "C3" for length in lengths]
    if len(rest):
        names.append(f"{len(rest)} more")
        lengths.append(values[rest].sum())
        colors.append("0.6")
    ax = ax or new_axes((6.4, 1.2 + 0.3 * len(names)))
    bars = ax.barh(range(len(names)), np.nan_to_num(lengths, posinf=0, neginf=0), color=colors)
    ax.bar_label(bars, [f"{length:.3g}" for length in lengths], padding=3)
    label_ticks(ax.yaxis, names)
    ax.set_ylim(len(names) - 0.4, -0.6)
    ax.margins(x=0.15)
    ax.spines[["top", "right"]].set_visible(False)
    return ax
