"""k-medoids by brute force, on a square matrix."""

import numpy as np


def blobs(n, columns=3, count=6, seed=0):
    rng = np.random.default_rng(seed)
    centers = 3 * rng.normal(size=(count, columns))
    return centers[rng.integers(count, size=n)] + rng.normal(size=(n, columns))


def assert_no_swap_gains(fit, square, candidates=slice(None), tolerance=1e-11):
    medoids, k = fit.medoids, len(fit.medoids)
    assert (np.diff(medoids) > 0).all()
    nearest = square[medoids].min(axis=0)
    close = {"rtol": 10 * tolerance, "atol": tolerance}
    np.testing.assert_allclose(fit.distances, nearest, **close)
    np.testing.assert_allclose(
        square[medoids[fit.labels], range(len(square))], nearest, **close
    )
    np.testing.assert_allclose(fit.loss, nearest.sum(), **close)
    np.testing.assert_array_equal(fit.labels[medoids], range(k))
    for m in range(k):
        others = square[np.delete(medoids, m)].min(axis=0, initial=np.inf)
        losses = np.minimum(square[candidates], others).sum(axis=1)
        assert losses.min() >= nearest.sum() * (1 - tolerance)
