"""The eight methods of agglomeration."""

import numpy as np
import pytest
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist
from scipy.special import ndtr

from simfuse import lla
from tests.support.common import assert_same, scipy_is_before
from tests.support.lla_oracles import METHODS, close, clusters_of, replay, wine

each_method = pytest.mark.parametrize("method", METHODS)
SCORES = {
    "plain": lambda rng, size: rng.normal(size=size),
    "wide": lambda rng, size: rng.normal(0, 25, size),
    "beyond 8.3": lambda rng, size: rng.uniform(8.5, 12, size),
    "below -8.3": lambda rng, size: rng.uniform(-12, -8.5, size),
    "about 26": lambda rng, size: rng.uniform(25.9, 26.4, size),
    "about -26": lambda rng, size: rng.uniform(-26.4, -25.9, size),
    "just below -26.1": lambda rng, size: rng.uniform(-26.16, -26.12, size),
    "beyond 38": lambda rng, size: rng.uniform(40, 200, size),
    "below -38": lambda rng, size: rng.uniform(-200, -40, size),
    "three values": lambda rng, size: rng.integers(-1, 2, size) * 1.0,
    "two far values": lambda rng, size: rng.choice([-50.0, 50.0], size),
    "all tied": lambda rng, size: np.zeros(size),
}


def check(z, method, epsilon=1.0):
    Z = lla.linkage(z, method, epsilon, heights="criterion", checks=False)
    np.testing.assert_allclose(Z[:, 2], replay(Z, z, method, epsilon), rtol=1e-9, atol=1e-300)


@each_method
@pytest.mark.parametrize("scores", SCORES)
def test_each_merge_is_a_best_one(method, scores, rng):
    check(SCORES[scores](rng, 14 * 13 // 2), method)


@each_method
def test_discrete_table(method, rng):
    check(lla.similarity(rng.integers(2, size=(36, 3)), "nominal"), method)


@each_method
def test_instruction_sets(method, each_isa, rng):
    check(rng.normal(size=28) * rng.choice([1, 10, 60], 28), method)


@pytest.mark.parametrize("method", ["lla", "tippett"])
@pytest.mark.parametrize("epsilon", [0, 0.3])
@pytest.mark.parametrize("scores", ["plain", "three values"])
def test_epsilon(method, epsilon, scores, rng):
    check(SCORES[scores](rng, 190), method, epsilon)


@pytest.mark.parametrize(
    ("z", "G"), [(-40, -6.69035575), (0, 0.36651292), (9, 43.62814911), (100, 5005.52420869)]
)
def test_check_values_of_G(z, G):
    Z = lla.linkage([100, z, z], epsilon=0, checks=False)
    assert Z[1, 2] == pytest.approx(1 + 5005.52420869 - G, abs=1e-8)


@pytest.mark.parametrize(
    ("method", "peer"), [("lla", "single"), ("average", "average"), ("complete", "complete")]
)
def test_against_scipy_with_many_objects(method, peer, rng):
    z = rng.normal(size=1600 * 1599 // 2)
    Z, expected = lla.linkage(z, method, epsilon=0), hierarchy.linkage(ndtr(-z), peer)
    assert_same(Z[:, [0, 1, 3]], expected[:, [0, 1, 3]])


@each_method
@pytest.mark.parametrize("z", [-50, 0, 1.5])
def test_two_objects(method, z):
    check([z], method)


@each_method
def test_infinities(method, rng):
    z = -pdist([[0], [0.1], [5], [5.5], [12], [13], [30]]) / 10 + 1
    z[0], z[5] = np.inf, -np.inf  # the pairs (0, 1) and (0, 6)
    Z = lla.linkage(z, method)
    assert np.isfinite(Z).all()
    assert clusters_of(Z)[0] == {0, 1}
    replay(Z, np.clip(z, -1e3, 1e3), method)
    counts = [*range(1, 6 if scipy_is_before(1, 15) else 7)]  # which never parts all leaves
    assert [hierarchy.fcluster(Z, k, "maxclust").max() for k in counts] == counts


@each_method
@pytest.mark.parametrize("value", [np.inf, -np.inf, 1e300])
def test_nothing_but_extremes(method, value):
    Z = lla.linkage(np.full(15, value), method, heights="criterion", checks=False)
    assert hierarchy.is_valid_linkage(Z)
    assert np.isfinite(Z).all()


@each_method
def test_forms_of_z_are_equal_and_left_unchanged(method, rng):
    z = rng.integers(-900, 900, 190) / 256
    expected, frozen = lla.linkage(z.copy(), method, heights="criterion"), z.copy()
    frozen.flags.writeable = False
    strided, backwards = np.repeat(z, 2)[::2], z[::-1].copy()[::-1]
    for form in (z.astype("f4"), z.astype(">f8"), strided, backwards, frozen, z.tolist(), z):
        assert_same(lla.linkage(form, method, heights="criterion"), expected)
        close(form, frozen, 0)


@each_method
def test_heights(method, rng):
    z = rng.normal(size=45)
    auto, criterion, order = (
        lla.linkage(z, method, heights=heights) for heights in ("auto", "criterion", "order")
    )
    assert_same(auto, criterion if method in ("lla", "average", "complete") else order)
    assert_same(order[:, [0, 1, 3]], criterion[:, [0, 1, 3]])
    assert order[:, 2].tolist() == list(range(1, 10))


@each_method
def test_wine_gives_the_clusters_asked_for(method):
    Z, counts = lla.linkage(lla.similarity(wine()[0]), method), [2, 3, 4, 5, 10, 40, 150]
    assert [len(set(hierarchy.fcluster(Z, k, "maxclust"))) for k in counts] == counts
    assert [len(set(labels)) for labels in hierarchy.cut_tree(Z, counts).T] == counts


@pytest.mark.parametrize(
    ("z", "keywords", "message"),
    [
        ([0, 1, 2], {}, "looks like distances"),
        ([], {}, "condensed vector"),
        (-np.eye(3), {}, "condensed vector"),
        ([-1, 1], {}, "z"),
        ([-1, np.nan, 1], {}, r"NaN for the pair \(0, 2\)"),
        (np.ma.array([-1, 0, 1], mask=[0, 0, 1]), {}, r"NaN for the pair \(1, 2\)"),
        ([-1, 0, 1], {"method": "ward"}, "ward"),
        ([-1, 0, 1], {"epsilon": 1.5}, "epsilon"),
        ([-1, 0, 1], {"epsilon": np.nan}, "epsilon"),
        ([-1, 0, 1], {"heights": "rank"}, "heights"),
    ],
)
def test_refusals(z, keywords, message):
    with pytest.raises(ValueError, match=message):
        lla.linkage(z, **keywords)
