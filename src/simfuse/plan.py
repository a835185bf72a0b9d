"""A measure bound to rows. Every function goes through it: read, learn, compile, run."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simfuse.engine import isa
from simfuse.engine.compiler import compile_pairs, fits_single
from simfuse.engine.driver import Program
from simfuse.engine.expression import Expr, Floats, from_stored
from simfuse.engine.schedule import Pairs, Panels
from simfuse.inputs.arrays.rows import storage_of
from simfuse.inputs.frames import Names, is_frame
from simfuse.inputs.tables import further_labels
from simfuse.inputs.tables.given_cells import given_cells, names_of
from simfuse.measures.explanation import Explanation, Weights, explain, weigh
from simfuse.measures.formula import Definition, Tables
from simfuse.measures.scope import Facts, Layout, Scope, Statement, columns_of
from simfuse.messages import warn
from simfuse.options import FLOAT32, Options

MOST_STATEMENTS = 32


class Plan:
    """`tables` are the rows, and perhaps a second table that they are compared with."""

    # Once it is frozen: what queries are read by, and the `further_labels` that this holds.
    reading: dict[str, Any] = {}  # noqa: RUF012
    further: list[list[Any]] | None = None
    # A plan that is kept has its own. The formula may drop its, and so orphan the panels.
    statements: dict[Any, list[Statement]] | None = None

    def __init__(
        self,
        definition: Definition,
        options: Options,
        inputs: Tables,
        arguments: Sequence[str] = ("X",),
        similarity: bool = False,
    ) -> None:
        formula, learnt = definition.formula, definition.learnt
        self.definition, self.options, self.similarity = definition, options, similarity
        self.traits, self.inputs, self.arguments = formula.traits, inputs, arguments
        self.panels: Panels | None = None
        self.read = formula.read(inputs, arguments, learnt, "numbers")
        self.tables = formula.join(self.read, learnt)
        formula.check(self.tables, options.nan_policy == "raise", similarity)

    def using(self, **changes: Any) -> Plan:
        """A copy that shares all its other fields."""
        plan = object.__new__(Plan)
        plan.__dict__ = self.__dict__ | changes
        return plan

    def frozen(self) -> Plan:
        """With all that it learns from its rows fixed, so that no further row changes it."""
        statement, facts = self.learn()
        definition = self.definition
        learnt = definition.formula.remember(self.tables[0], definition.learnt)
        for path, key, value, _ in statement.lessons:
            memory = learnt
            for number in path:
                memory = memory["parts"][number]
            memory[key] = facts[value]
        plan = self.using(definition=Definition(definition.formula, learnt))
        if self.reading:
            return plan
        plan.reading = learnt
        if len(self.inputs) == 1 and further_labels.has_further_labels(self.read[0]):
            read = partial(
                definition.formula.read, self.inputs, self.arguments, takes="numbers"
            )
            plan.further = further_labels.find_further_labels(learnt, read)
            plan.reading = further_labels.with_further_labels(learnt, plan.further)
            plan.read = read(plan.reading)
            plan.tables = definition.formula.join(plan.read, learnt)
        return plan

    @staticmethod
    def of_rows(
        definition: Definition, options: Options, rows: Any, further: list[list[Any]] | None
    ) -> Plan:
        """A frozen plan to be kept, from rows that a frozen plan has read."""
        plan, formula, learnt = object.__new__(Plan), definition.formula, definition.learnt
        plan.definition, plan.options, plan.similarity = definition, options, False
        plan.traits, plan.inputs, plan.arguments = formula.traits, (None,), ("X",)
        plan.panels, plan.statements, plan.further = None, {}, further
        plan.reading = further_labels.with_further_labels(learnt, further)
        plan.read = (rows,)
        plan.tables = formula.join(plan.read, learnt)
        return plan

    def with_queries(self, queries: Any, argument: str = "queries") -> Plan:
        """For a frozen plan: its rows, and these, read as they were."""
        formula, learnt = self.definition.formula, self.definition.learnt
        # Under a fit on an array, only the rows can name the columns.
        if not learnt["names"] and is_frame(self.inputs[0]):
            inputs, arguments = (self.inputs[0], queries), (self.arguments[0], argument)
            rows, queries = formula.read(inputs, arguments, learnt, "numbers")
            return self.joined(rows, queries, argument)
        return self.joined(self.read[0], self.read_queries(queries, argument), argument)

    def read_queries(self, queries: Any, argument: str = "queries") -> Any:
        formula = self.definition.formula
        return formula.read((queries,), (argument,), self.reading, "numbers")[0]

    def joined(self, rows: Any, queries: Any, argument: str = "queries") -> Plan:
        formula = self.definition.formula
        tables = formula.join((rows, queries), self.definition.learnt)
        formula.check(tables[1:], self.options.nan_policy == "raise", self.similarity)
        return self.using(arguments=(self.arguments[0], argument), tables=tables)

    def learn(
        self, is_search: bool = False, single: bool = False, scratch: Floats | None = None
    ) -> tuple[Statement, Facts]:
        """The formula's statement for these tables, and the numbers that it leaves open."""
        definition, options, facts = self.definition, self.options, Facts()
        facts.tables, facts.learnt, facts.fixed = (
            self.tables,
            definition.learnt,
            definition.fixed,
        )
        facts.options, facts.scratch, facts.stored = options, scratch, None
        layout = (
            *columns_of(self.tables, definition.learnt),
            *(options.nan_policy, options.min_overlap, options.zero_rows_are_orthogonal),
            *(single, self.similarity, is_search, isa.name),
        )
        if (statements := self.statements) is None:
            statements = definition.formula.statements
        for statement in statements.get(layout, ()):
            for bound, decided in statement.decisions:
                if facts[bound] != decided:
                    break
            else:
                break
        else:
            statement = Statement(Layout._make(layout))
            statement.score = Scope(statement, facts, statement.layout).state(
                definition.formula
            )
            if sum(map(len, list(statements.values()))) >= MOST_STATEMENTS:
                statements.clear()
                definition.fixed.clear()
            statements.setdefault(layout, []).append(statement)
        facts.score = statement.score
        if self.similarity and statement.score.similarity is None:
            raise ValueError(
                "This measure is a distance, not a similarity: add the transform "
                '"reciprocal", "exp" or "max_d", or "complement" if it is at most 1.'
            )
        for lesson in statement.lessons:
            facts[lesson.value]
        return statement, facts

    def pairs(self, scratch: Floats | None = None) -> Pairs:
        """The pairs of the first table with the second, or else among its own rows.

        If learning takes a pass over them, it may fill the new result `scratch`. The program
        then finishes those values in place.
        """
        (program,), facts = self.ready(("results",), False, scratch)
        return Pairs(program, facts, *self.tables)

    def ready(
        self, roles: tuple[str, ...], is_search: bool, scratch: Floats | None
    ) -> tuple[list[Program], Facts]:
        """As `compile`, but kept for later calls where no row has a say in it."""
        tables, definition, first = self.tables, self.definition, self.tables[0]
        columns = storage_of(tables), first.shape[1], first.names
        key = (columns, self.options, self.similarity, isa.name, roles, is_search)
        if (ready := definition.ready.get(key)) is None:
            _, facts = ready = self.compile(roles, is_search, scratch)
            if all(bound.is_fixed for bound in facts):  # nothing has looked at the rows
                facts.tables, facts.scratch = (), None
                if len(definition.ready) >= MOST_STATEMENTS:
                    definition.ready.clear()
                definition.ready[key] = ready
        return ready

    def search(self, *roles: str) -> list[Any]:
        """For each role, the queries' pairs with the rows; None if it has no such role."""
        programs, facts = self.ready(roles, True, None)
        rows, queries, own = self.tables[0], self.tables[-1], None
        if len(self.tables) == 1 and not self.traits.is_symmetric:  # each row has its own turn
            own = np.arange(rows.shape[0])
        right = rows if len(self.tables) == 2 or own is not None else None
        return [p and Pairs(p, facts, queries, right, self.panels, own) for p in programs]

    def compile(
        self, roles: tuple[str, ...], is_search: bool, scratch: Floats | None
    ) -> tuple[list[Program], Facts]:
        single_result = self.options.dtype == FLOAT32
        single = single_result and all(table.storage == "float32" for table in self.tables)
        for is_single in (
            (True, False) if single and not self.traits.needs_float64 else (False,)
        ):
            statement, facts = self.learn(is_search, is_single, scratch)
            key = (roles, single_result, facts.stored)
            if (programs := statement.programs.get(key)) is None:
                values = (expression_for(role, statement, single_result) for role in roles)
                programs = statement.programs[key] = [
                    value and compile_pairs(from_stored(value, facts.stored), is_single)
                    for value in values
                ]
            if not is_single or all(facts[fits_single(p)] for p in programs if p):
                return programs, facts
        raise AssertionError("float64 holds every program")

    def count_cells(self) -> NDArray[np.intp]:
        """Those of each row, if the measure `has_thin_rows`."""
        return self.definition.formula.count_cells(self.tables[0])

    def explain(self) -> Explanation:
        for table, argument in zip(self.tables, self.arguments, strict=True):
            if table.shape[0] != 1:
                raise ValueError(f"{argument} must be one row, not {table.shape[0]}")
        statement, facts = self.learn()
        if learnt := statement.depends_on:
            warn(
                f"This measure learns its {learnt[0]} from the data, and has only these two "
                "rows. To explain a pair of a table X, use measure.fit(X).explain(x, y).",
            )
        if self.traits.has_similarity:
            with_similarity = self.using(similarity=True).learn()
            if with_similarity[0].depends_on == learnt:
                statement, facts = with_similarity
        x, y = self.given_rows(statement.layout.names)
        with np.errstate(all="ignore"):
            return explain(statement.score, statement.layout.labels, x, y, facts)[0]

    def given_rows(self, names: Names | None) -> Iterator[tuple[Any, ...]]:
        """The cells of each input of one row, lined up as the measure has them."""
        is_matrix, by_name = self.traits.reads_matrix, names is not None
        names = names or names_of(self.inputs[0])  # a fit on an array has none
        for row, table in zip(self.inputs, self.tables, strict=True):
            own = table.names if is_matrix and not table.schema else names
            yield given_cells(row, own, by_name, is_matrix)

    def implied_weights(self, dispersion: str | None, shares: bool | None) -> Weights:
        if self.tables[0].shape[0] < 2:
            raise ValueError("X must have at least 2 rows")
        statement, facts = self.learn()
        with np.errstate(all="ignore"):
            return weigh(statement.score, statement.layout.labels, dispersion, shares, facts)


def search_plan(
    definition: Definition, options: Options, X: Any, queries: Any, similarity: bool = False
) -> Plan:
    """Whatever it learns comes from `X` alone."""
    if queries is None:
        return Plan(definition, options, (X,), ("X",), similarity)
    if not definition.formula.traits.learns_for(similarity):
        return Plan(definition, options, (X, queries), ("X", "queries"), similarity)
    return Plan(definition, options, (X,), ("X",), similarity).frozen().with_queries(queries)


def expression_for(role: str, statement: Statement, single_result: bool) -> Expr | None:
    """The "results", or the "values" of which a search keeps the least; "keys" to rank by where
    those saturate; or "hints", from ahead of a user's step."""
    score = statement.score
    if role in ("keys", "hints"):
        has = "hints" if score.before_users else "keys" if score.log_similarity else None
        return score.key(single_result) if role == has else None
    if not statement.layout.wants_similarity:
        return score.distance
    return -score.similarity if role == "values" else score.similarity
