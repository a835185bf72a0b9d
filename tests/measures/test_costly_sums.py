"""The sums that the kernels take by a shortcut. The oracle is NumPy in extended precision."""

import mpmath
import numpy as np
import pytest
from scipy import sparse

import simfuse as sf
from simfuse.engine import compiler
from simfuse.engine.contract import Kind
from simfuse.engine.isa import Op
from tests.support.plain_steps import assert_close


def over(a, b, otherwise=0):
    return np.where(b == 0, otherwise, a / np.where(b == 0, 1, b))


def root_gap(x, y):
    return over(abs(x - y), np.sqrt(x) + np.sqrt(y))


def total(term):
    return lambda x, y, w: (w * term(x, y)).sum(-1)


def mean(term, finish=lambda t: t):
    return lambda x, y, w: finish((w * term(x, y)).sum(-1) / w.sum(-1))


def geometric_mean_min(x, y, w):
    excess = total(lambda x, y: np.sqrt(np.minimum(x, y)) * root_gap(x, y))(x, y, w)
    return over(excess, excess + total(np.minimum)(x, y, w), (x != y).any(-1))


def jeffreys(x, y, w):
    p, q = x / x.sum(-1, keepdims=True), y / y.sum(-1, keepdims=True)
    return np.where(p == q, 0, (p - q) * np.log(p / q)).sum(-1)


def jensenshannon(x, y, w):
    p, q = x / x.sum(-1, keepdims=True), y / y.sum(-1, keepdims=True)
    halves = [np.where(a == 0, 0, a * np.log1p((a - b) / (a + b))) for a, b in ((p, q), (q, p))]
    return np.sqrt(sum(halves).sum(-1) / 2)


def composed(*steps, **fixed):
    return lambda **keywords: sf.Measure(*steps, **fixed, **keywords)


def named(name, **fixed):
    return lambda **keywords: sf.measure(name, **fixed, **keywords)


def shortfall(t):
    return -np.expm1(t)


# For each operation, a measure that takes it and its plain form.
CASES = {
    "RELATIVE_DIFF": (named("canberra"), total(lambda x, y: over(abs(x - y), x + y))),
    "SQUARED_RELATIVE": (named("divergence"), total(lambda x, y: over(x - y, x + y) ** 2)),
    "CHI_SQUARED": (named("chi_squared"), total(lambda x, y: (x - y) * over(x - y, x + y))),
    "ROOT_SQDIFF": (named("squared_chord"), total(lambda x, y: root_gap(x, y) ** 2)),
    "ROOT_EXCESS": (named("geometric_mean_min"), geometric_mean_min),
    "LOG1P_DIFF": (named("lorentzian"), total(lambda x, y: np.log1p(abs(x - y)))),
    "LOG_DIFF": (
        composed("absdiff", "geometric"),
        mean(lambda x, y: np.log(abs(x - y)), np.exp),
    ),
    "LOG_RATIO": (
        composed("ratio", "geometric"),
        mean(
            lambda x, y: -np.log1p(np.where(x == y, 0, abs(x - y) / np.minimum(x, y))),
            shortfall,
        ),
    ),
    "LOG_CLOSENESS": (
        composed("closeness", "geometric"),
        mean(lambda x, y: np.log1p(-abs(x - y)), shortfall),
    ),
    "BELL_GAP": (
        composed("gaussian", "mean"),
        mean(lambda x, y: shortfall(-((x - y) ** 2) / 2)),
    ),
    "POWER_DIFF": (
        named("minkowski", p=1.7),
        lambda x, y, w: (
            total(lambda x, y: abs(x - y) ** 1.7)(x, y, w) ** (1 / np.longdouble(1.7))
        ),
    ),
    "LOG_DIFF_PRODUCT": (named("jeffreys"), jeffreys),
    "ENTROPY_GAP": (named("jensenshannon"), jensenshannon),
}
OF_PROPORTIONS = ("LOG_DIFF_PRODUCT", "ENTROPY_GAP")
WEIGHTED = [op for op in CASES if op not in OF_PROPORTIONS]
SUMS = ("RELATIVE_DIFF", "SQUARED_RELATIVE", "CHI_SQUARED", "ROOT_SQDIFF", "LOG1P_DIFF")


def expected(op, X, w=1.0):
    X = X.astype(np.longdouble)
    x, y = (X[rows] for rows in np.triu_indices(len(X), 1))
    w = np.where(np.isnan(x + y), 0, w)
    with np.errstate(all="ignore"):
        x, y = np.where(w, x, 0.25), np.where(w, y, 0.5)
        return CASES[op][1](x, y, w).astype(float)


def table(rng, columns):
    """With ties, zeros and a repeated row among ordinary rows."""
    X = rng.uniform(0.01, 1, (19, columns))
    X[1], X[2, ::3], X[3, 1], X[4:6, -1] = X[0], X[0, ::3], 0, 0
    X[:, 0] += X.sum(1) == 0
    return X


@pytest.fixture
def folded(monkeypatch):
    """The operations of the fused loops that have been compiled."""
    found, add = set(), compiler.Compiler.add

    def record(self, step, cost=0.0):
        if step.kind == Kind.FOLD:
            found.add(Op(step.op).name)
        return add(self, step, cost)

    monkeypatch.setattr(compiler.Compiler, "add", record)
    return found


@pytest.mark.parametrize("op", CASES)
def test_values_and_symmetry(op, rng, each_isa):
    for columns in (3, 18, 149):
        X = table(rng, columns).astype(np.float32)
        for dtype, rtol in ((np.float64, 1e-12), (np.float32, 1e-5)):
            found = sf.pdist(X, CASES[op][0](), dtype=dtype)
            assert_close(found, expected(op, X), rtol, 0)
            swapped = sf.cdist(X[::-1], X, CASES[op][0](), dtype=dtype)[::-1]
            np.testing.assert_array_equal(swapped, sf.distance.squareform(found))


@pytest.mark.parametrize("op", CASES)
def test_the_shortcut_is_compiled(op, rng, folded):
    sf.pdist(rng.random((3, 211)), CASES[op][0]())
    assert op in folded


@pytest.mark.parametrize("op", WEIGHTED)
def test_weights_and_gaps(op, rng):
    X, w = table(rng, 39), rng.uniform(0.5, 2, 39)
    assert_close(sf.pdist(X, CASES[op][0](w=w)), expected(op, X, w), 1e-12, 0)
    X[rng.random(X.shape) < 0.1] = np.nan
    i, j = np.triu_indices(len(X), 1)
    gaps = np.isnan(X[i] + X[j])
    np.testing.assert_array_equal(np.isnan(sf.pdist(X, CASES[op][0]())), gaps.any(1))
    for weights in (None, w):
        each = np.ones(39) if weights is None else w
        power = 1 if op in SUMS else 1 / 1.7 if op == "POWER_DIFF" else 0
        scaled_up = expected(op, X, each) * (each.sum() / (~gaps @ each)) ** power
        found = sf.pdist(X, CASES[op][0](w=weights), nan_policy="omit")
        assert_close(found, scaled_up, 1e-12, 0)


@pytest.mark.parametrize("op", CASES)
def test_sparse_rows(op, rng):
    X = table(rng, 400) * (rng.random((19, 400)) < 0.02)
    X[:, 0] = rng.uniform(0.5, 1, 19)
    assert_close(sf.pdist(sparse.csr_array(X), CASES[op][0]()), expected(op, X), 1e-12, 0)


@pytest.mark.parametrize("op", WEIGHTED)
def test_rows_one_unit_in_the_last_place_apart(op, rng, each_isa):
    x = rng.uniform(0.01, 1, 35)
    X = np.array([x, np.nextafter(x, 9), x * (1 + 1e-9)])
    assert_close(sf.pdist(X, CASES[op][0]()), expected(op, X), 1e-12, 0)


@pytest.mark.skipif(np.finfo(np.longdouble).maxexp <= 1024, reason="no wider range")
@pytest.mark.parametrize("op", [*SUMS, "ROOT_EXCESS", "LOG_DIFF", "LOG_RATIO", "POWER_DIFF"])
def test_extreme_rows_are_right_and_change_no_other_pair(op, rng, each_isa):
    X = rng.uniform(0.5, 1, (12, 35))
    X[:2] *= 1e-290
    X[2:4] *= 1e300
    X[4:6] *= 10.0 ** rng.integers(-200, 200, 35)
    X[6:8, 3] *= 1.7e308
    found = sf.pdist(X, CASES[op][0]())
    assert_close(found, expected(op, X), 1e-12, 0)
    np.testing.assert_array_equal(found[-6:], sf.pdist(X[8:], CASES[op][0]()))


@pytest.mark.parametrize("op", [*SUMS, "LOG_DIFF", "LOG_RATIO", "POWER_DIFF"])
def test_float32_products_that_would_leave_the_range(op, rng, each_isa):
    X = rng.uniform(0.5, 1, (8, 35)).astype(np.float32)
    X[:2] *= np.float32(1e-14)
    X[2:4] *= np.float32(1e14)
    found = sf.pdist(X, CASES[op][0](), dtype=np.float32)
    assert_close(found, expected(op, X), 1e-5, 0)
    np.testing.assert_array_equal(found[-6:], sf.pdist(X[4:], CASES[op][0](), dtype=np.float32))


@pytest.mark.parametrize("nan_policy", ["propagate", "omit"])
def test_jeffreys_reads_a_negative_zero_as_zero(nan_policy):
    X = [[1, -0.0, 2, 1], [1, 1, 2, 1], [1, 1, 1, np.nan]]
    assert sf.pdist(X, "jeffreys", nan_policy=nan_policy)[0] == np.inf


def test_jeffreys_repairs_close_pairs(rng):
    counts = rng.multinomial(2**46, rng.dirichlet(np.ones(64)))
    X = np.array([counts, counts + np.tile([1, -1], 32)]) / 2**47
    X = np.c_[X, [0.5, 0.5]]  # the largest cell and the sum divide exactly
    with mpmath.workdps(60):
        exact = sum((mpmath.mpf(p) - q) * mpmath.log(mpmath.mpf(p) / q) for p, q in X.T)
    X = X[:, ::-1] * 64
    assert_close(sf.pdist(X, "jeffreys"), float(exact), 1e-12, 0)


def test_gaussian_similarities_down_to_the_least(rng, folded):
    X = rng.random((9, 13)) + np.array([0, 0, 1, 5, 20, 30, 36, 50, 1e200])[:, None]
    with np.errstate(all="ignore"):
        plain = np.exp(-((X[:, None] - X) ** 2) / 2).mean(-1)
    assert_close(sf.csim(X, X, sf.Measure("gaussian", "mean")), plain, 1e-12, 1e-320)
    assert "BELL" in folded


def test_ichino_yaguchi_on_numbers(rng, folded):
    X = table(rng, 37)
    plain = np.sqrt((((X[:, None] - X) / np.ptp(X, axis=0)) ** 2).mean(-1))
    assert_close(sf.cdist(X, X, "ichino_yaguchi"), plain, 1e-12, 0)
    assert "CLIPPED_SQDIFF" in folded


@pytest.mark.parametrize(
    "steps", [("closeness", "geometric"), ("absdiff", "geometric", "complement")]
)
def test_fitting_keeps_the_bits_of_a_product(steps, rng):
    X, measure = rng.random((12, 21)), sf.Measure(*steps, scale="range")
    np.testing.assert_array_equal(sf.pdist(X, measure.fit(X)), sf.pdist(X, measure))
