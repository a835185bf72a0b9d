"""Searches of sparse rows by inverted lists equal a stable sort of the full matrix."""

import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import sparse

import simfuse as sf
from simfuse.engine import postings
from simfuse.inputs.arrays.compressed import Sparse
from simfuse.search import inverted_lists
from tests.support.common import assert_same
from tests.support.full_matrix import assert_graph, assert_nearest, full, values_at

N, WIDTH = 600, 400
SIGNED = ["cosine", "inner_product", "euclidean", "sqeuclidean"]
AMOUNTS = ["max_min", "braycurtis", "extended_jaccard", "arithmetic_mean_min", "cityblock"]
LENGTHS = ["euclidean", "sqeuclidean", "cityblock"]


@pytest.fixture
def walks(monkeypatch):
    """For each search that the screen has answered, the pairs that it has had scored."""
    scored, run = [], inverted_lists.Walk.run

    def counting(walk, deliver):
        counts = []

        def counted(pairs, numbers, options):
            counts.append(pairs.job().pair_count)
            deliver(pairs, numbers, options)

        if has_paid := run(walk, counted):
            scored.append(sum(counts))
        return has_paid

    monkeypatch.setattr(inverted_lists.Walk, "run", counting)
    return scored


def words(rng, n=N, length=6):
    """Counts of words that follow Zipf's law. The first ones have long lists."""
    odds = 1 / np.arange(1, WIDTH + 1)
    return rng.multinomial(rng.integers(2, 2 * length, n), odds / odds.sum()).astype(float)


def weighted(rng):
    X = words(rng)
    return X * np.log(N / (1 + (X > 0).sum(axis=0)))


def near_copies(rng):
    """Families that float32 cannot tell apart, or puts in the wrong order."""
    X = weighted(rng)[rng.integers(0, N // 12, N)]
    return X * (1 + rng.normal(size=X.shape) * 10.0 ** rng.integers(-16, -5, (N, 1)))


def lonely(rng):
    """Few rows share a column, and some are empty."""
    X = np.zeros((N, WIDTH))
    X[np.arange(N), rng.integers(0, WIDTH, N)] = rng.integers(1, 30, N)
    X[[0, 3, 4, 200, N - 1]] = 0
    return X


def mixed_magnitudes(rng):
    return (
        words(rng) * 10.0 ** rng.uniform(-3, 3, (N, 1)) * 10.0 ** rng.uniform(-1, 1, (N, WIDTH))
    )


def common_words_decide(rng):
    """The best rows share only the longest lists."""
    X = words(rng)
    X[:, :2] *= rng.choice([1, 9], (N, 1))
    return X


DATA = [words, weighted, near_copies, lonely, mixed_magnitudes, common_words_decide]


def check(walks, X, metric, queries=None, ks=(1, 7), **options):
    """Distances and similarities, with limits that pairs lie on. Each search is screened."""
    X, queries = sparse.csr_array(X), queries if queries is None else sparse.csr_array(queries)
    index = sf.Index(X, metric, **options)
    for similarity in (False, True)[: 1 if metric in [*LENGTHS, "chord", "angular"] else 2]:
        sign, keyword = (-1, "min_similarity") if similarity else (1, "radius")
        matrix = sign * full(X, metric, queries, similarity, **options)
        close = matrix[matrix < np.nanmedian(matrix) - 1e-4 * abs(np.nanmedian(matrix))]
        limits = np.sort(close)[[0, min(len(matrix), len(close) // 2)]]
        walks.clear()
        for k, limit in [(k, None) for k in ks] + [(3, limits[1])]:
            cap = {} if limit is None else {keyword: sign * limit}
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", ".* is short of neighbours")
                values, indices = index.kneighbors(queries, k, similarity=similarity, **cap)
            capped = np.where(matrix <= limit, matrix, np.nan) if cap else matrix
            assert_nearest((sign * values + 0, indices), capped + 0, k)
        for limit in limits:
            graph = sf.radius_neighbors(
                X, metric=metric, queries=queries, **{keyword: sign * limit}, **options
            )
            assert_graph(graph, sign * matrix, matrix <= limit)
        assert len(walks) == len(ks) + 3


@pytest.mark.parametrize("make", DATA)
@pytest.mark.parametrize("metric", SIGNED + AMOUNTS)
def test_rows_among_themselves(walks, metric, make):
    check(walks, make(np.random.default_rng(0)), metric)


@pytest.mark.parametrize("make", [near_copies, lonely])
@pytest.mark.parametrize("metric", ["cosine", "inner_product", "max_min", "euclidean"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_queries(walks, metric, make, dtype):
    X = make(np.random.default_rng(1))
    check(walks, X[100:], metric, X[:100], dtype=dtype)


@pytest.mark.parametrize("make", [words, near_copies, lonely, common_words_decide])
@pytest.mark.parametrize("metric", SIGNED)
@pytest.mark.parametrize("signed", [slice(None), slice(100)], ids=["all", "queries"])
def test_negative_values(walks, metric, make, signed):
    X = make(rng := np.random.default_rng(2))
    X[signed] *= rng.choice([-1, 1], X[signed].shape)
    check(walks, X[100:], metric, X[:100])


@pytest.mark.parametrize("metric", ["chord", "angular"])
def test_other_angles(walks, metric):
    check(walks, near_copies(np.random.default_rng(3)), metric)


@pytest.mark.parametrize("make", [words, lonely])
@pytest.mark.parametrize("metric", ["jaccard", "dice", "tanimoto", "sokal_sneath_e"])
def test_binary_coefficients(walks, metric, make):
    check(walks, make(np.random.default_rng(4)) > 0, metric)


def test_a_directed_coefficient(walks):
    X, tversky = words(np.random.default_rng(4)) > 0, sf.measure("tversky", alpha=0.9, beta=0.1)
    check(walks, X[100:], tversky, X[:100])
    matrix = sf.cdist(X, X, tversky) + np.diag(np.full(N, np.nan))
    walks.clear()
    assert_nearest(sf.kneighbors(sparse.csr_array(X), 5, tversky), matrix, 5)
    assert walks


def test_fuzzy_dice_is_no_ratio_of_counts(walks):
    X = sparse.csr_array(np.minimum(words(np.random.default_rng(4)) / 2, 1))
    assert_nearest(sf.kneighbors(X, 5, "dice"), full(X, "dice"), 5)
    assert not walks


def test_jaccard_reads_counts_as_truth(walks):
    check(walks, words(np.random.default_rng(4)), "jaccard")


def test_cosine_at_any_magnitude(walks):
    X = words(rng := np.random.default_rng(5)) * 10.0 ** rng.integers(-280, 280, (N, 1))
    check(walks, X * 10.0 ** rng.choice([0, 0, 0, -25], X.shape), "cosine")


def test_zero_rows_that_are_orthogonal(walks):
    from simfuse.sklearn import NeighborsTransformer

    X = sparse.csr_array(lonely(np.random.default_rng(6)))
    graph = NeighborsTransformer(n_neighbors=4, metric="cosine").fit(X).transform(X)
    matrix = np.nan_to_num(sf.cdist(X, X, "cosine"), nan=1)
    assert_nearest(
        (graph.data.reshape(N, -1), graph.indices.reshape(N, -1) + np.int64(0)), matrix, 5
    )
    assert walks


def test_queries_with_too_many_ties_go_to_the_plain_loop(walks):
    X = weighted(np.random.default_rng(7))
    X[1::4] = X[1]
    check(walks, X, "cosine")
    assert walks[0] > N // 4 * N


def test_hashed_columns(walks):
    X = sparse.csr_array(weighted(np.random.default_rng(8)))
    X = sparse.csr_array((X.data, X.indices * np.int64(2**24), X.indptr), (N, 2**34))
    check(walks, X[100:], "cosine", X[:100])


def test_many_blocks_on_threads(walks, monkeypatch, capsys):
    monkeypatch.setattr(inverted_lists, "LONGEST_BLOCK", 1e5)
    check(walks, near_copies(np.random.default_rng(9)), "cosine", workers=3, progress=True)


@pytest.mark.parametrize("metric", ["cosine", "max_min", "euclidean"])
def test_many_neighbours(walks, metric):
    check(walks, weighted(np.random.default_rng(9)), metric, ks=(32, 33, 36))


def test_few_pairs_are_scored(walks):
    sf.kneighbors(sparse.csr_array(weighted(np.random.default_rng(10))), 5, "cosine")
    assert walks[0] < 7 * N


@pytest.mark.parametrize(
    ("metric", "scale"),
    [
        (sf.measure("cosine", w=np.arange(1.0, WIDTH + 1)), 1),
        (sf.measure("max_min", w=np.arange(1.0, WIDTH + 1)), 1),
        (sf.measure("max_min", transform="exp"), 1),
        (sf.measure("cosine", transform="reciprocal"), 1),
        *((name, 1) for name in ("correlation", "simple_matching", "ochiai", "morisita_horn")),
        ("max_min", 1e-200),
        ("inner_product", 1e100),
    ],
)
def test_it_gives_way(walks, metric, scale):
    X = sparse.csr_array((words(np.random.default_rng(11)) > 0) * scale)
    matrix = full(X, metric, similarity=True)
    (least,) = values_at(matrix, 0.99)
    graph = sf.radius_neighbors(X, metric=metric, min_similarity=least)
    assert_graph(graph, matrix, matrix >= least)
    assert not walks


@pytest.mark.parametrize("metric", ["cosine", "max_min", "jaccard", "euclidean"])
def test_one_query_in_any_form_from_many_threads(walks, metric):
    X = near_copies(np.random.default_rng(12))
    index = sf.Index(sparse.csr_array(X), metric)
    forms = [np.ravel, sparse.csr_array, sparse.csr_matrix, sparse.coo_array]
    with ThreadPoolExecutor(4) as pool:
        found = pool.map(lambda i: index.kneighbors(forms[i % 4](X[[i]]), 5), range(80))
    assert_nearest(map(np.vstack, zip(*found, strict=True)), index.cdist(X[:80]), 5)
    assert len(walks) == 80


@pytest.mark.parametrize("metric", ["cosine", "max_min", "correlation"])
def test_a_later_query_makes_nothing_of_the_rows(monkeypatch, metric):
    X = sparse.csr_array(weighted(np.random.default_rng(13)))
    index, sizes = sf.Index(X, metric), []
    expected = index.kneighbors(X[[0]])

    def watch(kind):
        def watched(self, *arguments, start=kind.__init__):
            start(self, *arguments)
            sizes.append(self.shape[0])

        monkeypatch.setattr(kind, "__init__", watched)

    watch(Sparse)
    watch(postings.Stored)
    monkeypatch.delattr(inverted_lists, "make_lists")
    assert_same(index.kneighbors(X[[0]])[0], expected[0])
    assert set(sizes) == {1}


@pytest.mark.parametrize(
    ("columns", "values"), [([5, 2], [1, 2]), ([2, 2], [1, 2]), ([2, 5], [0, 2])]
)
def test_one_row_that_is_not_canonical(columns, values):
    row = sparse.csr_array((values, columns, [0, 2]), (1, WIDTH))
    index = sf.Index(sparse.csr_array(words(np.random.default_rng(14))), "jaccard")
    assert_same(index.cdist(row), index.cdist(row.toarray()))
    row.indices[1] = WIDTH
    with pytest.raises(ValueError, match="queries is not a valid sparse matrix"):
        index.kneighbors(row)


@pytest.mark.parametrize("metric", ["cosine", "euclidean", "cityblock", "jaccard"])
@pytest.mark.parametrize("make", [weighted, lonely])
def test_rows_with_a_missing_cell_stay_out_of_the_lists(metric, make, rng, walks):
    X = make(rng)
    X[[0, 1, 2, 5, 6, 300], 9] = np.nan
    X = sparse.csr_array(X)
    index, matrix = sf.Index(X, metric), sf.cdist(X, X, metric)
    for row in (7, 8, 301) if metric == "cosine" else (7, 8, 3):
        values, indices = index.kneighbors(X[[row]], 4)
        best = np.argsort(matrix[row], kind="stable")[:4]
        assert_same(indices[0], best)
        assert_same(values[0], matrix[row, best])
    with pytest.warns(UserWarning, match="queries, row 0, column 9 is missing"):
        assert (index.kneighbors(X[[1]], 4)[1] == N).all()
    assert len(walks) == 4
