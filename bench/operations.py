"""The fewest vector operations that a call needs, in lanes of 64 bits. See the README."""

import numpy as np

DOT_PRODUCT = ("euclidean", "sqeuclidean", "seuclidean", "mahalanobis", "cosine", "correlation")
DOT_PRODUCT += ("chord", "spearman", "hellinger", "haversine")
COUNTS = dict.fromkeys(DOT_PRODUCT, 1)
COUNTS |= {"minkowski": 3, "lorentzian": 3, "jensenshannon": 3, "canberra": 4, "clark": 4}
OTHERS = 2  # compare, then aggregate
PER_WORD = 3  # of 64 bits: and, count, add


def per_term(metric="euclidean", dtype=None, **_):
    """For one pair and column."""
    count = COUNTS.get(metric, OTHERS) if isinstance(metric, str) else OTHERS
    return count / 2 if dtype is np.float32 else count


def total(call, tables):
    if not call.operations:
        return 0
    rows, columns = tables[0].shape
    pairs = rows * tables[1].shape[0] if len(tables) == 2 else rows * (rows - 1) // 2
    if hasattr(tables[0], "packed") or getattr(tables[0], "dtype", None) == np.dtype(bool):
        return pairs * PER_WORD * columns / 64
    return pairs * columns * call.operations
