"""SciPy's seven linkages, by every way and within any memory."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist

import simfuse as sf
from simfuse.cluster import agglomeration, links
from simfuse.cluster.merging import Matrix, ShortLists
from simfuse.engine.sinks import groups
from simfuse.search import boxes
from tests.support import mixed_tables
from tests.support.common import as_bits, assert_same, scipy_is_before
from tests.support.hierarchies import (
    EACH_WAY,
    METHODS,
    REDUCIBLE,
    WITH_TIES,
    WITHOUT_TIES,
    assert_each_merge_is_best,
    assert_same_tree,
    merges_in,
)
from tests.support.screens import spy_on
from tests.support.swap_scipy import run_swapped
from tests.support.thread_spy import pairs_shared_by_threads

linkage = sf.cluster.linkage
BY_STAGES = REDUCIBLE[1:]


def shares_of_the_matrix(n, method):
    return [None, 4 * n * n, *([n * n, 0.04 * n * n] if method in REDUCIBLE else [])]


def check_with_ties(Z, y, method):
    np.testing.assert_allclose(Z[:, 2], assert_each_merge_is_best(Z, y, method), 1e-10, 1e-14)


def test_scipy_s_own_suite(tmp_path):
    counts = run_swapped("scipy.cluster.tests.test_hierarchy", tmp_path)
    assert counts["deselected"] == counts["xfailed"] == 0
    assert counts["tests that reached us"] > (40 if scipy_is_before(1, 17) else 50)


def test_the_stand_in_has_scipy_s_names():
    assert sf.hierarchy.__all__ == hierarchy.__all__
    assert sf.hierarchy.linkage is linkage
    others = set(hierarchy.__all__) - {"linkage"}
    assert all(getattr(sf.hierarchy, name) is getattr(hierarchy, name) for name in others)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("rows", WITHOUT_TIES)
def test_scipy_s_tree_within_any_memory(method, rows, rng):
    X = WITHOUT_TIES[rows](rng, 400)
    expected = hierarchy.linkage(y := pdist(X), method)
    for memory in shares_of_the_matrix(len(X), method):
        assert_same_tree(linkage(X, method, memory=memory), expected)
        assert_same_tree(linkage(y, method, memory=memory), expected)
    assert_same(y, pdist(X))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("rows", WITH_TIES)
def test_under_ties_each_merge_is_a_best_one(method, rows, rng):
    y = pdist(X := WITH_TIES[rows](rng, 210))
    for memory in [None, 0] if method in REDUCIBLE else [None]:
        check_with_ties(linkage(X, method, memory=memory), y, method)
        check_with_ties(linkage(y, method, memory=memory), y, method)


@pytest.mark.parametrize("rows", WITH_TIES)
def test_single_linkage_of_a_few_rows_settles_ties_as_scipy_does(rows, rng):
    y = pdist(WITH_TIES[rows](rng, 90))
    assert_same(linkage(y), hierarchy.linkage(y))


@given(
    st.sampled_from(METHODS),
    st.sampled_from([*WITHOUT_TIES.values(), *WITH_TIES.values()]),
    st.integers(2, 180),
    st.sampled_from(["euclidean", "cityblock", "chebyshev", "sqeuclidean"]),
    st.sampled_from([0.01, 0.3, 1, 5]),
    st.randoms(),
)
def test_generated_cases(method, rows, n, metric, share, random):
    X = rows(np.random.default_rng(random.getrandbits(32)), n)
    metric = metric if method in REDUCIBLE else "euclidean"
    memory = 4 * n * n * share if method in REDUCIBLE else None
    Z = linkage(X, method, metric, memory=memory, checks=False)
    check_with_ties(Z, pdist(X, metric), method)


@pytest.mark.parametrize("method", BY_STAGES)
def test_lists_merge_most_and_compute_what_they_lack(method, rng, stages, each_isa):
    X = rng.normal(size=(1500, 4))
    assert_same_tree(linkage(X, method), hierarchy.linkage(X, method))
    assert merges_in(stages, ShortLists) > 700
    assert stages[0][0].blocks > 0
    assert merges_in(stages, Matrix) > 0


@pytest.mark.parametrize("method", BY_STAGES)
def test_fronts_take_over_where_lists_stall(method, rng, stages):
    X = WITHOUT_TIES["heavy tails"](rng, 900)
    assert_same_tree(linkage(X, method, memory=8 * 200**2), hierarchy.linkage(X, method))
    assert stages[0][1] < 90
    assert merges_in(stages[:-1], Matrix) > 300
    assert len(stages) < 40


@pytest.mark.parametrize("rows", ["all equally far", "few values"])
@pytest.mark.parametrize("method", ["complete", "average"])
def test_ties_do_not_crawl(rows, method, rng, stages):
    linkage(WITH_TIES[rows](rng, 600), method, memory=0)
    assert 0 < len(stages) <= 4


@pytest.mark.parametrize("method", BY_STAGES)
def test_copies_merge_before_any_pass(method, rng, stages):
    X = rng.normal(size=(30, 3))[rng.integers(30, size=1500)]
    Z = linkage(X, method)
    assert [merges for _, merges in stages] == [29]
    expected = hierarchy.linkage(X, method)
    np.testing.assert_allclose(hierarchy.cophenet(Z), hierarchy.cophenet(expected), 1e-11)


def test_copies_that_are_not_at_0_stay_apart(rng):
    X = (rng.random((20, 12)) < 0.5)[rng.integers(20, size=150)]
    check_with_ties(
        linkage(X, "average", "russellrao", memory=0), pdist(X, "russellrao"), "average"
    )


def test_the_first_pass_is_screened(monkeypatch, rng):
    served = spy_on(boxes, monkeypatch)
    monkeypatch.setattr(boxes, "saves_time", lambda *_: True)
    X = rng.random((1500, 2))
    assert_same_tree(linkage(X, "average"), hierarchy.linkage(X, "average"))
    assert served


@pytest.mark.parametrize("memory", [40_000, 300_000])
@pytest.mark.parametrize("columns", [5, 400])
def test_no_more_is_stored_than_memory_allows(monkeypatch, rng, memory, columns):
    sizes, empty = [], np.empty

    def watched(*arguments, **keywords):
        sizes.append((made := empty(*arguments, **keywords)).nbytes * (made.dtype == float))
        return made

    X = rng.normal(size=(280, columns))
    expected = hierarchy.linkage(X, "average")
    monkeypatch.setattr(np, "empty", watched)
    assert_same_tree(linkage(X, "average", memory=memory), expected)
    assert memory / 10 < max(sizes) <= memory


def test_dear_pairs_are_computed_once(monkeypatch, rng):
    monkeypatch.setattr(agglomeration, "FEW", 100)
    seen = []

    def difference(x, y):
        seen.append(np.broadcast(x, y).size)
        return abs(x - y)

    X = rng.normal(size=(600, 1))
    Z = linkage(X, "average", sf.Measure(difference, "sum"))
    assert_same_tree(Z, hierarchy.linkage(X, "average"))
    assert sum(seen) < 600 * 600


@pytest.mark.parametrize("method", BY_STAGES)
@pytest.mark.parametrize("rows", [WITHOUT_TIES["heavy tails"], WITH_TIES["few values"]])
def test_any_threads_give_the_same_bits(monkeypatch, method, rows, rng):
    monkeypatch.setattr(links, "TALLEST", 4)  # clusters are then cut into pieces
    monkeypatch.setattr(groups, "MOST_CELLS", 200)
    X = rows(rng, 260)
    with pairs_shared_by_threads():
        Z = linkage(X, method, memory=0, workers=3)
    assert_same(Z, linkage(X, method, memory=0, workers=1))
    check_with_ties(Z, pdist(X), method)


def other_rows(rng, n):
    """Each kind of input, with its metric and its distances."""
    truths, X = rng.random((n, 70)) < 0.3, rng.random((n, 6))
    counts = (rng.random((n, 300)) < 0.02) * rng.random((n, 300)) + np.eye(n, 300)
    people = mixed_tables.people(n, gaps=0.05)
    frame, gaps = mixed_tables.frame(people), np.where(rng.random(X.shape) < 0.05, np.nan, X)
    gower = sf.measure("gower", types=mixed_tables.CLAIM, min_overlap=1)
    sets = frame[["age"]].assign(tags=[set(rng.choice(5, 2).tolist()) for _ in range(n)])
    both = sf.Combine([([0, 1], "cosine"), ([2, 3, 4, 5], "gower")])
    clipping = sf.measure("gower").fit(X / 2)
    return {
        "bits": lambda: (as_bits(truths), "jaccard", {}, pdist(truths, "jaccard")),
        "sparse": lambda: (sparse.csr_array(counts), "cosine", {}, pdist(counts, "cosine")),
        "dense tiles": lambda: (sparse.csr_array(X), "canberra", {}, pdist(X, "canberra")),
        "weights": lambda: (
            X,
            "minkowski",
            {"p": 3, "w": X[0]},
            pdist(X, "minkowski", p=3, w=X[0]),
        ),
        "learnt": lambda: (X, "mahalanobis", {}, pdist(X, "mahalanobis")),
        "function": lambda: (X, lambda x, y: abs(x - y).max(), {}, pdist(X, "chebyshev")),
        "frame": lambda: (frame, gower, {}, mixed_tables.gower(people)),
        "sets": lambda: (sets, "ichino_yaguchi", {}, sf.pdist(sets, "ichino_yaguchi")),
        "omit": lambda: (
            gaps,
            "cityblock",
            {"nan_policy": "omit"},
            sf.pdist(gaps, "cityblock", nan_policy="omit"),
        ),
        "combined": lambda: (X, both, {}, sf.pdist(X, both)),
        "fitted": lambda: (X, clipping, {}, sf.pdist(X, clipping)),
        "own step": lambda: (
            X,
            sf.Measure(lambda x, y: abs(x - y), "sum"),
            {},
            pdist(X, "cityblock"),
        ),
    }


@pytest.mark.parametrize("kind", other_rows(np.random.default_rng(0), 5))
def test_any_rows_under_any_measure(kind, rng):
    X, metric, keywords, y = other_rows(rng, 140)[kind]()
    for method in ("single", "complete", "average", "ward"):
        memory = None if kind == "function" else 0
        Z = linkage(X, method, metric, memory=memory, checks=False, **keywords)
        check_with_ties(Z, np.asarray(y), method)


@pytest.mark.parametrize(("method", "memory"), EACH_WAY)
def test_float32_rows(method, memory, rng):
    X = rng.normal(size=(300, 5)).astype(np.float32)
    expected = hierarchy.linkage(X, method)
    assert_same_tree(linkage(X, method, memory=memory), expected)
    assert_same_tree(linkage(X, method, memory=memory, dtype="f4"), expected, 1e-5)
    assert_same_tree(linkage(X.astype(float), method, memory=memory, dtype="f4"), expected)


@pytest.mark.parametrize("method", ["average", "median"])
def test_optimal_ordering(method, rng):
    X = rng.normal(size=(40, 3))
    expected = hierarchy.linkage(X, method, optimal_ordering=True)
    assert_same_tree(linkage(X, method, "euclidean", True), expected)
    assert_same_tree(linkage(pdist(X), method, optimal_ordering=True), expected)
