"""What a formula sees while it states its score: the layout of the columns, but no cell.

Whatever depends on cells is a `Bound`. Where the form of the score depends on one, the
formula says so with `decide`, and its statement then holds only for jobs that agree.
"""

from __future__ import annotations

import copy
import functools
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from simfuse.engine.bound import Bindings, Bound, derive
from simfuse.engine.compiler import compile_attributes, compile_pairs
from simfuse.engine.contract import Preparation
from simfuse.engine.expression import Constant, Expr, Floats, Operand
from simfuse.engine.schedule import Pairs
from simfuse.engine.sinks.moments import Moments, moments
from simfuse.inputs.arrays.compressed import dense_rows
from simfuse.inputs.arrays.rows import SPARSE_STORAGES, leading_rows, storage_of
from simfuse.inputs.arrays.statistics import power_of_two_near
from simfuse.inputs.frames import Names
from simfuse.measures.parameters import by_position
from simfuse.options import Options


class Layout(NamedTuple):
    """All that a statement depends on, beside what it has decided."""

    storage: str
    width: int
    names: Names | None
    frozen: tuple[str, ...]  # the keys of what `fit` has learnt
    nan_policy: str
    min_overlap: int | None
    zero_rows_are_orthogonal: bool
    single: bool  # float32 arithmetic
    wants_similarity: bool
    is_search: bool
    isa: str

    @property
    def labels(self) -> Sequence[Hashable]:
        return self.names or range(self.width)


class Lesson(NamedTuple):
    path: tuple[int, ...]  # through the parts of a Combine
    key: str
    value: Bound
    what: str | None  # for a message, if scores depend on it by more than rounding


class Statement:
    """A formula's score for one layout, and its programs. It holds no rows."""

    score: Any

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.decisions: list[tuple[Bound, Any]] = []
        self.lessons: list[Lesson] = []  # what is learnt from the rows, in order
        self.programs: dict[Any, Any] = {}

    @property
    def depends_on(self) -> list[str]:
        return [lesson.what for lesson in self.lessons if lesson.what]


class Facts(Bindings):
    """The bindings of one call."""

    __slots__ = ("learnt", "options", "score", "scratch", "stored", "tables")
    tables: tuple[Any, ...]
    learnt: dict[str, Any]
    options: Options
    score: Any
    # A new result, in which a pass that learns from the pairs leaves the values `stored`.
    scratch: Floats | None
    stored: Expr | None

    def pairs(self, program: Any, is_directed: bool) -> Pairs:
        """Those of the call. Within one table a directed measure has both directions."""
        tables = (self.tables[0], self.tables[-1]) if is_directed else self.tables
        return Pairs(program, self, *tables)

    def mean_over_pairs(self, term: Expr, count: int = 1, whole_rows: bool = True) -> Floats:
        """For each attribute. With `whole_rows`, a cell that propagates leaves its row out."""
        if isinstance(term, Constant):
            return np.broadcast_to(self.of(term.value), count)
        pairs = self.pairs(compile_attributes(term, count, whole_rows), self.score.is_directed)
        found = np.reshape(moments(pairs, self.options, count), (-1, 5))
        if len(self.tables) == 1 and self.score.is_directed:  # a row with itself is no pair
            rows = np.arange(self.tables[0].shape[0] + 1)
            diagonal = pairs._replace(starts=rows, candidates=rows[:-1])
            found = found - moments(diagonal, self.options, count)
        number, total, _, infinite, _ = found.T
        return np.where(number > 0, total / number, np.where(infinite, np.inf, np.nan))


class Scope:
    facts: Facts  # only until the statement stands
    is_directed: bool  # the formula that is being stated

    def __init__(
        self,
        statement: Statement,
        facts: Facts,
        layout: Layout,
        path: tuple[int, ...] = (),
        recall: Callable[[Facts], dict[str, Any]] = lambda facts: facts.learnt,
    ) -> None:
        """`recall` gives what is frozen for this formula, which may be one part of several."""
        self.statement, self.facts, self.layout = statement, facts, layout
        self.path, self.recall = path, recall
        self.count, self.names, self.frozen = layout.width, layout.names, bool(layout.frozen)
        # Whether rows may lie beyond a learnt range, and must not be clipped to it.
        self.extrapolates = self.frozen and layout.is_search
        self.limits: np.finfo[Any] = np.finfo(np.float32 if layout.single else np.float64)
        self.needs_weight = True  # SciPy's metrics have a value for weights that are all 0
        self.treat(layout.nan_policy, layout.min_overlap or 1)
        self.cache: dict[str, Any] = {}  # pieces of the formula that several steps use
        self.is_sparse, self.full_count = layout.storage in SPARSE_STORAGES, 0
        if layout.storage in ("split", "gapped"):
            self.leading = self.from_rows(leading_rows, layout.is_search)
            self.full_columns = derive(lambda rows: rows.full_columns, self.leading)
            self.full_count = self.decide(derive(len, self.full_columns))

    def state(self, formula: Any) -> Any:
        self.is_directed = formula.traits.is_directed
        try:
            score = formula.score(self)
            score.is_directed = self.is_directed
            return score
        finally:
            del self.facts

    def part(self, number: int, learnt: dict[str, Any]) -> Scope:
        """`learnt` is the part's own, which holds unless the whole is fitted."""
        outer, path = self.recall, (*self.path, number)

        def recall(facts: Facts) -> dict[str, Any]:
            return whole["parts"][number] if (whole := outer(facts)) else learnt

        found = Bound(lambda facts: columns_of(tables_at(facts, path), recall(facts)), False)
        layout = Layout._make((*self.decide(found), *self.layout[4:]))
        layout = layout._replace(min_overlap=self.min_overlap, wants_similarity=True)
        return Scope(self.statement, self.facts, layout, path, recall)

    def piece(self, number: int) -> Scope:
        """For the columns in one part of this formula's own tables. It learns nothing."""
        path = (*self.path, number)
        found = Bound(lambda facts: columns_of(tables_at(facts, path), {}), False)
        layout = Layout._make((*self.decide(found), *self.layout[4:]))
        piece = Scope(self.statement, self.facts, layout, path)
        piece.treat(self.nan_policy, self.min_overlap)
        del piece.facts
        return piece

    def treat(self, nan_policy: str, min_overlap: int) -> None:
        # These hold no missing cell, so unless the overlap is too small "omit" changes nothing.
        is_complete = self.layout.storage in ("bits", "sparse", "split")
        is_complete &= min_overlap <= self.count
        self.nan_policy, self.min_overlap = nan_policy, min_overlap
        self.omit = nan_policy == "omit" and not is_complete
        self.spreads_gaps = not self.omit

    def for_complete_pairs(self) -> Scope:
        """For a value that may be anything where a row lacks a cell."""
        complete = copy.copy(self)
        complete.omit, complete.spreads_gaps, complete.cache = False, False, {}
        return complete

    def refuse_omit(self, name: str) -> None:
        if self.nan_policy == "omit":
            raise ValueError(
                f'{name} has no form for nan_policy="omit": it needs every column. '
                "Drop or fill the missing cells."
            )

    def from_rows(self, function: Callable[..., Any], *arguments: Any) -> Bound:
        """function(the tables of the call, *arguments)."""
        path = self.path
        return Bound(
            lambda facts: function(
                tables_at(facts, path) if path else facts.tables, *map(facts.of, arguments)
            ),
            is_fixed=False,
        )

    def from_pairs(self, function: Callable[[Moments], Any], value: Expr) -> Bound:
        """function(the moments of `value` over the pairs that the call covers)."""
        program = functools.cache(lambda: compile_pairs(value, single=False))
        is_directed = self.is_directed

        def compute(facts: Facts) -> Any:
            out, facts.scratch = facts.scratch, None  # a pass that this one needs gets none
            (found,) = moments(facts.pairs(program(), is_directed), facts.options, 1, out)
            facts.scratch, facts.stored = out, None if out is None else value
            return function(found)

        return Bound(compute, is_fixed=False)

    def learn(self, key: str, value: Bound, what: str | None = "") -> Bound:
        """What `fit` froze under this key, or else `value`. For `what`, see `Lesson`."""
        if key in self.layout.frozen:
            recall = self.recall
            return Bound(lambda facts: recall(facts)[key], True, value.is_table)
        self.statement.lessons.append(
            Lesson(self.path, key, value, key if what == "" else what)
        )
        return value

    def decide(self, value: Any) -> Any:
        """Its value in this call, which others must share. It may be a check that raises."""
        if not isinstance(value, Bound):
            return value
        self.statement.decisions.append((value, self.facts[value]))
        return self.facts[value]

    def has_risk(self, risk: Any) -> bool:
        """As `decide`. What is stated later, for a repair or an explanation, assumes it has."""
        return self.decide(risk) if hasattr(self, "facts") else True

    def operand(
        self,
        convert: Any = None,
        preparation: int = Preparation.AS_IS,
        weights: Floats | None = None,
        columns: int | None = None,
    ) -> Operand:
        """The table's values, or what `convert`, which may be bound, makes of them."""
        read = functools.partial(read_values, self.path, convert)
        count = self.count if columns is None else columns
        is_lazy = self.is_sparse or self.layout.storage in ("bits", "blocks")
        return Operand(count, read, preparation, weights, self.spreads_gaps, is_lazy)

    def whole_operand(self, convert: Any, columns: int, **details: Any) -> Operand:
        """What `convert` makes of compressed rows, all at once."""
        return Operand(columns, functools.partial(read_values, self.path, convert), **details)

    def per_column(self, values: Any, argument: str) -> Floats:
        return by_position(values, self.names, self.count, argument)

    def weights(self, w: Any, relative: bool = False) -> Floats | None:
        """`relative`: only their ratios matter, so they are brought near 1, exactly."""
        if w is None:
            return None
        weights = self.per_column(w, "w")
        heaviest = weights.max(initial=0)
        if not relative or 2.0**-20 < heaviest < 2.0**20:
            return weights
        return weights / (power_of_two_near(heaviest) if heaviest < np.inf else np.nan)


def columns_of(tables: tuple[Any, ...], learnt: dict[str, Any]) -> tuple[Any, ...]:
    """The first four fields of a Layout."""
    first = tables[0]
    return storage_of(tables), first.shape[1], learnt.get("names") or first.names, tuple(learnt)


def part_at(table: Any, path: tuple[int, ...]) -> Any:
    for number in path:
        table = table.parts[number]
    return table


def tables_at(facts: Facts, path: tuple[int, ...]) -> tuple[Any, ...]:
    return tuple(part_at(table, path) for table in facts.tables)


def read_values(
    path: tuple[int, ...], convert: Any, facts: Facts, table: Any, rows: Any = None
) -> Any:
    values = (part_at(table, path) if path else table).values
    if rows is not None:
        values = dense_rows(values, rows)
    if convert is None:
        return values
    with np.errstate(all="ignore"):
        return facts.of(convert)(values)


def bind(function: Callable[..., Any], *arguments: Any) -> Any:
    """`functools.partial`, for arguments that may be bound."""
    return derive(functools.partial, function, *arguments)
