"""The links between clusters, reduced from the pairs of their rows."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from simfuse.cluster.distances import Distances
from simfuse.cluster.merging import LISTED_ROWS, MEAN_OF_BLOCK, Method, Tree
from simfuse.engine.contract import Aggregate
from simfuse.engine.driver import Worker
from simfuse.engine.expression import Expr, Floats
from simfuse.engine.schedule import Indices, Pairs
from simfuse.engine.sinks.groups import PADDING, TALLEST, Groups, Reduction
from simfuse.engine.sinks.nearest import BestOfBlocks
from simfuse.engine.sinks.store import map_values
from simfuse.options import ONE_THREAD

OF_SQUARES = (Method.WARD, Method.CENTROID, Method.MEDIAN)
FEW_VALUES = 1 << 20  # for NumPy, which has no threads and misses Ctrl-C
EXTREMES = {Method.SINGLE: Aggregate.MIN, Method.COMPLETE: Aggregate.MAX}


def squared(value: Expr) -> Expr:
    return value * value


class Criterion(NamedTuple):
    method: Method
    epsilon: float = 0.0  # a cluster's penalty is this times the logarithm of its size
    link: Callable[[Expr], Expr] | None = None  # of two rows; it rises with their distance

    @property
    def is_reducible(self) -> bool:
        return self.method < Method.CENTROID

    def links(
        self, values: Floats, out: Floats | None = None, options: Any = ONE_THREAD
    ) -> Floats:
        """Of single rows, from their distances."""
        link = squared if self.method in OF_SQUARES else self.link
        if link is None:
            return values
        if link is squared and values.size < FEW_VALUES:
            with np.errstate(over="ignore"):
                return np.multiply(values, values, out=out, dtype=np.float64)
        out = np.empty(values.shape) if out is None else out
        map_values(link, values.reshape(-1), out.reshape(-1), options)
        return out


class Links:
    """Those of a growing tree."""

    def __init__(self, distances: Distances, criterion: Criterion, tree: Tree) -> None:
        self.distances, self.criterion, self.tree = distances, criterion, tree
        method, link = criterion.method, criterion.link
        self.reduction = Reduction(
            EXTREMES.get(method, Aggregate.SUM),
            method == Method.WARD,
            MEAN_OF_BLOCK if method == Method.MEAN_LIKELIHOOD else 0,
        )
        self.linked = distances if link is None else distances.mapped(link)
        # The link of an extreme is the extreme of the links, and there are fewer to map.
        self.maps_late = link is not None and method in EXTREMES

    @functools.cached_property
    def asking(self) -> Asking:
        return Asking(self.linked.pairs, self.reduction)

    def each_block(
        self, clusters: Indices, take: Callable[[Floats, int, int], None], as_keys: bool = False
    ) -> None:
        """take(links, top, start), on any thread, for blocks that cover the upper half."""
        rows, starts, weights = self.tree.members(clusters)
        distances = (self.distances if self.maps_late else self.linked).take(rows)

        def deliver(cells: Floats, top: int, start: int) -> None:
            if self.maps_late:
                cells = self.criterion.links(np.ascontiguousarray(cells))
            sides = clusters[top : top + len(cells)], clusters[start : start + cells.shape[1]]
            if culprits := self.tree.as_links(cells, *sides, as_keys):
                raise self.not_finite(*culprits)
            take(cells, top, start)

        # A stored row is read out of order, and stays in cache only if it is read at once.
        tallest = 32 if distances.is_stored else TALLEST
        sink = Groups(starts, weights, self.reduction, deliver, self.tree.add_part)
        sink.run(distances.pairs, distances.options, tallest)

    def best_keys(self, clusters: Indices, k: int) -> tuple[Floats, Indices]:
        """Each one's k least, and the places of those clusters."""
        sink = BestOfBlocks(len(clusters), k)
        self.each_block(clusters, sink.take_block, as_keys=True)
        return sink.in_order(sink.job(), self.distances.options)

    def not_finite(self, *clusters: int) -> ValueError:
        left, right = (self.tree.members(np.array([c], np.int64))[0] for c in clusters)
        self.distances.refuse_bad_pair(left, right)
        return too_large()


class Asking:
    """A job whose small blocks the merging core lists and runs itself."""

    def __init__(self, pairs: Pairs, reduction: Reduction) -> None:
        # For each side: the rows, their groups and the groups' starts, and no run of groups
        # of one size; and their weights.
        self.listing = np.zeros((2, 4, LISTED_ROWS + 1), np.int64)
        self.weights = np.zeros((2, LISTED_ROWS + PADDING))
        self.single_weights = self.weights.astype(np.float32)
        weights = self.weights if pairs.program.dtype.itemsize == 8 else self.single_weights
        job = pairs._replace(right=pairs.left, listed=tuple(self.listing[:, 0])).job()
        sides = (*self.listing[0, 1:], weights[0], *self.listing[1, 1:], weights[1])
        job.attach(Groups.kind, (*sides, *reduction))
        self.worker = Worker(job)


def too_large() -> ValueError:
    return ValueError(
        "The distances are so large that their squares or sums are not finite. "
        "Scale the data down."
    )
