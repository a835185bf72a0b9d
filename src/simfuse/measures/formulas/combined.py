"""An aggregate of other measures' similarities, each on its own columns."""

from __future__ import annotations

import functools
import operator
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from simfuse.engine import functions as fn
from simfuse.engine.bound import derive
from simfuse.inputs.arrays.domains import FINITE
from simfuse.inputs.frames import Names
from simfuse.inputs.matching import locate, reference_of
from simfuse.inputs.tables.column_types import choose_columns
from simfuse.inputs.tables.selection import Source
from simfuse.measures.bundle import Bundle
from simfuse.measures.formula import Formula, Labels, Learnt, Tables, Takes, Traits
from simfuse.measures.formulas.composed import compose
from simfuse.measures.scope import Scope
from simfuse.measures.score import Score
from simfuse.measures.steps.aggregate import Aggregation
from simfuse.measures.terms.groups import Group, Groups


class Part(NamedTuple):
    columns: Any
    formula: Formula
    learnt: Learnt  # if the part was fitted on its own


@dataclass(frozen=True)
class Combination(Formula):
    parts: Sequence[Part]
    aggregate: Aggregation
    w: Any = None

    def __post_init__(self) -> None:
        for number, part in enumerate(self.parts):
            if not part.formula.traits.has_range:
                raise ValueError(
                    f"Combine needs similarities of at most 1, but that of part {number} has "
                    'no range. For the inner product of unit rows, use "cosine".'
                )

    @functools.cached_property
    def traits(self) -> Traits:
        is_symmetric = all(part.formula.traits.is_symmetric for part in self.parts)
        is_directed = any(part.formula.traits.is_directed for part in self.parts)
        return Traits("parts", is_symmetric, learns="both", is_directed=is_directed)

    @functools.cached_property
    def depth(self) -> int:
        return 1 + max(getattr(part.formula, "depth", 0) for part in self.parts)

    @functools.cached_property
    def size(self) -> int:
        """The measures at its leaves, each as often as it is used."""
        return sum(getattr(part.formula, "size", 1) for part in self.parts)

    def steps(self) -> tuple[str, str, str]:
        return f"{len(self.parts)} measures", repr(self.aggregate), "none"

    def memories(self, learnt: Learnt) -> list[tuple[Formula, Learnt]]:
        """Each part's formula, and what a fit of the whole or else of the part has frozen."""
        return [
            (part.formula, learnt["parts"][number] if learnt else part.learnt)
            for number, part in enumerate(self.parts)
        ]

    def read(self, inputs: Tables, arguments: Labels, learnt: Learnt, takes: Takes) -> Tables:
        sources = list(map(Source.of, inputs, arguments))
        headers = [source.header for source in sources]
        names, count, _ = reference = reference_of(headers[0], learnt)
        positions = learnt.get("positions") or [
            choose_columns(part.columns, sources) for part in self.parts
        ]
        by_part = []
        for number, (formula, known) in enumerate(self.memories(learnt)):
            found = locate(headers, reference, by_name=True, used=positions[number], spare=None)
            own = names and tuple(names[at] for at in positions[number])
            selected = tuple(map(Source.select, sources, found, [own] * len(sources)))
            labels = [f"{argument} (part {number})" for argument in arguments]
            by_part.append(formula.read(selected, labels, known, "ordered"))
        return tuple(
            Bundle(parts, (parts[0].shape[0], count), names, positions)
            for parts in zip(*by_part, strict=True)
        )

    def join(self, tables: Tables, learnt: Learnt) -> Tables:
        by_part = [
            formula.join(tuple(table.parts[number] for table in tables), known)
            for number, (formula, known) in enumerate(self.memories(learnt))
        ]
        sides = zip(tables, zip(*by_part, strict=True), strict=True)
        # A table that is kept with its panels is known by its identity.
        return tuple(
            table if all(map(operator.is_, parts, table.parts)) else table._replace(parts=parts)
            for table, parts in sides
        )

    def check(self, tables: Tables, needs_every_cell: bool, similarity: bool) -> None:
        for number, part in enumerate(self.parts):
            own = tuple(table.parts[number] for table in tables)
            part.formula.check(own, needs_every_cell, True)
            for rows in own if part.formula.traits.reads_matrix else ():
                FINITE.check(rows, "Combine")

    def remember(self, table: Any, learnt: Learnt) -> Learnt:
        memories = zip(self.memories(learnt), table.parts, strict=True)
        parts = [formula.remember(rows, known) for (formula, known), rows in memories]
        return super().remember(table, learnt) | {"positions": table.positions, "parts": parts}

    def score(self, scope: Scope) -> Score:
        positions = scope.decide(scope.from_rows(lambda tables: tables[0].positions))
        groups, parts = [], []
        for number, part in enumerate(self.parts):
            inner = scope.part(number, part.learnt)
            score = inner.state(part.formula)
            groups.append(self.group(number, score, scope))
            parts.append((score, columns_of(inner, positions[number], scope.names)))
        scope.treat(scope.nan_policy, 1)  # the parts have counted the overlap
        whole = compose(Groups(groups, self.w), True, self.aggregate, (), scope)
        # A part on one column has nothing to share out.
        add_up = all(score.addends or is_one(columns) for score, columns in parts)
        addends = whole.addends if add_up else None
        whole.addends = addends and addends._replace(parts=parts)
        return whole.explained(parts=parts)

    def check_shortfall(self, most: float, number: int) -> None:
        if most > 1 + 1e-12:
            raise ValueError(
                f"{self.aggregate!r} needs similarities in [0, 1], but part {number} gives "
                f"{1 - most:g}. Give it a transform, such as lambda d: 1 - d / 2."
            )

    def group(self, number: int, score: Score, scope: Scope) -> Group:
        assert score.similarity is not None
        similarity, signed = score.similarity, score.signed
        shortfall = score.shortfall or score.distance
        unclipped = shortfall if score.overshoots else None
        if signed and self.aggregate.needs_non_negative:
            most = scope.from_pairs(lambda found: found.largest, shortfall)
            most = scope.learn(f"shortfall {number}", most, None)
            scope.decide(derive(self.check_shortfall, most, number))
        if (signed or score.overshoots) and self.aggregate.needs_non_negative:
            similarity, shortfall = fn.at_least(similarity, 0), fn.at_most(shortfall, 1)
            signed = False
        present = fn.present(similarity, similarity) if scope.omit else None
        return Group(
            shortfall,
            1,
            np.array([number]),
            present=present,
            closeness=similarity,
            far_log=score.log_similarity,
            unclipped=unclipped,
            signed=signed,
        )


def is_one(columns: Sequence[int]) -> bool:
    return all(at == columns[0] for at in columns)


def columns_of(part: Scope, positions: Sequence[int], names: Names | None) -> Any:
    """The table's column for each of the part's, which may have reordered or unfolded them."""
    by_name = {names[at]: at for at in positions} if names else {}
    if part.names and len(by_name) == len(positions) and by_name.keys() == set(part.names):
        return [by_name[name] for name in part.names]
    repeats = part.count // len(positions)
    return positions if repeats == 1 else list(positions) * repeats
