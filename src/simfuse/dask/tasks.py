"""What runs on the workers: learning, a pair of blocks, and putting results together."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simfuse.dask.blocks import concatenate
from simfuse.engine.schedule import Options
from simfuse.measures import binding
from simfuse.measures.formula import Request
from simfuse.measures.measure import Measure
from simfuse.measures.scope import Missing
from simfuse.neighbors.functions import find_nearest, find_within
from simfuse.pairwise import all_pairs

Nearest = tuple[NDArray[Any], NDArray[np.int64]]


@dataclass(frozen=True)
class Settings:
    """The checked keywords of a call. Each method is a task on tables with those labels."""

    dtype: np.dtype[Any]
    options: Options
    missing: Missing
    similarity: bool = False

    def request(self, tables: Sequence[Any], labels: Sequence[str]) -> Request:
        return Request(tables, labels, self.missing, self.similarity, negated=self.similarity)

    def learn(self, measure: Measure, parts: list[list[Any]], labels: list[str]) -> Measure:
        request = Request(list(map(concatenate, parts)), labels, self.missing)
        return measure._with(binding.learn(measure, request, self.options, self.similarity))

    def distances(self, measure: Measure, tables: list[Any], labels: list[str]) -> NDArray[Any]:
        request = self.request(tables, labels)
        return all_pairs(request, measure, {}, None, self.dtype, *self.options)

    def nearest(
        self, measure: Measure, tables: list[Any], labels: list[str], k: int
    ) -> Nearest:
        return find_nearest(measure, self.request(tables, labels), k, self.dtype, self.options)

    def within(
        self, measure: Measure, tables: list[Any], labels: list[str], limit: float
    ) -> Any:
        request = self.request(tables, labels)
        return find_within(measure, request, limit, self.dtype, self.options)


def condense(n: int, triangle: NDArray[Any], rectangles: list[NDArray[Any]]) -> NDArray[Any]:
    """The slice of the condensed vector for `n` rows: among themselves, and to later rows."""
    square = np.empty((n, n), triangle.dtype)
    square[~np.tri(n, dtype=bool)] = triangle
    band = np.hstack([square, *rectangles])
    return band[~np.tri(n, band.shape[1], dtype=bool)]


def merge_nearest(found: list[Nearest], sizes: list[int], k: int) -> Nearest:
    """The k best of those found in each block of these sizes."""
    *starts, padding = np.cumsum([0, *sizes])
    distances = np.hstack([values for values, _ in found])
    indices = np.hstack(
        [
            np.where(rows < size, rows + start, padding)
            for (_, rows), size, start in zip(found, sizes, starts, strict=True)
        ]
    )
    best = np.lexsort((indices, distances))[:, :k]
    return np.take_along_axis(distances, best, 1), np.take_along_axis(indices, best, 1)


def join_graphs(graphs: list[Any], axis: int) -> Any:
    from scipy import sparse

    return (sparse.hstack if axis else sparse.vstack)(graphs, format="csr")
