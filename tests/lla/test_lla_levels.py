"""The statistics of a tree's levels."""

import itertools
import tracemalloc

import numpy as np
import pandas as pd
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


def plain_statistic(square, labels):
    """`square` holds z, with mean 0."""
    n, sizes = len(labels), np.bincount(labels) * 1.0
    A2, A3 = (square.sum(axis=1) ** 2).sum(), (square**2).sum()
    B, B2 = sizes @ (sizes - 1), sizes @ (sizes - 1) ** 2
    terms = [
        2 * A3 * B,
        4 * (A2 - A3) * (B2 - B),
        (2 * A3 - 4 * A2) * (B**2 - 4 * B2 + 2 * B),
    ]
    variance = (terms / np.cumprod([n * (n - 1), n - 2, n - 3])).sum()
    return square[labels[:, None] == labels].sum() / np.sqrt(variance)


def shaped_tree(shape, n, rng):
    """On leaves in a random order."""
    waiting, Z = rng.permutation(n).tolist(), []
    for merge in range(n, 2 * n - 1):
        places = {"balanced": (0, 0), "left chain": (-1, -1), "right chain": (-2, -1)}.get(
            shape
        )
        places = places or rng.integers([len(waiting), len(waiting) - 1])
        Z.append([waiting.pop(places[0]), waiting.pop(places[1]), merge, 0])
        waiting.append(merge)
    return np.array(Z, float)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_many_objects(dtype, rng):
    n = 1600  # more than one block of rows
    z = lla.similarity(rng.normal(size=(n, 3)), dtype=dtype)
    Z, square = lla.linkage(z), squareform(reduce(z.astype(float)))
    found, levels = lla.level_statistics(Z, z).global_statistic, list(partitions(Z))
    for at in (0, 700, n - 10, n - 3):
        close(found[at + 1], plain_statistic(square, levels[at]))


@pytest.mark.parametrize("shape", ["balanced", "left chain", "right chain", "random"])
@pytest.mark.parametrize(("n", "width"), [(4, 2), (37, 2), (769, 2), (530, 20), (321, 60)])
def test_a_table_under_any_tree(shape, n, width, rng):
    X, Z = rng.normal(size=(n, width)), shaped_tree(shape, n, rng)
    scores = -((X.T[:, :, None] - X.T[:, None]) ** 2)
    total = (scores / scores.std(axis=(1, 2), keepdims=True)).sum(axis=0)
    square, levels = squareform(reduce(squareform(total))), list(partitions(Z))
    found = lla.level_statistics(Z, X).global_statistic
    for at in {0, n // 3, n // 2 - 1, max(n - 9, 0), n - 3}:
        close(found[at + 1], plain_statistic(square, levels[at]))


@pytest.mark.parametrize("dates", [None, 2])
def test_a_mixed_table_gives_the_statistics_of_its_similarity(dates, rng):
    def frame(n=300):
        kinds = rng.choice(["cat", "lynx", "emu"], n)
        kg = np.where(rng.random(n) < 0.2, np.nan, rng.random(n))
        return pd.DataFrame({"kind": kinds, "kg": kg, "pen": rng.integers(0, 5, n)})

    animals = lla.Taxonomy.from_paths({"cat": ["feline"], "lynx": ["feline"], "emu": []})
    how = {"types": {"kind": animals, "pen": "nominal"}, "w": [1, 3, 2]}
    table = [frame() for _ in range(dates)] if dates else frame()
    z = lla.similarity(table, **how)
    Z = lla.linkage(z)
    found = lla.level_statistics(Z, table, **how).global_statistic
    square, levels = squareform(z), list(partitions(Z))
    close(found[1::33], [plain_statistic(square, labels) for labels in levels[::33]])


def test_a_table_needs_no_matrix_and_any_workers_give_the_same_bits(rng):
    n = 4000
    X, Z = rng.normal(size=(n, 3)), shaped_tree("balanced", n, rng)
    alone = lla.level_statistics(Z, X, workers=1).global_statistic
    tracemalloc.start()
    try:
        for workers in (2, 5):
            found = lla.level_statistics(Z, X, workers=workers).global_statistic
            assert found.tobytes() == alone.tobytes()
        assert tracemalloc.get_traced_memory()[1] < 1500 * n  # z takes 16,000 n bytes
    finally:
        tracemalloc.stop()


def test_a_table_shows_progress(rng, capsys):
    lla.level_statistics(shaped_tree("random", 600, rng), rng.random((600, 3)), progress=True)
    assert "180k/180k" in capsys.readouterr().err.rpartition("\r")[2]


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
        (TREE, [[0], [1], [5]], "4 leaves, but z is for 3"),
        (TREE, squareform([-1, 2, 3, 4, 5, 6]), "z must be .* square and symmetric"),
        (TREE, np.ones((4, 2)), "equally alike"),
        ([-1, 2, 3, 4, 5, 6], TREE, "Z must be a linkage matrix"),
    ],
)
def test_refusals(Z, z, message):
    with pytest.raises(ValueError, match=message):
        lla.level_statistics(Z, z)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"types": "numeric"}, "types and w"),
        ({"w": [1]}, "types and w"),
        ({"workers": 0}, "workers"),
    ],
)
def test_refused_keywords(keywords, message):
    with pytest.raises(ValueError, match=message):
        lla.level_statistics(TREE, [-1, 2, 3, 4, 5, 6], **keywords)
