"""The top of a tree, laid out and drawn. SciPy's own recurses, which deep trees break."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from simfuse.inputs.trees import Tree
from simfuse.plot.heights import Heights

TRUNK_COLOR = "0.2"


class Branches:
    """The highest merges. Its tips are the leaves and collapsed subtrees that they join."""

    def __init__(self, tree: Tree, heights: Heights, tips: int) -> None:
        n = len(tree.leaves)
        rows = np.sort(heights.rising[n - tips :])
        self.merges, self.children = n + rows, tree.children[rows]
        places = np.append(np.argsort(tree.leaves), np.argsort(tree.joins) + 0.5)
        ends = np.setdiff1d(self.children, self.merges)
        self.tips = ends[np.argsort(places[ends])]
        self.sizes = tree.sizes[self.tips]
        self.heights = heights.drawn(tree.heights[rows])
        self.is_collapsed = tips < n

        x = dict(zip(self.tips.tolist(), map(float, range(tips)), strict=True))
        for merge, (a, b) in zip(self.merges.tolist(), self.children.tolist(), strict=True):
            x[merge] = (x[a] + x[b]) / 2
        self.x = np.zeros(2 * n - 1)
        self.x[list(x)] = list(x.values())

    def name_tips(self, names: list[Any]) -> list[Any]:
        return [
            names[tip] if size == 1 else f"({size:,})"
            for tip, size in zip(self.tips, self.sizes, strict=True)
        ]

    def draw(self, cluster_of: NDArray[np.intp], cut: float, ax: Any) -> None:
        """Colours each cluster up to the height `cut`. The tips stand on the axes' bottom."""
        from matplotlib.collections import LineCollection

        bottom = ax.get_ylim()[0]
        y = np.full(len(self.x), bottom)
        y[self.merges] = self.heights
        left, right = self.children.T
        xs = self.x[np.column_stack([left, left, right, right])]
        ys = y[np.column_stack([left, self.merges, self.merges, right])]
        width = 1.2 if len(self.tips) <= 100 else 0.7
        links: Any = np.stack([xs, ys], axis=-1)
        colors = colors_of(cluster_of[self.merges])
        ax.add_collection(LineCollection(links, colors=colors, linewidths=width))

        # A cluster of one tip has no link, so only its stem can show its colour.
        is_root = cluster_of[self.children] != cluster_of[self.merges, None]
        roots, parents = self.children[is_root], np.nonzero(is_root)[0]
        if len(roots):
            ends = np.column_stack([y[roots], np.clip(cut, y[roots], self.heights[parents])])
            stems: Any = np.stack([self.x[np.column_stack([roots, roots])], ends], axis=-1)
            colors, width = colors_of(cluster_of[roots]), width + 0.5  # to cover the trunk's
            ax.add_collection(LineCollection(stems, colors=colors, linewidths=width))

        if self.is_collapsed:
            places = np.flatnonzero(self.sizes > 1)
            ax.scatter(
                places,
                np.full(len(places), bottom),
                s=np.interp(self.sizes[places], (0, self.sizes.max()), (60, 400)),
                c=colors_of(cluster_of[self.tips[places]]),
                marker=[(-0.5, 0), (0.5, 0), (0, 1)],
                linewidths=0,
                zorder=3,
            )


def colors_of(clusters: NDArray[np.intp]) -> NDArray[Any]:
    """Cluster 1 gets "C0", and so on."""
    from matplotlib.colors import to_rgba_array

    present, which = np.unique(clusters, return_inverse=True)
    return to_rgba_array([f"C{c - 1}" if c else TRUNK_COLOR for c in present])[which]
