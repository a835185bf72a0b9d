"""Computes the full rows that a chain asks for, where lists make too little headway.

That happens when one cluster takes in the others one by one. Its row then stays, and each of
theirs is needed once.
"""

from __future__ import annotations

import numpy as np

from simfuse.cluster.links import Links
from simfuse.cluster.merging import FullRows
from simfuse.engine.expression import Floats
from simfuse.engine.schedule import Indices

FEWEST_AT_ONCE, MOST_AT_ONCE = 4, 256
MOST_GUESSED_ROWS = 16  # of a cluster that nobody has asked for yet


class RowCache:
    def __init__(self, links: Links, clusters: Indices, matrix: Floats, budget: int) -> None:
        """It gives up once it has computed the pairs of `budget` rows."""
        self.links, self.matrix, self.budget = links, matrix, budget
        self.stage, self.right = (
            FullRows(links.tree, clusters, matrix),
            links.side(clusters).kept(),
        )
        self.batch, self.left = FEWEST_AT_ONCE, len(clusters)

    def fetch(self) -> bool:
        stage, matrix = self.stage, self.matrix
        if self.budget < 0 and stage.count < matrix.shape[1]:
            return False
        # Guesses are worth as many rows as have been merged since the last ones.
        most = max(min(MOST_AT_ONCE, len(matrix) // 2), FEWEST_AT_ONCE)
        self.batch = min(max(self.batch // 2 + self.left - stage.count, FEWEST_AT_ONCE), most)
        self.left, places = stage.count, self.likely_places()
        expiries = stage.expiry_of.copy()
        held = stage.slot_of[stage.chain_end()]
        expiries[held[held >= 0]] = np.inf
        slots = np.argsort(expiries, kind="stable")[: len(places)]
        stage.clock = max(stage.clock, expiries[slots[-1]])
        left = self.links.side(stage.lodge(places, slots))
        self.budget -= len(left.grouping.weights)

        def take(links: Floats, top: int, start: int) -> None:
            matrix[slots[top : top + len(links)], start : start + links.shape[1]] = links

        self.links.each_block(self.right, take, left)
        return True

    def likely_places(self) -> Indices:
        """The one that is wanted, and the absent ones nearest to the row that was last read."""
        stage, count = self.stage, self.batch - 1
        absent = stage.cheap_absentees(MOST_GUESSED_ROWS)
        absent = absent[absent != stage.wanted]
        if stage.last_read >= 0 and len(absent) > count:
            links = self.matrix[stage.last_read, absent]
            absent = absent[np.argpartition(links, count)]
        return np.append(stage.wanted, absent[:count])
