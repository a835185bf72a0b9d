"""Silhouette widths: by cluster for one partition, or their means for several."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from simfuse.display import one_line, show_cell
from simfuse.engine.expression import Floats
from simfuse.inputs.labels import read_labels
from simfuse.measures.parameters import floats
from simfuse.plot.common import AS_TEXT, check_axes, new_axes
from simfuse.plot.ticks import LARGEST_FONT, SMALLEST_FONT, longest_in_ems, right_ticks

MOST_STEPS = 2000  # in the outlines of all clusters: more than a picture has pixels
MOST_NAMED = 120  # clusters that our own figure grows for
INCHES_PER_CLUSTER = 0.135
LINE_SPACING, LABELS_SHARE = 1.15, 0.85  # in ems; of the height
LONGEST_NAME = 28


def silhouette(widths: Any, labels: Any, *, ax: Any = None) -> Any:
    """Each row's width by cluster or, for several partitions, the mean width against k.

    Parameters
    ----------
    widths : array_like, shape (n,) or (m, n)
        From `cluster.silhouette`.
    labels : array_like, of the same shape
        The clusters, of any type.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> ax = sf.plot.silhouette([0.9, 0.7, 0.2], ["a", "a", "b"])
    >>> ax.get_title()
    'Mean width 0.6'
    >>> [label.get_text() for label in ax.get_yticklabels()]
    ['a (2)', 'b (1)']
    """
    values = read_widths(widths)
    given = ax if ax is None else check_axes(ax, "ax")
    if values.ndim == 1:
        return draw_clusters(values, *read_partition(labels, len(values), "labels"), given)
    partitions = as_sequence(labels, len(values), "labels", "partitions")
    found = [
        read_partition(partition, values.shape[1], f"labels[{at}]")
        for at, partition in enumerate(partitions)
    ]
    return draw_means(np.array([len(names) for _, names in found]), values.mean(axis=1), given)


def read_widths(widths: Any) -> Floats:
    values = floats(widths, "widths")
    if values.ndim not in (1, 2) or not values.size:
        raise ValueError(f"widths must have the shape (n,) or (m, n), not {values.shape}")
    if (wrong := ~(abs(values) <= 1 + 1e-6)).any():
        place = ", ".join(map(str, np.argwhere(wrong)[0]))
        raise ValueError(
            f"widths must lie in [-1, 1], but widths[{place}] is {values[wrong][0]}"
        )
    return values


def as_sequence(labels: Any, count: int, argument: str, what: str) -> Any:
    if not np.iterable(labels):
        raise TypeError(f"{argument} must be a sequence, not {type(labels).__name__}")
    if hasattr(labels, "columns"):
        labels = np.asarray(labels)
    if len(labels := labels if hasattr(labels, "__len__") else list(labels)) != count:
        raise ValueError(f"widths has {count} {what}, but {argument} has {len(labels)}")
    return labels


def read_partition(labels: Any, n: int, argument: str) -> tuple[NDArray[np.intp], list[Any]]:
    """Each row's cluster, and their names."""
    labels = as_sequence(labels, n, argument, "rows")
    try:
        codes, names = read_labels(labels, argument)
    except TypeError as error:
        raise TypeError(f"{argument} must hold one label for each row: {error}") from None
    if (missing := codes < 0).any():
        raise ValueError(f"{argument} has no cluster for row {missing.argmax()}")
    return codes, names


def draw_clusters(widths: Floats, codes: NDArray[np.intp], names: list[Any], ax: Any) -> Any:
    from matplotlib.collections import PolyCollection
    from matplotlib.colors import to_rgba_array

    k, sizes = len(names), np.bincount(codes)
    texts = [
        f"{one_line(show_cell(name), LONGEST_NAME)} ({size:,})"
        for name, size in zip(names, sizes, strict=True)
    ]
    if ax is None:
        height = max(3.6, INCHES_PER_CLUSTER * k) if k <= MOST_NAMED else 7
        longest = longest_in_ems([max(texts, key=len)])
        ax = new_axes((6 + longest * LARGEST_FONT / 72, height + 0.9))
        points = height * 72
    else:
        points = ax.bbox.height * 72 / ax.figure.dpi
    font = min(LARGEST_FONT, LABELS_SHARE * points / (LINE_SPACING * k))
    all_fit = font >= SMALLEST_FONT + 1
    font = font if all_fit else LARGEST_FONT - 3
    line = LINE_SPACING * font / points
    slots = slots_for(sizes, line if all_fit else 0)
    middles = slots.cumsum() - slots / 2

    falling = np.split(widths[np.lexsort((-widths, codes))], sizes.cumsum()[:-1])
    steps = np.maximum(sizes * MOST_STEPS // len(widths), 32)
    colors = to_rgba_array([f"C{at}" for at in range(min(k, 10))])
    shapes = list(map(outline, falling, middles, steps))
    # An edge keeps a cluster of a few rows in sight, but would swamp a crowd of them.
    ax.add_collection(PolyCollection(shapes, color=colors, linewidths=0.5 * all_fit))
    ax.axvline(0, color="0.2", linewidth=0.8)
    ax.axvline(mean := widths.mean(), color="0.2", linewidth=0.8, linestyle="--")

    named = np.arange(k) if all_fit else spaced_out(middles, sizes, line * slots.sum())
    ax.set_yticks(middles[named], [texts[at] for at in named], fontsize=font, **AS_TEXT)
    means = [f"{falling[at].mean():z.2f}" for at in named]
    right_ticks(ax, middles[named], means, fontsize=font).set_ylabel("Mean width")
    ax.set(xlim=(min(widths.min(), 0) - 0.05, 1), ylim=(slots.sum(), 0))
    ax.set(xlabel="Silhouette width", ylabel="Cluster (rows)", title=f"Mean width {mean:.3g}")
    ax.tick_params("y", length=0)
    ax.spines[["top", "right", "left"]].set_visible(False)
    return ax


def slots_for(sizes: NDArray[np.intp], line: float) -> Floats:
    """Room for each cluster's rows and a gap, but at least the share `line` of the whole."""
    slots = sizes + sizes.sum() * min(0.02, 0.15 / len(sizes))
    falling = np.sort(slots)[::-1]
    # If only the j greatest kept their size, the whole would be this long.
    wholes = falling.cumsum() / (1 - line * np.arange(len(slots))[::-1])
    return np.maximum(slots, line * wholes.max())


def spaced_out(middles: Floats, sizes: NDArray[np.intp], gap: float) -> NDArray[np.intp]:
    """As many clusters as can be named without overlap, the largest first."""
    chosen, free = [], np.ones(len(sizes), bool)
    while free.any():
        chosen.append(at := np.where(free, sizes, -1).argmax())
        free &= abs(middles - middles[at]) >= gap
    return np.sort(chosen)


def outline(falling: Floats, middle: float, steps: int) -> Floats:
    """A staircase with one unit of height for each row. It keeps both extremes."""
    size = len(falling)
    rows = np.linspace(0, size - 1, min(size, steps)).round().astype(np.intp)
    edges = np.concatenate([[0], (rows[:-1] + rows[1:] + 1) / 2, [size]]) + middle - size / 2
    return np.column_stack([np.pad(falling[rows].repeat(2), 1), edges.repeat(2)])


def draw_means(counts: NDArray[np.intp], means: Floats, ax: Any) -> Any:
    ax = ax or new_axes((6.4, 4))
    order, best = np.argsort(counts, kind="stable"), means.argmax()
    distinct = np.unique(counts)
    # A line through partitions with the same k would suggest an order among them.
    ax.plot(counts[order], means[order], "o-" if len(distinct) == len(counts) else "o")
    ax.plot(counts[best], means[best], "o", color="C3", markersize=9)
    if len(distinct) <= 15 and np.diff(distinct).min(initial=99) * 25 >= np.ptp(distinct):
        ax.set_xticks(distinct)
    else:
        ax.locator_params("x", integer=True)
    ax.set(xlabel="Clusters", ylabel="Mean silhouette width")
    ax.set_title(f"Best: {counts[best]:,} clusters, with mean width {means[best]:.3g}")
    ax.spines[["top", "right"]].set_visible(False)
    return ax
