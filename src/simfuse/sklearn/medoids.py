"""k-medoids under any measure, as an estimator that assigns new rows."""

from __future__ import annotations

import copy
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from simfuse.cluster.distances import Distances, read_rows
from simfuse.cluster.given import is_precomputed, read_distances, refuse_a_matrix
from simfuse.cluster.medoids import find_medoids, read_rng, saturates, settle_ties
from simfuse.composing import Measure, definition_of, redefined, resolve
from simfuse.engine.memory import allocate
from simfuse.engine.schedule import Indices, Pairs
from simfuse.engine.sinks.store import store
from simfuse.inputs import frames
from simfuse.inputs.arrays.compressed import is_sparse
from simfuse.inputs.arrays.numbers import as_numbers
from simfuse.options import FLOAT64, NanPolicy, Options, read_options, whole_number
from simfuse.plan import Plan
from simfuse.search import gaps
from simfuse.sklearn.estimator import Estimator, base, public, validation
from simfuse.sklearn.hdbscan import omits_gaps


@public
class KMedoids(
    base.ClassNamePrefixFeaturesOutMixin,  # type: ignore[misc]
    base.TransformerMixin,  # type: ignore[misc]
    base.ClusterMixin,  # type: ignore[misc]
    Estimator,
):
    """Clusters around rows of the table itself, for arrays, mixed frames, Bits and sparse rows.

    It runs `simfuse.cluster.kmedoids`. Whatever the measure learns comes from the training rows
    alone, and no distance is clipped to what was learnt. Under cosine a row of zeros is at 1
    from all others, as it is in scikit-learn.

    Parameters
    ----------
    n_clusters : int
    metric : str or Measure
        Any symmetric measure. With "precomputed", `fit` takes a square matrix, and the other
        methods take the distances from new rows to all training rows.
    metric_params : dict, optional
        The measure's parameters, and `min_overlap`.
    init, checks
        As in `simfuse.cluster.kmedoids`.
    random_state : int, Generator, RandomState or None
        Its `rng`.
    dtype, nan_policy, workers, progress
        As in `simfuse.pdist`.

    Attributes
    ----------
    medoid_indices_ : ndarray of shape (n_clusters,)
        Positions in the training rows, in rising order.
    cluster_centers_ : a table of the same kind as `X`
        A copy of those rows.
    labels_ : ndarray of shape (n,)
        What `predict` gives for the training rows.
    inertia_ : float
        The sum of the distances from each row to its medoid.
    measure_ : Measure
        Fitted on the training rows. None for "precomputed".
    n_features_in_ : int

    Examples
    --------
    >>> X = [[1.0, "a"], [2.0, "a"], [4.0, "a"], [8.0, "b"], [9.0, "b"], [11.0, "b"]]
    >>> model = sf.sklearn.KMedoids(2, "gower").fit(X)
    >>> model.cluster_centers_
    [[2.0, 'a'], [9.0, 'b']]
    """

    def __init__(
        self,
        n_clusters: int = 8,
        metric: str | Measure = "euclidean",
        *,
        metric_params: dict[str, Any] | None = None,
        init: ArrayLike | None = None,
        random_state: Any = 0,
        checks: bool = True,
        dtype: DTypeLike | None = None,
        nan_policy: NanPolicy = "propagate",
        workers: int | None = None,
        progress: bool = False,
    ) -> None:
        self.n_clusters, self.metric, self.metric_params = n_clusters, metric, metric_params
        self.init, self.random_state, self.checks = init, random_state, checks
        self.dtype, self.nan_policy = dtype, nan_policy
        self.workers, self.progress = workers, progress

    def __sklearn_tags__(self) -> Any:
        tags, is_matrix = super().__sklearn_tags__(), is_precomputed(self.metric)
        tags.input_tags.allow_nan = self.nan_policy == "omit" or omits_gaps(self.metric)
        tags.input_tags.pairwise = tags.input_tags.positive_only = is_matrix
        tags.input_tags.sparse = not is_matrix
        return tags

    def fit(self, X: Any, y: Any = None) -> Self:
        """Chooses the medoids among the rows of `X`.

        Examples
        --------
        >>> model = sf.sklearn.KMedoids(2).fit([[0], [1], [3], [10], [11], [13]])
        >>> model.medoid_indices_, model.inertia_
        (array([1, 4]), 6.0)
        """
        k = whole_number(self.n_clusters, "n_clusters")
        rng, measure = read_rng(self.random_state, "random_state"), None
        options, params = self._options()
        if is_precomputed(self.metric):
            X = self._checked_matrix(X, reset=True)
            distances = read_distances(X, self.metric, params, options, "KMedoids", self.checks)
        else:
            X = self._checked(X, measure := resolve(self.metric, params), reset=True)
            if self.checks:
                refuse_a_matrix(X)
            distances, measure = frozen(X, measure, options)
        if distances.n == 1 < k:
            raise ValueError(f"X has 1 sample, but n_clusters is {k}")
        fit = find_medoids(distances, k, "n_clusters", self.init, rng)
        self.measure_, self.medoid_indices_ = measure, fit.medoids
        self.cluster_centers_, self._n_features_out = copy_rows(X, fit.medoids), k
        # They are their own nearest unless they tie, or the measure parts equal rows.
        values, fit.labels[fit.medoids] = self._to_medoids(self.cluster_centers_, False)
        self.labels_, self.inertia_ = fit.labels, fit.loss + sum_of_least(values)
        return self

    def transform(self, X: Any) -> NDArray[Any]:
        """The distance from each row to each medoid. A row that is NaN to all is an error.

        Examples
        --------
        >>> sf.sklearn.KMedoids(2).fit([[0], [1], [3], [10], [11], [13]]).transform([[4]])
        array([[3., 7.]])
        """
        return self._assign(X)[0].astype(self._options()[0].dtype, copy=False)

    def predict(self, X: Any) -> Indices:
        """The nearest medoid to each row: the first on a tie, and never one at NaN.

        Examples
        --------
        >>> sf.sklearn.KMedoids(2).fit([[0], [1], [3], [10], [11], [13]]).predict([[4], [40]])
        array([0, 1])
        """
        return self._assign(X)[1]

    def score(self, X: Any, y: Any = None) -> float:
        """Minus the sum of the distances from each row to its nearest medoid.

        Examples
        --------
        >>> sf.sklearn.KMedoids(2).fit([[0], [1], [3], [10], [11], [13]]).score([[4], [12]])
        -4.0
        """
        return -sum_of_least(self._assign(X)[0])

    def _options(self) -> tuple[Options, dict[str, Any]]:
        if not isinstance(self.metric_params, dict | None):
            raise TypeError(f"metric_params must be a dict, not {self.metric_params!r}")
        params = dict(self.metric_params or {})
        options = read_options(self.workers, self.progress, self.dtype, self.nan_policy, params)
        return options._replace(zero_rows_are_orthogonal=True), params

    def _checked_matrix(self, X: Any, reset: bool) -> NDArray[Any]:
        floats = [np.float64, np.float32]
        if np.ma.isMaskedArray(X):
            X = as_numbers(X, "X", False)
        X = validation.validate_data(
            self, X, reset=reset, dtype=floats, ensure_all_finite=False
        )
        if np.fmin.reduce(X, axis=None) < 0:
            i, j = np.argwhere(X < 0)[0]
            raise ValueError(
                f"Negative values in data: X[{i}, {j}] is {X[i, j]}, not a distance"
            )
        return X

    def _assign(self, X: Any) -> tuple[NDArray[Any], Indices]:
        validation.check_is_fitted(self, "labels_")
        if self.measure_ is None:
            return self._to_medoids(self._checked_matrix(X, reset=False), True)
        return self._to_medoids(self._checked(X, self.measure_, reset=False), True)

    def _to_medoids(self, X: Any, are_new: bool) -> tuple[NDArray[Any], Indices]:
        """The labels, after distances that are not yet rounded to `dtype`: as in the fit."""
        plan = None
        if self.measure_ is None:
            values = X[:, self.medoid_indices_]
        else:
            options = self._options()[0]._replace(progress=self.progress and are_new)
            plan = Plan(definition_of(self.measure_), options, (self.cluster_centers_,))
            plan = plan.frozen().with_queries(X, "X")
            (pairs,) = plan.search("results")
            shape = pairs.left.shape[0], len(self.medoid_indices_)
            values = allocate(shape, FLOAT64, "Give fewer rows at a time.")
            store(pairs, values, plan.options, plan.traits.is_symmetric)
        if are_new and len(lost := np.flatnonzero(~np.isfinite(values).any(axis=1))):
            value, cause = values[lost[0], 0], ""
            if plan is not None and np.isnan(value):
                cause = f", because {gaps.cause_of_nan(plan, int(lost[0]), 0)}"
            raise ValueError(
                f"Row {lost[0]} of X is NaN or infinite against every medoid{cause}. Drop such "
                "rows, or fill their cells."
            )
        labels = np.where(np.isnan(values), np.inf, values).argmin(axis=1)
        if plan is not None and saturates(pairs):
            labels = settle_ties(labels, values, plan, pairs.left, pairs.right)
        return values, labels


def frozen(X: Any, measure: Measure, options: Options) -> tuple[Distances, Measure]:
    """The distances as a search has them, and so as `predict` will; and the fitted measure."""
    distances = read_rows(X, measure, {}, options, "KMedoids", "X")
    assert distances.plan is not None
    if distances.n == 0:
        raise ValueError("X has no rows")
    plan = distances.plan.frozen()
    pairs = Pairs(*plan.search("results")[0][:3])
    return distances._replace(pairs=pairs), redefined(measure, plan.definition)


def sum_of_least(values: NDArray[Any]) -> float:
    return float(np.nansum(np.fmin.reduce(values, axis=1), dtype=np.float64))


def copy_rows(X: Any, rows: Indices) -> Any:
    if frames.is_pandas(X):
        return X.iloc[rows].copy()
    if isinstance(X, list | tuple):
        return [copy.deepcopy(X[row]) for row in rows]
    if frames.is_arrow(X) or hasattr(X, "to_pylist"):
        return X.take(rows)
    return (X.tocsr() if is_sparse(X) else X)[rows]
