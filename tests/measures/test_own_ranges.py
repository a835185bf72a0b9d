"""Gower with ranges of the user's own."""

import datetime as dt
import pickle
from decimal import Decimal

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

import simfuse as sf
from tests.support.mixed_tables import each_library, frame, ranked
from tests.support.plain_steps import assert_close

RNG = np.random.default_rng(0)
COLUMNS = {
    "pay": [*RNG.normal(50, 15, 19).tolist(), 1e7],
    "age": RNG.uniform(18, 90, 20).tolist(),
    "city": list("abcd" * 5),
}
TABLE = pd.DataFrame(COLUMNS)
NEW = pd.DataFrame({"pay": [-1e9, 55], "age": [40, 500], "city": ["a", "z"]})
RANGES = {"pay": 20}
GOWER = sf.measure("gower", ranges=RANGES)


def plain(queries, age_limit=1):
    def gaps(name):
        return abs(np.subtract.outer(queries[name].to_numpy(), TABLE[name].to_numpy()))

    age = np.minimum(gaps("age") / np.ptp(TABLE["age"]), age_limit)
    city = np.not_equal.outer(np.array(list(queries["city"])), np.array(COLUMNS["city"]))
    return (np.minimum(gaps("pay") / 20, 1) + age + city) / 3


SQUARE, SEARCHED = plain(TABLE), plain(NEW, np.inf)


def again(thing):
    return pickle.loads(pickle.dumps(thing))


@each_library
def test_all_pairs(library):
    table = frame(COLUMNS, library)
    assert_close(sf.pdist(table, "gower", ranges=RANGES), squareform(SQUARE))
    assert_close(sf.psim(table, GOWER), 1 - squareform(SQUARE))
    assert_close(sf.cdist(NEW.iloc[:, ::-1], table, again(GOWER.fit(table))), plain(NEW))


@pytest.mark.parametrize("measure", [GOWER, GOWER.fit(TABLE), sf.Combine([GOWER])])
def test_a_search_caps_only_those_columns(measure):
    assert SEARCHED.max() > 2
    nearest, index = np.sort(SEARCHED), sf.Index(TABLE, measure)
    assert_close(sf.kneighbors(TABLE, 20, measure, queries=NEW)[0], nearest)
    assert_close(sf.kneighbors(TABLE, 19, measure)[0], np.sort(SQUARE)[:, 1:])
    assert_close(sf.radius_neighbors(TABLE, 99, measure, queries=NEW).toarray(), SEARCHED)
    for each in index, again(index):
        assert_close(each.cdist(NEW), SEARCHED)
        assert_close(each.kneighbors(dict(NEW.iloc[0]), 20)[0].ravel(), nearest[0])


def test_a_part_counts_positions_within_its_own_columns():
    part = sf.measure("gower", ranges={1: 20})
    measure = sf.Combine([(["age", "pay"], part), ("city", "hamming")], w=[2, 1])
    assert_close(sf.pdist(TABLE, measure), squareform(SQUARE))


def test_dask():
    parts = dd.from_pandas(TABLE, npartitions=2)
    lazy = sf.dask.kneighbors(parts, 20, "gower", queries=NEW, ranges=RANGES)[0]
    pairs, nearest = dask.compute(sf.dask.pdist(parts, GOWER), lazy, scheduler="synchronous")
    assert_close(pairs, squareform(SQUARE))
    assert_close(nearest, np.sort(SEARCHED))


def test_estimators_clusterings_and_explanations():
    step = again(sf.sklearn.NeighborsTransformer(GOWER, radius=99).fit(TABLE))
    assert_close(step.transform(NEW).toarray(), SEARCHED)
    for method in "single", "average":
        found = sf.cluster.linkage(TABLE, method, "gower", ranges=RANGES)
        assert_close(found[:, 2], hierarchy.linkage(squareform(SQUARE), method)[:, 2])
    fitted = GOWER.fit(TABLE)
    assert fitted.explain(TABLE.iloc[0], TABLE.iloc[19]).comparison[0] == 1
    assert "(given: 20)" in repr(fitted)


@pytest.mark.parametrize(
    "ranges",
    [
        {0: 20},
        {-3: np.int8(20), "age": None},
        {"pay": Decimal(20)},
        {"pay": (40, 60)},
        {"pay": np.array([-10, 10])},
        {"pay": pd.Interval(40, 60)},
        {"pay": pd.Series([40, 60], [0.05, 0.95])},
        pd.Series({"pay": 20}),
        pd.DataFrame({"pay": [40, 60]}),
        [20, None, None],
    ],
)
def test_ways_to_write_it(ranges):
    assert_close(sf.pdist(TABLE, again(sf.measure("gower", ranges=ranges))), squareform(SQUARE))


DAYS = pd.Timestamp("2020-01-01") + pd.to_timedelta([0, 1, 400], "D")
TYPED = pd.DataFrame(
    {
        "date": DAYS,
        "text": DAYS.strftime("%Y-%m-%d"),
        "zoned": DAYS.tz_localize("UTC"),
        "wait": DAYS - DAYS[0],
        "tick": np.array([0, 1, 400], "M8[ns]"),
        "time": [dt.time(0), dt.time(1), dt.time(23)],
        "size": ranked("abf", "abcdef"),
        "stars": [1, 2, 9],
        "serial": 2**62 + np.array([0, 1, 400]),
        "graded": [0.5, 1.5, 9.5],
        "city": list("abc"),
        "owner": [True, False, True],
        "claim": [0, 1, 1],
        "note": [1, 2, 3],
    }
)
TYPES = {"stars": "ordinal", "graded": "ordinal", "claim": "asymmetric", "note": "ignore"}


@pytest.mark.parametrize(
    ("column", "given"),
    [
        ("date", dt.timedelta(4)),
        ("date", pd.Timedelta("4D")),
        ("date", np.timedelta64(4 * 86400 * 10**9, "ns")),
        ("date", (dt.date(1999, 1, 1), dt.date(1999, 1, 5))),
        ("date", ("2020-01-01", "2020-01-05")),
        ("date", np.array(["2020-01-01", "2020-01-05"], "M8[ns]")),
        ("text", (DAYS[0], pd.Timestamp("2020-01-05"))),
        ("zoned", ("2020-01-01", "2020-01-05")),
        ("zoned", pd.to_datetime(["2020-01-01", "2020-01-05"], utc=True)),
        ("wait", (dt.timedelta(1), pd.Timedelta("5D"))),
        ("tick", pd.Timedelta(4)),
        ("time", dt.timedelta(hours=4)),
        ("time", (dt.time(8), dt.time(12))),
        ("size", 4),
        ("size", ("b", "f")),
        ("stars", (1, 5)),
        ("serial", (2**62 + 1, 2**62 + 5)),
    ],
)
def test_dates_and_levels(column, given):
    table, types = TYPED[[column]], {column: TYPES[column]} if column in TYPES else None
    measure = sf.measure("gower", types=types, ranges={column: given})
    for each in measure, again(measure.fit(table)):
        assert_close(sf.pdist(table, each), [0.25, 1, 1])
        assert column in repr(each)


@pytest.mark.parametrize(
    ("column", "given"),
    [
        *(("serial", bad) for bad in (0, -1, np.nan, np.inf, True, "5", 1j, 10**400, 1e-200)),
        *(("serial", bad) for bad in ((5, 1), (1, 1), (1,), (1, 2, 3), (0, None), {1, 2})),
        *(("serial", bad) for bad in ((0, np.inf), ([0], [1]), ("a", "b"), dt.timedelta(1))),
        *(("date", bad) for bad in (30, (0, 30), "30D", dt.date(2020, 1, 1), pd.NaT)),
        *(("date", bad) for bad in (DAYS[[1, 0]], np.timedelta64(1, "M"), np.timedelta64(5))),
        *(("size", bad) for bad in (("a", "z"), ("f", "a"), (0, 3), dt.timedelta(1))),
        *((column, 1) for column in ("graded", "city", "owner", "claim", "note", "absent")),
    ],
)
def test_a_bad_range_names_its_column(column, given):
    with pytest.raises(ValueError, match=f"column '{column}'"):
        sf.measure("gower", types=TYPES, ranges={column: given}).fit(TYPED)


@pytest.mark.parametrize(
    ("params", "error", "message"),
    [
        ({"ranges": 5}, TypeError, "ranges must map columns"),
        ({"ranges": (0, 5)}, ValueError, "one range or two widths"),
        ({"ranges": [1, 2]}, ValueError, "each of the 14 columns"),
        ({"ranges": {"size": 1, 6: 2}}, ValueError, "'size' twice"),
        ({"ranges": {"size": 1}, "ordinal": "podani"}, ValueError, "'size'.*ranks"),
    ],
)
def test_other_refusals(params, error, message):
    with pytest.raises(error, match=message):
        sf.pdist(TYPED, "gower", **params)


def test_a_column_that_is_constant_or_empty_in_the_fit():
    measure = sf.measure("gower", ranges={0: 4, 1: (0, 1)})
    fitted = measure.fit([[1, np.nan], [1, np.nan]])
    assert_close(sf.cdist([[2, 0], [9, 0]], [[1, 1]], fitted), [[0.25], [1]])
