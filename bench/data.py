"""Recipes for a workload's tables. Each returns a function of a random generator."""

import numpy as np
from scipy.sparse import random_array

TABLES = {"pdist": 1, "cdist": 2}


def uniform(shape, tables=1, dtype=np.float64):
    return lambda rng: tuple(rng.random(shape, dtype) for _ in range(tables))


def levels(shape, tables=1, count=4):
    """Whole numbers as floats, so that some cells match."""
    return lambda rng: tuple(rng.integers(count, size=shape) * 1.0 for _ in range(tables))


def bits(shape, tables=1):
    return lambda rng: tuple(rng.random(shape) < 0.5 for _ in range(tables))


def with_gaps(table, share=0.1):
    """A copy with missing cells: the same ones on each call."""
    return np.where(np.random.default_rng(1).random(table.shape) < share, np.nan, table)


def fingerprints(rows, columns, family=5):
    """Bits of which a tenth are set, in families whose members are about 0.8 alike."""

    def make(rng):
        def chance(count, in_256):
            return rng.integers(256, size=(count, columns), dtype=np.uint8) < in_256

        parents = chance(rows // family, 26)
        return (parents[rng.integers(len(parents), size=rows)] ^ chance(rows, 3),)

    return make


def sparse(shape, density):
    return lambda rng: (random_array(shape, density=density, format="csr", rng=rng),)
