"""The vertical scale of a tree, whose heights may tie, fall, or be infinite."""

from __future__ import annotations

import numpy as np

from simfuse.engine.expression import Floats
from simfuse.inputs.trees import Tree

MARGIN = 0.05  # as a share of the range of heights


class Heights:
    def __init__(self, tree: Tree) -> None:
        reach = [-np.inf] * len(tree.leaves)
        for (a, b), height in zip(tree.children.tolist(), tree.heights.tolist(), strict=True):
            reach.append(max(height, reach[a], reach[b]))
        # The greatest height in each merge's subtree, which is what `fcluster` cuts.
        self.reach = np.array(reach[len(tree.leaves) :])
        self.rising = np.argsort(self.reach, kind="stable")  # children before parents
        finite = tree.heights[np.isfinite(tree.heights)]
        self.floor = float(finite.min(initial=0))
        self.highest = float(finite.max(initial=self.floor))
        self.span = self.highest - self.floor or 1.0

    def drawn(self, heights: Floats) -> Floats:
        """An infinite merge lies just outside the picture."""
        return np.clip(heights, self.floor, self.highest + 1.5 * MARGIN * self.span)

    def leaving(self, clusters: int) -> float:
        """Midway between the two merges that a cut into that many clusters separates."""
        steps = self.drawn(np.concatenate([[-np.inf], self.reach[self.rising], [np.inf]]))
        if steps[0] == steps[1]:  # the leaves then stand lower
            steps[0] -= MARGIN * self.span
        return float(steps[-clusters - 1] / 2 + steps[-clusters] / 2)

    def separates(self, clusters: int) -> bool:
        """Whether some height lies above all merges but the last `clusters - 1` rows."""
        below, above = self.reach[: 1 - clusters], self.reach[1 - clusters :]
        return bool(below.max(initial=-np.inf) < above.min())

    def limits(self, lowest: float, is_collapsed: bool) -> tuple[float, float]:
        """For a picture with no merge or cut below `lowest`. A collapsed one starts near it."""
        lowest = min(max(lowest, self.floor), self.highest)
        bottom, span = self.floor, self.span
        if is_collapsed:
            span = self.highest - lowest or span
            bottom = max(bottom, lowest - span / 5)
        if is_collapsed or lowest == bottom:  # or the lowest merge would hide the leaves
            bottom = min(bottom, lowest - MARGIN * span)
        return bottom, self.highest + MARGIN * span
