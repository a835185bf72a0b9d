"""KMedoids, against SciPy's distances and a plain Gower."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.utils.estimator_checks import check_estimator

import simfuse as sf
from simfuse.cluster import Medoids
from simfuse.sklearn import KMedoids
from tests.support.common import as_bits
from tests.support.medoids import assert_no_swap_gains, blobs

X = blobs(120)
COLUMNS = {"x": X[:, 0], "y": X[:, 1], "kind": np.where(X[:, 2] > 0, "up", "down").tolist()}
TABLE = pd.DataFrame(COLUMNS, index=np.arange(120)[::-1])


def gower(left, right, fitted=TABLE):
    terms = [abs(np.subtract.outer(*(t[c].to_numpy() for t in (left, right)))) for c in "xy"]
    differs = np.not_equal.outer(left["kind"].to_numpy(), right["kind"].to_numpy())
    return (terms[0] / np.ptp(fitted["x"]) + terms[1] / np.ptp(fitted["y"]) + differs) / 3


def assert_is_optimal(model, square):
    nearest = square[model.medoid_indices_].min(axis=0)
    fit = Medoids(model.medoid_indices_, model.labels_, nearest, model.inertia_)
    assert_no_swap_gains(fit, square)


INAPPLICABLE = {
    "euclidean": {},
    "gower": {
        "check_dtype_object": "a dict in a cell is an interval to Gower",
        "check_estimators_pickle": "two of its rows share no column",
    },
    "precomputed": dict.fromkeys(
        ["check_clustering", "check_estimators_nan_inf"], "it gives rows, not a matrix"
    ),
}


@pytest.mark.parametrize("metric", INAPPLICABLE)
def test_check_estimator(metric):
    check_estimator(
        KMedoids(3, metric), expected_failed_checks=INAPPLICABLE[metric], on_skip=None
    )


def test_a_dict_is_no_table():
    with pytest.raises(TypeError, match="not a dict"):
        KMedoids(2, "gower").fit(COLUMNS)


@pytest.mark.parametrize("hold", [lambda _: TABLE, pl.DataFrame, pa.table])
def test_frames(hold):
    model = KMedoids(4, "gower").fit(table := hold(COLUMNS))
    assert_is_optimal(model, gower(TABLE, TABLE))
    assert type(model.cluster_centers_) is type(table)
    np.testing.assert_array_equal(model.cluster_centers_["x"], X[model.medoid_indices_, 0])
    stored = pickle.dumps(model)
    assert b"simfuse.sklearn." not in stored
    new = pd.DataFrame({"kind": ["up", "unseen"], "y": [0.0, 1.0], "x": [1e3, 0.0]})
    expected = gower(new, TABLE.iloc[model.medoid_indices_])
    assert expected.max() > 2
    for fitted in (model, pickle.loads(stored)):
        np.testing.assert_array_equal(fitted.predict(table), model.labels_)
        np.testing.assert_allclose(fitted.transform(new), expected, rtol=1e-12)
        np.testing.assert_array_equal(fitted.predict(new), expected.argmin(axis=1))


def test_a_fitted_measure_is_kept_and_not_clipped():
    few = TABLE[TABLE.x.abs() < 2]
    model = KMedoids(3, sf.measure("gower").fit(few)).fit(TABLE)
    assert_is_optimal(model, gower(TABLE, TABLE, few))
    np.testing.assert_array_equal(model.predict(TABLE), model.labels_)


@pytest.mark.parametrize(
    ("metric", "hold"),
    [
        ("seuclidean", np.asarray),
        ("mahalanobis", np.ndarray.tolist),
        ("cityblock", sparse.coo_array),
        ("jaccard", lambda rows: as_bits(rows > 0)),
    ],
)
def test_other_inputs(metric, hold):
    rows = blobs(90, 8)
    how = {
        "seuclidean": {"V": rows.var(axis=0, ddof=1)},
        "mahalanobis": {"VI": np.linalg.inv(np.cov(rows.T))},
    }.get(metric, {})
    plain = rows > 0 if metric == "jaccard" else rows
    square = cdist(plain, plain, metric, **how)
    model = KMedoids(3, metric).fit(hold(rows))
    assert_is_optimal(model, square)
    np.testing.assert_array_equal(model.predict(hold(rows)), model.labels_)
    np.testing.assert_allclose(
        model.transform(hold(rows[:7])), square[:7, model.medoid_indices_]
    )


def test_labels_are_predictions_where_equal_rows_are_apart():
    bits = np.tri(12, 13, dtype=bool)  # each row is as near to a later one as to itself
    model = KMedoids(3, "russellrao").fit(bits)
    expected = cdist(bits, model.cluster_centers_, "russellrao").argmin(axis=1)
    assert model.labels_.tolist() == model.predict(bits).tolist() == expected.tolist()
    loss = cdist(bits, model.cluster_centers_, "russellrao").min(axis=1).sum()
    np.testing.assert_allclose([model.inertia_, -model.score(bits)], loss)


@pytest.mark.parametrize("transform", ["exp", lambda t: np.exp(-t)], ids=["named", "own"])
def test_medoids_are_ranked_before_a_step_that_saturates(transform):
    rows = np.array([0, 0.1, 0.2, 100, 100.1, 100.2, 130, 20])[:, None]
    measure = sf.Measure("sqdiff", "sum", transform)
    model = KMedoids(2, measure, init=[1, 4]).fit(rows)
    assert model.transform([[80.0]]).tolist() == [[1, 1]]
    assert model.predict([[80.0], [30.0]]).tolist() == [1, 0]
    fit = sf.cluster.kmedoids(rows, 2, measure, init=[1, 4])
    assert model.labels_.tolist() == fit.labels.tolist() == [0, 0, 0, 1, 1, 1, 1, 0]


def test_precomputed():
    model = KMedoids(4, "precomputed").fit(square := cdist(X, X))
    assert_is_optimal(model, square)
    np.testing.assert_array_equal(model.predict(square[:9]), model.labels_[:9])
    with pytest.raises(ValueError, match="precomputed"):
        KMedoids(4).fit(square)


def test_a_row_at_no_distance_is_named():
    with pytest.raises(ValueError, match=r"Row 1 of X is NaN.*column 2 is missing"):
        KMedoids(2).fit(X).predict([[0, 0, 0], [0, 0, np.nan]])


def test_stored_distances_of_new_rows_are_checked():
    model = KMedoids(2, "precomputed").fit(square := cdist(X, X))
    with pytest.raises(ValueError, match=r"X\[0, 1\] is -"):
        model.predict(-square[:2])
    hidden = np.ma.array(square[:40])
    hidden[:, model.medoid_indices_[0]] = np.ma.masked
    assert model.predict(hidden).tolist() == [1] * 40


def test_errors_of_new_rows_name_x():
    with pytest.raises(ValueError, match=r"\bX\b.*'kind'") as caught:
        KMedoids(2, "gower").fit(TABLE).predict(TABLE.drop(columns="kind"))
    assert "queries" not in str(caught.value)
