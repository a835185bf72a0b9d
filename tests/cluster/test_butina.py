import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from scipy.spatial.distance import pdist, squareform

import simfuse as sf
from simfuse.cluster import butina, picking, spheres
from simfuse.engine import memory
from simfuse.engine.sinks.degrees import exact_limits
from simfuse.search import bit_counts, boxes, byte_products, inverted_lists
from tests.support import mixed_tables
from tests.support.common import as_bits
from tests.support.picking import KINDS, fingerprints, plain_butina, with_thin_rows
from tests.support.screens import clustered, spy_on
from tests.support.thread_spy import pairs_shared_by_threads, shared_by_threads


@pytest.fixture(params=["listed", "counted"])
def route(request, monkeypatch):
    """Takes the other one away."""
    if request.param == "listed":
        monkeypatch.setattr(spheres, "EDGES_PER_ROW", 10**6)
        monkeypatch.delattr(spheres.Spheres, "by_counting")
    else:
        monkeypatch.setattr(spheres.Spheres, "graph", lambda *_: None)


def assert_clusters(found, is_near):
    labels, centers = plain_butina(is_near)
    assert found[1].tolist() == centers
    assert found[0].tolist() == labels


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("n", [1, 2, 17, 301])
def test_the_plain_rule(kind, n, route):
    X, metric = KINDS[kind](np.random.default_rng(n), n)
    values = sf.pdist(X, metric)
    for share in (0.01, 0.1, 0.6):
        radius = np.quantile(values, share, method="lower") if n > 1 else 1  # a pair is on it
        assert_clusters(butina(X, metric, radius), squareform(values <= radius))


@pytest.mark.parametrize("metric", ["tanimoto", "russellrao", "cosine", "inner_product"])
def test_min_similarity(metric, route):
    X = fingerprints(np.random.default_rng(0), 300, 128)
    values = sf.psim(X, metric)
    limit = np.quantile(values, 0.98, method="lower")
    assert_clusters(butina(X, metric, min_similarity=limit), squareform(values >= limit))


@pytest.mark.parametrize("rows", [np.float32, np.float64])
def test_float32_is_judged_as_pdist_rounds_it(rows, route):
    X = (np.random.default_rng(0).integers(12, size=(300, 3)) * 0.1).astype(rows)
    values = sf.pdist(X, dtype=np.float32)
    for radius in (0.1, 0.2, 0.3):
        found = butina(X, "euclidean", radius, dtype=np.float32)
        assert_clusters(found, squareform(values <= np.float32(radius)))


@pytest.mark.parametrize("types", ["dd", "df", "ff"])
@pytest.mark.parametrize("limit", [0, 1e-30, 0.1, 2, 3e30, float(np.finfo("f").max)])
def test_no_greater_value_is_within_the_exact_limits(limit, types):
    real, result = map(np.dtype, types)
    for bound, finish in zip(exact_limits(limit, real, result), (abs, np.sqrt), strict=True):
        with np.errstate(over="ignore"):
            beyond = np.nextafter(real.type(bound), real.type(np.inf))
            on, off = (result.type(finish(value)) for value in (real.type(bound), beyond))
        assert on <= result.type(limit) < off


def test_extreme_limits(route):
    X = [[0], [5], [0], [9]]
    assert [part.tolist() for part in butina(X, "euclidean", 0)] == [[0, 2, 0, 1], [2, 3, 1]]
    assert [part.tolist() for part in butina(X, "euclidean", np.inf)] == [[0] * 4, [3]]


@pytest.mark.parametrize(
    ("screen", "metric", "radius", "make"),
    [
        (boxes, "euclidean", 0.02, lambda rng: rng.random((2500, 2))),
        (byte_products, "euclidean", 4.5, lambda rng: clustered(rng, 1000, 256)),
        (bit_counts, "tanimoto", 0.4, lambda rng: as_bits(fingerprints(rng, 1000, 512))),
        (inverted_lists, "cosine", 0.3, lambda rng: csr_array(fingerprints(rng, 600, 999) * 2)),
    ],
)
def test_the_screens_serve(screen, metric, radius, make, monkeypatch):
    monkeypatch.setattr(boxes, "saves_time", lambda *_: True)
    monkeypatch.setattr(byte_products, "saves_time", lambda *_: True)
    X, answers = make(np.random.default_rng(0)), spy_on(screen, monkeypatch)
    assert_clusters(butina(X, metric, radius), squareform(sf.pdist(X, metric) <= radius))
    assert answers == ["find_within"]


def test_narrow_rows_are_counted_through_boxes(monkeypatch):
    X, jobs, degrees = np.random.default_rng(0).random((2000, 2)), [], spheres.degrees
    monkeypatch.setattr(boxes, "saves_time", lambda *_: True)
    monkeypatch.setattr(spheres, "degrees", lambda *job: jobs.append(job[0]) or degrees(*job))
    assert_clusters(butina(X, "cityblock", 0.2), squareform(pdist(X, "cityblock") <= 0.2))
    assert jobs[-1].boxes is not None


def test_a_loose_limit_takes_little_memory():
    X = np.random.default_rng(0).random((6000, 30))  # its graph would take 200 MB
    tracemalloc.start()
    labels, centers = butina(X, "cityblock", 10)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10e6
    assert np.abs(X - X[centers[labels]]).sum(axis=1).max() <= 10
    assert pdist(X[centers], "cityblock").min() > 10


def test_free_memory_changes_nothing(monkeypatch):
    X = np.random.default_rng(0).random((300, 2))
    monkeypatch.setattr(memory, "ALWAYS_FITS", 0)
    monkeypatch.setattr(memory, "available_bytes", lambda: 20_000)
    assert_clusters(butina(X, "euclidean", 0.1), squareform(pdist(X) <= 0.1))


def test_copies_are_listed_once(monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.integers(5, size=(900, 2))
    monkeypatch.setattr(spheres, "FEWEST_FOR_COPIES", 0)
    monkeypatch.delattr(spheres.Spheres, "by_counting")
    assert_clusters(butina(X, "euclidean", 1), squareform(pdist(X) <= 1))


def test_copies_that_are_not_neighbours(monkeypatch):
    monkeypatch.setattr(spheres, "FEWEST_FOR_COPIES", 0)
    monkeypatch.setattr(spheres, "EDGES_PER_ROW", 1000)
    X = (np.arange(8) < np.random.default_rng(0).integers(1, 9, (400, 1))) * 1
    assert_clusters(butina(X, "russellrao", 0.5), squareform(pdist(X, "russellrao") <= 0.5))


def test_threads_change_nothing(route):
    X = np.random.default_rng(0).integers(4, size=(400, 30))
    with pairs_shared_by_threads():
        found = butina(X, "hamming", 0.61, workers=3)
    assert_clusters(found, squareform(pdist(X, "hamming") <= 0.61))


def test_centres_meet_the_free_rows_on_threads(monkeypatch):
    X = np.random.default_rng(0).integers(4, size=(400, 30))
    monkeypatch.setattr(picking, "SHORTEST_TASK", 10)
    with shared_by_threads(picking):
        found = butina(X, "hamming", 0.71, workers=3)
    assert_clusters(found, squareform(pdist(X, "hamming") <= 0.71))


def test_progress(route, capsys):
    butina(np.random.default_rng(0).random((100, 3)), "euclidean", 0.3, progress=True)
    assert "100%" in capsys.readouterr().err


def test_a_fitted_measure_clips_as_in_pdist(route):
    X = np.random.default_rng(0).random((300, 2)) * 4
    gower = sf.measure("gower").fit(X / 4)
    assert_clusters(butina(X, gower, 0.55), squareform(sf.pdist(X, gower) <= 0.55))


def test_a_mixed_table(route):
    table = mixed_tables.frame(mixed_tables.people(60, gaps=0))
    values = sf.pdist(table, "gower", types=mixed_tables.TYPES)
    found = butina(table, "gower", 0.3, types=mixed_tables.TYPES)
    assert_clusters(found, squareform(values <= 0.3))


def test_stored_distances(route):
    values = pdist(np.random.default_rng(0).integers(9, size=(150, 3)))
    for stored in (values, squareform(values), pd.DataFrame(squareform(values))):
        assert_clusters(butina(stored, "precomputed", 2), squareform(values <= 2))


def test_thin_rows_join_the_nearest_centre(route):
    X, thin, others = with_thin_rows()
    D = squareform(sf.pdist(X, "gower"))
    with pytest.warns(UserWarning, match="3 thin row") as warnings:
        labels, centers = butina(X, "gower", 0.2)
    expected = plain_butina(D[np.ix_(others, others)] <= 0.2)
    assert (labels[others].tolist(), len(warnings)) == (expected[0], 1)
    assert centers.tolist() == others[expected[1]].tolist()
    assert labels[thin].tolist() == D[np.ix_(thin, centers)].argmin(axis=1).tolist()
    assert_clusters(butina(X, "gower", 0.2, min_overlap=1), D <= 0.2)


@pytest.mark.parametrize(("n", "width"), [(5, 2), (2500, 2), (600, 300)])
def test_a_missing_cell_names_its_row(n, width, route, monkeypatch):
    monkeypatch.setattr(boxes, "saves_time", lambda *_: True)
    X = np.random.default_rng(0).random((n, width))
    X[3, 1] = np.nan
    with pytest.raises(ValueError, match=r"Rows (\d and 3|3 and \d+) of X are NaN.*column 1"):
        butina(X, "euclidean", 0.01)


def test_a_lone_nan_pair_is_found(route):
    X = np.random.default_rng(0).random((400, 2))
    X[71, 0] = X[333, 1] = np.nan
    with pytest.raises(ValueError, match="Rows 71 and 333 of X are NaN"):
        butina(X, "euclidean", 0.01, nan_policy="omit")


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({}, "either radius or min_similarity"),
        ({"radius": 1, "min_similarity": 0.5}, "either radius or min_similarity"),
        ({"radius": -1}, "radius must be at least 0"),
        ({"radius": np.nan}, "radius must be"),
        ({"min_similarity": 65, "metric": "cosine"}, "min_similarity must be at most 1"),
        ({"min_similarity": 0.5, "metric": "precomputed"}, "give radius"),
        ({"radius": 1, "metric": "inner_product"}, "Rows 0 and 1 of X are at the distance -11"),
    ],
)
def test_bad_limits(given, message):
    with pytest.raises(ValueError, match=message):
        butina([[1, 2], [3, 4]], **{"metric": "euclidean"} | given)


@pytest.mark.parametrize("radius", [0.3, 0.6, 0.95])
def test_as_rdkit(radius):
    rdkit = pytest.importorskip("rdkit.ML.Cluster.Butina")
    X = fingerprints(np.random.default_rng(0), 300, 256)
    lower = squareform(sf.pdist(X, "tanimoto"))[np.tril_indices(300, -1)]
    labels, centers = butina(as_bits(X), "tanimoto", radius)
    theirs = rdkit.ClusterData(lower, 300, radius, isDistData=True)
    assert [cluster[0] for cluster in theirs] == centers.tolist()
    assert all((labels[list(rows)] == label).all() for label, rows in enumerate(theirs))
