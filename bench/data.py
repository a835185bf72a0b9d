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


def blobs(shape, count=20, spread=3):
    """Normal clusters, whose centres have this sd in each column."""

    def make(rng):
        centers = spread * rng.normal(size=(count, shape[1]))
        return (centers[rng.integers(count, size=shape[0])] + rng.normal(size=shape),)

    return make


def segments(rows, each=10, count=8):
    """A mixed table, whose labels are those of their row's segment four times in five."""

    def make(rng):
        import pandas as pd

        kinds, shape = rng.integers(count, size=rows), (rows, each)
        numbers = 3 * rng.normal(size=(count, each))[kinds] + rng.normal(size=shape)
        usual, others = rng.integers(5, size=(count, each))[kinds], rng.integers(5, size=shape)
        labels = np.array(list("abcde"))[np.where(rng.random(shape) < 0.8, usual, others)]
        frames = pd.DataFrame(numbers).add_prefix("x"), pd.DataFrame(labels).add_prefix("c")
        return (pd.concat(frames, axis=1),)

    return make
