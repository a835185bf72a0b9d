"""The graph for scikit-learn, against dense matrices made by SciPy and by plain NumPy."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial import distance
from scipy.stats import entropy
from sklearn.base import clone
from sklearn.cluster import DBSCAN
from sklearn.exceptions import NotFittedError
from sklearn.manifold import TSNE
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier, KNeighborsTransformer
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import simfuse as sf
from simfuse.sklearn import NeighborsTransformer


def numbers(n, seed=0):
    """Three clusters of rows, of which the last five repeat the first five; and labels."""
    rng = np.random.default_rng(seed)
    y = rng.integers(0, 3, n)
    X = rng.normal(size=(n, 3)) + 2.5 * np.eye(3)[y]
    X[-5:], y[-5:] = X[:5], y[:5]
    return X, y


def mixed(n, seed=0):
    X, y = numbers(n, seed)
    colour = np.where(X[:, 2] > 1, "red", "blue")
    return pd.DataFrame({"size": X[:, 0], "age": 100 * X[:, 1], "colour": colour}), y


def gower(new, training, most=np.inf):
    """On the ranges of the training rows."""
    terms = [new["colour"].to_numpy()[:, None] != training["colour"].to_numpy()]
    for name in ("size", "age"):
        x, y = new[name].to_numpy(), training[name].to_numpy()
        terms.append(np.minimum(abs(x[:, None] - y) / np.ptp(y), most))
    return np.mean(terms, axis=0)


def seuclidean(new, training):
    return distance.cdist(new, training, "seuclidean", V=training.var(axis=0, ddof=1))


def cityblock(new, training):
    return distance.cdist(new, training, "cityblock")


def rows_of(graph):
    """The columns and values of each row, as they are stored."""
    cuts = graph.indptr[1:-1]
    return list(zip(np.split(graph.indices, cuts), np.split(graph.data, cuts), strict=True))


def assert_same_graph(actual, expected):
    assert_array_equal(actual.indptr, expected.indptr)
    assert_array_equal(actual.indices, expected.indices)
    assert_allclose(actual.data, expected.data, rtol=1e-12)


each_case = pytest.mark.parametrize(
    ("metric", "make", "dense", "radius"),
    [
        ("cityblock", numbers, cityblock, 1.2),
        ("seuclidean", numbers, seuclidean, 0.5),
        ("gower", mixed, gower, 0.04),
    ],
    ids=["cityblock", "seuclidean", "gower"],
)


@pytest.mark.parametrize(
    "step",
    [
        NeighborsTransformer(),
        NeighborsTransformer(radius=3.0),
        NeighborsTransformer("seuclidean"),
        NeighborsTransformer("gower"),
    ],
    ids=repr,
)
def test_check_estimator(step):
    excused = {"check_dtype_object": "A cell may be a dict, so the message is our own"}
    check_estimator(
        step, on_skip=None, expected_failed_checks=excused if step.metric == "gower" else None
    )


@each_case
def test_dbscan_equals_the_dense_result(metric, make, dense, radius):
    X, _ = make(120)
    dbscan = DBSCAN(eps=radius, min_samples=4, metric="precomputed")
    expected = clone(dbscan).fit(dense(X, X))
    assert {-1, 0, 1} <= set(expected.labels_)
    make_pipeline(NeighborsTransformer(metric, radius=radius), dbscan).fit(X)
    assert_array_equal(dbscan.labels_, expected.labels_)
    assert_array_equal(dbscan.core_sample_indices_, expected.core_sample_indices_)


@each_case
@pytest.mark.parametrize("weights", ["uniform", "distance"])
def test_classifier_equals_the_dense_result(metric, make, dense, radius, weights):
    (X, y), (new, _) = make(120), make(40, seed=1)
    classifier = KNeighborsClassifier(4, weights=weights, metric="precomputed")
    expected = clone(classifier).fit(dense(X, X), y)
    model = make_pipeline(NeighborsTransformer(metric, n_neighbors=4), classifier).fit(X, y)
    for rows in (new, X, X[:7]):
        assert_allclose(model.predict_proba(rows), expected.predict_proba(dense(rows, X)))
    # Here scikit-learn drops each row's first entry, taking it to be the row itself.
    assert_allclose(classifier.kneighbors()[0], expected.kneighbors()[0])


def test_tsne_keeps_clusters_apart():
    X = np.random.default_rng(0).normal(size=(60, 3)) + np.repeat([[0], [20]], 30, axis=0)
    tsne = TSNE(perplexity=5, metric="precomputed", init="random", random_state=0, max_iter=300)
    points = make_pipeline(NeighborsTransformer(n_neighbors=16), tsne).fit_transform(X)
    nearest = distance.cdist(points, points).argsort(axis=1)[:, 1]
    assert_array_equal(nearest // 30, np.arange(60) // 30)


def test_the_graph_is_that_of_scikit_learns_own_transformer(rng):
    X, new = rng.normal(size=(30, 3)), rng.normal(size=(8, 3))
    ours, theirs = NeighborsTransformer(), KNeighborsTransformer(algorithm="kd_tree")
    assert_same_graph(ours.fit_transform(X), theirs.fit_transform(X))
    assert_same_graph(ours.transform(new), theirs.transform(new))


@each_case
@pytest.mark.parametrize("by_radius", [False, True])
def test_a_training_row_stores_itself_first(metric, make, dense, radius, by_radius):
    X, _ = make(40)
    step = NeighborsTransformer(metric, n_neighbors=3, radius=radius if by_radius else None)
    graph, matrix = step.fit_transform(X), dense(X, X)
    assert isinstance(graph, sparse.csr_array)
    assert graph.indices.dtype == graph.indptr.dtype == np.int32
    for i, (columns, values) in enumerate(rows_of(graph)):
        count = (matrix[i] <= radius).sum() if by_radius else 4
        assert (columns[0], values[0]) == (i, 0)
        assert len(set(columns)) == count
        assert_allclose(values, np.sort(matrix[i])[:count])
        assert_allclose(values, matrix[i, columns])
    assert_allclose(step.transform(X).data, graph.data)


def test_a_row_stores_itself_among_more_duplicates_than_neighbours():
    graph = NeighborsTransformer(n_neighbors=2).fit_transform(np.ones((5, 2)))
    assert graph.indices.reshape(5, 3)[:, 0].tolist() == [0, 1, 2, 3, 4]
    assert graph.data.tolist() == [0] * 15


def test_rows_are_not_padded():
    step = NeighborsTransformer(n_neighbors=10)
    with pytest.warns(match="Row 0 of X is short"):
        graph = step.fit_transform([[0], [np.nan], [3]])
    assert [columns.tolist() for columns, _ in rows_of(graph)] == [[0, 2], [1], [2, 0]]
    assert graph.data.tolist() == [0, 3, 0, 0, 3]
    with pytest.warns(match="Row 0 of queries is short"):
        assert np.diff(step.transform([[np.nan], [1]]).indptr).tolist() == [0, 2]


def test_missing_cells_follow_the_policy():
    X = np.ma.array([[0, 0], [1, 99]], mask=[[0, 0], [0, 1]])
    assert NeighborsTransformer("cityblock", nan_policy="omit").fit_transform(X)[0, 1] == 2
    with pytest.raises(ValueError, match="row 1, column 1"):
        NeighborsTransformer(nan_policy="raise").fit(X)


@each_case
def test_fit_freezes_the_measure(metric, make, dense, radius):
    (X, _), (new, _) = make(30), make(10, seed=1)
    if metric == "gower":
        new.loc[0] = [1e3, -1e5, "green"]
    else:
        new[0] = 1e3
    step = NeighborsTransformer(metric, n_neighbors=30).fit(X)
    assert_allclose(step.transform(new).toarray(), dense(new, X))
    clipped = gower(new, X, most=1) if metric == "gower" else dense(new, X)
    assert_allclose(sf.cdist(new, X, step.measure_), clipped)


def test_fit_freezes_the_greatest_distance_of_a_part():
    step = NeighborsTransformer(sf.Combine([(0, "cityblock"), (1, "cityblock")]))
    step.fit([[0, 0], [10, 2]])
    assert_allclose(step.transform([[5, 0], [99, 2]]).toarray(), [[0.25, 0.75], [5.45, 4.45]])


def test_a_fitted_measure_is_kept_and_an_unfitted_one_is_not_changed():
    measure = sf.Measure("absdiff", "sum", scale="range")
    assert NeighborsTransformer(measure).fit_transform([[0], [2]])[0, 1] == 1
    assert not measure.learnt
    fitted = measure.fit([[0], [10]])
    assert NeighborsTransformer(fitted).fit_transform([[0], [2]])[0, 1] == pytest.approx(0.2)


@pytest.mark.parametrize(
    "convert",
    [
        pl.from_pandas,
        pa.Table.from_pandas,
        lambda frame: frame.to_numpy(),
        lambda frame: frame.to_numpy().tolist(),
    ],
    ids=["polars", "arrow", "objects", "lists"],
)
def test_other_tables(convert):
    (X, _), (new, _) = mixed(20), mixed(8, seed=1)
    step = NeighborsTransformer("gower", n_neighbors=20)
    assert_allclose(step.fit_transform(convert(X)).toarray(), gower(X, X))
    assert_allclose(step.transform(convert(new)).toarray(), gower(new, X))
    assert step.n_features_in_ == 3


@pytest.mark.parametrize(
    "convert", [sparse.coo_array, lambda X: sf.Bits(np.packbits(X, axis=1), X.shape[1])]
)
def test_sparse_and_packed_rows(convert, rng):
    X, new = rng.random((2, 12, 20)) < 0.3
    step = NeighborsTransformer("jaccard", n_neighbors=12).fit(convert(X))
    assert_allclose(step.transform(convert(new)).toarray(), distance.cdist(new, X, "jaccard"))


def test_columns_are_matched_by_name():
    (X, _), (new, _) = mixed(20), mixed(8, seed=1)
    step = NeighborsTransformer("gower").fit(X)
    assert_same_graph(step.transform(new.iloc[:, ::-1]), step.transform(new))
    with pytest.raises(ValueError, match="'age'"):
        step.transform(new.drop(columns="age"))


def test_clone_and_pickle():
    (X, _), (new, _) = mixed(30), mixed(8, seed=1)
    step = NeighborsTransformer(sf.measure("gower", w={"age": 3}), n_neighbors=2).fit(X)
    with pytest.raises(NotFittedError):
        clone(step).transform(new)
    for twin in (clone(step).fit(X), pickle.loads(pickle.dumps(step))):
        assert_same_graph(twin.transform(new), step.transform(new))
        assert_same_graph(twin.transform(X), step.transform(X))


def test_a_grid_search_scores_as_dense_folds_do():
    X, y = mixed(60)
    folds = [(np.arange(40), np.arange(40, 60)), (np.arange(20, 60), np.arange(20))]
    classifier = KNeighborsClassifier(3, metric="precomputed")
    search = GridSearchCV(
        make_pipeline(NeighborsTransformer(), classifier),
        {"neighborstransformer__metric": ["gower", sf.measure("gower", w={"size": 0})]},
        cv=folds,
        error_score="raise",
    ).fit(X, y)
    for number, (train, test) in enumerate(folds):
        old, new = X.iloc[train], X.iloc[test]
        expected = classifier.fit(gower(old, old), y[train]).score(gower(new, old), y[test])
        assert search.cv_results_[f"split{number}_test_score"][0] == expected
    assert len(set(search.cv_results_["mean_test_score"])) == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_neighbors": 0}, "n_neighbors"),
        ({"radius": -1}, "radius"),
        ({"radius": np.nan}, "radius"),
        ({"metric": "euclidian"}, "Did you mean 'euclidean'"),
        ({"workers": 0}, "workers"),
        ({"nan_policy": "skip"}, "nan_policy"),
    ],
)
def test_fit_refuses_bad_options_and_stays_unfitted(options, message):
    step = NeighborsTransformer(**options)
    with pytest.raises(ValueError, match=message):
        step.fit([[0], [1]])
    with pytest.raises(NotFittedError):
        step.transform([[0]])


def test_fit_refuses_a_frame_without_rows():
    with pytest.raises(ValueError, match="X has no rows"):
        NeighborsTransformer("gower").fit(mixed(10)[0][:0])


@pytest.mark.parametrize("hold", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("policy", ["propagate", "omit"])
@pytest.mark.parametrize("d", [1, 40])
def test_a_row_of_zeros_under_cosine_is_as_in_scikit_learn(hold, policy, d, rng):
    X, new = rng.normal(size=(2, 12, d)) * (rng.random((2, 12, d)) < 0.05)
    X[:, 0] += np.arange(12) % 3
    X[0] = X[3] = new[1] = 0
    ours = NeighborsTransformer("cosine", n_neighbors=11, nan_policy=policy)
    theirs = KNeighborsTransformer(metric="cosine", n_neighbors=11).fit(X)
    graphs = ours.fit_transform(hold(X)), ours.transform(hold(new))
    for graph, rows in zip(graphs, (X, new), strict=True):
        assert graph.nnz == 144
        assert_allclose(graph.toarray(), theirs.transform(rows).toarray(), atol=1e-14)


@pytest.mark.parametrize("radius", [None, 1])
def test_a_training_row_has_the_same_values_in_any_batch(radius, rng):
    X = rng.random((12, 9)) < 0.5
    step = NeighborsTransformer("russellrao", n_neighbors=11, radius=radius).fit(X)
    expected = distance.cdist(X, X, "russellrao")
    assert_allclose(step.transform(X).toarray(), expected)
    assert_allclose(step.transform(X[:5]).toarray(), expected[:5])
    assert_allclose(step.fit_transform(X).toarray(), expected * (1 - np.eye(12)))


@pytest.mark.parametrize("size", [{"n_neighbors": 4}, {"radius": 1.5}], ids=str)
def test_dtype(size):
    (X, _), (new, _) = numbers(40), numbers(9, 1)
    step = pickle.loads(pickle.dumps(NeighborsTransformer(dtype=np.float32, **size).fit(X)))
    for graph, rows in (step.transform(new), new), (clone(step).fit_transform(X), X):
        assert graph.dtype == np.float32
        pairs = graph.tocoo()
        assert pairs.nnz > len(rows)
        assert_allclose(pairs.data, distance.cdist(rows, X)[pairs.row, pairs.col], rtol=1e-7)


def test_a_bad_dtype_is_refused_by_fit():
    with pytest.raises(ValueError, match="dtype must be float32 or float64"):
        NeighborsTransformer(dtype=int).fit(numbers(9)[0])


def test_a_directed_measure_goes_from_the_new_row(rng):
    X, new = rng.random((6, 3)), rng.random((2, 3))
    step = NeighborsTransformer("kl", n_neighbors=5)
    assert_allclose(step.fit_transform(X).toarray(), distance.cdist(X, X, entropy), atol=1e-15)
    assert_allclose(step.transform(new).toarray(), distance.cdist(new, X, entropy))


def test_a_later_change_to_the_rows_does_not_reach_it(rng):
    rows = rng.random((40, 3))
    queries, before = rows[:2].copy(), rows.copy()
    step = sf.sklearn.NeighborsTransformer("cityblock", n_neighbors=40).fit(rows)
    rows *= -1
    expected = np.abs(queries[:, None] - before).sum(axis=2)
    np.testing.assert_allclose(step.transform(queries).toarray(), expected)


def test_negative_distances_are_refused():
    with pytest.raises(ValueError, match="no negative distances"):
        sf.sklearn.NeighborsTransformer("inner_product").fit(np.eye(3))


def test_an_arrow_table_is_copied():
    cells = np.array([0.0, 1, 5])
    step = sf.sklearn.NeighborsTransformer(n_neighbors=1).fit(pa.table({"x": cells}))
    cells[:] = 100  # which the table shows too
    graph = pickle.loads(pickle.dumps(step)).transform(pa.table({"x": [4.0]}))
    assert graph.toarray().tolist() == [[0, 3, 1]]
