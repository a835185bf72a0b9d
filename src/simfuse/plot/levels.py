"""The statistics of a tree's coarsest levels."""

from __future__ import annotations

from typing import Any

import numpy as np

from simfuse.lla import LevelStatistics

MARK_COLOR = "C3"


def best_levels(statistics: LevelStatistics, levels: int, marks: int) -> list[int]:
    return [k for k in statistics.ranked.tolist() if k <= levels][:marks]


def draw_levels(statistics: LevelStatistics, levels: int, marked: list[int], ax: Any) -> None:
    clusters, overall, local, _ = statistics
    shown, peaks = clusters <= levels, np.isin(clusters, marked)
    ax.bar(clusters[shown], local[shown], color="0.7", label="Local")
    ax.plot(clusters[shown], overall[shown], color="C0", label="Global")
    if marked:
        ax.plot(clusters[peaks], overall[peaks], "o", color=MARK_COLOR, label="Best levels")
    ax.set(xlabel="Clusters", ylabel="Statistic")
    ax.locator_params("x", integer=True)
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend(frameon=False)
