"""Cuts through a tree: their clusters, their lines, and labels that keep apart."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from simfuse.inputs.trees import Tree
from simfuse.plot.heights import Heights

LABEL_POINTS = 9


class Cut(NamedTuple):
    clusters: int
    height: float
    color: str


def cluster_of_nodes(
    tree: Tree, heights: Heights, clusters: int | None, height: float | None
) -> NDArray[np.intp]:
    """`fcluster`'s label for each leaf, then each merge. A merge across clusters has 0."""
    from scipy.cluster.hierarchy import fcluster

    n = len(tree.leaves)
    # The heights go separately, since SciPy refuses a matrix with negative ones.
    shape = np.column_stack([tree.children, np.zeros(n - 1), tree.sizes[n:]])
    if clusters is None:
        labels = fcluster(shape, height, "monocrit", monocrit=heights.reach)
    else:
        labels = fcluster(shape, min(clusters, n), "maxclust_monocrit", monocrit=heights.reach)
    in_order, merges = labels[tree.leaves], np.empty(n - 1, np.intp)
    merges[tree.joins] = np.where(in_order[:-1] == in_order[1:], in_order[1:], 0)
    return np.append(labels, merges)


def draw_cuts(cuts: Sequence[Cut], ax: Any) -> None:
    """Each is labelled with its number of clusters."""
    bottom, top = ax.get_ylim()
    cuts = sorted((cut for cut in cuts if bottom <= cut.height <= top), key=lambda c: c.height)
    heights = [cut.height for cut in cuts]
    for rank, (clusters, height, color) in enumerate(cuts):
        line = {"color": color, "linewidth": 0.8}
        ax.axhline(height, linestyle="--", **line)
        ax.annotate(
            f"{clusters:,}",
            (1, height),
            (0, 0),
            xycoords=("axes fraction", "data"),
            textcoords=partial(place_label, ax, heights, rank),
            arrowprops={"arrowstyle": "-", "relpos": (0, 0.5), "shrinkB": 0, **line},
            annotation_clip=True,
            color=color,
            fontsize=LABEL_POINTS,
            va="center",
        )


def place_label(ax: Any, heights: list[float], rank: int, renderer: Any) -> Any:
    """Runs at each drawing, because only then is the size of the axes known."""
    from matplotlib.transforms import Affine2D
    from scipy.optimize import isotonic_regression

    gap = renderer.points_to_pixels(1.3 * LABEL_POINTS)
    wanted = ax.get_yaxis_transform().transform([(1, height) for height in heights])[:, 1]
    stack = np.arange(len(heights)) * (-gap if ax.yaxis_inverted() else gap)
    # The nearest places that are a gap apart.
    places = isotonic_regression(wanted - stack, increasing=not ax.yaxis_inverted()).x + stack
    return Affine2D().translate(ax.bbox.x1 + 1.2 * gap, places[rank])
