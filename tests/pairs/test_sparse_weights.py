"""Sparse rows with fractional weights, where a difference of sums leaves noise for a 0."""

from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import simfuse as sf
from simfuse.inputs.arrays import compressed
from tests.support.plain_catalog import COEFFICIENTS, DISTANCES, WEIGHTED, distances

NAMES = [name for name in WEIGHTED if name in DISTANCES]
# The oracle's root or arccosine turns its own rounding near 0 into 1e-8.
ANGLES = ("chord", "geodesic", "angular")


def in_the_sparse_loop(function, *tables, **options):
    with patch.object(compressed, "MOST_SHARED", 2):
        return function(*map(sparse.csr_array, tables), **options)


@st.composite
def weighted_rows(draw):
    """Among them a full row, an empty one, a duplicate and a complement."""
    rng, d = np.random.default_rng(draw(st.integers(0, 2**32))), draw(st.integers(2, 40))
    X = 1.0 * (rng.random((4, d)) < draw(st.sampled_from([0.1, 0.5, 0.9])))
    X = np.vstack([X, np.ones(d), np.ones(d), np.zeros(d), X[0], 1 - X[1]])
    w = rng.uniform(0.01, 1, d) * draw(st.sampled_from([1, 1e-9, 1e9]))
    w[0] *= draw(st.sampled_from([1, 0, 1e3]))
    return rng.permutation(X), w, rng.integers(1, 9, d) / 7


@pytest.mark.parametrize("name", NAMES)
@settings(max_examples=settings.default.max_examples // 8)
@given(case=weighted_rows())
def test_against_dense_rows(name, case):
    X, w, amounts = case
    X = X if name in COEFFICIENTS else X * amounts
    if name in ANGLES:
        X = X[X @ w > 0]
    actual = in_the_sparse_loop(sf.pdist, X, metric=name, w=w)
    dense = sf.pdist(X, name, w=w)
    np.testing.assert_allclose(actual, dense, rtol=1e-11, atol=1e-14)
    with np.errstate(all="ignore"):
        expected = distances(name, X, w)
    known = ~np.isnan(expected + dense)
    if name not in ("correlation", "spearman"):  # the oracle centres a constant row inexactly
        atol = 1e-7 if name in ANGLES else 1e-12 * expected[known].max(initial=0)
        np.testing.assert_allclose(actual[known], expected[known], rtol=1e-9, atol=atol)


@pytest.mark.parametrize("name", ["simple_matching", "rogerstanimoto", "faith", "hamming"])
def test_complementary_rows_have_nothing_in_common(rng, name):
    X, w = 1.0 * (rng.random((30, 50)) < 0.5), rng.random(50)
    assert not in_the_sparse_loop(sf.csim, X, 1 - X, metric=name, w=w).diagonal().any()


@pytest.mark.parametrize("name", ["yule2", "phi"])
def test_a_full_row_among_thin_ones(rng, name):
    X = sparse.random_array((400, 3000), density=0.002, random_state=rng).toarray() != 0
    X[0] = True
    for w in rng.random((5, 3000)):
        assert (sf.pdist(sparse.csr_array(X), name, w=w)[:399] == 1).all()
