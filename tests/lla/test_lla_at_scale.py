"""Hierarchies from a table, and by the stages that only large inputs or little memory reach."""

import numpy as np
import pytest
from scipy.cluster import hierarchy as scipy_hierarchy
from scipy.spatial.distance import squareform
from scipy.special import log_ndtr, ndtr

from simfuse import lla
from simfuse.cluster import links
from simfuse.cluster.merging import ShortLists
from tests.lla.test_lla_linkage import SCORES
from tests.support.common import assert_same
from tests.support.hierarchies import assert_each_merge_is_best, assert_same_tree, merges_in
from tests.support.lla_oracles import METHODS, mixed_table
from tests.support.thread_spy import pairs_shared_by_threads

REDUCIBLE = ["lla", "tippett", "average", "complete"]


def scores(n, columns=4):
    return lla.similarity(np.random.default_rng(n).normal(size=(n, columns)))


@pytest.mark.parametrize("n", [3, 40, 501, 1300, 2100])
@pytest.mark.parametrize("memory", [None, 0])
@pytest.mark.parametrize(
    ("method", "theirs"), [("average", "average"), ("complete", "complete"), ("lla", "single")]
)
def test_stages_give_scipy_s_tree(stages, n, memory, method, theirs):
    z = scores(n)
    expected = scipy_hierarchy.linkage(ndtr(-z) if method == "average" else z.max() - z, theirs)
    found = lla.linkage(z, method, epsilon=0, memory=memory)
    if n > 2000 and method != "lla":
        assert merges_in(stages, ShortLists) > n / 2
    np.testing.assert_array_equal(found[:, [0, 1, 3]], expected[:, [0, 1, 3]])


@pytest.mark.parametrize("epsilon", [0.02, 0.5, 1])
@pytest.mark.parametrize("kind", ["numeric", "nominal"])
def test_each_merge_is_a_best_one_under_a_penalty(stages, rng, epsilon, kind):
    table = rng.normal(size=(260, 4)) if kind == "numeric" else rng.integers(3, size=(260, 3))
    Z = lla.linkage(table, epsilon=epsilon, types=kind, memory=0)
    assert merges_in(stages, ShortLists) > 100
    assert len(stages) < 12
    values = np.log(-log_ndtr(lla.similarity(table, kind)))
    keys = assert_each_merge_is_best(Z, values, "single", epsilon)
    np.testing.assert_allclose(Z[:, 2], 1 + keys - keys[0], rtol=1e-11)


@pytest.mark.parametrize("method", ["lla", "average", "complete"])
@pytest.mark.parametrize("kind", ["plain", *list(SCORES)[2:9]])
def test_stages_keep_the_digits_of_far_tails(monkeypatch, stages, rng, method, kind):
    """The single stage is held against exact arithmetic in test_lla_linkage.py."""
    monkeypatch.setattr(links, "TALLEST", 4)
    z, keywords = SCORES[kind](rng, 200 * 199 // 2), {"checks": False, "heights": "criterion"}
    expected = lla.linkage(z, method, **keywords)
    assert_same_tree(lla.linkage(z, method, memory=0, **keywords), expected, 1e-9)
    assert merges_in(stages, ShortLists) > 50


@pytest.mark.parametrize("method", REDUCIBLE)
def test_certain_and_impossible_links(method, rng):
    z = rng.normal(size=150 * 149 // 2)
    z[5], z[4000] = np.inf, -np.inf
    assert_same_tree(lla.linkage(z, method, memory=0), lla.linkage(z, method), 1e-9)


@pytest.mark.parametrize("method", METHODS)
def test_a_table_gives_the_tree_of_its_scores(method, rng):
    table, types, _ = mixed_table(["numeric", "numeric", "nominal", "ordinal"], rng, 230)
    w = [1, 2, 0.5, 1]
    expected = lla.linkage(lla.similarity(table, types, w=w), method)
    assert_same(lla.linkage(table, method, types=types, w=w), expected)
    if method in REDUCIBLE:
        found = lla.linkage(table, method, types=types, w=w, memory=0)
        assert_same_tree(found, expected, 1e-9)


def test_tables_at_several_dates(rng):
    dates = list(rng.normal(size=(3, 120, 2)))
    assert_same_tree(lla.linkage(dates, memory=0), lla.linkage(lla.similarity(dates)))


@pytest.mark.parametrize("epsilon", [0, 0.5])
def test_a_consensus_needs_no_matrix(rng, epsilon):
    X = rng.normal(size=(200, 3))
    trees = [scipy_hierarchy.linkage(X + rng.normal(0, 0.2, X.shape), "ward") for _ in range(3)]
    objects = np.arange(200)[:, None].repeat(3, axis=1)
    z = lla.similarity(objects, [lla.Taxonomy.from_linkage(Z) for Z in trees])
    Z = lla.consensus(trees, epsilon=epsilon, memory=0)
    keys = assert_each_merge_is_best(Z, np.log(-log_ndtr(z)), "single", epsilon)
    np.testing.assert_allclose(Z[:, 2], 1 + keys - keys[0], rtol=1e-11)


@pytest.mark.parametrize("method", ["lla", "average", "complete"])
def test_ties_do_not_depend_on_the_threads(stages, method):
    z = lla.similarity(np.random.default_rng(0).integers(0, 4, (2100, 6)), "nominal")
    with pairs_shared_by_threads():
        found = lla.linkage(z, method, workers=3)
    assert merges_in(stages, ShortLists)
    assert scipy_hierarchy.is_valid_linkage(found)
    np.testing.assert_array_equal(found, lla.linkage(z, method, workers=1))


def test_bad_input(rng):
    z = scores(30)
    with pytest.raises(MemoryError, match=r'"fisher" stores the matrix.*"lla".*need no matrix'):
        lla.linkage(rng.normal(size=(3_000_000, 1)), "fisher")
    with pytest.raises(ValueError, match="types and w are for a table"):
        lla.linkage(z, types="numeric")
    with pytest.raises(ValueError, match=r"square and symmetric.*squareform"):
        lla.linkage(squareform(z))
