"""The similarity of objects, in one table or in one for each date."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from simfuse.engine.expression import Floats
from simfuse.inputs import frames
from simfuse.inputs.arrays.statistics import power_of_two_near
from simfuse.inputs.cells import Labels, Quantities
from simfuse.inputs.matching import Header, locate
from simfuse.inputs.series import Coded
from simfuse.inputs.tables.column_types import check_types
from simfuse.inputs.tables.levels import distinct_values
from simfuse.inputs.tables.selection import Source, read_column
from simfuse.inputs.tables.table import Table, read_tables
from simfuse.measures.arguments import read_weights
from simfuse.measures.formula import Definition, Tables
from simfuse.measures.formulas.lla import LLA
from simfuse.measures.parameters import by_position, goes_by_name
from simfuse.measures.scope import Scope
from simfuse.options import Options, read_options
from simfuse.pairs.functions import all_pairs
from simfuse.plan import Plan


def similarity(
    table: Any,
    types: Any = None,
    *,
    w: Any = None,
    out: Any = None,
    dtype: DTypeLike | None = None,
    workers: int | None = None,
    progress: bool = False,
) -> NDArray[Any]:
    """How much more alike each pair of rows is than chance would have it, as a z-score.

    Each column's score for a pair is reduced by its mean and sd over all pairs, the
    columns are added, and the sum is reduced again. ``psim(table, "lla")`` is Phi(z).

    Parameters
    ----------
    table : data frame or array_like, or a list of them
        A missing cell contributes 0, its expected value. A list holds the same objects
        in the same order at several dates: its tables are set side by side.
    types : type, or mapping from column to type, optional
        "numeric", "nominal", "binary", "ordinal", a `Preorder`, a `Taxonomy` or "ignore".
        Others are inferred. Ordinal integer codes keep their gaps.
    w : array_like or mapping, optional
        A weight for each column, of each table if there are several.
    out, dtype, workers, progress
        As in `simfuse.pdist`.

    Returns
    -------
    ndarray, shape (n * (n - 1) / 2,)
        Condensed, with mean 0 and sd 1. Greater is more alike.

    Examples
    --------
    >>> sf.lla.similarity([[0], [1], [10]]).round(4)
    array([ 1.3909, -0.9169, -0.474 ])
    """
    options = read_options(workers, progress, dtype, "omit", out=out)
    return all_pairs(plan_of(table, types, w, options, "table"), out)


def is_dated(table: Any) -> bool:
    return isinstance(table, list | tuple) and any(
        frames.is_frame(item) or getattr(item, "ndim", 0) == 2 for item in table[:1]
    )


def plan_of(table: Any, types: Any, w: Any, options: Options, argument: str) -> Plan:
    """Its values are z."""
    kind = SideBySide if is_dated(table) else LLA
    formula = kind(check_types(types), read_weights(w), True)
    return Plan(Definition(formula), options._replace(nan_policy="omit"), (table,), (argument,))


@dataclass(frozen=True)
class SideBySide(LLA):
    """Each column at each date has its own mean and variance."""

    def read(self, inputs: Tables, *_: Any) -> Tables:
        (inputs,) = inputs
        arguments = [f"table[{date}]" for date in range(len(inputs))]
        tables = [
            read_tables([X], [argument], self.types, {})[0]
            for X, argument in zip(inputs, arguments, strict=True)
        ]
        check_rows_line_up(list(map(Source.of, inputs, arguments)), tables)
        values, schema = [], []
        headers = [Header(table.names, table.shape[1], table.argument) for table in tables]
        for table, header in zip(tables, headers, strict=True):
            weights = np.ones(header.width)
            if self.w is not None:
                weights = by_position(self.w, table.names, header.width, "w")
                if not goes_by_name(self.w, tables[0].names):  # but by the first table's order
                    weights = weights[locate([headers[0]], header, by_name=False)[0]]
            values += table.values
            schema += [
                facts | {"weight": w} for facts, w in zip(table.schema, weights, strict=True)
            ]
        names = tuple(frames.label(t.names, at) for t in tables for at in range(t.shape[1]))
        shape, gaps = (tables[0].shape[0], len(values)), sum((t.has_gaps for t in tables), ())
        return (Table(values, shape, names, "table", schema, has_gaps=gaps),)

    def column_weights(self, scope: Scope) -> Floats:
        given = scope.from_rows(lambda tables: [facts["weight"] for facts in tables[0].schema])
        weights = np.array(scope.decide(given))
        return weights / power_of_two_near(weights.max(initial=0) or 1)


def check_rows_line_up(sources: Sequence[Source], tables: Sequence[Table]) -> None:
    first = sources[0]
    for source, table in zip(sources[1:], tables[1:], strict=True):
        problem = None
        have_indexes = frames.is_pandas(first.table) and frames.is_pandas(source.table)
        if table.shape[0] != tables[0].shape[0]:
            problem = f"they have {tables[0].shape[0]} and {table.shape[0]} rows"
        elif have_indexes and not first.table.index.equals(source.table.index):
            problem = "their indexes differ"
        for at, facts in enumerate(tables[0].schema):
            name = frames.label(first.names, at)
            if not problem and facts["type"] == "ignore" and name in (source.names or ()):
                assert source.names is not None
                ours, theirs = labels_in(first, at), labels_in(source, source.names.index(name))
                if ours != theirs and len(set(ours)) == len(ours) and set(ours) & set(theirs):
                    problem = f"the identifiers in column {name!r} differ"
        if problem:
            raise ValueError(
                f"The rows of {first.argument} and {source.argument} do not line up: {problem}"
            )


def labels_in(source: Source, position: int) -> list[Any]:
    """The cells of a column that could name the rows: text or whole numbers."""
    try:
        cells = read_column(source, position, position)[0]
    except ValueError:  # an ignored column may hold anything
        return []
    if isinstance(cells, Quantities) and cells.whole is not None and cells.family == "numbers":
        cells = distinct_values(cells)
    if not isinstance(cells, Labels):
        return []
    return Coded(cells.codes, cells.labels).decoded().tolist()
