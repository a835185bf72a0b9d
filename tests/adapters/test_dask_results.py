"""`simfuse.dask` is lazy, and gives the local results."""

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import simfuse as sf
from simfuse.dask import blocks
from simfuse.plan import Plan
from tests.support.common import assert_same, with_gaps
from tests.support.full_matrix import (
    CATALOG,
    FAMILIES,
    MIXED,
    assert_graph,
    assert_nearest,
    full,
    measure_of,
    tied_rows,
    values_at,
)
from tests.support.plain_catalog import DIRECTED, in_domain

X = tied_rows("", 30)


@pytest.fixture(autouse=True)
def in_this_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


def spread(rows):
    """In ragged blocks, of which one is empty and one has a single row."""
    if isinstance(rows, pd.DataFrame):
        parts = [rows[:1], rows[:0], rows[1:12], rows[12:]]
        return dd.from_delayed(list(map(dask.delayed, parts)), meta=rows[:0])
    return da.from_array(rows, ((1, 0, 11, len(rows) - 12), (1, rows.shape[1] - 1)))


def assert_local(actual, expected):
    assert actual.dtype == expected.dtype
    np.testing.assert_allclose(actual.compute(), expected, rtol=1e-10, atol=1e-14, strict=True)


def check_searches(lazy, rows, measure, queries=None, reference=None, **options):
    options_of_search = options | {"queries": None if queries is None else spread(queries)}
    matrix = full(rows, reference or measure, queries, **options)
    found = sf.dask.kneighbors(lazy, 13, measure, **options_of_search)
    assert_nearest(dask.compute(*found), matrix, 13)
    (radius,) = values_at(matrix, 0.2)
    graph = sf.dask.radius_neighbors(lazy, radius, measure, **options_of_search)
    assert_graph(graph.compute(), matrix, matrix <= radius)


@pytest.mark.parametrize("name", FAMILIES)
def test_every_family(name):
    rows, queries, measure = tied_rows(name, 30), tied_rows(name, 14, 1), measure_of(name)
    lazy = spread(rows)
    assert_local(sf.dask.pdist(lazy, measure), sf.pdist(rows, measure))
    assert_local(
        sf.dask.cdist(spread(queries), lazy, measure), sf.cdist(queries, rows, measure)
    )
    check_searches(lazy, rows, measure)
    check_searches(lazy, rows, measure, queries, reference=measure.fit(rows))
    matrix = full(rows, measure, similarity=True)
    (least,) = values_at(matrix, 0.8)
    graph = sf.dask.radius_neighbors(lazy, metric=measure, min_similarity=least)
    assert_graph(graph.compute(), matrix, matrix >= least)


@pytest.mark.parametrize("name", CATALOG)
def test_whatever_is_learnt_comes_from_all_rows(name):
    rows = in_domain(name, tied_rows(name, 30))
    lazy = da.from_array(rows, 16)
    if name in DIRECTED:
        assert_local(sf.dask.cdist(lazy, lazy, name), sf.cdist(rows, rows, name))
    else:
        assert_local(sf.dask.pdist(lazy, name), sf.pdist(rows, name))
    graph = sf.dask.radius_neighbors(lazy, metric=name, min_similarity=-1).compute()
    expected = sf.radius_neighbors(rows, metric=name, min_similarity=-1)
    np.testing.assert_allclose(graph.toarray(), expected.toarray(), rtol=0, atol=1e-10)


@pytest.mark.parametrize(
    "options", [{"dtype": "f4"}, {"nan_policy": "omit", "min_overlap": 8}, {"w": range(9)}]
)
@pytest.mark.filterwarnings("ignore:.*short of neighbours")
def test_keywords(options):
    rows = with_gaps(X, 0.05)
    assert_local(sf.dask.pdist(spread(rows), **options), sf.pdist(rows, **options))
    check_searches(spread(rows), rows, "cityblock", **options)


@pytest.mark.parametrize(
    "hold",
    [
        lambda rows: da.from_array(rows, 7)[da.ones(len(rows), dtype=bool, chunks=7)],
        lambda rows: dd.from_pandas(pd.DataFrame(rows, index=np.arange(len(rows)) * 5), 3),
        lambda rows: da.from_array(rows, (7, -1)).map_blocks(sparse.csr_array),
        lambda rows: da.ma.masked_greater(da.from_array(rows, 7), 9),
        np.ndarray.tolist,
        sparse.coo_matrix,
        pd.DataFrame,
    ],
    ids=["unknown sizes", "frame", "sparse", "masked", "list", "plain sparse", "plain frame"],
)
def test_ways_to_hold_rows(hold, monkeypatch):
    monkeypatch.setattr(blocks, "CELLS_PER_CHUNK", 200)
    assert_local(sf.dask.pdist(hold(X), "seuclidean"), sf.pdist(X, "seuclidean"))
    assert_local(sf.dask.cdist(hold(X), hold(X[:9])), sf.cdist(X, X[:9]))
    check_searches(hold(X), X, "cityblock")


def test_chunks_of_the_result_are_bounded(monkeypatch):
    monkeypatch.setattr(blocks, "CELLS_PER_CHUNK", 100)
    lazy = da.from_array(X, 20)
    for result in (sf.dask.pdist(lazy), sf.dask.cdist(lazy, lazy), sf.dask.cdist(X, lazy)):
        assert np.prod(result.chunksize) <= 100
    assert_same(sf.dask.pdist(lazy)[100:200].compute(), sf.pdist(X)[100:200])


@pytest.mark.parametrize("n", [0, 1])
def test_hardly_any_rows(n):
    lazy = da.from_array(X[:n])
    assert_local(sf.dask.pdist(lazy), np.empty(0))
    assert_local(sf.dask.cdist(lazy, X), sf.cdist(X[:n], X))
    assert_nearest(dask.compute(*sf.dask.kneighbors(lazy, 2)), np.full((n, n), np.nan), 2)


@pytest.mark.parametrize("name", MIXED)
def test_partitions_with_different_categories(name):
    rows = tied_rows(name, 30).sort_values("kind", ignore_index=True)
    lazy = dd.from_pandas(rows, 4).astype({"kind": "category"})
    assert_local(sf.dask.pdist(lazy, MIXED[name]), sf.pdist(rows, MIXED[name]))


def test_a_row_is_not_compared_with_itself():
    rows, gower = np.eye(3)[:, :2], sf.measure("gower", types="asymmetric")
    assert_local(sf.dask.pdist(da.from_array(rows, 2), gower), np.ones(3))


def test_nothing_is_computed_until_asked():
    def load():
        raise KeyError("loaded")

    array = da.from_delayed(dask.delayed(load)(), (5, 2), float)
    frame = dd.from_delayed([dask.delayed(load)()], meta={"a": float})
    for lazy in (array, frame):
        for result in (
            sf.dask.pdist(lazy, "gower"),
            sf.dask.cdist(lazy, lazy, "seuclidean"),
            sf.dask.kneighbors(lazy, 1, "lla")[1],
            sf.dask.radius_neighbors(lazy, min_similarity=0.5),
        ):
            with pytest.raises(KeyError, match="loaded"):
                result.compute()


def test_scales_are_learnt_once_and_tasks_use_one_thread(monkeypatch):
    learnt, threads, frozen, pairs = [], set(), Plan.frozen, Plan.pairs
    monkeypatch.setattr(Plan, "frozen", lambda plan: learnt.append(1) or frozen(plan))
    monkeypatch.setattr(
        Plan,
        "pairs",
        lambda plan, *given: threads.add(plan.options.workers) or pairs(plan, *given),
    )
    sf.dask.pdist(spread(X), "seuclidean").compute()
    assert (learnt, threads) == ([1], {1})


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda lazy: sf.dask.pdist(lazy[0]), "X must be a 2-dimensional"),
        (lambda lazy: sf.dask.pdist(dask.delayed(X)), "X must be a Dask array or"),
        (lambda lazy: sf.dask.pdist(lazy, "euclidian"), "Did you mean"),
        (lambda lazy: sf.dask.cdist(lazy, lazy, dtype=int), "dtype"),
        (lambda lazy: sf.dask.kneighbors(lazy, 0), "k must"),
        (lambda lazy: sf.dask.radius_neighbors(lazy), "either radius"),
    ],
)
def test_bad_arguments_are_refused_at_once(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call(spread(X))


@pytest.mark.parametrize(
    "call",
    [
        lambda lazy, **how: sf.dask.cdist(X[:2], lazy, **how),
        lambda lazy, **how: sf.dask.kneighbors(lazy, 1, queries=X[:2], **how)[0],
        lambda lazy, **how: sf.dask.radius_neighbors(X[:2], 1, queries=lazy, **how),
    ],
)
def test_a_bad_cell_is_named_with_its_block(call):
    rows = X.copy()
    rows[23, 4] = np.nan
    with pytest.raises(ValueError, match=r"block 2 of \w+, row 3, column 4"):
        call(da.from_array(rows, 10), nan_policy="raise").compute()


SEARCHED = {
    "tversky": sf.measure("tversky", alpha=0.9, beta=0.1),
    **{
        name: measure_of(name)
        for name in (
            *("euclidean", "kl", "inner_product", "russellrao", "reciprocal", "combine"),
            *("own transform", "gower table"),
        )
    },
}


def check_keywords(rows, k, measure, queries=None, **keywords):
    lazy = None if queries is None else spread(queries)
    found = sf.dask.kneighbors(spread(rows), k, measure, queries=lazy, **keywords)
    expected = sf.kneighbors(rows, k, measure, queries=queries, **keywords)
    for actual, local in zip(dask.compute(*found), expected, strict=True):
        assert_same(actual, local)
    assert [(lazy.shape[1], lazy.dtype) for lazy in found] == [(k, a.dtype) for a in expected]


@pytest.mark.parametrize("name", SEARCHED)
@pytest.mark.parametrize("similarity", [False, True])
def test_limits_and_include_self(name, similarity):
    rows, queries, measure = tied_rows(name, 30), tied_rows(name, 14, 1), SEARCHED[name]
    (radius,) = values_at(sf.cdist(rows, rows, measure), 0.15)
    (least,) = values_at(sf.csim(rows, rows, measure), 0.85)
    for limit in {}, {"radius": radius}, {"min_similarity": least}:
        check_keywords(rows, 6, measure, queries, similarity=similarity, **limit)
        check_keywords(rows, 6, measure, similarity=similarity, include_self=True, **limit)
    limit = {"min_similarity": least} if similarity else {"radius": radius}
    keywords = {"metric": measure, "include_self": True, **limit}
    graph = sf.dask.radius_neighbors(spread(rows), **keywords).compute()
    expected = sf.radius_neighbors(rows, **keywords)
    for field in "data", "indices", "indptr":
        np.testing.assert_array_equal(getattr(graph, field), getattr(expected, field))


@pytest.mark.filterwarnings("ignore:.*short of neighbours")
@pytest.mark.parametrize("k", [1, 4, 35])
@pytest.mark.parametrize("similarity", [False, True])
@pytest.mark.parametrize("limit", [{}, {"radius": 0.6}, {"min_similarity": 0.4}], ids=str)
def test_include_self_for_a_row_that_is_nan_to_itself(k, similarity, limit):
    rows = tied_rows("dice", 30)
    rows[3], rows[20, 1] = 0, np.nan  # under dice the first still has neighbours
    check_keywords(
        rows, k, "dice", include_self=True, similarity=similarity, dtype="f4", **limit
    )


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"radius": 1, "min_similarity": 0.5}, "either radius or min_similarity"),
        ({"radius": 1, "include_self": True, "queries": X}, "include_self"),
        ({"radius": -1}, "radius must be at least 0"),
    ],
)
def test_bad_search_keywords_are_refused_before_any_task(keywords, message):
    with pytest.raises(ValueError, match=message):
        sf.dask.kneighbors(spread(X), 2, **keywords)
    with pytest.raises(ValueError, match=message):
        sf.dask.radius_neighbors(spread(X), **keywords)


CALLS = {
    "pdist": lambda X, metric: sf.dask.pdist(X, metric),
    "cdist": lambda X, metric: sf.dask.cdist(X, X, metric),
    "kneighbors": lambda X, metric: sf.dask.kneighbors(X, 2, metric)[1],
    "radius_neighbors": lambda X, metric: sf.dask.radius_neighbors(X, 0.5, metric),
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
@pytest.mark.parametrize("hold", [np.array, lambda rows: da.from_array(rows, (4, 2))])
def test_only_equal_calls_share_their_tasks(call, hold):
    def keys(rows, metric):
        return repr(call(hold(rows), metric).__dask_keys__())

    rows = np.arange(16.0).reshape(8, 2)
    others = [
        keys(rows + 1, "gower"),
        keys(rows, "cityblock"),
        keys(rows, sf.measure("gower", w=[1, 2])),
        keys(rows, sf.measure("gower").fit(rows)),
        keys(rows, sf.measure("gower").fit(rows * 2)),
        keys(rows, sf.Measure(lambda x, y: abs(x - y), "sum")),
        keys(rows, sf.Measure(lambda x, y: abs(x - y) ** 3, "sum")),
    ]
    assert keys(rows, "gower") == keys(rows.copy(), "gower")
    assert len({keys(rows, "gower"), *others}) == len(others) + 1
