"""The k nearest rows, and all rows within a radius."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from simfuse.condensed import MOST_ROWS
from simfuse.engine import search
from simfuse.engine.search import Search
from simfuse.measures import binding
from simfuse.measures.formula import Request
from simfuse.measures.keywords import NanPolicy, read_missing, read_options
from simfuse.measures.lookup import resolve
from simfuse.measures.measure import Measure
from simfuse.measures.parameters import number, whole_number
from simfuse.neighbors import popcount
from simfuse.neighbors.kdtree import Proposals
from simfuse.results import result_dtype

if TYPE_CHECKING:
    from scipy.sparse import csr_array

    from simfuse.engine.schedule import Options
    from simfuse.measures.scope import Missing


def kneighbors(
    X: Any,
    k: int,
    metric: str | Measure = "euclidean",
    *,
    queries: Any = None,
    dtype: DTypeLike | None = None,
    workers: int | None = None,
    progress: bool = False,
    nan_policy: NanPolicy = "propagate",
    **params: Any,
) -> tuple[NDArray[Any], NDArray[np.int64]]:
    """The k nearest rows of `X`, exactly, without storing the distances of all pairs.

    For the k most similar rows, use this too: the order is the same, and `csim` gives
    their similarities. For a bounded catalog measure or a composed similarity, those are
    ``1 - distances``.

    Parameters
    ----------
    X : array_like, data frame, sparse array or Bits
        The rows to search. What the measure learns, it learns from these alone.
    k : int
    metric : str or Measure
    queries : like `X`, optional
        Whose neighbours to find. By default those of each row of `X`, which is left out of
        its own neighbours; its duplicates are not.
    dtype, workers, progress, nan_policy, **params
        As in `pdist`.

    Returns
    -------
    distances, indices : ndarray, shape (n_queries, k)
        The nearest first, and among equals the lower index. The distances are those of
        `cdist`. A NaN pair is never a neighbour: a row with fewer than k is padded with
        the distance inf and the index ``len(X)``.

    Examples
    --------
    >>> distances, indices = sf.kneighbors([[0], [1], [3], [7]], 2)
    >>> distances[0], indices[0]
    (array([1., 3.]), array([1, 2]))
    """
    k, options = whole_number(k, "k"), read_options(workers, progress)
    request = search_request(X, queries, read_missing(nan_policy, params))
    return find_nearest(resolve(metric, params), request, k, result_dtype(dtype), options)


def radius_neighbors(
    X: Any,
    radius: float | None = None,
    metric: str | Measure = "euclidean",
    *,
    min_similarity: float | None = None,
    queries: Any = None,
    dtype: DTypeLike | None = None,
    workers: int | None = None,
    progress: bool = False,
    nan_policy: NanPolicy = "propagate",
    **params: Any,
) -> csr_array:
    """The pairs within a distance, or of at least a similarity, as a sparse graph.

    Parameters
    ----------
    X, metric, queries
        As in `kneighbors`.
    radius, min_similarity : float
        Give one. A pair exactly on it is included.
    dtype, workers, progress, nan_policy, **params
        As in `pdist`.

    Returns
    -------
    scipy.sparse.csr_array, shape (n_queries, len(X))
        The values of `cdist`, or for `min_similarity` of `csim`. Without `queries` it is
        symmetric and has no diagonal. Zeros are stored: ``nonzero()`` and
        ``eliminate_zeros()`` drop exact duplicates, so read the pairs from ``tocoo()`` or
        from ``indices`` and ``indptr``.

    Examples
    --------
    >>> graph = sf.radius_neighbors([[0], [0], [1], [5]], 1).tocoo()
    >>> np.column_stack([graph.row, graph.col, graph.data])[:2]
    array([[0., 1., 0.],
           [0., 2., 1.]])
    """
    options, wanted = read_options(workers, progress), result_dtype(dtype)
    limit = read_limit(radius, min_similarity, wanted)
    request = search_request(X, queries, read_missing(nan_policy, params), radius is None)
    return find_within(resolve(metric, params), request, limit, wanted, options)


def search_request(X: Any, queries: Any, missing: Missing, similarity: bool = False) -> Request:
    """The rows to search, then the queries if there are any."""
    inputs, arguments = ((X,), ("X",)) if queries is None else ((X, queries), ("X", "queries"))
    return Request(inputs, arguments, missing, similarity, negated=similarity)


def find_nearest(
    measure: Measure, request: Request, k: int, dtype: np.dtype[Any], options: Options
) -> tuple[NDArray[Any], NDArray[np.int64]]:
    task = prepare(measure, request, dtype, options)
    proposals = Proposals.of(measure, request, task)
    if proposals is not None and proposals.suits(k):
        distances, indices = proposals.nearest(k, options)
    else:
        distances, indices = search.nearest(task, k, options)
    return distances.astype(dtype, copy=False), indices


def find_within(
    measure: Measure, request: Request, limit: float, dtype: np.dtype[Any], options: Options
) -> csr_array:
    task = prepare(measure, request, dtype, options)
    proposals = Proposals.of(measure, request, task)
    if proposals is not None and proposals.suits_radius(limit):
        pairs = proposals.within(limit, options)
    elif popcount.suits(measure, request, task):
        pairs = popcount.within(measure, task, limit, options)
    else:
        pairs = search.within(task, limit, options)
    return as_graph(pairs, task, dtype, request.negated)


def read_limit(radius: Any, min_similarity: Any, dtype: np.dtype[Any]) -> float:
    """The greatest value to keep. A search for similar rows runs on minus the similarity."""
    if (radius is None) == (min_similarity is None):
        raise ValueError("Give either radius or min_similarity")
    if radius is None:
        limit = -number(min_similarity, "min_similarity")
        if not limit >= -1:
            raise ValueError(f"min_similarity must be at most 1, not {min_similarity}")
    elif not (limit := number(radius, "radius")) >= 0:
        raise ValueError(f"radius must be at least 0, not {radius}")
    with np.errstate(over="ignore"):  # as NumPy would compare it with the result
        return float(dtype.type(limit))


def prepare(
    measure: Measure, request: Request, dtype: np.dtype[Any], options: Options
) -> Search:
    has_queries = len(request.inputs) == 2
    if has_queries and measure._formula.learns(request.similarity):
        rows_alone = request._replace(
            inputs=request.inputs[:1], arguments=request.arguments[:1]
        )
        measure = measure._with(binding.learn(measure, rows_alone, options, request.similarity))
    tables = binding.read(measure, request)
    for table, argument in zip(tables, request.arguments, strict=True):
        if table.shape[0] > MOST_ROWS:
            raise ValueError(f"{argument} has {table.shape[0]} rows, but the limit is 2^31")
    single = dtype.itemsize == 4
    program = binding.program_for(measure, request, tables, single, options)
    if not has_queries and not program.calls_python:
        return Search(program, None, tables[0], single)
    # A user's comparison need not be symmetric, so each row has its own turn.
    own = None if has_queries else np.arange(tables[0].shape[0])
    return Search(program, tables[-1], tables[0], single, own)


def as_graph(
    found: list[NDArray[Any]], task: Search, dtype: np.dtype[Any], negated: bool
) -> csr_array:
    from scipy.sparse import csr_array

    shape = ((task.queries or task.rows).shape[0], task.rows.shape[0])
    sides = (
        [("row", "column")]
        if task.queries is not None
        else [("column", "row"), ("row", "column")]
    )
    count = len(sides) * sum(map(len, found))
    index = np.int32 if max(*shape, count) < 2**31 else np.int64

    def joined(fields: Any, kind: Any) -> NDArray[Any]:
        parts = [pairs[field] for field in fields for pairs in found]
        return np.concatenate([np.empty(0), *parts], dtype=kind, casting="unsafe")

    rows, columns = (joined(fields, index) for fields in zip(*sides, strict=True))
    values = joined(["value"] * len(sides), dtype)
    found.clear()
    return csr_array((0 - values if negated else values, (rows, columns)), shape=shape)
