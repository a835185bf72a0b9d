"""Any measure in a scikit-learn pipeline, as a sparse graph of neighbours."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray
from scipy.sparse import csr_array

from simfuse.composing import Measure, definition_of, redefined, resolve
from simfuse.inputs import frames
from simfuse.options import NanPolicy, Options, number, read_options, whole_number
from simfuse.plan import Plan
from simfuse.search.neighbors import NO_K, find_graph, find_nearest, prepare, read_wanted
from simfuse.sklearn.estimator import Estimator, base, count_rows, public, validation


@public
class NeighborsTransformer(
    base.ClassNamePrefixFeaturesOutMixin,  # type: ignore[misc]
    base.TransformerMixin,  # type: ignore[misc]
    Estimator,
):
    """Rows as their distances to the nearest training rows, for ``metric="precomputed"``.

    The result is a `csr_array` with a column for each training row. Each of its rows is
    sorted by distance and has no padding: a NaN pair is left out. In `fit_transform` a row
    stores itself as an explicit zero beside its `n_neighbors` others, since scikit-learn
    expects that, and in `transform` a row gets as many entries. Under cosine a row of zeros
    is at 1 from all others, as it is in scikit-learn.

    Parameters
    ----------
    metric : str or Measure
        For arrays, sparse rows, Bits or mixed frames. `fit` freezes what it learns,
        unless it is fitted already.
    n_neighbors : int
        At least as many as the next step uses.
    radius : float, optional
        Keep the rows within this distance instead.
    dtype : {float64, float32}, optional
        Of the graph.
    nan_policy, workers
        As in `simfuse.pdist`.

    Attributes
    ----------
    measure_ : Measure
    n_samples_fit_, n_features_in_ : int

    Examples
    --------
    >>> from sklearn.cluster import DBSCAN
    >>> from sklearn.pipeline import make_pipeline
    >>> make_pipeline(
    ...     sf.sklearn.NeighborsTransformer("cityblock", radius=2),
    ...     DBSCAN(eps=2, min_samples=2, metric="precomputed"),
    ... ).fit_predict([[0], [1], [10], [11], [30]])
    array([ 0,  0,  1,  1, -1])
    """

    def __init__(
        self,
        metric: str | Measure = "euclidean",
        *,
        n_neighbors: int = 5,
        radius: float | None = None,
        dtype: DTypeLike | None = None,
        nan_policy: NanPolicy = "propagate",
        workers: int | None = None,
    ) -> None:
        self.metric, self.n_neighbors, self.radius = metric, n_neighbors, radius
        self.dtype, self.nan_policy, self.workers = dtype, nan_policy, workers

    def fit(self, X: Any, y: Any = None) -> Self:
        """Keeps a copy of the training rows, and freezes the measure on them.

        Examples
        --------
        >>> step = sf.sklearn.NeighborsTransformer("gower").fit([[1, "a"], [5, "b"]])
        >>> step.measure_.types
        {0: 'numeric', 1: 'nominal'}
        """
        measure = resolve(self.metric, {})
        if not (traits := definition_of(measure).formula.traits).has_range:
            raise ValueError(f"scikit-learn takes no negative distances, which {measure!r} has")
        if self.radius is None:
            whole_number(self.n_neighbors, "n_neighbors")
        else:  # for its checks
            read_wanted(self._options(), traits, None, NO_K, number(self.radius, "radius"))
        X = self._checked(X, measure, reset=True)
        if count_rows(X) == 0:
            raise ValueError("X has no rows")
        self._keep(measure, frames.copied(X))  # what is made of the rows must stay true
        self.n_samples_fit_ = self._n_features_out = count_rows(X)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> csr_array:
        """The graph of the training rows.

        Examples
        --------
        >>> step = sf.sklearn.NeighborsTransformer(n_neighbors=1)
        >>> step.fit_transform([[0], [1], [5]]).data
        array([0., 1., 0., 1., 0., 4.])
        """
        return self.fit(X)._graph(None)

    def transform(self, X: Any) -> csr_array:
        """The graph from the rows of `X` to the training rows.

        Examples
        --------
        >>> step = sf.sklearn.NeighborsTransformer(n_neighbors=1).fit([[0], [1], [5]])
        >>> step.transform([[4]]).toarray()
        array([[0., 3., 1.]])
        """
        validation.check_is_fitted(self, "measure_")
        return self._graph(self._checked(X, self.measure_, reset=False))

    def _options(self) -> Options:
        options = read_options(self.workers, False, self.dtype, self.nan_policy)
        return options._replace(zero_rows_are_orthogonal=True)

    def _keep(self, measure: Measure, X: Any) -> None:
        self._plan = prepare(Plan(definition_of(measure), self._options(), (X,)).frozen())
        self.measure_, self._rows = redefined(measure, self._plan.definition), X

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in super().__getstate__().items() if key != "_plan"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__({"dtype": None} | state)  # release 0.1.0 stored none
        if "measure_" in state:
            self._keep(self.measure_, self._rows)

    def _graph(self, queries: Any) -> csr_array:
        n, plan = self.n_samples_fit_, self._plan.using(options=self._options())
        plan = plan if queries is None else plan.with_queries(queries)
        if self.radius is None:
            k = min(self.n_neighbors + (queries is not None), n)
            distances, indices, _ = find_nearest(
                lambda _: plan, read_wanted(plan.options, plan.traits, None, k)
            )
            found = indices < n
            counts, values, columns = found.sum(axis=1), distances[found], indices[found]
        else:
            graph = find_graph(
                plan, read_wanted(plan.options, plan.traits, None, NO_K, self.radius)
            )
            counts = np.diff(graph.indptr)
            order = np.lexsort((graph.data, np.repeat(np.arange(len(counts)), counts)))
            values, columns = graph.data[order], graph.indices[order]
        if queries is None:  # not `include_self`: scikit-learn needs a 0, whatever the measure
            starts = counts.cumsum() - counts
            values, columns = (
                np.insert(values, starts, 0),
                np.insert(columns, starts, np.arange(n)),
            )
            counts = counts + 1
        return as_rows(values, columns, counts, n)


def as_rows(
    values: NDArray[Any], columns: NDArray[Any], counts: NDArray[Any], n: int
) -> csr_array:
    index = np.int32 if max(len(values), n) < 2**31 else np.int64
    starts = np.append(0, counts.cumsum()).astype(index)
    return csr_array((values, columns.astype(index), starts), shape=(len(counts), n))
