"""Lazy versions of the main functions, for Dask arrays and data frames.

Each task runs our kernels on a block of rows against another, on one thread: Dask's
scheduler spreads the tasks over threads, processes or machines. What a measure learns
is learnt once, in a task that sees all the rows; a fitted measure needs no such task.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from simfuse import neighbors
from simfuse.inputs import frames
from simfuse.inputs.compressed import is_sparse
from simfuse.measures import binding
from simfuse.measures.formula import Request
from simfuse.measures.keywords import NanPolicy, read_missing, read_options
from simfuse.measures.measure import Measure, resolve
from simfuse.measures.parameters import whole_number
from simfuse.messages import import_extra
from simfuse.neighbors.functions import read_limit
from simfuse.pairwise import all_pairs
from simfuse.results import result_dtype

dask, da = import_extra("dask", "dask"), import_extra("dask.array", "dask")

__all__ = ["cdist", "kneighbors", "pdist", "radius_neighbors"]

CELLS_PER_CHUNK = 1 << 24  # of a result, where the numbers of rows are known


class Block(NamedTuple):
    rows: Any  # delayed
    size: float  # NaN if not known yet


def split(X: Any, argument: str, most_rows: float = math.inf) -> list[Block]:
    """Blocks of whole rows."""
    if not dask.is_dask_collection(X):
        return [
            Block(
                dask.delayed(X, traverse=False), X.shape[0] if hasattr(X, "shape") else len(X)
            )
        ]
    if not isinstance(X, da.Array):
        return [Block(part, math.nan) for part in X.to_delayed()]
    if X.ndim != 2:
        raise ValueError(f"{argument} must be a 2-dimensional array, not of shape {X.shape}")
    chunks: dict[int, Any] = {1: -1} if X.numblocks[1] > 1 else {}
    if max(X.chunks[0]) > most_rows and not math.isnan(X.shape[0]):
        chunks[0] = max(int(most_rows), 1)
    X = X.rechunk(chunks) if chunks else X
    return list(map(Block, X.to_delayed().ravel(), X.chunks[0]))


def concatenate(parts: Sequence[Any]) -> Any:
    if len(parts) == 1:
        return parts[0]
    if frames.is_frame(parts[0]):
        from dask.dataframe.dispatch import concat

        return concat(list(parts))  # type: ignore[no-untyped-call]
    if is_sparse(parts[0]):
        from scipy.sparse import vstack

        return vstack(parts)
    return (np.ma if any(map(np.ma.isMaskedArray, parts)) else np).concatenate(parts)


class Call:
    """The checked arguments that all the tasks of one call share."""

    def __init__(
        self,
        metric: str | Measure,
        dtype: DTypeLike | None,
        workers: int,
        nan_policy: NanPolicy,
        params: dict[str, Any],
    ) -> None:
        self.missing, self.options = (
            read_missing(nan_policy, params),
            read_options(workers, False),
        )
        self.measure, self.dtype = resolve(metric, params), result_dtype(dtype)

    def learn_from(self, *tables: Sequence[Block], similarity: bool = False) -> Any:
        """The measure for the tasks, delayed."""
        if self.measure._learnt or not self.measure._formula.learns(similarity):
            return dask.delayed(self.measure, traverse=False)
        parts = [[block.rows for block in blocks] for blocks in tables]
        return dask.delayed(self.learn)(parts, similarity)

    def learn(self, parts: list[list[Any]], similarity: bool) -> Measure:
        arguments = ("X",) if len(parts) == 1 else ("XA", "XB")
        request = Request(list(map(concatenate, parts)), arguments, self.missing)
        return self.measure._with(
            binding.learn(self.measure, request, self.options, similarity)
        )

    def distances(
        self, measure: Measure, left: Any, right: Any, labels: tuple[str, str]
    ) -> NDArray[Any]:
        request = Request((left, right), labels, self.missing)
        return all_pairs(request, measure, {}, None, self.dtype, *self.options)

    def search(
        self, name: str, measure: Measure, rows: Any, queries: Any, keywords: dict[str, Any]
    ) -> Any:
        keywords = keywords | self.missing._asdict() | {"dtype": self.dtype}
        function = getattr(neighbors, name)
        return function(
            rows, metric=measure, queries=queries, workers=self.options.workers, **keywords
        )

    def rectangles(
        self,
        measure: Any,
        left: Block,
        rights: Sequence[Block],
        label: str,
        labels: Sequence[str],
    ) -> list[Any]:
        return [
            dask.delayed(self.distances)(measure, left.rows, right.rows, (label, other))
            for right, other in zip(rights, labels, strict=True)
        ]


def block_labels(blocks: Sequence[Block], argument: str) -> list[str]:
    return [f"block {number} of {argument}" for number in range(len(blocks))]


def pdist(
    X: Any,
    metric: str | Measure = "euclidean",
    *,
    dtype: DTypeLike | None = None,
    workers: int = 1,
    nan_policy: NanPolicy = "propagate",
    **params: Any,
) -> Any:
    """`simfuse.pdist` as a lazy Dask array. `workers` is the threads of each task.

    Examples
    --------
    >>> import dask.array as da
    >>> sf.dask.pdist(da.from_array(np.array([[0], [1], [4]]), chunks=2)).compute()
    array([1., 4., 3.])
    """
    call, blocks = Call(metric, dtype, workers, nan_policy, params), split(X, "X")
    measure, labels, chunks = call.learn_from(blocks), block_labels(blocks, "X"), []
    for number, block in enumerate(blocks):
        # A chunk of the result is a band of rows against all that follow, so bands are thin.
        rest = sum(later.size for later in blocks[number:])
        height = math.inf if math.isnan(rest) else CELLS_PER_CHUNK // max(rest, 1) + 1
        for top in range(0, int(block.size), int(height)) if height < math.inf else [0]:
            rows = min(height, block.size - top) if height < math.inf else math.nan
            band = (
                block
                if not rows < block.size
                else Block(dask.delayed(take_rows)(block.rows, top, top + int(rows)), rows)
            )
            label = labels[number] + (f" from row {top}" if top else "")
            parts = call.rectangles(measure, band, blocks[number:], label, labels[number:])
            size = rows * (rest - top) - rows * (rows + 1) // 2
            chunks.append(
                da.from_delayed(dask.delayed(above_diagonal)(parts, top), (size,), call.dtype)
            )
    return (
        da.concatenate(chunks, allow_unknown_chunksizes=True)
        if chunks
        else da.empty(0, dtype=call.dtype)
    )


def take_rows(table: Any, start: int, stop: int) -> Any:
    return table.iloc[start:stop] if frames.is_pandas(table) else table[start:stop]


def above_diagonal(parts: list[NDArray[Any]], top: int) -> NDArray[Any]:
    band = np.hstack(parts)
    return band[~np.tri(len(band), band.shape[1], top, bool)]


def cdist(
    XA: Any,
    XB: Any,
    metric: str | Measure = "euclidean",
    *,
    dtype: DTypeLike | None = None,
    workers: int = 1,
    nan_policy: NanPolicy = "propagate",
    **params: Any,
) -> Any:
    """`simfuse.cdist` as a lazy Dask array. Either table may be a plain one.

    Examples
    --------
    >>> import dask.array as da
    >>> sf.dask.cdist(da.from_array(np.array([[0], [1]]), chunks=1), [[4]]).compute()
    array([[4.],
           [3.]])
    """
    call, rights = Call(metric, dtype, workers, nan_policy, params), split(XB, "XB")
    widest = max((block.size for block in rights if block.size > 0), default=1)
    lefts = split(XA, "XA", CELLS_PER_CHUNK / widest)
    measure, bands = call.learn_from(lefts, rights), []
    for left, label in zip(lefts, block_labels(lefts, "XA"), strict=True):
        parts = call.rectangles(measure, left, rights, label, block_labels(rights, "XB"))
        chunks = [
            da.from_delayed(part, (left.size, right.size), call.dtype)
            for part, right in zip(parts, rights, strict=True)
        ]
        bands.append(da.concatenate(chunks, axis=1, allow_unknown_chunksizes=True))
    return da.concatenate(bands, allow_unknown_chunksizes=True)


def search_blocks(
    call: Call, name: str, X: Any, queries: Any, similarity: bool, **keywords: Any
) -> tuple[list[Block], list[Block], list[list[Any]]]:
    """The blocks of the queries and of `X`, and each one's search in each."""
    blocks = split(X, "X")
    query_blocks = blocks if queries is None else split(queries, "queries")
    measure, task = call.learn_from(blocks, similarity=similarity), dask.delayed(call.search)
    grid = [
        [
            task(name, measure, block.rows, None if asking is block else asking.rows, keywords)
            for block in blocks
        ]
        for asking in query_blocks
    ]
    return query_blocks, blocks, grid


def kneighbors(
    X: Any,
    k: int,
    metric: str | Measure = "euclidean",
    *,
    queries: Any = None,
    dtype: DTypeLike | None = None,
    workers: int = 1,
    nan_policy: NanPolicy = "propagate",
    **params: Any,
) -> tuple[Any, Any]:
    """`simfuse.kneighbors` as two lazy Dask arrays. Compute them together, with `dask.compute`.

    Indices count the rows of `X` from 0, whatever a frame's index is.

    Examples
    --------
    >>> import dask.array as da
    >>> X = da.from_array(np.array([[0], [1], [4]]), chunks=2)
    >>> sf.dask.kneighbors(X, 1)[1].compute().ravel()
    array([1, 0, 1])
    """
    call, k = Call(metric, dtype, workers, nan_policy, params), whole_number(k, "k")
    query_blocks, blocks, grid = search_blocks(call, "kneighbors", X, queries, False, k=k)
    sizes = [block.rows.shape[0] if math.isnan(block.size) else block.size for block in blocks]
    merged = [dask.delayed(merge_nearest)(found, sizes, k) for found in grid]
    distances, indices = (
        da.concatenate(
            [
                da.from_delayed(pair[which], (block.size, k), kind)
                for pair, block in zip(merged, query_blocks, strict=True)
            ],
            allow_unknown_chunksizes=True,
        )
        for which, kind in enumerate((call.dtype, np.int64))
    )
    return distances, indices


def merge_nearest(
    found: list[Any], sizes: list[int], k: int
) -> tuple[NDArray[Any], NDArray[Any]]:
    starts = np.cumsum([0, *sizes])
    distances = np.hstack([pair[0] for pair in found])
    indices = np.hstack(
        [
            np.where(pair[1] < size, pair[1] + start, starts[-1])
            for pair, size, start in zip(found, sizes, starts[:-1], strict=True)
        ]
    )
    best = np.lexsort((indices, distances))[:, :k]
    return np.take_along_axis(distances, best, 1), np.take_along_axis(indices, best, 1)


def radius_neighbors(
    X: Any,
    radius: float | None = None,
    metric: str | Measure = "euclidean",
    *,
    min_similarity: float | None = None,
    queries: Any = None,
    dtype: DTypeLike | None = None,
    workers: int = 1,
    nan_policy: NanPolicy = "propagate",
    **params: Any,
) -> Any:
    """`simfuse.radius_neighbors` as a Dask `Delayed`, which computes to a `csr_array`.

    Examples
    --------
    >>> import dask.array as da
    >>> X = da.from_array(np.array([[0], [1], [4]]), chunks=2)
    >>> sf.dask.radius_neighbors(X, 3).compute().data
    array([1., 1., 3., 3.])
    """
    call = Call(metric, dtype, workers, nan_policy, params)
    read_limit(radius, min_similarity, call.dtype)
    limits = {"radius": radius, "min_similarity": min_similarity}
    grid = search_blocks(call, "radius_neighbors", X, queries, radius is None, **limits)[2]
    return dask.delayed(join_graphs)([dask.delayed(join_graphs)(band, 1) for band in grid], 0)


def join_graphs(graphs: list[Any], axis: int) -> Any:
    from scipy import sparse

    return (sparse.hstack if axis else sparse.vstack)(graphs, format="csr")
