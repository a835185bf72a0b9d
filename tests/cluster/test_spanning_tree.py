"""Spanning trees, against Prim's algorithm on the full matrix."""

import contextlib
import signal
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import tqdm.auto
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import pdist, squareform

import simfuse as sf
from simfuse.cluster import routes, spanning, spanning_tree
from simfuse.cluster.distances import Distances
from simfuse.engine.sinks import abreast
from simfuse.options import Options
from simfuse.search import bit_counts, boxes, byte_products, inverted_lists
from tests.support import mixed_tables
from tests.support.common import as_bits, assert_same
from tests.support.thread_spy import pairs_shared_by_threads


def reachability(matrix, min_samples):
    if min_samples == 1:
        return matrix
    others = matrix + np.diag(np.full(len(matrix), np.inf))
    cores = np.sort(others, axis=1)[:, min_samples - 2]
    return np.maximum(matrix, np.maximum.outer(cores, cores))


def prim(matrix):
    rest, gaps, lengths = np.arange(1, len(matrix)), matrix[0, 1:], []
    while len(rest):
        at = gaps.argmin()
        lengths.append(gaps[at])
        is_left = rest != rest[at]
        gaps, rest = np.minimum(gaps, matrix[rest[at], rest])[is_left], rest[is_left]
    return np.sort(lengths)


def assert_minimal(tree, condensed, min_samples=1, rtol=1e-12):
    (edges, lengths), matrix = tree, reachability(squareform(condensed), min_samples)
    assert edges.shape == (len(matrix) - 1, 2)
    assert (edges[:, 0] < edges[:, 1]).all()
    graph = sparse.coo_array((np.ones(len(edges)), edges.T), shape=matrix.shape)
    assert connected_components(graph, directed=False)[0] == 1
    np.testing.assert_allclose(lengths, matrix[tuple(edges.T)], rtol, 1e-14)
    np.testing.assert_allclose(lengths, prim(matrix), rtol, 1e-14)


def blobs(rng, n, d, count=9):
    return (
        rng.normal(size=(n, d)) + 30 * rng.normal(size=(count, d))[rng.integers(count, size=n)]
    )


def nested(rng, n, d):
    """Clusters of clusters, so that no list reaches beyond its own."""
    places = rng.permutation(n)
    return sum(rng.normal(size=(n, d))[places // size] * size**2 for size in (1, 8, 24, 72))


def giant(rng, n, d):
    return np.vstack([rng.normal(size=(n - 27, d)), blobs(rng, 27, d, 2)])


SHAPES = {
    "noise": lambda rng, n, d: rng.normal(size=(n, d)),
    "blobs": blobs,
    "nested": nested,
    "giant": giant,
    "chain": lambda rng, n, d: np.outer(1.01 ** np.arange(n), np.ones(d)),
    "copies": lambda rng, n, d: blobs(rng, n // 2, d)[rng.integers(n // 2, size=n) ** 2 // n],
    "grid": lambda rng, n, d: (
        rng.integers(9, size=(n, d)) + 20.0 * rng.integers(2, size=(n, d))
    ),
    "all equal": lambda rng, n, d: np.ones((n, d)),
}


@pytest.fixture
def searches(monkeypatch):
    """Gets the kind of each search for the edges that the lists have left open."""
    kinds, bridges = [], routes.bridges

    def watched(pairs, left, right, limits, *rest):
        shape = "boxes" if pairs.boxes else "triangle" if pairs.right is None else "some rows"
        kinds.append("table" if limits.ndim == 2 else shape)
        return bridges(pairs, left, right, limits, *rest)

    monkeypatch.setattr(routes, "bridges", watched)
    return kinds


@pytest.fixture
def always_boxes(monkeypatch):
    monkeypatch.setattr(boxes, "saves_time", lambda task, k: True)
    monkeypatch.setattr(routes, "FEWEST_ROWS", 1)


def of_condensed(values, n, **options):
    return Distances.of_condensed(values, n, Options(**options), "y")


@pytest.mark.parametrize("min_samples", [1, 2, 9, 40])
@pytest.mark.parametrize("shape", SHAPES)
def test_rows_and_stored_distances(rng, shape, min_samples):
    X = SHAPES[shape](rng, 330, 3)
    y = pdist(X)
    assert_minimal(spanning_tree(X, min_samples=min_samples), y, min_samples)
    assert_minimal(spanning.minimum_tree(of_condensed(y, 330), min_samples), y, min_samples)


@pytest.mark.parametrize("metric", ["euclidean", "cityblock", "chebyshev"])
@pytest.mark.parametrize("min_samples", [1, 9])
@pytest.mark.parametrize("shape", SHAPES)
def test_through_boxes(rng, always_boxes, searches, shape, min_samples, metric):
    X = SHAPES[shape](rng, 330, 2)
    tree = spanning_tree(X, metric, min_samples=min_samples)
    assert_minimal(tree, pdist(X, metric), min_samples)
    assert set(searches) == {"boxes"} or (shape not in ("blobs", "nested") and not searches)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("d", [3, 7])
def test_boxes_on_each_instruction_set(rng, monkeypatch, each_isa, always_boxes, d, dtype):
    served, find = [], abreast.nearest_abreast
    monkeypatch.setattr(
        abreast, "nearest_abreast", lambda *given: served.append(1) or find(*given)
    )
    X = nested(rng, 301, d).astype(dtype)
    tree = spanning_tree(X, min_samples=5, dtype=dtype)
    assert_minimal(tree, pdist(X), 5, 10 * np.finfo(dtype).eps)
    assert served or d == 7 or dtype == np.float32  # where a vector may be wider than a tile


def test_a_row_passes_over_the_boxes_of_its_own_component(rng, monkeypatch, always_boxes):
    visits, bridges = [], routes.bridges

    def watched(pairs, *rest):
        visits.append(pairs.boxes.visits)
        return bridges(pairs, *rest)

    monkeypatch.setattr(routes, "bridges", watched)
    X = rng.random((2048, 2))
    X[:1024, 0] += 100
    spanning_tree(X, workers=1)
    assert visits[-1].mean() < 16  # of 64 of its own, and 64 that are almost as near


@pytest.mark.parametrize(
    ("make", "cells", "kind"),
    [(blobs, 16, "table"), (nested, 0, "triangle"), (SHAPES["noise"], 16, "some rows")],
)
def test_each_kind_of_search(rng, monkeypatch, each_isa, searches, make, cells, kind):
    monkeypatch.setattr(routes, "CELLS_PER_ROW", cells)
    monkeypatch.setattr(routes, "MOST_SPARE_CELLS", 0)
    X = make(rng, 400, 12)
    assert_minimal(spanning_tree(X, min_samples=7), pdist(X), 7)
    assert kind in searches
    assert "table" not in searches[:-1]


def test_lists_alone_settle_ties(searches):
    assert_minimal(spanning_tree(np.eye(300), "hamming"), pdist(np.eye(300), "hamming"))
    assert searches == []


def test_copies_are_searched_once(rng, monkeypatch):
    sizes, route_for = [], spanning.route_for
    monkeypatch.setattr(
        spanning, "route_for", lambda d, k: sizes.append(d.n) or route_for(d, k)
    )
    X = rng.integers(2, size=(300, 4))
    assert_minimal(spanning_tree(X, "hamming", min_samples=20), pdist(X, "hamming"), 20)
    assert sizes == [16]


def test_equal_rows_that_are_apart(rng):
    X = rng.random((200, 4)) < 0.6
    assert_minimal(spanning_tree(X, "russellrao", min_samples=3), pdist(X, "russellrao"), 3)


@pytest.mark.parametrize("route", ["passes", "boxes"])
@pytest.mark.parametrize("shape", ["blobs", "copies"])
def test_long_lists_come_in_parts(rng, monkeypatch, request, route, shape):
    if route == "boxes":
        request.getfixturevalue("always_boxes")
    monkeypatch.setattr(spanning, "ENTRIES_AT_ONCE", 2000)
    X = SHAPES[shape](rng, 400, 2)
    assert_minimal(spanning_tree(X, min_samples=50), pdist(X), 50)


def test_memory_does_not_grow_with_min_samples(rng, monkeypatch):
    monkeypatch.setattr(spanning, "ENTRIES_AT_ONCE", 1 << 15)
    X = blobs(rng, 2000, 8)
    tracemalloc.start()
    spanning_tree(X, min_samples=500)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2000 * 500 * 16 / 4


def topics(rng, n, d):
    """Sparse rows, in groups that share no column."""
    columns = rng.integers(200, size=(n, 6)) + 200 * rng.integers(d // 200, size=(n, 1))
    X = np.zeros((n, d))
    np.put_along_axis(X, columns, rng.random(columns.shape) + 0.1, axis=1)
    return X


def families(rng, n, d):
    parents = rng.random((n // 12, d)) < 0.05
    return parents[rng.integers(len(parents), size=n)] ^ (rng.random((n, d)) < 0.005)


@pytest.mark.parametrize(
    ("make", "form", "metric"),
    [
        (topics, sparse.csr_array, "cosine"),
        (topics, sparse.csr_array, "cityblock"),
        (families, as_bits, "jaccard"),
        (families, np.asarray, "dice"),
        (blobs, np.asarray, "correlation"),
    ],
)
def test_kinds_of_rows(rng, make, form, metric):
    X = make(rng, 260, 600)
    assert_minimal(spanning_tree(form(X), metric, min_samples=4), pdist(X, metric), 4, 1e-9)


@pytest.mark.parametrize("screen", [byte_products, bit_counts, inverted_lists])
def test_a_screen_is_asked_and_hides_no_nan(rng, monkeypatch, screen):
    """Two empty rows are at 1 from all others, so neither is short of neighbours."""
    asked = []

    def find_best(task, k):
        asked.append(k)
        return routes.nearest(task.pairs, k, task.options)

    monkeypatch.setattr(screen, "find_best", find_best)
    X = rng.random((300, 16)) < 0.5
    X[[17, 201]] = False
    with pytest.raises(ValueError, match="Rows 17 and 201 of X are NaN"):
        spanning_tree(X, "dice")
    assert asked


def test_a_mixed_frame():
    columns = mixed_tables.people(60, gaps=0.05)
    tree = spanning_tree(mixed_tables.frame(columns), "gower", types=mixed_tables.TYPES)
    assert_minimal(tree, mixed_tables.gower(columns))


def test_a_fitted_measure_clips(rng, always_boxes):
    X = blobs(rng, 100, 2)
    terms = abs(X[:, None] - X) / np.ptp(X[:3], axis=0)
    expected = squareform(np.minimum(terms, 1).mean(axis=2))
    assert_minimal(spanning_tree(X, sf.measure("gower").fit(X[:3])), expected)


@pytest.mark.parametrize("stored", [np.float32, np.float64])
@pytest.mark.parametrize("d", [2, 30])
def test_float32(rng, always_boxes, d, stored):
    X = blobs(rng, 300, d).astype(stored)
    tree = spanning_tree(X, min_samples=3, dtype=np.float32)
    assert tree[1].dtype == np.float32
    assert_minimal(tree, pdist(X), 3, 1e-6)


@pytest.mark.parametrize("min_samples", [1, 3])
@pytest.mark.parametrize("extremes", [[-np.inf], [np.inf], [-np.inf, np.inf]])
@pytest.mark.parametrize("share", [0.002, 0.3, 0.995, 1])
def test_stored_values_of_any_sign_and_size(rng, extremes, share, min_samples):
    y = pdist(blobs(rng, 150, 2)) - 20
    y = np.where(rng.random(len(y)) < share, rng.choice(extremes, len(y)), y)
    edges, lengths = spanning.minimum_tree(of_condensed(y, 150), min_samples)
    assert_minimal((edges, lengths.clip(-1e9, 1e9)), y.clip(-1e9, 1e9), min_samples)


def test_a_copy_is_not_the_nearest_among_negative_values():
    X = np.array([[0.0], [0], [1], [2]])
    measure = sf.Measure(lambda x, y: -abs(x - y), "sum")
    plan = sf.plan.Plan(sf.composing.definition_of(measure), Options(), (X,))
    distances = Distances.of_plan(plan)._replace(may_be_negative=False)  # as LLA's are
    assert_minimal(spanning.minimum_tree(distances), -pdist(X))


@pytest.mark.parametrize("n", [1, 2, 3, 7, 8, 9])
def test_few_rows(rng, n):
    X = rng.random((n, 2))
    for min_samples in {1, n}:
        assert_minimal(spanning_tree(X, min_samples=min_samples), pdist(X), min_samples)


@pytest.mark.parametrize("route", ["passes", "boxes"])
def test_ties_fall_alike_for_any_workers(rng, request, searches, route):
    if route == "boxes":
        request.getfixturevalue("always_boxes")
    X = SHAPES["grid"](rng, 900, 3)
    alone = spanning_tree(X, "cityblock", min_samples=3, workers=1)
    assert searches
    with pairs_shared_by_threads():
        shared = spanning_tree(X, "cityblock", min_samples=3, workers=3)
    assert_same(shared[0], alone[0])
    assert_same(shared[1], alone[1])


def test_a_nan_pair_that_is_in_no_list(rng, each_isa):
    X = pd.DataFrame(rng.random((300, 4)))
    X.iloc[7, :2] = X.iloc[250, 2:] = np.nan
    message = (
        "Rows 7 and 250 of X are NaN, because the two have too few columns.*drop such rows"
    )
    for how in ({"metric": "gower"}, {"nan_policy": "omit"}):
        with pytest.raises(ValueError, match=message):
            spanning_tree(X, **how)


@pytest.mark.parametrize("d", [2, 40])
def test_a_missing_cell_is_named_with_the_way_out(rng, always_boxes, d):
    X = rng.random((300, d))[np.append(0, range(300))]
    X[120, 1] = np.nan
    with pytest.raises(
        ValueError, match=r'120.*row 120, column 1 is missing. nan_policy="omit"'
    ):
        spanning_tree(X)


def test_thin_rows_are_refused_unless_min_overlap_is_given(rng):
    X = rng.random((40, 6))
    X[11, 2:] = np.nan
    with pytest.raises(ValueError, match=r"1 thin row.*row 11.*min_overlap"):
        spanning_tree(X, "gower")
    terms = abs(X[:, None] - X) / (np.nanmax(X, axis=0) - np.nanmin(X, axis=0))
    assert_minimal(spanning_tree(X, "gower", min_overlap=2), squareform(np.nanmean(terms, 2)))
    with pytest.raises(ValueError, match=r"Rows .*11.* of X are NaN"):
        spanning_tree(X, "gower", min_overlap=3)


@pytest.mark.parametrize(
    ("X", "how", "error", "message"),
    [
        ([[0], [1]], {"min_samples": 3}, ValueError, "min_samples must be at most the 2 rows"),
        ([[0], [1]], {"min_samples": 0}, ValueError, "min_samples must be at least 1"),
        ([[0], [1]], {"min_samples": 1.5}, TypeError, "min_samples must be an integer"),
        (np.empty((0, 2)), {}, ValueError, "X has no rows"),
        ([[1], [2]], {"metric": "kl"}, ValueError, "spanning_tree needs one distance"),
        ([[1], [2]], {"metric": "inner_product"}, ValueError, "Rows 0 and 1 .* distance -2"),
        ([[0], [1], [np.inf]], {}, ValueError, "and 2 of X are at the distance inf"),
    ],
)
def test_refusals(X, how, error, message):
    with pytest.raises(error, match=message):
        spanning_tree(X, **how)


@pytest.mark.parametrize("interrupted", [None, 0, 1])
def test_progress_and_ctrl_c(rng, monkeypatch, ctrl_c_raises, interrupted):
    left = []  # of each bar

    class Bar(contextlib.AbstractContextManager):
        def __init__(self, total, **_):
            left.append(total)

        def __exit__(self, *_):
            pass

        def update(self, pairs):
            left[-1] -= pairs
            if len(left) - 1 == interrupted:
                signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(tqdm.auto, "tqdm", Bar)
    X = blobs(rng, 1000, 16)
    if interrupted is None:
        spanning_tree(X, progress=True)
        assert left == [0, 0]
    else:
        with pytest.raises(KeyboardInterrupt):
            spanning_tree(X, progress=True, workers=1)
        assert len(left) == interrupted + 1
        assert left[-1] > 0
