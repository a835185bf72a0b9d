"""A dendrogram, alone or beside the statistics of its levels."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from simfuse.inputs.trees import read_tree
from simfuse.lla import LevelStatistics
from simfuse.options import number, whole_number
from simfuse.plot.branches import TRUNK_COLOR, Branches
from simfuse.plot.common import MOST_LABELS, check_axes, new_axes, read_labels
from simfuse.plot.cuts import Cut, cluster_of_nodes, draw_cuts
from simfuse.plot.heights import Heights
from simfuse.plot.levels import MARK_COLOR, best_levels, draw_levels
from simfuse.plot.ticks import fit_labels

MOST_LEAVES = 200  # more of them run together
COLLAPSED_LEAVES = 40
INCHES_PER_LABEL = 0.12


def dendrogram(
    Z: Any,
    statistics: LevelStatistics | None = None,
    *,
    labels: Iterable[Any] | None = None,
    clusters: int | None = None,
    height: float | None = None,
    leaves: int | None = None,
    levels: int = 30,
    marks: int = 3,
    ax: Any = None,
    axes: Any = None,
) -> Any:
    """A tree, with a cut in colour, and the statistics of its coarsest levels if given.

    Parameters
    ----------
    Z : linkage matrix
    statistics : LevelStatistics, optional
        From ``lla.level_statistics(Z, z)``.
    labels : sequence, optional
        Shown for up to 60 leaves, and up to 200 if they fit.
    clusters : int, optional
        Colours the clusters of ``fcluster(Z, clusters, "maxclust")``: cluster 1 in "C0",
        and so on. Tied heights may leave fewer.
    height : float, optional
        Colours those of ``fcluster(Z, height, "distance")`` instead.
    leaves : int, optional
        The most leaves to draw. Each subtree below the highest merges then becomes one
        leaf, labelled with its size. By default a tree of over 200 leaves is collapsed to
        40, or to as many as its cuts need, up to 200.
    levels : int
        Up to how many clusters the statistics are shown.
    marks : int
        How many of the significant levels among those are marked, and drawn as cuts. They
        are the first in ``statistics.ranked``.
    ax : matplotlib.axes.Axes, optional
        For a tree without `statistics`.
    axes : pair of matplotlib.axes.Axes, optional
        For a tree and its `statistics`.

    Returns
    -------
    matplotlib.axes.Axes
        With `statistics`, a pair: the tree's and the levels'.

    Examples
    --------
    >>> z = sf.lla.similarity([[0], [1], [2], [10], [11], [12]])
    >>> Z = sf.lla.linkage(z)
    >>> ax = sf.plot.dendrogram(Z, clusters=2, leaves=2)
    >>> [label.get_text() for label in ax.get_xticklabels()]
    ['(3)', '(3)']
    >>> tree, levels = sf.plot.dendrogram(Z, sf.lla.level_statistics(Z, z))
    >>> levels.get_xlabel()
    'Clusters'
    """
    tree = read_tree(Z, "Z")
    n, heights = len(tree.leaves), Heights(tree)
    names = read_labels(labels, n)
    levels, marks = whole_number(levels, "levels", 2), whole_number(marks, "marks", 0)
    check_cut(clusters, height)
    check_statistics(statistics, n)
    given = read_axes(ax, axes, statistics is not None)

    marked = [] if statistics is None else best_levels(statistics, levels, marks)
    cuts = {k: Cut(k, heights.leaving(k), MARK_COLOR) for k in marked if heights.separates(k)}
    cluster_of, cut_height = np.zeros(2 * n - 1, np.intp), math.nan
    if clusters is not None or height is not None:
        cluster_of = cluster_of_nodes(tree, heights, clusters, height)
        found = int(cluster_of.max())
        cut_height = heights.leaving(found) if height is None else float(height)
        cuts[found] = Cut(found, cut_height, MARK_COLOR if found in cuts else TRUNK_COLOR)

    branches = Branches(tree, heights, count_tips(leaves, n, max(cuts, default=1)))
    tips = len(branches.tips)
    most_labels = MOST_LEAVES if labels is not None or branches.is_collapsed else MOST_LABELS
    texts = branches.name_tips(names) if tips <= most_labels else []
    tree_axes, *level_axes = given or open_figure(len(texts), statistics is not None)

    lowest = min([branches.heights.min(), *(cut.height for cut in cuts.values())])
    limits = heights.limits(lowest, branches.is_collapsed)
    tree_axes.set(xlim=(-1, tips), ylim=limits, ylabel="Height")
    style_axes(tree_axes)
    branches.draw(cluster_of, cut_height, tree_axes)
    draw_cuts(list(cuts.values()), tree_axes)
    fit_labels(tree_axes, texts, "x", may_grow=not given)
    if statistics is None:
        return tree_axes
    draw_levels(statistics, levels, marked, level_axes[0])
    return tree_axes, level_axes[0]


def check_cut(clusters: int | None, height: float | None) -> None:
    if clusters is not None and height is not None:
        raise ValueError("Give the cut by clusters or by height, not by both")
    if clusters is not None:
        whole_number(clusters, "clusters")
    if height is not None and math.isnan(number(height, "height")):
        raise ValueError("height must be a number, not NaN")


def check_statistics(statistics: Any, n: int) -> None:
    if statistics is None:
        return
    if not isinstance(statistics, LevelStatistics) or len(statistics.clusters) != n - 1:
        raise ValueError("statistics must be lla.level_statistics(Z, z) of the same tree")


def read_axes(ax: Any, axes: Any, has_statistics: bool) -> list[Any]:
    if not has_statistics:
        if axes is not None:
            raise TypeError("axes is for a tree with statistics. Without them, pass ax")
        return [] if ax is None else [check_axes(ax, "ax")]
    if ax is not None:
        raise TypeError("ax is for a tree alone. With statistics, pass a pair as axes")
    if axes is None:
        return []
    pair = list(axes) if isinstance(axes, Iterable) else []
    if len(pair) != 2:
        raise ValueError("axes must be a pair: one for the tree and one for its statistics")
    return [check_axes(each, "axes") for each in pair]


def count_tips(leaves: int | None, n: int, finest_cut: int) -> int:
    if leaves is not None:
        return min(whole_number(leaves, "leaves", 2), n)
    return n if n <= MOST_LEAVES else min(max(COLLAPSED_LEAVES, finest_cut), MOST_LEAVES)


def style_axes(ax: Any) -> None:
    from matplotlib.ticker import ScalarFormatter

    ax.spines[["top", "right", "bottom"]].set_visible(False)
    ax.tick_params("x", length=0)
    if isinstance(formatter := ax.yaxis.get_major_formatter(), ScalarFormatter):
        formatter.set_useOffset(False)  # or a narrow band of heights reads as negative


def open_figure(labels: int, has_statistics: bool) -> list[Any]:
    width = max(7, 1 + INCHES_PER_LABEL * labels)
    if not has_statistics:
        return [new_axes((width, 4.4))]
    return list(new_axes((width + 4, 4.4), ncols=2, width_ratios=(width, 4)))
