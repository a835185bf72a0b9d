"""Generated shapes, dtypes, layouts, values and measures, against the plain oracles."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.cluster import hierarchy

import simfuse as sf
from tests.support import (
    full_matrix,
    lla_oracles,
    mixed_tables,
    oracles,
    plain_catalog,
    plain_steps,
)
from tests.support import generated as g
from tests.support.common import (
    BOOLEAN,
    METRICS,
    OMITTING,
    WEIGHTED,
    assert_close,
    assert_same,
    parameters,
)

one_of, flags = st.sampled_from, st.booleans()
ROWS, COLUMNS = g.sizes(0, 12, 16, 17, 25, 33, 65), g.sizes(1, 10, 16, 17, 49, 64, 65, 129)
FEW_ROWS, FEW_COLUMNS = g.sizes(2, 6, 9), g.sizes(1, 6, 9, 17)


def in_domain(metric, X):
    return (X > 0).astype(X.dtype) if metric in BOOLEAN else X


@given(g.generators, one_of(METRICS), ROWS, ROWS, COLUMNS, flags, st.data())
def test_shapes_dtypes_and_layouts(rng, metric, n, m, d, weighted, data):
    def table(rows):
        dtype = data.draw(g.dtypes)
        signed = dtype.kind in "if" and metric != "jensenshannon"
        X = rng.integers(-3 * signed, 4, (rows, d)) * (0.375 if dtype.kind == "f" else 1)
        X = in_domain(metric, X).astype(dtype)
        return X, data.draw(g.layouts)(X)

    (A, held_a), (B, held_b) = table(n), table(m)
    params = parameters(metric, d, weighted and metric in WEIGHTED)
    expected = oracles.cdist(A, B, metric, **params)
    assert_close(sf.cdist(held_a, held_b, metric, **params), expected, metric)
    square = sf.cdist(A, A, metric, **params)
    assert_same(sf.pdist(held_a, metric, **params), oracles.upper(square))
    assert_same(np.asarray(held_a).astype(float), A.astype(float))


@given(g.generators, one_of(OMITTING), FEW_ROWS, FEW_COLUMNS, g.policies, flags, g.layouts)
def test_missing_cells(rng, metric, n, d, policy, weighted, layout):
    X = g.sprinkled(rng, in_domain(metric, g.eighths(rng, n, d, -8)), [np.nan, -0.0], 0.3)
    params = parameters(metric, d) | {"nan_policy": policy}
    if weighted and metric in WEIGHTED:
        params["w"] = rng.integers(1, 9, d) / 4
    expected = oracles.pdist(X, metric, **params)
    assert_close(sf.pdist(layout(X), metric, **params), expected, metric)


NORMS = ["euclidean", "sqeuclidean", "cityblock", "chebyshev", "minkowski", "seuclidean"]
SPECIAL = [0.0, -0.0, np.inf, -np.inf, np.nan, 1e300, -1e300, 1e-300, 1e160, 1e-160]


@pytest.mark.skipif(oracles.LONG().itemsize == 8, reason="the oracle needs a wider range")
@given(
    g.generators,
    one_of([*NORMS, "canberra", "braycurtis", "cosine", "hamming"]),
    FEW_ROWS,
    FEW_COLUMNS,
    st.integers(-900, 900),
    st.lists(one_of(SPECIAL), min_size=1, max_size=3),
)
def test_special_and_extreme_values(rng, metric, n, d, exponent, special):
    X = g.sprinkled(rng, np.ldexp(g.eighths(rng, n, d, -8), exponent), special)
    if metric == "chebyshev":  # SciPy passes over inf - inf, where the formula has NaN
        X[np.isinf(X)] = 0
    params = parameters(metric, d)
    actual, expected = sf.pdist(X, metric, **params), oracles.pdist(X, metric, **params)
    tiny = np.finfo(float).tiny
    plain_steps.assert_close(actual, expected, 1e-12, 1e-14 if metric == "cosine" else tiny)


ENTRIES = [name for name in plain_catalog.NAMES if name not in METRICS]


@given(st.integers(0, 2**32), one_of(ENTRIES), FEW_ROWS, g.sizes(3, 9, 65), flags, g.layouts)
def test_the_catalog(seed, name, n, d, weighted, layout):
    X, params = plain_catalog.sample(name, n, d, seed), {}
    if name == "exponential":  # the oracle cannot scale a constant column
        X += np.arange(n)[:, None] / 7
    if weighted and name in plain_catalog.WEIGHTED:
        params["w"] = np.random.default_rng(seed).integers(1, 9, X.shape[1]) / 4
    expected = plain_catalog.distances(name, X, **params)
    # The oracle's arccos and roots of differences lose half their digits near 0.
    slack = 1e-7 if name in ("chord", "geodesic", "angular") else 1e-12
    plain_steps.assert_close(
        plain_catalog.condensed(layout(X), name, **params), expected, 1e-11, slack
    )


TRANSFORMS = {"reciprocal": lambda t: 1 / (1 + t), "exp": lambda t: np.exp(-t)}


@st.composite
def similarities(draw, rng, d, depth=0):
    """A measure on d columns, and the same as a function of two rows."""
    if depth and draw(flags):
        columns = [rng.permutation(d)[: rng.integers(d) + 1] for _ in range(rng.integers(1, 4))]
        parts = [draw(similarities(rng, len(chosen), depth - 1)) for chosen in columns]
        mean, w = draw(one_of(list(plain_steps.MEANS))), g.weights(rng, len(parts))
        measures, plain = zip(*parts, strict=True)

        def combined(x, y):
            z = [f(x[chosen], y[chosen]) for f, chosen in zip(plain, columns, strict=True)]
            return plain_steps.aggregated(mean, np.array(z), w)

        pairs = list(zip(columns, measures, strict=True))
        return sf.Combine(pairs, plain_steps.step(mean), w), combined
    compare, aggregate = draw(one_of(plain_steps.COMPOSITIONS))
    w = g.weights(rng, d) if draw(flags) else None
    scale = 2.0 ** rng.integers(0, 3, d) if draw(flags) else None
    transform = draw(one_of(list(TRANSFORMS))) if compare in plain_steps.SEPARATIONS else None
    steps = map(plain_steps.step, (compare, aggregate))
    inner = plain_steps.composed(compare, aggregate, w, 1 if scale is None else scale)
    outer = TRANSFORMS.get(transform, float)
    return sf.Measure(*steps, transform, w=w, scale=scale), lambda x, y: outer(inner(x, y))


@given(g.generators, FEW_ROWS, FEW_COLUMNS, st.integers(0, 2), g.policies, flags, st.data())
def test_composed_and_combined_measures(rng, n, d, depth, policy, as_distance, data):
    measure, plain = data.draw(similarities(rng, d, depth))
    X = g.eighths(rng, n, d)
    if policy == "omit":
        X = g.sprinkled(rng, X, [np.nan])
    held = data.draw(g.layouts)(X)
    if as_distance:
        actual = 1 - sf.pdist(held, measure, nan_policy=policy)
    else:
        actual = sf.psim(held, measure, nan_policy=policy)
    plain_steps.assert_close(actual, plain_steps.each_pair(plain, X))


@given(
    g.generators,
    one_of(mixed_tables.LIBRARIES),
    g.sizes(3, 7),
    one_of([0, 0.2, 0.5]),
    one_of(["classic", "podani", "metric"]),
    flags,
)
def test_mixed_tables(rng, library, n, gaps, ordinal, stored):
    columns = mixed_tables.people(n, gaps, rng)
    chosen = ["age", *rng.permutation(list(columns)[1:])[: rng.integers(6)].tolist()]
    columns = {name: columns[name] for name in chosen}
    types = {name: mixed_tables.TYPES[name] for name in chosen}
    w = {name: rng.integers(name == "age", 4) for name in chosen}
    table = mixed_tables.frame(columns, library)
    measure = sf.measure("gower", types=types, w=w, ordinal=ordinal)
    if stored:
        measure = pickle.loads(pickle.dumps(measure.fit(table)))
    expected = mixed_tables.gower(columns, types, w, ordinal=ordinal)
    plain_steps.assert_close(sf.pdist(table, measure), expected)


@given(
    g.generators,
    one_of([name for name in METRICS if name != "mahalanobis"]),
    one_of(["csr", "csc", "coo", "lil", "bsr", "dok"]),
    g.sizes(1, 9, 17),
    one_of([1, 2, 7, 30, 64, 150]),
    one_of([0, 0.02, 0.06, 0.3]),
    flags,
    flags,
)
def test_sparse_rows(rng, metric, layout, n, d, density, weighted, both):
    X = g.eighths(rng, n + 3, d, 0 if metric == "jensenshannon" else -8)
    X = in_domain(metric, X * (rng.random(X.shape) < density))
    X[-1] = X[0]
    A, B = sparse.coo_array(X[:n]).asformat(layout), X[n:]
    params = parameters(metric, d, weighted and metric in WEIGHTED)
    actual = sf.cdist(A, sparse.csr_matrix(B) if both else B, metric, **params)
    assert_close(actual, oracles.cdist(X[:n], B, metric, **params), metric)


@given(
    g.generators,
    one_of(list(plain_catalog.COEFFICIENTS)),
    FEW_ROWS,
    g.sizes(1, 9, 63, 64, 65, 128, 513),
    one_of([0, 0.1, 0.5, 1]),
    one_of(["big", "little"]),
    g.layouts,
)
def test_packed_bits(rng, name, n, d, density, bitorder, layout):
    X = rng.random((n, d)) < density
    X[0] = rng.random(d) < 0.5
    padded = np.hstack([X, rng.random((n, rng.integers(12))) < 0.5])
    bits = sf.Bits(layout(np.packbits(padded, 1, bitorder)), d, bitorder)
    plain_steps.assert_close(sf.pdist(bits, name), plain_catalog.distances(name, 1.0 * X))


# On eighths these sums are exact, so the oracle has the same ties.
EXACT = ["sqeuclidean", "cityblock", "chebyshev", "hamming"]


@given(g.generators, one_of(EXACT), ROWS, st.none() | ROWS, FEW_COLUMNS, ROWS, flags, g.layouts)
def test_searches(rng, metric, n, m, d, k, single, layout):
    dtype, d = (
        (np.float32 if single else np.float64),
        2 ** (d % 5) if metric == "hamming" else d,
    )
    X, queries = (
        g.sprinkled(rng, g.eighths(rng, rows or 0, d, -8), [np.nan], 0.02).astype(dtype)
        for rows in (n, m)
    )
    matrix = oracles.cdist(X if m is None else queries, X, metric).astype(dtype)
    if m is None:
        np.fill_diagonal(matrix, np.nan)
    options = {"queries": None if m is None else layout(queries), "dtype": dtype}
    with full_matrix.warning_if_short(matrix, k + 1, m is None):
        found = sf.kneighbors(layout(X), k + 1, metric, **options)
    full_matrix.assert_nearest(found, matrix, k + 1)
    radius = rng.choice([0, np.inf, *matrix[matrix > 0][:4]])
    graph = sf.radius_neighbors(layout(X), radius, metric, **options)
    full_matrix.assert_graph(graph, matrix, matrix <= radius)


@given(g.generators, g.sizes(2, 20, 65), one_of(["single", "complete"]), one_of(["f4", "f8"]))
def test_linkages_that_scipy_has_too(rng, n, method, dtype):
    pairs = n * (n - 1) // 2
    z = ((rng.permutation(pairs) - pairs / 2) * (6 / pairs)).astype(dtype)
    ours = {"single": "lla", "complete": "complete"}[method]
    Z = sf.lla.linkage(z.repeat(2)[::2], ours, epsilon=0)
    expected = hierarchy.linkage(4 - z, method)
    assert lla_oracles.clusters_of(Z) == lla_oracles.clusters_of(expected)
