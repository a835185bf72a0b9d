"""HDBSCAN, against scikit-learn's on the rows or on SciPy's matrix."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import pdist, squareform
from sklearn import cluster
from sklearn.datasets import make_blobs
from sklearn.exceptions import NotFittedError
from sklearn.metrics import adjusted_rand_score
from sklearn.utils import get_tags
from sklearn.utils.estimator_checks import check_estimator

from simfuse.sklearn import HDBSCAN, NeighborsTransformer, hdbscan
from tests.support.common import as_bits

BLOBS = make_blobs(500, centers=6, cluster_std=0.7, random_state=1)[0]


def theirs(X, *sizes, **how):
    return cluster.HDBSCAN(*sizes, copy=True, **how).fit(X)


def on_matrix(condensed, *sizes):
    return theirs(squareform(condensed), *sizes, metric="precomputed").labels_


def assert_alike(labels, expected, least=0.98):
    assert expected.max() > 0
    assert adjusted_rand_score(labels, expected) >= least


@pytest.mark.parametrize("sizes", [(15,), (20, 4), (25, 40)])
def test_blobs(sizes):
    assert_alike(HDBSCAN(*sizes).fit_predict(BLOBS), theirs(BLOBS, *sizes).labels_)


@pytest.mark.parametrize(
    "how",
    [
        {"cluster_selection_method": "leaf"},
        {"max_cluster_size": 40},
    ],
    ids=lambda how: next(iter(how)),
)
def test_without_ties_the_selection_is_the_same(how):
    model, expected = HDBSCAN(8, 1, **how).fit(BLOBS), theirs(BLOBS, 8, 1, **how)
    assert adjusted_rand_score(model.labels_, expected.labels_) == 1
    assert adjusted_rand_score(model.labels_, theirs(BLOBS, 8, 1).labels_) < 1
    np.testing.assert_allclose(model.probabilities_, expected.probabilities_, 1e-9)


@pytest.mark.parametrize("epsilon", [0.0, 0.4])
def test_a_single_cluster(rng, epsilon):
    X = rng.normal(size=(100, 2))
    how = {"allow_single_cluster": True, "cluster_selection_epsilon": epsilon}
    labels = HDBSCAN(30, 1, **how).fit_predict(X)
    assert labels.tolist() == theirs(X, 30, 1, **how).labels_.tolist()
    assert set(labels) == {-1, 0}


@pytest.mark.parametrize("cut", [0.2, 0.5])
def test_dbscan_clustering(cut):
    labels = HDBSCAN().fit(BLOBS).dbscan_clustering(cut, 7)
    assert_alike(labels, theirs(BLOBS).dbscan_clustering(cut, 7), 1)
    with pytest.raises(NotFittedError):
        HDBSCAN().dbscan_clustering(cut)


def test_duplicates(rng):
    X = np.repeat([[0.0], [5], [20], [6.5], [90]], [30, 12, 20, 1, 1], axis=0)
    X = rng.permutation(X)
    model, expected = HDBSCAN().fit(X), theirs(X)
    assert_alike(model.labels_, expected.labels_, 1)
    np.testing.assert_allclose(model.probabilities_, expected.probabilities_, atol=1e-12)
    assert (HDBSCAN().fit_predict(np.ones((20, 2))) == theirs(np.ones((20, 2))).labels_).all()


def test_a_frame(rng):
    kinds = rng.integers(3, size=200)
    frame = pd.DataFrame({"x": rng.normal(kinds * 4), "c": np.array(list("abc"))[kinds]})
    gower = pdist(frame[["x"]]) / np.ptp(frame["x"]) + pdist(kinds[:, None], "hamming")
    model = HDBSCAN(20, metric="gower").fit(frame)
    assert_alike(model.labels_, on_matrix(gower / 2, 20))
    assert model.feature_names_in_.tolist() == ["x", "c"]


@pytest.mark.parametrize(
    ("form", "metric"), [(as_bits, "jaccard"), (sparse.csr_array, "cosine")]
)
def test_bits_and_sparse_rows(rng, form, metric):
    X = (rng.random((4, 128)) < 0.2)[rng.integers(4, size=200)] ^ (
        rng.random((200, 128)) < 0.03
    )
    labels = HDBSCAN(10, metric=metric).fit_predict(form(X))
    assert_alike(labels, on_matrix(pdist(X, metric), 10))


def test_a_row_of_zeros_under_cosine():
    X = np.vstack([BLOBS, [0, 0]])
    labels = HDBSCAN(40, metric="cosine").fit_predict(X)
    assert_alike(labels, theirs(X, 40, metric="cosine").labels_)


def test_metric_params():
    labels = HDBSCAN(30, metric_params={"w": [1, 0]}).fit_predict(BLOBS)
    assert_alike(labels, theirs(BLOBS[:, :1], 30).labels_)


def test_missing_cells():
    X = np.hstack([BLOBS] * 3)
    X[3, 2:] = np.nan
    with pytest.raises(ValueError, match=r'row 3, column 2 is missing. nan_policy="omit"'):
        HDBSCAN().fit(X)
    with pytest.raises(ValueError, match=r"thin row.*row 3.*min_overlap"):
        HDBSCAN(metric="gower").fit(X)
    given = {"min_overlap": 2}
    labels = HDBSCAN(15, metric="gower", metric_params=given).fit_predict(X)
    assert_alike(labels, on_matrix(pdist(BLOBS / np.ptp(BLOBS, axis=0), "cityblock"), 15))
    assert given == {"min_overlap": 2}


@pytest.mark.parametrize(
    ("how", "message"),
    [
        ({"min_cluster_size": 1}, "min_cluster_size"),
        ({"min_samples": 0}, "min_samples must be at least 1"),
        ({"cluster_selection_method": "best"}, "cluster_selection_method"),
        ({"metric": "precomputed"}, "HDBSCAN takes rows"),
        ({"metric": "kl"}, "directed"),
        ({"metric_params": 3}, "metric_params must be a dict"),
    ],
)
def test_bad_parameters_are_refused_ahead_of_the_tree(monkeypatch, how, message):
    monkeypatch.delattr(hdbscan, "minimum_tree")
    with pytest.raises((TypeError, ValueError), match=message):
        HDBSCAN(**how).fit(BLOBS > 0)


def test_pickles_name_the_public_module():
    model = HDBSCAN().fit(BLOBS)
    opened = pickle.loads(pickle.dumps(model))
    assert_alike(opened.dbscan_clustering(0.5), theirs(BLOBS).dbscan_clustering(0.5), 1)
    for estimator in (model, NeighborsTransformer().fit(BLOBS)):
        assert b"simfuse.sklearn" in (stored := pickle.dumps(estimator))
        assert b"simfuse.sklearn." not in stored


def test_check_estimator():
    check_estimator(HDBSCAN(), on_skip=None)


def test_the_tags_say_when_cells_may_be_missing():
    models = HDBSCAN(), HDBSCAN(nan_policy="omit"), HDBSCAN(metric="gower")
    assert [get_tags(model).input_tags.allow_nan for model in models] == [False, True, True]
