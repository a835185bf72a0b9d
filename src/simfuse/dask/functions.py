"""The graph of tasks for each function."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from simfuse.composing import Measure, definition_of, resolve
from simfuse.dask.blocks import Block, da, delayed, split
from simfuse.dask.tasks import (
    Tasks,
    condense,
    find_thin_rows,
    join_graphs,
    merge_nearest,
    put_first,
)
from simfuse.options import NanPolicy, read_count, read_options
from simfuse.pairs.functions import undirected
from simfuse.search.gaps import bars_thin_rows
from simfuse.search.neighbors import NO_K, Wanted, read_wanted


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
    tasks = Tasks(read_options(workers, False, dtype, nan_policy, params))
    undirected(given := resolve(metric, params), "pdist")
    blocks = split(X, "X")
    measure = learn(given, tasks, X=blocks)
    chunks = []
    for number, block in enumerate(blocks):
        # A chunk of the result is a band of rows against all that follow, so bands are thin.
        later, top = blocks[number + 1 :], 0
        width = sum(other.size for other in blocks[number:])
        for band in block.bands(width):
            size = band.size * width - band.size * (band.size + 1) // 2
            below = []
            if top + band.size < block.size:
                top += int(band.size)
                below = [block.part(top, int(block.size))]
            triangle = submit(tasks.distances, measure, [band])
            rectangles = [
                submit(tasks.distances, measure, [band, other]) for other in below + later
            ]
            values = delayed(condense)(band.length, triangle, rectangles)
            chunks.append(da.from_delayed(values, (size,), tasks.options.dtype))
            width -= band.size
    return join(chunks)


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
    tasks = Tasks(read_options(workers, False, dtype, nan_policy, params))
    lefts, rights = split(XA, "XA"), split(XB, "XB")
    measure = learn(resolve(metric, params), tasks, XA=lefts, XB=rights)

    def chunk(left: Block, right: Block) -> Any:
        values = submit(tasks.distances, measure, [left, right])
        return da.from_delayed(values, (left.size, right.size), tasks.options.dtype)

    widest = max(right.size for right in rights)
    bands = [band for left in lefts for band in left.bands(widest)]
    return join([join([chunk(band, right) for right in rights], axis=1) for band in bands])


def kneighbors(
    X: Any,
    k: int,
    metric: str | Measure = "euclidean",
    *,
    queries: Any = None,
    radius: float | None = None,
    min_similarity: float | None = None,
    include_self: bool = False,
    similarity: bool = False,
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
    options = read_options(workers, False, dtype, nan_policy, params)
    given, limits = resolve(metric, params), (radius, min_similarity)
    traits = definition_of(given).formula.traits
    wanted = read_wanted(options, traits, queries, k, *limits, include_self, similarity)
    tasks, blocks = Tasks(options, wanted.similarity or wanted.limits_similarity), split(X, "X")
    measure, thin = learn_for_search(given, tasks, blocks)
    k, others = read_count(k, "k"), wanted._replace(include_self=False)
    sizes, distances, indices = [block.length for block in blocks], [], []
    for number, asking in enumerate(blocks if queries is None else split(queries, "queries")):
        own = number if queries is None else None
        found = search(tasks.nearest, measure, blocks, thin, asking, own, others)
        best = delayed(merge_nearest)(found, sizes, thin, wanted, own, asking.label)
        if wanted.include_self:
            alone = wanted._replace(k=1, limit=np.inf)
            itself = submit(tasks.nearest, measure, [asking], alone, None, None)
            best = delayed(put_first)(itself, best, sizes, own)
        distances.append(da.from_delayed(best[0], (asking.size, k), tasks.options.dtype))
        indices.append(da.from_delayed(best[1], (asking.size, k), np.int64))
    return join(distances), join(indices)


def radius_neighbors(
    X: Any,
    radius: float | None = None,
    metric: str | Measure = "euclidean",
    *,
    min_similarity: float | None = None,
    queries: Any = None,
    include_self: bool = False,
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
    options = read_options(workers, False, dtype, nan_policy, params)
    given, limits = resolve(metric, params), (radius, min_similarity)
    traits = definition_of(given).formula.traits
    wanted = read_wanted(options, traits, queries, NO_K, *limits, include_self)
    tasks, blocks = Tasks(options, wanted.similarity), split(X, "X")
    measure, thin = learn_for_search(given, tasks, blocks)
    joined, bands = delayed(join_graphs), []
    for number, asking in enumerate(blocks if queries is None else split(queries, "queries")):
        own = number if queries is None else None
        found = search(tasks.within, measure, blocks, thin, asking, own, wanted)
        bands.append(joined(found, axis=1))
    return joined(bands, axis=0)


def learn(measure: Measure, tasks: Tasks, **tables: Sequence[Block]) -> Any:
    """The measure for the tasks, delayed, with what it learns from all rows of `tables`."""
    given = delayed(measure, traverse=False)
    definition = definition_of(measure)
    if definition.learnt or not definition.formula.traits.learns_for(tasks.similarity):
        return given
    parts = [[block.rows for block in blocks] for blocks in tables.values()]
    return delayed(tasks.learn)(given, parts, list(tables))


def learn_for_search(
    measure: Measure, tasks: Tasks, blocks: Sequence[Block]
) -> tuple[Any, list[Any]]:
    """And for each block, the mask of its thin rows or None."""
    learnt = learn(measure, tasks, X=blocks)
    if not bars_thin_rows(definition_of(measure).formula.traits, tasks.options):
        return learnt, [None] * len(blocks)
    cells = [submit(tasks.count_cells, learnt, [block]) for block in blocks]
    return learnt, list(delayed(find_thin_rows, nout=len(blocks))(cells))


def submit(task: Callable[..., Any], measure: Any, blocks: Sequence[Block], *rest: Any) -> Any:
    tables, labels = [block.rows for block in blocks], [block.label for block in blocks]
    return delayed(task)(measure, tables, labels, *rest)


def search(
    task: Callable[..., Any],
    measure: Any,
    blocks: Sequence[Block],
    thin: list[Any],
    asking: Block,
    own: int | None,
    wanted: Wanted,
) -> list[Any]:
    """What `asking` finds in each block. Only in its `own` can a row meet itself."""
    silent, elsewhere = None if own is None else thin[own], wanted._replace(include_self=False)
    return [
        submit(task, measure, [block], wanted, silent, thin[at])
        if at == own
        else submit(task, measure, [block, asking], elsewhere, silent, thin[at])
        for at, block in enumerate(blocks)
    ]


def join(chunks: Sequence[Any], axis: int = 0) -> Any:
    return da.concatenate(chunks, axis, allow_unknown_chunksizes=True)
