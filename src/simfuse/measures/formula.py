"""What every kind of measure provides: a way to read its input, and a score."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from simfuse.engine.expression import Expr, Floats, Value
from simfuse.inputs.domains import COMPLETE
from simfuse.inputs.rows import align, read_rows, stack
from simfuse.inputs.statistics import dispersion
from simfuse.measures.aggregates import SUM, Aggregation
from simfuse.measures.columns import input_columns
from simfuse.measures.scope import Missing, Scope


class Terms(NamedTuple):
    """The comparison and the weight of each of `count` attributes."""

    comparison: Expr
    weight: Value | Floats
    count: int
    positions: Any = None


@dataclass(slots=True)
class Breakdown:
    """`total` = aggregate(terms), for explanations."""

    terms: Sequence[Terms]
    total: Expr
    meaning: str  # of the total
    aggregate: Aggregation = SUM
    of_closenesses: bool = False
    # How much larger each column's comparisons are for its dispersion of this kind.
    spread: Callable[[str | None], Floats] | None = None
    parts: Sequence[tuple[Score, Sequence[int]]] = ()  # with the positions of their columns


@dataclass(slots=True)
class Score:
    distance: Expr
    # Both on demand: the similarity may need a pass over the pairs.
    similarity: Callable[[], Expr] | None
    breakdown: Callable[[], Breakdown]
    signed: bool = False  # the similarity lies in [-1, 1]
    shortfall: Callable[[], Expr] | None = None  # 1 - similarity, if that is not the distance

    def one_minus_similarity(self) -> Expr:
        return self.distance if self.shortfall is None else self.shortfall()


class Request(NamedTuple):
    """What a call asks of a measure."""

    inputs: Sequence[Any]
    arguments: Sequence[str]  # their names, for messages
    missing: Missing = Missing()
    similarity: bool = False


class Formula:
    """By default, one that reads a numeric matrix."""

    casts = False  # see `read_rows`
    reads_matrix = True

    def read(self, request: Request, learnt: dict[str, Any]) -> tuple[Any, ...]:
        """Checks the input, and lines up its columns with each other and with a fit's."""
        inputs, arguments = request.inputs, request.arguments
        first = read_rows(inputs[0], arguments[0], self.casts)
        if learnt:
            first = align(first, learnt["names"], learnt["count"], "the fitted measure", True)
        tables: tuple[Any, ...] = (first,)
        if len(inputs) == 2:
            names = learnt.get("names") or first.names
            second = read_rows(inputs[1], arguments[1], self.casts)
            tables += (align(second, names, first.shape[1], arguments[0], bool(learnt)),)
        if request.missing.nan_policy == "raise":
            for rows in tables:
                COMPLETE.check(rows, 'nan_policy="raise"')
        return tables

    def score(self, scope: Scope) -> Score:
        raise NotImplementedError

    def steps(self) -> tuple[str, str, str]:
        """Compare, aggregate and transform, in words."""
        raise NotImplementedError

    def describe(self, learnt: dict[str, Any]) -> str:
        """What follows the word "fitted" when a measure is printed."""
        return f" on {learnt['count']} columns"


def spread_of(
    scope: Scope, degree: float, scale: Floats | None = None, default: Any = None
) -> Callable[[str | None], Floats] | None:
    """For comparisons that grow as (a column's dispersion / its scale)^degree."""

    def spread(kind: str | None) -> Floats:
        kind = kind or (default if isinstance(default, str) else "std")
        sizes = np.nan_to_num(
            dispersion(stack(scope.tables), kind) / (1 if scale is None else scale)
        )
        return (
            (sizes / (sizes.max(initial=0) or 1)) ** degree
            if sizes.any()
            else np.ones(len(sizes))
        )

    return spread if degree else None


def require_overlap(score: Score, scope: Scope) -> Score:
    """Under "omit", NaN for the pairs that share too few of the input's columns."""
    if not scope.omit:
        return score
    columns, least = input_columns(scope), scope.missing.min_overlap
    attributes, similarity = columns.attributes(columns.x, None), score.similarity
    return replace(
        score,
        distance=attributes.require_overlap(score.distance, least),
        similarity=similarity and (lambda: attributes.require_overlap(similarity(), least)),
    )


def refuse_omit(scope: Scope, name: str) -> None:
    if scope.omit:
        raise ValueError(
            f'{name} has no form for nan_policy="omit": it needs every column. '
            "Drop or fill the missing cells."
        )
