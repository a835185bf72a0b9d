"""However many pairs of a tile need a repair, each gets the value that it has alone."""

from decimal import Decimal, localcontext
from fractions import Fraction
from unittest import mock

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import squareform

import simfuse as sf
from simfuse.engine import compiler, schedule
from simfuse.engine.bound import Bindings
from simfuse.engine.compiler import compile_pairs
from simfuse.engine.expression import Apply, Constant, Fold, Operand, Repair
from simfuse.engine.isa import Op
from simfuse.engine.sinks.store import store
from simfuse.measures.terms import directions
from simfuse.options import Options
from tests.support import oracles
from tests.support.common import with_gaps

ROWS = {
    "all close": lambda X: X + 1e4,
    "close, but for two": lambda X: X + 1e4 * (np.arange(len(X)) % 97 != 70)[:, None],
    "around the limit": lambda X: X + 130,
    "few kinds": lambda X: X[np.arange(len(X)) % 3] + 1e-5 * X,
    "scattered": lambda X: X[np.arange(len(X)) % 67] + 1e-5 * X,
}


@pytest.mark.parametrize("kind", ROWS)
@pytest.mark.parametrize("columns", [5, 60])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_a_crowd_changes_no_bit(each_isa, rng, kind, columns, dtype):
    X = ROWS[kind](rng.normal(size=(203, columns))).astype(dtype)
    square = sf.cdist(X, X.copy(), "cosine", dtype=dtype, workers=2)
    assert_array_equal(squareform(sf.pdist(X, "cosine", dtype=dtype, workers=2)), square)
    for i, j in rng.integers(len(X), size=(40, 2)):
        assert square[i, j] == sf.cdist(X[[i]], X[[j]], "cosine", dtype=dtype)
    if dtype == np.float64:
        unit = X / np.linalg.norm(X, axis=1, keepdims=True)
        expected = ((unit[::7, None] - unit) ** 2).sum(axis=2) / 2
        assert_allclose(square[::7], expected, rtol=1e-9)


@pytest.mark.parametrize("kind", ROWS)
@pytest.mark.parametrize(
    ("metric", "columns", "nan_policy"),
    [
        ("cosine", 2, "propagate"),
        ("angular", 60, "propagate"),
        ("jensenshannon", 60, "propagate"),
        ("aitchison", 60, "propagate"),
        ("correlation", 60, "omit"),
    ],
)
def test_every_way_to_a_pair_gives_the_same_bits(rng, kind, metric, columns, nan_policy):
    X = abs(ROWS[kind](rng.normal(size=(203, columns))))
    X[::2] *= -1 if metric == "angular" else 3
    X = with_gaps(X) if nan_policy == "omit" else X
    how = {"metric": metric, "nan_policy": nan_policy}
    square = sf.cdist(X, X.copy(), workers=3, **how)
    assert_array_equal(squareform(sf.pdist(X, workers=1, **how)), square)
    for i, j in rng.integers(len(X), size=(20, 2)):
        assert square[i, j] == sf.cdist(X[[i]], X[[j]], **how)
    values, indices = sf.kneighbors(X, k=4, **how)
    assert_array_equal(values, np.take_along_axis(square, indices, axis=1))


def on_rows(expression, X):
    pairs = schedule.Pairs(compile_pairs(expression, single=False), Bindings(), X, X.copy())
    out = np.empty((len(X), len(X)))
    store(pairs, out, Options(workers=1))
    return out


def differences(X):
    operand = Operand(X.shape[1], lambda _, rows: rows)
    return Fold(Apply(Op.ABSDIFF, *operand.cells()), X.shape[1])


def test_a_tile_of_sure_suspects_skips_the_shortcut(rng):
    X = rng.random((256, 60))
    X[192:] += 10
    gap = differences(X)
    # A false promise shows which tiles took the careful value unasked: the last of each row.
    found = on_rows(Repair(gap, gap < 100, lambda: Constant(-1.0), sure=0.0), X)
    assert (found[:192] == -1).all()
    found = on_rows(Repair(gap, gap < 100, lambda: Constant(-1.0), sure=-2.0), X)
    assert_array_equal(found == -1, np.equal.outer(X[:, 0] > 5, X[:, 0] > 5))


def test_a_careful_loop_takes_a_tall_tile_in_strips(rng):
    X = rng.random((150, 60)) + 10 * rng.integers(2, size=(150, 1))
    gap, (x, y) = differences(X), Operand(60, lambda _, rows: rows).cells()
    found = on_rows(Repair(gap, gap < 100, lambda: Fold(x - 2 * y, 60)), X)
    apart, sums = abs(X[:, None] - X).sum(axis=2), X.sum(axis=1)
    assert_allclose(found, np.where(apart < 100, sums[:, None] - 2 * sums, apart))


@pytest.mark.parametrize("op", ["LOG_QUOTIENT", "MIXING_ENTROPY"])
def test_logarithms_of_close_numbers_keep_their_digits(each_isa, op):
    steps = np.r_[0, np.geomspace(1e-15, 50, 18), 0.6666, 0.6667]
    X = np.concatenate([size * (1 + steps) for size in (1e-100, 0.3)])[:, None]

    def exact(x, y):
        x, y = Decimal(x), Decimal(y)
        if op == "LOG_QUOTIENT":
            return float((x / y).ln())
        return float(x * (2 * x / (x + y)).ln() + y * (2 * y / (x + y)).ln()) / 2

    with localcontext() as context:
        context.prec = 60
        expected = [[exact(x, y) if x != y else 0 for y in X[:, 0]] for x in X[:, 0]]
    cells = Operand(1, lambda _, rows: rows).cells(0)
    assert_allclose(on_rows(Apply(Op[op], *cells, 0.0), X), expected, rtol=6e-15)


@pytest.mark.parametrize("kinds", [2, 50])
def test_a_repair_within_a_repair_sees_only_the_suspects(rng, kinds):
    X = rng.random((kinds, 60))[rng.integers(kinds, size=150)]
    gap = differences(X)

    def careful():
        return Repair(Constant(-1.0), gap > 1, lambda: pytest.fail("No suspect is so far"))

    found = on_rows(Repair(gap, gap < 1, careful), X)
    assert_array_equal(found == -1, np.equal.outer(X[:, 0], X[:, 0]))


OMITTED = {
    "skewed": lambda X: np.exp(2 * X),
    "nearly parallel": lambda X: X[0] + 1e-4 * X,
    "of many sizes": lambda X: (X[0] + 1e-4 * X) * (1 + np.geomspace(1e-6, 9, 12))[:, None],
    "of many means": lambda X: X[0] + 1e-4 * X + np.geomspace(1e-6, 9, 12)[:, None],
    "copies": lambda X: X[[0, 1] * 6],
}


@pytest.mark.parametrize("size", [2.0**-540, 2.0**520])
def test_omitting_keeps_close_rows_whose_squares_leave_the_range(rng, size):
    X = with_gaps(OMITTED["nearly parallel"](rng.normal(size=(12, 70))))
    found, expected = (sf.pdist(X * s, "cosine", nan_policy="omit") for s in (size, 1))
    assert_allclose(found, expected, rtol=1e-10)


@pytest.mark.parametrize(
    ("kind", "depth"),
    [("skewed", 0), ("nearly parallel", 1), ("copies", 1), ("of many sizes", 2)],
)
def test_omitting_compiles_only_the_forms_it_needs(rng, monkeypatch, kind, depth):
    monkeypatch.setattr(compiler, "compile_careful", mock.Mock(wraps=compiler.compile_careful))
    columns = 711 + list(OMITTED).index(kind)  # a layout for which no program is kept
    X = with_gaps(OMITTED[kind](rng.normal(size=(12, columns))))
    sf.pdist(X, "correlation", nan_policy="omit")
    assert compiler.compile_careful.call_count == depth


@pytest.mark.parametrize("kind", OMITTED)
def test_omitting_needs_no_scaling_by_pair(each_isa, rng, monkeypatch, kind):
    X = with_gaps(OMITTED[kind](rng.normal(size=(12, 700))))
    monkeypatch.setattr(directions, "unit_on_shared", None)
    expected = []
    for i, j in zip(*np.triu_indices(len(X), 1), strict=True):
        pair = X[[i, j]][:, ~np.isnan(X[i] + X[j])]
        expected.extend(oracles.pdist(pair, "correlation") * (pair[0] != pair[1]).any())
    assert_allclose(sf.pdist(X, "correlation", nan_policy="omit"), expected, rtol=1e-10)


@pytest.mark.parametrize("noise", [1e-3, 1e-5])
@pytest.mark.parametrize("scale", [1, 2.0**-200])
def test_correlated_columns_keep_their_digits(rng, noise, scale):
    X = (rng.normal(size=(150, 1)) + noise * rng.normal(size=(150, 8))) * 3.0 ** np.arange(8)
    X *= scale
    VI = np.linalg.inv(np.cov(X.T))
    X[1], X[2], X[-1, 3] = X[0], X[0] * (1 + 1e-13), np.nan
    found = sf.cdist(X, X, "mahalanobis", VI=(VI := VI / 2 + VI.T / 2))
    exact = np.vectorize(Fraction)
    apart = exact(X[3:30]) - exact(X[0])
    expected = np.sqrt((apart @ exact(VI) * apart).sum(axis=1).astype(float))
    # The quadratic form in float64 is far from this.
    assert_allclose(found[0, 3:30], expected, rtol=1e-13)
    assert found[0, 1] == 0
    assert_allclose(found[0, 2] ** 2, (X[2] - X[0]) @ VI @ (X[2] - X[0]), rtol=1e-4)
    assert np.isnan(found[-1]).all()
