"""An aggregate of other measures' similarities, each on its own columns."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from simfuse.engine import functions as fn
from simfuse.inputs.frames import Names
from simfuse.inputs.selection import Source
from simfuse.inputs.table import choose_columns
from simfuse.measures.aggregates import Aggregation
from simfuse.measures.composition import compose
from simfuse.measures.formula import Formula, Request, Score
from simfuse.measures.groups import Attributes, Group
from simfuse.measures.scope import Missing, Scope


class Part(NamedTuple):
    columns: Any
    formula: Formula
    learnt: dict[str, Any]  # if the part was fitted on its own


class Bundle(NamedTuple):
    """A table, as each part has read its columns."""

    parts: tuple[Any, ...]
    shape: tuple[int, int]
    names: Names | None
    positions: list[list[int]]
    storage: str = "parts"
    schema: None = None


@dataclass(frozen=True)
class Combination(Formula):
    parts: Sequence[Part]
    aggregate: Aggregation
    w: Any = None
    reads_matrix = False

    @functools.cached_property
    def depth(self) -> int:
        return 1 + max(getattr(part.formula, "depth", 0) for part in self.parts)

    @functools.cached_property
    def size(self) -> int:
        """The measures at its leaves, each as often as it is used."""
        return sum(getattr(part.formula, "size", 1) for part in self.parts)

    def steps(self) -> tuple[str, str, str]:
        return f"{len(self.parts)} measures", repr(self.aggregate), "none"

    def read(self, request: Request, learnt: dict[str, Any]) -> tuple[Any, ...]:
        sources = list(map(Source.of, request.inputs, request.arguments))
        if learnt:
            names, count, positions = learnt["names"], learnt["count"], learnt["positions"]
            reference = "the fitted measure"
        else:
            names, count, reference = sources[0].names, sources[0].count, sources[0].argument
            positions = [choose_columns(part.columns, sources) for part in self.parts]
        by_part = []
        for number, (part, chosen) in enumerate(zip(self.parts, positions, strict=True)):
            inputs = [source.select(chosen, names, count, reference) for source in sources]
            arguments = [f"{argument} (part {number})" for argument in request.arguments]
            known = learnt["parts"][number] if learnt else part.learnt
            by_part.append(
                part.formula.read(
                    Request(inputs, arguments, request.missing, True, True), known
                )
            )
        return tuple(
            Bundle(parts, (parts[0].shape[0], count), names, positions)
            for parts in zip(*by_part, strict=True)
        )

    def score(self, scope: Scope) -> Score:
        positions = scope.learn("positions", lambda: scope.tables[0].positions, matters=False)
        memories = scope.learn(
            "parts", lambda: [dict(part.learnt) for part in self.parts], matters=False
        )
        memories = scope.learnt["parts"] = [dict(memory) for memory in memories]
        scores = []
        for number, (part, memory) in enumerate(zip(self.parts, memories, strict=True)):
            frozen = scope.frozen or bool(part.learnt)
            inner = Scope(scope.session, memory, scope.missing, frozen, locate(scope, number))
            scores.append(part.formula.score(inner))
            inner.remember_columns()
        groups = [self.group(number, score, scope) for number, score in enumerate(scores)]
        scope.treat(Missing(scope.missing.nan_policy))  # the parts have counted the overlap
        score = compose(Attributes(groups, self.w), True, self.aggregate, (), scope)
        parts = list(zip(scores, positions, strict=True))
        return replace(score, breakdown=lambda: replace(score.breakdown(), parts=parts))

    def group(self, number: int, score: Score, scope: Scope) -> Group:
        assert score.similarity is not None
        similarity, shortfall, signed = (
            score.similarity(),
            score.one_minus_similarity(),
            score.signed,
        )
        if signed and self.aggregate.needs_non_negative:
            most = scope.learn(
                f"shortfall {number}",
                lambda: float(scope.moments(shortfall).largest[0]),
                matters=False,
            )
            if most > 1 + 1e-12:
                raise ValueError(
                    f"{self.aggregate!r} needs similarities in [0, 1], but part {number} gives "
                    f"{1 - most:g}. Give it a transform, such as lambda d: 1 - d / 2."
                )
            similarity, shortfall = fn.at_least(similarity, 0), fn.at_most(shortfall, 1)
            signed = False
        present = fn.present(similarity, similarity) if scope.omit else None
        return Group(
            shortfall,
            1,
            np.array([number]),
            present=present,
            closeness=similarity,
            signed=signed,
        )


def locate(scope: Scope, number: int) -> Callable[[Any], Any]:
    outer = scope.locate
    return lambda table: (table if outer is None else outer(table)).parts[number]
