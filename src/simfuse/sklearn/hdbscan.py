"""HDBSCAN under any measure: our spanning tree, and scikit-learn's choice of clusters."""

from __future__ import annotations

from typing import Any, Literal, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray
from scipy.sparse import csr_array

from simfuse.cluster.distances import read_rows
from simfuse.cluster.spanning import minimum_tree
from simfuse.composing import Measure, definition_of, resolve
from simfuse.engine.expression import Floats
from simfuse.engine.schedule import Indices
from simfuse.options import NanPolicy, read_options, whole_number
from simfuse.sklearn.estimator import Estimator, base, public, validation

# Stands for 0, which a sparse graph reads as no edge. Sums of its reciprocal stay finite.
SHORTEST_EDGE = 1e-290


@public
class HDBSCAN(base.ClusterMixin, Estimator):  # type: ignore[misc]
    """Clusters of any density, and noise, for arrays, mixed frames, Bits and sparse rows.

    It hands the tree of `simfuse.cluster.spanning_tree` to `sklearn.cluster.HDBSCAN`, so its
    labels differ from that estimator's only through ties. A NaN pair is an error. Under
    cosine a row of zeros is at 1 from all others, as it is in scikit-learn.

    Parameters
    ----------
    min_cluster_size : int
        Smaller groups are noise.
    min_samples : int, optional
        A row's core distance is that to its `min_samples`-th nearest row, counting itself.
        By default `min_cluster_size`.
    metric : str or Measure
        Any symmetric measure.
    metric_params : dict, optional
        The measure's parameters, and `min_overlap`.
    cluster_selection_epsilon, cluster_selection_method, max_cluster_size, allow_single_cluster
        As in `sklearn.cluster.HDBSCAN`.
    dtype, nan_policy, workers, progress
        As in `simfuse.pdist`.

    Attributes
    ----------
    labels_ : ndarray of shape (n,)
        -1 for noise.
    probabilities_ : ndarray of shape (n,)
        How firmly each row belongs to its cluster, from 0 to 1.
    n_features_in_ : int

    Examples
    --------
    >>> X = [[0], [1], [2], [10], [11], [12], [40]]
    >>> sf.sklearn.HDBSCAN(3, metric="cityblock").fit_predict(X).tolist()
    [0, 0, 0, 1, 1, 1, -1]
    """

    def __init__(
        self,
        min_cluster_size: int = 5,
        min_samples: int | None = None,
        metric: str | Measure = "euclidean",
        *,
        metric_params: dict[str, Any] | None = None,
        cluster_selection_epsilon: float = 0.0,
        cluster_selection_method: Literal["eom", "leaf"] = "eom",
        max_cluster_size: int | None = None,
        allow_single_cluster: bool = False,
        dtype: DTypeLike | None = None,
        nan_policy: NanPolicy = "propagate",
        workers: int | None = None,
        progress: bool = False,
    ) -> None:
        self.min_cluster_size, self.min_samples = min_cluster_size, min_samples
        self.metric, self.metric_params = metric, metric_params
        self.cluster_selection_epsilon = cluster_selection_epsilon
        self.cluster_selection_method = cluster_selection_method
        self.max_cluster_size = max_cluster_size
        self.allow_single_cluster = allow_single_cluster
        self.dtype, self.nan_policy = dtype, nan_policy
        self.workers, self.progress = workers, progress

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.nan_policy == "omit" or omits_gaps(self.metric)
        return tags

    def fit(self, X: Any, y: Any = None) -> Self:
        """Clusters the rows of `X`.

        Examples
        --------
        >>> X = [[1.0, "a"], [1.5, "a"], [8.0, "b"], [9.0, "b"]]
        >>> sf.sklearn.HDBSCAN(2, metric="gower").fit(X).labels_.tolist()
        [0, 0, 1, 1]
        """
        # Imported here, since it takes long and the other estimators do without it.
        from sklearn import cluster

        selection = cluster.HDBSCAN(
            self.min_cluster_size,
            min_samples=1,  # the edges hold the core distances already
            metric="precomputed",
            cluster_selection_epsilon=self.cluster_selection_epsilon,
            cluster_selection_method=self.cluster_selection_method,
            max_cluster_size=self.max_cluster_size,
            allow_single_cluster=self.allow_single_cluster,
            copy=False,
        )
        selection.fit(1 - np.eye(2))  # refuses bad parameters ahead of the long work
        self._selection = selection.fit(as_graph(*self._tree(X)))
        self.labels_, self.probabilities_ = selection.labels_, selection.probabilities_
        return self

    def dbscan_clustering(self, cut_distance: float, min_cluster_size: int = 5) -> NDArray[Any]:
        """The labels of DBSCAN* at the radius `cut_distance`, without another search.

        Examples
        --------
        >>> model = sf.sklearn.HDBSCAN(2).fit([[0], [1], [4], [5], [20]])
        >>> model.dbscan_clustering(3.5, min_cluster_size=2).tolist()
        [0, 0, 0, 0, -1]
        """
        validation.check_is_fitted(self, "labels_")
        return self._selection.dbscan_clustering(cut_distance, min_cluster_size)

    def _tree(self, X: Any) -> tuple[Indices, Floats]:
        if not isinstance(self.metric_params, dict | None):
            raise TypeError(f"metric_params must be a dict, not {self.metric_params!r}")
        if isinstance(self.metric, str) and self.metric == "precomputed":
            raise ValueError(
                'HDBSCAN takes rows. For metric="precomputed", use sklearn.cluster.HDBSCAN.'
            )
        params = dict(self.metric_params or {})
        options = read_options(self.workers, self.progress, self.dtype, self.nan_policy, params)
        options = options._replace(zero_rows_are_orthogonal=True)
        wanted = self.min_cluster_size if self.min_samples is None else self.min_samples
        min_samples, measure = whole_number(wanted, "min_samples"), resolve(self.metric, params)
        X = self._checked(X, measure, reset=True)
        distances = read_rows(X, measure, {}, options, "HDBSCAN", "X")
        if distances.n == 1:
            raise ValueError("X has 1 sample, but HDBSCAN needs at least 2")
        return minimum_tree(distances, min_samples)


def omits_gaps(metric: Any) -> bool:
    try:
        return definition_of(resolve(metric, {})).formula.traits.omits
    except (TypeError, ValueError):  # `fit` is the place for that error
        return False


def as_graph(edges: Indices, lengths: Floats) -> csr_array:
    n, ends = len(edges) + 1, np.vstack([edges, edges[:, ::-1]]).T.astype(np.int32)
    return csr_array((np.tile(np.maximum(lengths, SHORTEST_EDGE), 2), ends), shape=(n, n))
