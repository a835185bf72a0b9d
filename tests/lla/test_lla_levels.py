"""The statistics of a tree's levels."""

import itertools

import numpy as np
import pytest
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from simfuse import lla
from tests.support.lla_oracles import close, clusters_of, reduce

TREE = [[0, 1, 1, 2], [2, 3, 2, 2], [4, 5, 3, 4]]


def partitions(Z):
    labels = np.arange(len(Z) + 1)
    for members in clusters_of(Z)[:-1]:
        labels[list(members)] = min(members)
        yield labels.copy()


@pytest.mark.parametrize(("n", "scale"), [(4, 1), (7, 1), (5, 1e200), (5, 1e-200)])
@pytest.mark.parametrize("method", ["single", "ward", "centroid"])
def test_against_every_relabelling(method, n, scale, rng):
    Z = hierarchy.linkage(rng.normal(size=(n, 5)), method)
    z, expected = rng.normal(0.2, 3, n * (n - 1) // 2), [np.nan]
    orders, (i, j) = np.array(list(itertools.permutations(range(n)))), np.triu_indices(n, 1)
    for labels in partitions(Z):
        expected.append(reduce((labels[orders[:, i]] == labels[orders[:, j]]) @ z)[0])
    found = lla.level_statistics(Z, z * scale)
    assert found.clusters.tolist() == list(range(n, 1, -1))
    close(found.global_statistic, expected)
    close(found.local_statistic, np.diff(expected, prepend=np.nan))


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_many_objects(dtype, rng):
    n = 1600  # more than one block of rows
    z = lla.similarity(rng.normal(size=(n, 3)), dtype=dtype)
    Z, square = lla.linkage(z), squareform(reduce(z.astype(float)))
    found, levels = lla.level_statistics(Z, z).global_statistic, list(partitions(Z))
    A2, A3 = (square.sum(axis=1) ** 2).sum(), (square**2).sum()
    for at in (0, 700, n - 10, n - 3):
        labels, sizes = levels[at], np.bincount(levels[at]) * 1.0
        B, B2 = sizes @ (sizes - 1), sizes @ (sizes - 1) ** 2
        terms = [
            2 * A3 * B,
            4 * (A2 - A3) * (B2 - B),
            (2 * A3 - 4 * A2) * (B**2 - 4 * B2 + 2 * B),
        ]
        variance = (terms / np.cumprod([n * (n - 1), n - 2, n - 3])).sum()
        close(found[at + 1], square[labels[:, None] == labels].sum() / np.sqrt(variance))


def test_significant_levels_are_the_peaks(rng):
    X = np.repeat(10 * np.eye(4), 10, axis=0) + rng.normal(size=(40, 4))
    z = lla.similarity(X)
    found = lla.level_statistics(lla.linkage(z), z)
    local = dict(zip(found.clusters[2:], found.local_statistic[2:], strict=True))
    peaks = [k for k in local if all(local[k] > local.get(k + d, -np.inf) for d in (-1, 1))]
    assert found.significant.tolist() == peaks
    assert found.clusters[np.nanargmax(found.global_statistic)] == 4


def test_ranked_levels_fall_by_their_local_statistic():
    local = np.array([np.nan, np.nan, 2, 1, 5, -1, 2, 0, 3])
    found = lla.LevelStatistics(np.arange(10, 1, -1), -local, local, np.array([8, 6, 4, 2]))
    assert found.ranked.tolist() == [6, 2, 8, 4]
    assert len(tuple(found)) == 4


def test_equal_similarities_have_no_statistic():
    for value in (0, -0.1):
        found = lla.level_statistics(TREE, np.full(6, value))
        assert np.isnan(found.global_statistic).all()
        assert len(found.significant) == len(found.ranked) == 0


@pytest.mark.parametrize(
    ("Z", "z", "message"),
    [
        (TREE, [-1, 0, 1], "4 leaves, but z is for 3"),
        ([[0, 1, 1, 2], [2, 3, 2, 3]], [-1, 0, 1], "at least 4 objects"),
        (TREE, [1, 2, 3, 4, 5, 6], "looks like distances"),
        (TREE, [-1, np.inf, 3, 4, 5, 6], "finite"),
        (TREE, [-np.inf, np.inf, 3, 4, 5, 6], "finite"),
        ([-1, 2, 3, 4, 5, 6], TREE, "Z must be a linkage matrix"),
    ],
)
def test_refusals(Z, z, message):
    with pytest.raises(ValueError, match=message):
        lla.level_statistics(Z, z)
