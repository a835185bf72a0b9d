"""Plain statements of Butina's rule and of MaxMin, and rows to try them on."""

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from tests.support.common import as_bits


def plain_butina(is_near):
    is_near = is_near.astype(bool) | np.eye(len(is_near), dtype=bool)
    labels, centers = np.full(len(is_near), -1), []
    for _, row in sorted(zip(is_near.sum(axis=1), range(len(is_near)), strict=True))[::-1]:
        if labels[row] < 0:
            labels[is_near[row] & (labels < 0)] = len(centers)
            centers.append(row)
    return labels.tolist(), centers


def plain_maxmin(D, k, first=(0,)):
    picks, gaps, least = [], [], np.full(len(D), np.inf)
    for turn in range(k):
        picks.append(row := first[turn] if turn < len(first) else int(least.argmax()))
        gaps.append(least[row])
        least = np.minimum(least, D[row])
        least[row] = -np.inf
    return picks, gaps


def fingerprints(rng, n, width):
    """In families of about five."""
    parents = rng.random((n // 5 + 1, width)) < 20 / width
    return parents[rng.integers(len(parents), size=n)] ^ (rng.random((n, width)) < 3 / width)


def table(rng, n):
    return pd.DataFrame({"size": rng.random(n), "kind": rng.choice(list("abc"), n)})


def with_thin_rows():
    X, thin = np.random.default_rng(0).random((80, 6)), np.array([0, 7, 50])
    X[thin, 1:] = np.nan
    return X, thin, np.setdiff1d(range(80), thin)


KINDS = {
    "narrow": lambda rng, n: (rng.random((n, 3)), "euclidean"),
    "wide": lambda rng, n: (np.asfortranarray(rng.normal(size=(n, 70))), "cosine"),
    "ties": lambda rng, n: (rng.integers(4, size=(n, 4)), "cityblock"),
    "bits": lambda rng, n: (as_bits(fingerprints(rng, n, 200)), "tanimoto"),
    "sparse": lambda rng, n: (csr_array(fingerprints(rng, n, 999) * 1.5), "cosine"),
    "frame": lambda rng, n: (table(rng, n), "gower"),
}
