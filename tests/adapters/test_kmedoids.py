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


def test_check_estimator():
    check_estimator(KMedoids(3), on_skip=None)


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


def test_precomputed():
    model = KMedoids(4, "precomputed").fit(square := cdist(X, X))
    assert_is_optimal(model, square)
    np.testing.assert_array_equal(model.predict(square[:9]), model.labels_[:9])
    with pytest.raises(ValueError, match="precomputed"):
        KMedoids(4).fit(square)


def test_a_row_at_no_distance_is_named():
    with pytest.raises(ValueError, match=r"Row 1 of X is NaN.*column 2 is missing"):
        KMedoids(2).fit(X).predict([[0, 0, 0], [0, 0, np.nan]])
