"""k-medoids: its arguments and its result."""

from __future__ import annotations

import dataclasses
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from simfuse import display
from simfuse.cluster.distances import Distances, sums_too_large
from simfuse.cluster.given import read_distances
from simfuse.cluster.swapping import search_medoids
from simfuse.composing import Measure
from simfuse.engine.progress import progress_bar
from simfuse.engine.schedule import Indices, Pairs
from simfuse.engine.sinks.nearest import nearest as nearest_of
from simfuse.messages import warn
from simfuse.options import NanPolicy, read_options, whole_number
from simfuse.pairs.condensed import read_indices
from simfuse.plan import Plan
from simfuse.search.kept import take_rows


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Medoids:
    """What `kmedoids` finds. It prints as a table of the clusters.

    Attributes
    ----------
    medoids : ndarray of shape (k,)
        Their rows, in rising order.
    labels : ndarray of shape (n,)
        ``medoids[labels[i]]`` is the nearest to row i: the first on a tie, but for a medoid
        itself.
    distances : ndarray of shape (n,)
        From each row to its medoid.
    loss : float
        Their sum.

    Examples
    --------
    >>> sf.cluster.kmedoids([[0], [1], [3], [10], [11], [12], [13], [20]], 2)
    cluster  medoid  size  mean distance
    0        1       3     1
    1        5       5     2.4
    loss 15
    """

    medoids: Indices
    labels: Indices
    distances: NDArray[Any]
    loss: float

    def _table(self) -> tuple[list[str], list[Any], str]:
        sizes = np.bincount(self.labels)
        means = np.bincount(self.labels, self.distances) / sizes
        columns = (np.arange(len(sizes)), self.medoids, sizes, means)
        rows = list(zip(*(column.tolist() for column in columns), strict=True))
        return ["cluster", "medoid", "size", "mean distance"], rows, f"loss {self.loss:.6g}"

    def __repr__(self) -> str:
        return display.as_text(*self._table())

    def _repr_html_(self) -> str:
        return display.as_html(*self._table())


def kmedoids(
    X: Any,
    k: int,
    metric: str | Measure = "euclidean",
    *,
    init: ArrayLike | None = None,
    rng: Any = 0,
    checks: bool = True,
    dtype: DTypeLike | None = None,
    workers: int | None = None,
    progress: bool = False,
    nan_policy: NanPolicy = "propagate",
    **params: Any,
) -> Medoids:
    """Chooses k rows, the medoids, with a low sum of distances from each row to its nearest.

    When it returns, no swap of a medoid for another row lowers that sum, as in PAM and
    FasterPAM. It takes memory in proportion to n k, and gives one result for any `workers`.

    A row is at 0 from itself, whatever the measure gives for two equal rows. Under a measure
    such as Gower's, a row with under half the cells of the median row gets a cluster but is
    never a medoid, unless `min_overlap` is given.

    Parameters
    ----------
    X : array, frame, sparse rows or Bits; or a condensed vector or a square matrix
    k : int
        From 1 to the number of rows.
    metric : str or Measure
        Any symmetric measure, or "precomputed" for a square matrix.
    init : array_like of int, optional
        The positions of k rows to start from. By default, the medoids of a sample.
    rng : int, numpy.random.Generator or None
        Draws that sample. Another one may end at another local minimum.
    checks : bool
        Refuse rows that look like a square matrix of distances, and a "precomputed" matrix
        that is not symmetric or not 0 on its diagonal.
    dtype, workers, progress, nan_policy, **params
        As in `simfuse.pdist`.

    Returns
    -------
    Medoids
        With `medoids`, `labels`, `distances` and `loss`.

    Raises
    ------
    ValueError
        If a pair is NaN, infinite or negative. It names the rows.

    Examples
    --------
    >>> fit = sf.cluster.kmedoids([[0], [1], [3], [10], [11], [13]], 2)
    >>> fit.medoids, fit.labels, fit.loss
    (array([1, 4]), array([0, 0, 0, 1, 1, 1]), 6.0)
    """
    options = read_options(workers, progress, dtype, nan_policy, params)
    k, generator = whole_number(k, "k"), read_rng(rng, "rng")
    distances = read_distances(X, metric, params, options, "kmedoids", checks)
    fit = find_medoids(distances, k, "k", init, generator)
    return dataclasses.replace(fit, distances=fit.distances.astype(options.dtype, copy=False))


def read_rng(rng: Any, argument: str) -> np.random.Generator:
    if isinstance(rng, np.random.RandomState):
        rng = rng.randint(2**31 - 1)
    try:
        return np.random.default_rng(rng)
    except (TypeError, ValueError) as error:
        raise type(error)(
            f"{argument} must be a seed of at least 0, a Generator or None, not {rng!r}"
        ) from None


def read_init(init: Any, k: int, is_candidate: NDArray[np.bool_]) -> Indices:
    if isinstance(init, str):
        raise TypeError(f"init must hold the positions of {k} rows, not {init!r}")
    rows = read_indices(init, "init", len(is_candidate))
    if rows.shape != (k,):
        raise ValueError(
            f"init must hold the positions of {k} rows, not the shape {rows.shape}"
        )
    if (counts := np.bincount(rows)).max() > 1:
        raise ValueError(f"init holds row {counts.argmax()} more than once")
    if len(thin := rows[~is_candidate[rows]]):
        raise ValueError(f"init holds row {thin[0]}, which is thin and so cannot be a medoid")
    return rows


def find_medoids(
    distances: Distances, k: int, argument: str, init: Any, rng: np.random.Generator
) -> Medoids:
    """`argument` is the name of k."""
    n = distances.n
    if k > n:
        raise ValueError(f"{argument} must be at most the {n} rows of X, not {k}")
    thin = distances.thin_rows("is never a medoid")
    is_candidate = np.ones(n, bool) if thin is None else ~thin
    if k > (count := is_candidate.sum()):
        raise ValueError(
            f"{argument} must be at most the {count} rows of X that are not thin, not {k}"
        )
    start = None if init is None else read_init(init, k, is_candidate)
    # One row stands for all its copies, but for those that are needed as medoids.
    everyone, firsts = np.arange(n), distances.first_copies()
    lacking = max(k - (is_candidate & (firsts == everyone)).sum(), 0)
    apart = everyone[is_candidate & (firsts < everyone)][:lacking] if start is None else start
    firsts[apart] = apart
    rows = np.flatnonzero(firsts == everyone)
    places = (np.cumsum(firsts == everyone) - 1)[firsts]
    with progress_bar(0, distances.options.progress, "medoids") as advance:
        found = search_medoids(
            distances.take(rows) if len(rows) < n else distances,
            np.bincount(places).astype(np.float64),
            np.flatnonzero(is_candidate[rows]),
            k if start is None else places[start],
            rng,
            advance,
        )
    order = np.argsort(found.medoids)
    medoids, nearest = rows[found.medoids[order]], found.nearest[places]
    labels = np.empty(len(rows), np.int64)
    for label in reversed(range(k)):
        labels[found.distances[order[label]] == found.nearest] = label
    if distances.plan is not None and saturates(distances.pairs):
        tables = (take_rows(distances.pairs.left, chosen) for chosen in (rows, medoids))
        labels = settle_ties(labels, found.distances[order].T, distances.plan, *tables)
    labels = labels[places]
    if twins := np.count_nonzero(labels[medoids] != np.arange(k)):
        warn(
            f"{twins} of the {k} medoids are at 0 from an earlier one, so each is alone in its "
            f"cluster or nearly. X may have fewer than {k} distinct rows."
        )
    labels[medoids] = np.arange(k)
    with np.errstate(over="ignore"):
        if (loss := float(nearest.sum())) == np.inf:
            raise sums_too_large()
    return Medoids(medoids, labels, nearest, loss)


def saturates(pairs: Pairs) -> bool:
    score = pairs.bindings.score
    return bool(score.log_similarity or score.before_users)


def settle_ties(labels: Indices, values: NDArray[Any], plan: Plan, *tables: Any) -> Indices:
    """Ties that a last step has made go as in a search. `tables` are the rows and medoids."""
    keys, hints = plan.search("keys", "hints")
    options = plan.options._replace(progress=False)
    best = nearest_of(Pairs(*(hints or keys)[:2], *tables), 1, options)[1][:, 0]
    rows, best = np.arange(len(labels)), np.where(best < values.shape[1], best, labels)
    return np.where(values[rows, best] == values[rows, labels], best, labels)
