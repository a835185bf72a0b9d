"""Each column's share of the mean distance, against sums over every pair."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial import distance

import simfuse as sf
from simfuse.measures import distance_shares, patterns, sorted_sums
from simfuse.measures.scope import Facts
from tests.support.mixed_tables import (
    CLAIM,
    WEIGHTS,
    each_library,
    frame,
    gower_terms,
    pairs,
    people,
)
from tests.support.plain_catalog import NAMES, sample
from tests.support.plain_steps import assert_close

X = np.random.default_rng(0).random((12, 4)) * [1, 5, 2, 9]


def ends(rows):
    return (np.asarray(rows, float)[side] for side in np.triu_indices(len(rows), 1))


def normalised(parts):
    """From each pair's part for each column. A pair with a NaN has no distance."""
    totals = parts[~np.isnan(parts).any(axis=1)].sum(axis=0)
    return totals / totals.sum()


def of_means(terms, w=1):
    """Each pair's weights and parts, where a NaN term is left out."""
    weights = ~np.isnan(terms) * np.asarray(w, float)
    with np.errstate(invalid="ignore"):
        weights = weights / weights.sum(axis=1, keepdims=True)
    return weights, weights * np.nan_to_num(terms)


def shares(measure, rows, **how):
    return np.asarray(measure.implied_weights(rows, **how).shares)


@pytest.fixture
def no_pass(monkeypatch):
    """Sorting must do it all, in several chunks."""
    monkeypatch.setattr(patterns, "FEWEST_ROWS", 0)
    monkeypatch.setattr(sorted_sums, "CHUNK_CELLS", 64)
    monkeypatch.setattr(Facts, "pairs", None)


@each_library
@pytest.mark.parametrize("ordinal", ["classic", "metric", "podani"])
def test_gower_with_gaps_weights_and_an_asymmetric_column(library, ordinal):
    columns = people(14)
    terms = [gower_terms(x, y, columns, ordinal=ordinal) for x, y in pairs(columns)]
    table = np.array([[pair.get(name, np.nan) for name in columns] for pair in terms])
    parts = of_means(table, [WEIGHTS.get(name, 1) for name in columns])[1]
    gower = sf.measure("gower", types=CLAIM, w=WEIGHTS, ordinal=ordinal)
    found = gower.implied_weights(frame(columns, library)).shares
    assert list(found) == list(columns)
    assert_close(np.asarray(found), normalised(parts))


def gappy_table():
    rng = np.random.default_rng(1)
    cells = np.column_stack(
        [
            rng.normal(1e6, 1, 150),
            rng.exponential(size=150),
            rng.integers(5, size=150),
            rng.integers(2, size=150),
        ]
    )
    cells[0, 1] = 1e13
    cells[:, :3][rng.random((150, 3)) < 0.3] = np.nan
    return cells


@pytest.mark.parametrize("min_overlap", [1, 3])
@pytest.mark.parametrize("by_sorting", [False, True])
def test_gower_with_a_cap_and_pairs_without_a_distance(by_sorting, min_overlap, request):
    cells, w = gappy_table(), [2, 1, 0.5, 3]
    x, y = ends(cells)
    terms = np.minimum(abs(x - y) / [np.nanmax(abs(x - y)[:, 0]), 0.7, 1, 1], 1)
    terms[x[:, 3] + y[:, 3] == 0, 3] = np.nan
    weights, parts = of_means(terms, w)
    parts[(~np.isnan(terms)).sum(axis=1) < min_overlap] = np.nan
    if by_sorting:
        request.getfixturevalue("no_pass")
    types = {2: "nominal", 3: "asymmetric"}
    gower = sf.measure("gower", types=types, w=w, ranges={1: 0.7}, min_overlap=min_overlap)
    for measure in gower, gower.fit(cells):
        found = measure.implied_weights(cells)
        assert_close(np.asarray(found.shares), normalised(parts))
        assert_close(np.asarray(found), normalised(weights))


@pytest.mark.parametrize("policy", ["omit", "propagate"])
@pytest.mark.parametrize(
    ("name", "power"), [("cityblock", 1), ("sqeuclidean", 2), ("hamming", 0)]
)
@pytest.mark.parametrize("by_sorting", [False, True])
def test_sums_with_gaps(by_sorting, name, power, policy, request):
    cells, w = gappy_table()[1:], [2, 1, 0, 3]
    x, y = ends(cells)
    terms = abs(x - y) ** power if power else np.sign(abs(x - y))
    if by_sorting:
        request.getfixturevalue("no_pass")
    parts = of_means(terms, w)[1] if policy == "omit" else terms * w
    assert_close(shares(sf.measure(name, w=w), cells, nan_policy=policy), normalised(parts))


@pytest.mark.parametrize("by_sorting", [False, True])
@pytest.mark.parametrize("name", ["cityblock", "sqeuclidean", "hamming"])
def test_however_the_rows_are_held(name, by_sorting, rng, request):
    if by_sorting:
        request.getfixturevalue("no_pass")
    for density in 0.03, 0.5:
        truths = rng.random((40, 9)) < density
        x, y = ends(truths)
        bits = sf.Bits(np.packbits(truths, axis=1), 9)
        for rows in truths, bits, sparse.csr_array(truths * 1.0), truths.astype("f4", "F"):
            assert_close(shares(sf.measure(name), rows), normalised(abs(x - y)))


@pytest.mark.parametrize(
    ("name", "power"), [("cityblock", 1), ("sqeuclidean", 2), ("hamming", 0)]
)
def test_sparse_amounts_by_sorting(name, power, rng, no_pass):
    cells = rng.integers(-2, 3, (30, 6)) * (rng.random((30, 6)) < [0, 0.1, 0.2, 0.5, 1, 1])
    cells = cells + np.array([0, 0, 0, 0, 0, 1e9])
    x, y = ends(cells)
    parts = (abs(x - y) ** power if power else x != y) * np.arange(1, 7)
    measure = sf.measure(name, w=np.arange(1, 7))
    assert_close(shares(measure, sparse.csr_array(cells)), normalised(parts))


@pytest.mark.parametrize("policy", ["omit", "propagate"])
@pytest.mark.parametrize("by_sorting", [False, True])
def test_parts_with_gaps(by_sorting, policy, request):
    cells = gappy_table()[1:]
    x, y = ends(cells)
    gaps = abs(x - y) / np.nanmax(abs(x - y), axis=0)
    first = np.pad(of_means(gaps[:, :2], [1, 4])[1], [(0, 0), (0, 2)])
    second = np.pad(np.sign(gaps[:, 2:3]), [(0, 0), (2, 1)])
    if policy == "omit":
        known = np.column_stack([first.sum(axis=1), second.sum(axis=1)])
        weights = of_means(known, [3, 1])[0]
        parts = weights[:, :1] * np.nan_to_num(first) + weights[:, 1:] * np.nan_to_num(second)
    else:
        parts = 3 * first + second
    inner = sf.Combine([([1, 0], sf.measure("gower", w=[4, 1]))])
    measure = sf.Combine([([0, 1], inner), (2, "hamming")], w=[3, 1])
    if by_sorting:
        request.getfixturevalue("no_pass")
    assert_close(shares(measure, cells, nan_policy=policy), normalised(parts))


def over(parts, whole):
    return parts / np.maximum(whole.sum(axis=1, keepdims=True), 1e-300)


def of_counts(a, mismatch, d=0):
    return lambda x, y: over(x != y, a * x * y + mismatch * (x != y) + d * (1 - x) * (1 - y))


def of_proportions(term):
    return lambda x, y: term(over(x, x), over(y, y))


def relative(x, y):
    return abs(x - y) / np.maximum(abs(x) + abs(y), 1e-300)


def logs(p, q):
    return np.log(np.maximum(p, 1e-300) / np.maximum(q, 1e-300))


PARTS = {
    "cityblock": lambda x, y: abs(x - y),
    "sqeuclidean": lambda x, y: (x - y) ** 2,
    "canberra": relative,
    "divergence": lambda x, y: relative(x, y) ** 2,
    "chi_squared": lambda x, y: relative(x, y) * abs(x - y),
    "lorentzian": lambda x, y: np.log1p(abs(x - y)),
    "squared_chord": lambda x, y: (x**0.5 - y**0.5) ** 2,
    "wave_hedges": lambda x, y: abs(x - y) / np.maximum(np.maximum(x, y), 1e-300),
    "exponential": lambda x, y: 1 - np.exp(-0.75 * (x - y) ** 2 / ((x - y) ** 2).mean(0) * 2),
    "extended_jaccard": lambda x, y: over((x - y) ** 2, x * x + y * y - x * y),
    "extended_dice": lambda x, y: over((x - y) ** 2, x * x + y * y),
    "morisita_horn": of_proportions(lambda p, q: over((p - q) ** 2, p * p + q * q)),
    "whittaker": of_proportions(lambda p, q: abs(p - q)),
    **dict.fromkeys(("kl", "jeffreys"), of_proportions(lambda p, q: (p - q) * logs(p, q))),
    **dict.fromkeys(("hamming", "simple_matching", "hamann"), lambda x, y: 1.0 * (x != y)),
    **dict.fromkeys(("max_min", "soergel"), lambda x, y: over(abs(x - y), np.maximum(x, y))),
    **dict.fromkeys(
        ("braycurtis", "arithmetic_mean_min"), lambda x, y: over(abs(x - y), x + y)
    ),
    **dict.fromkeys(("jaccard", "tanimoto"), of_counts(1, 1)),
    **dict.fromkeys(("dice", "sorensen"), of_counts(2, 1)),
    **dict.fromkeys(("sokalsneath", "sokal_sneath_e"), of_counts(1, 2)),
    "jaccard_3w": of_counts(3, 1),
    "rogerstanimoto": of_counts(1, 2, 1),
    "sokal_sneath_a": of_counts(2, 1, 2),
}


@pytest.mark.parametrize("name", NAMES)
def test_only_sums_and_means_have_shares(name):
    rows = sample(name) + 0.5 * (name in ("kl", "jeffreys"))
    found = sf.measure(name).implied_weights(rows)
    if name in PARTS:
        assert_close(np.asarray(found.shares), normalised(PARTS[name](*ends(rows))))
    else:
        assert found.shares is None
        assert "share" not in repr(found) + found._repr_html_()


@pytest.mark.parametrize(
    ("measure", "is_linear"),
    [
        (sf.Measure("absdiff", "mean", "complement", scale="range"), True),
        (sf.Measure("absdiff", "sum", "max_d", scale="range"), True),
        (sf.Measure("closeness", "mean", scale="range"), True),
        (sf.Measure({"numeric": "absdiff"}, "sum", scale="range"), True),
        (sf.Measure(lambda x, y: abs(x - y), "sum", scale="range"), True),
        (sf.measure("ichino_yaguchi", p=1), True),
        (sf.measure("gower", transform="exp"), True),
        (sf.measure("ichino_yaguchi"), False),
        (sf.measure("lla"), False),
        (sf.Measure("absdiff", "max"), False),
        (sf.Measure("absdiff", "sum", "exp"), False),
        (sf.Measure("absdiff", "sum", "sqrt"), False),
        (sf.Measure("absdiff", "sum", np.log1p), False),
        (sf.Measure("closeness", "geometric", scale="range"), False),
        (sf.Measure("closeness", "mean", "sqrt", scale="range"), False),
        (sf.Combine(["gower", "euclidean"]), False),
        (sf.Combine([sf.measure("gower", transform="exp")]), False),
        (sf.Combine(["gower", "gower"], "min"), False),
    ],
)
def test_compositions(measure, is_linear):
    x, y = ends(X)
    if is_linear:
        assert_close(shares(measure, X), normalised(abs(x - y) / np.ptp(X, axis=0)))
    else:
        assert measure.implied_weights(X).shares is None


def test_pairs_beyond_a_fitted_max_d_count_as_clipped(monkeypatch):
    monkeypatch.setattr(patterns, "FEWEST_ROWS", 0)
    x, y = ends(X)
    most, d = distance.pdist(X[:3], "cityblock").max(), abs(x - y).sum(axis=1, keepdims=True)
    fitted = sf.Measure("absdiff", "sum", "max_d").fit(X[:3])
    assert_close(shares(fitted, X), normalised(abs(x - y) / np.maximum(d, most)))


@pytest.mark.parametrize("alone", ["euclidean", "cityblock"])
def test_combine_adds_over_parts(alone, monkeypatch):
    monkeypatch.setattr(patterns, "FEWEST_ROWS", 0)
    inner = sf.Combine([([1, 0], "cityblock"), ([2], alone)], w=[1, 2])
    measure = sf.Combine([([3, 1, 0], inner), ([1, 2], "gower")], w=[3, 1])
    x, y = ends(X)
    gaps, parts = abs(x - y), np.zeros((len(x), 4))
    parts[:, [1, 3]] += gaps[:, [1, 3]] / gaps[:, [1, 3]].sum(axis=1).max() / 4
    parts[:, 0] += gaps[:, 0] / gaps[:, 0].max() / 2
    parts[:, 1:3] += (gaps / gaps.max(axis=0))[:, 1:3] / 8
    assert_close(parts.sum(axis=1), sf.pdist(X, measure))
    assert_close(shares(measure, X), normalised(parts))


def test_a_part_that_a_pair_lacks_and_a_column_of_vectors():
    table = pd.DataFrame({"v": list(X[:, :3]), "n": np.where(X[:, 3] > 7, np.nan, X[:, 3])})
    gaps = distance.pdist(table[["n"]])
    terms = np.column_stack([distance.pdist(X[:, :3], "cosine"), gaps / np.nanmax(gaps)])
    measure = sf.Combine([("v", "cosine"), ("n", "gower")])
    assert_close(shares(measure, table, nan_policy="omit"), normalised(of_means(terms)[1]))


@pytest.mark.parametrize("rows", [[[1, 2], [1, 2]], [[0, 1], [np.inf, 2], [1, 1]]])
def test_a_mean_of_zero_or_infinity_has_no_shares(rows):
    assert sf.measure("cityblock").implied_weights(rows).shares is None


def test_a_long_pass_is_made_only_on_request(monkeypatch):
    monkeypatch.setattr(distance_shares, "MOST_COMPARISONS", 10)
    canberra = sf.measure("canberra")
    with pytest.warns(UserWarning, match="shares=True"):
        assert canberra.implied_weights(X).shares is None
    assert canberra.implied_weights(X, shares=False).shares is None
    assert_close(shares(canberra, X, shares=True), normalised(relative(*ends(X))))
    with pytest.raises(TypeError, match="shares must be"):
        canberra.implied_weights(X, shares="yes")


def test_shares_are_shown_and_stored():
    table = pd.DataFrame({"<b>": [0, 0, 1, 1], "n": [0, 0, 0, 1]})
    found = pickle.loads(pickle.dumps(sf.measure("gower").implied_weights(table)))
    assert dict(found.shares) == pytest.approx({"<b>": 4 / 7, "n": 3 / 7})
    assert repr(found).splitlines()[1].replace("#", "").split() == ["<b>", "0.5", "0.571429"]
    assert repr(found.shares).split()[:2] == ["attribute", "share"]
    assert "0.428571" in found._repr_html_()
    assert "<b>" not in found._repr_html_()


@pytest.mark.parametrize(
    ("name", "power"), [("cityblock", 1), ("sqeuclidean", 2), ("hamming", 0)]
)
def test_complete_columns_are_sorted_together(name, power, rng, no_pass, monkeypatch):
    monkeypatch.setattr(patterns, "Column", None)
    cells = rng.integers(2 + np.arange(11), size=(30, 11)) / 8 + 1e9
    x, y = ends(cells)
    terms = abs(x - y) ** power if power else x != y
    assert_close(shares(sf.measure(name), cells), normalised(terms))


def test_a_cap_on_one_of_several_complete_columns(no_pass):
    x, y = ends(X)
    terms = np.minimum(abs(x - y) / [1, 0.5, 2, 9], 1)
    assert_close(shares(sf.measure("gower", ranges=[1, 0.5, 2, 9]), X), normalised(terms))


def test_few_rows_of_many_columns_need_no_pass(rng, no_pass, monkeypatch):
    monkeypatch.setattr(patterns, "FEWEST_ROWS", 512)
    x, y = ends(cells := rng.random((9, 70)))
    assert_close(shares(sf.measure("cityblock"), cells), normalised(abs(x - y)))
