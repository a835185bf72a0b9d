"""Columns that are read together give what they would one at a time."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import simfuse as sf
from simfuse.inputs import blocks, frames
from simfuse.inputs.tables import encoding
from simfuse.inputs.tables.table import read_tables
from tests.support import oracles
from tests.support.common import assert_close

LIBRARIES = {
    "pandas": lambda table: table.to_pandas(),
    "Polars": pl.from_arrow,
    "Arrow": lambda table: table,
    "Arrow in chunks": lambda table: pa.concat_tables([table[:2], table[:0], table[2:]]),
}
each_library = pytest.mark.parametrize("library", LIBRARIES)


def wide(library, columns, nulls=None):
    masks = [None] * len(columns) if nulls is None else nulls.T
    arrays = [pa.array(cells, mask=mask) for cells, mask in zip(columns, masks, strict=True)]
    return LIBRARIES[library](pa.table(arrays, [f"x{at}" for at in range(len(arrays))]))


@each_library
@pytest.mark.parametrize("dtypes", ["f8", "f4", "i8", "u1", "?", "i2 f4 ?", "i8 u8"])
@pytest.mark.parametrize("has_nulls", [False, True])
def test_numbers_are_fetched_by_dtype(library, dtypes, has_nulls, rng, monkeypatch):
    kinds = dtypes.split() * 20
    columns = [(rng.integers(8, size=9) / 2).astype(kind) for kind in kinds]
    nulls = (rng.random((9, len(kinds))) < 0.02) & (np.array(kinds) != "?") & has_nulls
    table, cells = wide(library, columns, nulls), np.where(nulls, np.nan, np.array(columns).T)
    if not (library == "pandas" and has_nulls):  # whose gaps change some columns' dtypes
        monkeypatch.setattr(frames, "native_column", None)
    assert_close(sf.pdist(table, "cityblock"), oracles.pdist(cells, "cityblock"))


@each_library
def test_a_few_other_columns_join_the_blocks(library, rng):
    columns = [*rng.random((20, 9)), np.arange(9), rng.random(9) < 0.5, *rng.random((3, 9))]
    found = sf.pdist(wide(library, columns), "cityblock", w=np.arange(25))
    assert_close(found, oracles.pdist(np.array(columns).T * np.arange(25), "cityblock"))
    with pytest.raises(ValueError, match="column 'x25' must hold real numbers"):
        sf.pdist(wide(library, [*columns, list("abcdefghi")]))


@each_library
@pytest.mark.parametrize("has_nulls", [False, True])
def test_long_integers_keep_their_differences(library, has_nulls):
    columns, nulls = [2**60 + np.arange(3)] * 20, np.zeros((3, 20), bool)
    nulls[2, 0] = has_nulls and library != "pandas"
    assert sf.pdist(wide(library, columns, nulls), "cityblock")[0] == 20


def awkward_columns(rng, rows):
    noise = rng.normal(size=rows)
    return [
        *rng.normal(size=(30, rows)),
        *rng.integers(-5, 5, (15, rows)),
        *(rng.random((15, rows)) < 0.5),
        np.where(noise > 0, np.nan, noise),
        np.full(rows, np.nan),
        np.full(rows, -0.0),
        noise * 1e300,
        2**60 + rng.integers(9, size=rows),
        rng.choice(["a", "b"], rows),
    ]


@each_library
@pytest.mark.parametrize("types", [None, {"x0": "numeric", "x1": "ignore", "x31": "nominal"}])
@pytest.mark.parametrize("is_fitted", [False, True])
def test_typed_columns_are_encoded_alike(library, types, is_fitted, rng, monkeypatch):
    tables = [wide(library, awkward_columns(rng, rows)) for rows in (7, 5)]
    tables[1] = frames.take_columns(tables[1], list(range(66))[::-1])
    (first,) = read_tables(tables[:1], ["X"], types, {})
    fit = {"schema": first.schema, "names": first.names, "count": 66} if is_fitted else {}
    singly, encode = [], encoding.Encoder.encode
    monkeypatch.setattr(encoding.Encoder, "encode", lambda *a: singly.append(a) or encode(*a))
    found = read_tables(tables, ["XA", "XB"], types, fit)
    assert len(singly) <= 22
    monkeypatch.setattr(blocks, "MANY_ROWS", 0)
    for own, expected in zip(found, read_tables(tables, ["XA", "XB"], types, fit), strict=True):
        assert repr(own.schema) == repr(expected.schema)
        np.testing.assert_equal(own.values, expected.values)
        assert own.has_gaps == expected.has_gaps


def test_a_wide_table_is_still_checked(rng):
    table = pd.DataFrame(rng.random((60, 60)))
    table[7] = rng.permutation(60) + 1.0
    with pytest.warns(UserWarning, match="column 7 looks like an identifier"):
        sf.pdist(table, "gower")
    table.iloc[3, 9] = -np.inf
    with pytest.raises(ValueError, match="column 9 is infinite in row 3"):
        sf.pdist(table, "gower")


def test_columns_are_chosen_by_type(rng):
    cells = rng.random((6, 60))
    table = pd.DataFrame(cells).add_prefix("x").assign(word=list("ababab"), none=np.nan)
    table.insert(0, "Unnamed: 0", np.arange(6))  # a saved index
    expected = oracles.pdist(cells, "cityblock")
    assert_close(sf.pdist(table, sf.Measure({"numeric": "absdiff"}, "sum")), expected)
    by_type = sf.Measure({"numeric": "absdiff"}, "sum")
    assert_close(sf.cdist(table[:1], table.iloc[:, ::-1], by_type)[0, 1:], expected[:5])
