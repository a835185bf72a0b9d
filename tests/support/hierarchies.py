"""Rows that lead a linkage down each of its ways, a spy on those, and a replay of merges."""

import numpy as np
import pytest
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from simfuse.cluster import agglomeration

REDUCIBLE = ["single", "complete", "average", "weighted", "ward"]
METHODS = [*REDUCIBLE, "centroid", "median"]
EACH_WAY = [(method, None) for method in METHODS] + [(method, 0) for method in REDUCIBLE]
WITHOUT_TIES = {
    "noise": lambda rng, n: rng.normal(size=(n, 20)),
    "plane": lambda rng, n: rng.random((n, 2)),
    "blobs": lambda rng, n: rng.normal(size=(n, 6)) + 9 * np.eye(6)[rng.integers(6, size=n)],
    "heavy tails": lambda rng, n: rng.normal(size=(n, 40)) * rng.lognormal(size=(n, 1)),
    "chain": lambda rng, n: np.cumsum(np.linspace(1, 3, n) + rng.random(n) / n)[:, None],
    "far from 0": lambda rng, n: rng.normal(size=(n, 5)) + 1e9,
}
WITH_TIES = {
    "copies": lambda rng, n: rng.normal(size=(n // 2, 3))[rng.integers(n // 2, size=n)],
    "few values": lambda rng, n: rng.integers(2, size=(n, 10)) * 1.0,
    "grid": lambda rng, n: np.column_stack(np.divmod(np.arange(n), 15)) * 1.0,
    "all equally far": lambda rng, n: np.eye(n, n + 1),
    "one row": lambda rng, n: np.ones((n, 3)),
}


@pytest.fixture
def stages(monkeypatch):
    """Each stage that has run, with the merges that it made."""
    found, run_stage = [], agglomeration.run_stage

    def watched(stage, report):
        before, status = stage.count, run_stage(stage, report)
        found.append((stage, before - stage.count))
        return status

    monkeypatch.setattr(agglomeration, "run_stage", watched)
    return found


def merges_in(stages, kind):
    return sum(merges for stage, merges in stages if isinstance(stage, kind))


def assert_same_tree(found, expected, tolerance=1e-11):
    np.testing.assert_array_equal(found[:, [0, 1, 3]], expected[:, [0, 1, 3]])
    np.testing.assert_allclose(found[:, 2], expected[:, 2], rtol=tolerance)


def updated(method, x, y, between, a, b, c):
    """Lance and Williams' rules, as SciPy's manual gives them."""
    if method in ("single", "complete"):
        return (np.minimum if method == "single" else np.maximum)(x, y)
    if method == "ward":
        return np.sqrt(((a + c) * x**2 + (b + c) * y**2 - c * between**2) / (a + b + c))
    p, q = (0.5, 0.5) if method in ("weighted", "median") else (a / (a + b), b / (a + b))
    if method in ("average", "weighted"):
        return p * x + q * y
    return np.sqrt(np.maximum(p * x**2 + q * y**2 - p * q * between**2, 0))


def assert_each_merge_is_best(Z, condensed, method, epsilon=0):
    """By the link, plus epsilon times the logarithm of the number of pairs. Returns those."""
    assert hierarchy.is_valid_linkage(Z)
    links = squareform(condensed) + np.diag(np.full(len(Z) + 1, np.inf))
    sizes, places, keys = np.ones(len(links)), list(range(len(links))), []
    for first, second, _, size in Z:
        i, j = places[int(first)], places[int(second)]
        penalised = links + epsilon * np.log(np.outer(sizes, sizes)) if epsilon else links
        keys.append(penalised[i, j])
        assert keys[-1] <= penalised.min() + 1e-10 * abs(keys[-1])
        row = updated(method, links[i], links[j], links[i, j], sizes[i], sizes[j], sizes)
        links[i], links[:, i], links[j], links[:, j], links[i, i] = row, row, *[np.inf] * 3
        sizes[i] += sizes[j]
        assert size == sizes[i]
        places.append(i)
    return np.array(keys)
