"""kmedoids, against a search of every swap on SciPy's matrix."""

import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from scipy.spatial.distance import pdist, squareform

import simfuse as sf
from simfuse.cluster import kmedoids, swapping
from tests.support.common import as_bits
from tests.support.medoids import assert_no_swap_gains, blobs
from tests.support.thread_spy import pairs_shared_by_threads

X = blobs(613)
CONDENSED = pdist(X)
SQUARE = squareform(CONDENSED)


@pytest.fixture
def scored(monkeypatch):
    """Makes small cases take the ways of large ones. Lists the candidates and rows scored."""
    calls, score = [], swapping.Search.score

    def spy(search, candidates):
        calls.append((len(candidates), len(search.rows)))
        return score(search, candidates)

    monkeypatch.setattr(swapping.Search, "score", spy)
    small = {"FEW_PAIRS": 0, "FEWEST_SAMPLED": 8, "SHORTLISTED": 4, "PAIRS_AT_ONCE": 2000}
    for name, value in small.items():
        monkeypatch.setattr(swapping, name, value)
    return calls


@pytest.mark.parametrize("seed", range(24))
def test_generated_cases(scored, seed):
    rng = np.random.default_rng(seed)
    n, metric = rng.integers(30, 330), ("euclidean", "cityblock", "sqeuclidean")[seed % 3]
    rows = blobs(n, rng.integers(2, 60 if seed % 4 == 1 else 4), seed=seed)
    rows = rows.round() if seed % 2 == 0 else rows  # ties and copies
    fit = kmedoids(rows, rng.integers(1, 13), metric, rng=seed)
    assert_no_swap_gains(fit, squareform(pdist(rows, metric)))


@pytest.mark.parametrize(("n", "k"), [(1, 1), (2, 1), (2, 2), (9, 9), (613, 5), (400, 70)])
def test_sizes(n, k):
    assert_no_swap_gains(kmedoids(X[:n], k), SQUARE[:n, :n])


@pytest.mark.parametrize("seed", range(8))
def test_a_small_table_is_searched_in_its_matrix(monkeypatch, seed):
    monkeypatch.delattr(swapping.Search, "score")
    rows = np.sort(np.random.default_rng(seed).random((400 + seed, 1)), axis=0) ** (1 + seed)
    given = pdist(rows) if seed % 2 else rows
    assert_no_swap_gains(kmedoids(given, 1 + seed, rng=seed), squareform(pdist(rows)))


def test_samples_and_shortlists_save_passes(scored):
    assert_no_swap_gains(kmedoids(X, 6), SQUARE)
    assert {(60, 60), (613, 60), (153, 613)} < set(scored)
    assert scored.count((613, 613)) <= 2


@pytest.mark.parametrize("form", ["rows", "copies", "square"])
def test_the_score_of_every_candidate(form):
    rows, rng = np.arange(len(X)), np.random.default_rng(0)
    weights = rng.integers(1, 5, len(X)) * 1.0 if form == "copies" else np.ones(len(X))
    given = (SQUARE, "precomputed") if form == "square" else (X, "euclidean")
    distances = sf.cluster.given.read_distances(*given, {}, sf.options.DEFAULTS, "", True)
    medoids = np.array([5, 80, 300])
    search = swapping.Search(distances, rows, weights, medoids, lambda pairs: None)
    others = [SQUARE[np.delete(medoids, m)].min(axis=0) for m in range(3)]
    expected = np.min([np.minimum(SQUARE, rest) @ weights for rest in others], axis=0)
    for candidates in (rows, rows[3:], rows[::7]):
        order, losses = search.score(candidates)
        np.testing.assert_array_equal(np.sort(order), candidates)
        np.testing.assert_allclose(losses, expected[order], rtol=1e-12)


def test_a_far_cluster_hides_no_gain(scored):
    rows = np.vstack([X[:200], X[200:300] + 1e13])
    assert_no_swap_gains(kmedoids(rows, 4), squareform(pdist(rows)))


STORED = {
    "vector": lambda: CONDENSED,
    "float32 vector": lambda: CONDENSED.astype("f"),
    "square": lambda: SQUARE,
    "float32": lambda: SQUARE.astype("f"),
    "by column": lambda: np.asfortranarray(SQUARE),
    "corner": lambda: np.pad(SQUARE.astype("f"), (1, 3))[1:-3, 1:-3],
    "strided": lambda: SQUARE.repeat(2, 0).repeat(2, 1)[::2, ::2],
    "reversed": lambda: SQUARE[::-1].copy()[::-1],
    "frame": lambda: pd.DataFrame(SQUARE),
    "integers": lambda: (9 * SQUARE).astype(int),
    "rounded": lambda: SQUARE * (1 + 1e-15 * np.tri(len(X))),
}


@pytest.mark.parametrize("form", STORED)
def test_stored_distances(scored, form):
    values = np.asarray(given := STORED[form](), float)
    fit = kmedoids(given, 5, "precomputed")
    assert_no_swap_gains(fit, values if values.ndim == 2 else squareform(values))


def test_no_matrix_is_made_or_copied():
    rows = blobs(2500)
    square = sf.cdist(rows, rows, dtype=np.float32)
    for given in ((rows, 4), (square, 4, "precomputed"), (square.T, 4, "precomputed")):
        tracemalloc.start()
        kmedoids(*given)
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        assert peak < square.nbytes / 5


def test_float32(scored):
    fit = kmedoids(rows := X.astype("f"), 5, dtype=np.float32)
    assert fit.distances.dtype == np.float32
    assert_no_swap_gains(fit, squareform(pdist(rows)), tolerance=1e-6)


@pytest.mark.parametrize(
    ("metric", "hold"),
    [("jaccard", as_bits), ("cosine", sparse.csr_array), ("russellrao", np.asarray)],
)
def test_other_inputs(scored, metric, hold):
    """Under russellrao a row is not at 0 from its copy, but is from itself."""
    bits = (np.random.default_rng(0).random((200, 40)) < 0.3)[np.arange(260) % 200]
    assert_no_swap_gains(kmedoids(hold(bits), 4, metric), squareform(pdist(bits, metric)))


def test_one_result_for_any_workers():
    alone = kmedoids(X, 7, workers=1)
    with pairs_shared_by_threads():
        shared = kmedoids(X, 7, workers=3, progress=True)
    assert alone.loss == shared.loss
    np.testing.assert_array_equal(alone.labels, shared.labels)


def test_init():
    rows = [[0], [0], [1], [10], [11], [11], [30]]
    assert kmedoids(rows, 3, init=[6, 5, 1]).medoids.tolist() == [1, 5, 6]
    assert kmedoids(rows, 3, init=[0, 1, 2]).loss == 2


def test_more_clusters_than_distinct_rows():
    rows = np.arange(900)[:, None] % 3
    for given in (rows, pdist(rows)):
        with pytest.warns(UserWarning, match="2 of the 5 medoids.*fewer than 5 distinct"):
            fit = kmedoids(given, 5)
        assert fit.loss == 0
        np.testing.assert_array_equal(fit.labels[fit.medoids], range(5))


def test_thin_rows_get_a_cluster_and_are_never_medoids(scored):
    rows = blobs(150, 6)
    rows[:4, 1:] = rows[4:6, :-1] = np.nan  # the two kinds share no column
    terms = abs(rows[:, None] - rows) / (np.nanmax(rows, 0) - np.nanmin(rows, 0))
    square = np.nansum(terms, axis=2) / np.maximum((terms >= 0).sum(axis=2), 1)
    with pytest.warns(UserWarning, match="6 thin row.*never a medoid") as caught:
        fit = kmedoids(rows, 3, "gower")
    assert len(caught) == 1 and fit.medoids.min() >= 6
    assert_no_swap_gains(fit, square, slice(6, None))
    between = [[0.0] * 4, [1.0] * 4, [0.5, *[np.nan] * 3]]
    assert kmedoids(between, 1, "gower", min_overlap=1).medoids.tolist() == [2]
    for k, init, message in ((145, None, "144 rows of X that are not thin"), (1, [2], "thin")):
        with pytest.warns(UserWarning), pytest.raises(ValueError, match=message):
            kmedoids(rows, k, "gower", init=init)


def changed(array, value, *places):
    array = array.copy()
    for place in places:
        array[place] = value
    return array


BAD_PAIRS = [
    (changed(X, np.nan, (77, 1)), "euclidean", r"77.* of X are NaN.*row 77, column 1"),
    (changed(SQUARE, np.nan, (7, 500), (500, 7)), "precomputed", "nan for rows 7 and 500"),
    (changed(SQUARE, np.nan, (500, 7)), "precomputed", "nan for rows 7 and 500"),
    (changed(SQUARE, np.inf, (7, 500), (500, 7)), "precomputed", "inf for rows 7 and 500"),
    (changed(CONDENSED, -1, -1), "euclidean", "negative for rows 611 and 612"),
    (changed(SQUARE, 99, (612, 70)), "precomputed", r"symmetric, but X\[70, 612\]"),
    (changed(SQUARE, 1, (3, 3)), "precomputed", r"diagonal, but X\[3, 3\] is 1"),
    (SQUARE, "euclidean", 'metric="precomputed".*checks=False'),
    (X, "precomputed", "must be square"),
    (sparse.csr_array(SQUARE), "precomputed", "must be dense"),
    (CONDENSED[1:], "euclidean", "a condensed vector has"),
    (CONDENSED, "gower", "table of one column"),
    (abs(X), "kl", "directed"),
    (X, "inner_product", "at least 0"),
    (SQUARE * 1e306, "precomputed", "too large to add"),
]


@pytest.mark.parametrize(("given", "metric", "message"), BAD_PAIRS)
def test_bad_distances(given, metric, message):
    with pytest.raises(ValueError, match=message):
        kmedoids(given, 3, metric)
    with pytest.raises(ValueError, match=message):
        sf.cluster.silhouette(given, np.arange(len(X)) % 3, metric)


def test_without_checks():
    assert_no_swap_gains(
        kmedoids(SQUARE + np.eye(len(X)), 3, "precomputed", checks=False), SQUARE
    )
    rows = SQUARE[:40, :40]
    assert_no_swap_gains(kmedoids(rows, 3, checks=False), squareform(pdist(rows)))


@pytest.mark.parametrize(
    ("how", "error", "message"),
    [
        ({"k": 0}, ValueError, "k must be at least 1"),
        ({"k": 614}, ValueError, "k must be at most the 613 rows"),
        ({"k": 2.0}, TypeError, "k must be an integer"),
        ({"init": [1]}, ValueError, "positions of 2 rows"),
        ({"init": [1, 1]}, ValueError, "row 1 more than once"),
        ({"init": [1, 613]}, ValueError, "init must lie in"),
        ({"init": "build"}, TypeError, "init must hold"),
        ({"rng": "a"}, TypeError, "rng must be"),
    ],
)
def test_bad_arguments_are_named_before_any_pair(monkeypatch, how, error, message):
    monkeypatch.delattr(sf.engine.schedule, "run")
    with pytest.raises(error, match=message):
        kmedoids(X, **{"k": 2} | how)


def with_a_gap(square):
    square = square.copy()
    square[1, 2] = square[2, 1] = np.nan
    return square


@pytest.mark.parametrize(
    "hold",
    [
        lambda D: pd.DataFrame(D).astype("Float64"),
        lambda D: pd.DataFrame(D).astype(object),
        lambda D: pa.table(pd.DataFrame(D).add_prefix("c")),
        pl.DataFrame,
        sparse.csr_array,
        sparse.coo_matrix,
        np.ndarray.tolist,
        with_a_gap,
        lambda D: D * 1e-30,
        lambda D: np.where(np.tri(len(D)), D.astype(np.float32), D),
    ],
)
def test_a_matrix_is_refused_however_it_is_held(hold):
    with pytest.raises(ValueError, match="like a matrix of distances"):
        kmedoids(hold(squareform(pdist(blobs(6)))), 2)


@pytest.mark.parametrize("hold", [np.asarray, sparse.csr_array])
def test_small_square_rows_are_not_taken_for_a_matrix(hold):
    rows = abs(blobs(6, 6)) * 1e-12 * (1 - np.eye(6))
    assert_no_swap_gains(kmedoids(hold(rows), 2), squareform(pdist(rows)))


@pytest.mark.parametrize("rows", [2, 7])
def test_an_arrow_table_of_numbers_and_dates(rows):
    days = np.arange(rows) ** 2
    table = pa.table({"x": np.arange(rows) * 0.5, "day": days.astype("M8[D]")})
    expected = pdist(np.c_[np.arange(rows) / (rows - 1), days / days[-1]], "cityblock") / 2
    assert_no_swap_gains(kmedoids(table, 2, "gower"), squareform(expected))
    heights = sf.cluster.linkage(table, "single", "gower")[:, 2]
    np.testing.assert_allclose(heights, np.diag(squareform(expected), 1))


def test_a_named_column_has_two_readings():
    column = pd.Series([1.0, 2, 3, 4, 5, 6], name="income")
    with pytest.raises(ValueError, match=r"'income'.*precomputed.*frame"):
        kmedoids(column, 2)
    assert_no_swap_gains(kmedoids(column, 2, "precomputed"), squareform(column))
