"""Rows that are built to defeat a screen, and proof that one has answered."""

import numpy as np

from simfuse.search import copies, neighbors


def spy_on(screen, monkeypatch):
    """Makes it the only screen. The list gets the name of each function that gave an answer."""
    answers = []

    def watch(name, function):
        def watched(*given):
            if (found := function(*given)) is not None:
                answers.append(name)
            return found

        monkeypatch.setattr(screen, name, watched)

    monkeypatch.setattr(neighbors, "FEWEST_ROWS", 1)
    monkeypatch.setattr(neighbors, "SCREENS", [screen])
    monkeypatch.setattr(copies, "saves_time", lambda task, k: False)
    for name in ("find_best", "find_within"):
        watch(name, getattr(screen, name))
    return answers


def clustered(rng, n, d):
    return rng.normal(size=(n // 4, d))[rng.integers(n // 4, size=n)] + rng.normal(
        0, 0.2, (n, d)
    )


def near_copies(rng, n, d):
    copies = rng.normal(size=(n // 12, d))[rng.integers(n // 12, size=n)]
    return copies * (1 + rng.integers(-1, 2, (n, d)) * 10.0 ** rng.integers(-16, -4, (n, 1)))


def with_rows_of(value):
    return lambda rng, n, d: np.where(rng.random((n, 1)) < 0.05, value, clustered(rng, n, d))


HOSTILE = {
    "clusters": clustered,
    "near copies": near_copies,
    "one huge column": lambda rng, n, d: clustered(rng, n, d) * np.append(300, np.ones(d - 1)),
    "far from the origin": lambda rng, n, d: clustered(rng, n, d) + 1e7,
    "mixed magnitudes": lambda rng, n, d: (
        clustered(rng, n, d) * 10 ** rng.uniform(-3, 3, (n, 1))
    ),
    "tiny": lambda rng, n, d: clustered(rng, n, d) * 1e-9,
    "zero rows": with_rows_of(0),
    "gaps": with_rows_of(np.nan),
    "ties": lambda rng, n, d: rng.integers(-1, 2, (n, d)) * 1.0,
}
