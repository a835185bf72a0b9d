"""An explanation holds the two rows' cells as the user gave them."""

import datetime as dt
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

import simfuse as sf
from tests.support.mixed_tables import each_library, frame
from tests.support.plain_catalog import NAMES, sample

COLUMNS = {
    "serial": [2**62 + 1, 2**62 + 7, 2**62],
    "pay": [1234567.5, None, 3.0],
    "city": [" Oslo", "<b>", None],
    "tier": ["top", "low", "mid"],
    "owner": [True, False, True],
    "since": [dt.datetime(2020, 1, 2), dt.datetime(2021, 3, 4, 5, 6), dt.datetime(2022, 1, 1)],
}
X, Y = ({name: cells[at] for name, cells in COLUMNS.items()} for at in (0, 1))


@each_library
@pytest.mark.parametrize(
    "measure",
    [
        *map(sf.measure, ("gower", "ichino_yaguchi", "lla", "hamming")),
        sf.Measure({"numeric": "absdiff", "nominal": "mismatch"}, "sum"),
        sf.Combine(
            [(["since", "tier"], "cityblock"), sf.Combine([(["city", "pay"], "gower")])]
        ),
    ],
)
def test_tables(measure, library):
    table, backwards = frame(COLUMNS, library), frame(dict(reversed(COLUMNS.items())), library)
    fitted = measure.fit(table, nan_policy="omit")
    for rows in (table[:1], backwards[1:2]), (list(X.values()), dict(reversed(Y.items()))):
        found = pickle.loads(pickle.dumps(fitted.explain(*rows, nan_policy="omit")))
        for each in found, *found.parts:
            assert each.x == tuple(X[name] for name in each.attributes)
            assert each.y == tuple(Y[name] for name in each.attributes)


@pytest.mark.parametrize("name", NAMES)
def test_every_entry(name):
    rows = sample(name)
    found = sf.measure(name).fit(rows).explain(rows[0], rows[1])
    assert [found.x, found.y] == [tuple(rows[0]), tuple(rows[1])]


@pytest.mark.parametrize(
    "hold",
    [
        sparse.csr_array,
        lambda row: sf.Bits(np.packbits(row, axis=1), 3),
        lambda row: pl.Series(row[0]),
        lambda row: pl.DataFrame({"v": row.tolist()}),
        lambda row: pd.DataFrame({"v": list(row)}),
        lambda row: {"v": row[0]},
    ],
)
def test_however_a_row_is_held(hold):
    rows = hold(np.array([[1, 0, 1]])), hold(np.array([[0, 1, 1]]))
    for measure in sf.measure("jaccard"), sf.Combine(["jaccard"]):
        found = measure.explain(*rows)
        assert (found.x, found.y) == ((1, 0, 1), (0, 1, 1))


def test_values_follow_their_columns():
    x, y = {"lon": 0.1, "lat": 0.2}, {"lat": 0.3, "lon": 0.4}
    for measure in sf.measure("haversine"), sf.Combine(["haversine"]).fit(pd.DataFrame([x, y])):
        found = measure.explain(x, y)
        assert (found.attributes, found.x, found.y) == (("lat", "lon"), (0.2, 0.1), (0.3, 0.4))
    for name in "cityblock", "gower":
        found = sf.measure(name).fit(np.eye(2)).explain(x, y)
        assert (found.x, found.y) == ((0.1, 0.2), (0.4, 0.3))
    assert sf.measure("cityblock").explain(x, {"LAT": 3, "Lon ": 4}).y == (4, 3)
    assert sf.measure("cityblock").explain(x, {"a": 3, "b": 4}).y == (3, 4)


def test_masked_and_absent_cells_are_missing():
    assert sf.measure("cityblock").explain(np.ma.array([1, 2], mask=[0, 1]), [0, 0]).x == (
        1,
        None,
    )
    fitted = sf.measure("gower", types={"city": "ignore"}).fit(frame(COLUMNS))
    found = fitted.explain(X, {name: cell for name, cell in Y.items() if name != "city"})
    assert (found.x[2], found.y[2]) == (" Oslo", None)


def test_sets_and_intervals_are_copied():
    x, y = {"pay": (30, 50), "skills": {"SQL", "R"}}, {"pay": (40, 70), "skills": {"R"}}
    found = sf.measure("ichino_yaguchi").fit(pd.DataFrame([x, y])).explain(x, y)
    x["skills"].clear()
    assert found.x == ((30, 50), {"R", "SQL"})
    assert "{R, SQL}" in repr(found)


def test_how_they_are_shown():
    found = sf.measure("gower").fit(frame(COLUMNS)).explain(X, Y)
    lines = [line.split() for line in repr(found).splitlines()]
    assert lines[1][1:3] == ["4611686018427387905", "4611686018427387911"]
    assert lines[2][1:3] == ["1234567.5", "missing"]
    assert lines[6][1:4] == ["2020-01-02", "2021-03-04", "05:06:00"]
    assert "&lt;b&gt;" in found._repr_html_()
    assert "<b>" not in found._repr_html_()
    assert found.to_dict(values=True)["y"] == list(Y.values())
    assert pl.DataFrame(found.to_dict()).shape == (6, 4)
    assert str(1 / 3 + 1e-15) in repr(sf.measure("cityblock").explain([1 / 3], [1 / 3 + 1e-15]))
