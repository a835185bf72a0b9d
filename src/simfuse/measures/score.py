"""What a formula states about a pair of rows."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from simfuse.engine import functions as fn
from simfuse.engine.bound import derive, item
from simfuse.engine.expression import Constant, Expr, Floats, Table, Value, as_expr, rebuild
from simfuse.inputs.arrays.statistics import dispersions
from simfuse.measures.scope import Scope
from simfuse.measures.steps.aggregate import SUM, Aggregation
from simfuse.measures.terms.columns import Columns, input_columns
from simfuse.measures.terms.groups import Groups


@dataclass(slots=True)
class Terms:
    """The comparison and the weight of each of `count` attributes."""

    comparison: Expr
    weight: Value | Table
    count: int
    positions: Any = None


@dataclass(slots=True)
class Breakdown:
    """`total` = aggregate(terms), for explanations."""

    terms: Sequence[Terms]
    total: Expr
    meaning: Any  # of the total, in words; it may be bound
    aggregate: Aggregation = SUM
    of_closenesses: bool = False
    # How much larger each column's comparisons are for its dispersion of this kind.
    spread: Callable[[str | None], Table] | None = None
    # For all columns or each: no such law is known, so the comparisons' mean size stands in.
    by_size: Any = False
    parts: Sequence[tuple[Score, Sequence[int]]] = ()  # with the positions of their columns


class Addends(NamedTuple):
    """`total` is the sum of weight * comparison, where each comparison is a separation."""

    terms: Callable[[], Sequence[Terms]]
    total: Expr
    # The distance is unit() * their weighted sum, if only the missing cells decide that factor.
    attributes: Groups | None = None
    unit: Callable[[], Expr] | None = None
    parts: Sequence[tuple[Score, Sequence[int]]] = ()  # one for each of the terms

    @classmethod
    def of(cls, separation: Expr, weights: Floats | None, columns: Columns) -> Addends:
        """For a weighted sum over the columns that both rows have."""
        weight = Constant(1.0 if weights is None else weights) * (columns.present or 1)
        terms = [Terms(separation, weight, columns.count)]
        return cls(lambda: terms, columns.sum(separation, weights))


class Overlap(NamedTuple):
    """The distance falls as a key rises, which follows from the columns that two rows share.

    With a the sum of their products, and X and Y each row's a with itself, the key is a for
    the form "sum"; a / sqrt(X Y) for "cosine"; a / (u X + v Y) for "ratio", on values >= 0;
    and a - (u X + v Y) for "gap".
    """

    form: str
    least: Callable[[float], Any]  # the key at a distance
    of: Expr | None = None  # that distance: a Score that has since got another has no overlap
    is_min: bool = False  # a sums the minima instead, of values >= 0
    shares: tuple[float, float] = (1, 1)  # u and v
    cells: str = "values"  # or their "truth"; or it holds only for "ones"

    @classmethod
    def ratio(cls, is_min: bool, u: float, v: float, of: Expr | None = None) -> Overlap:
        """For the similarity a / (a + u (X - a) + v (Y - a))."""

        def least(distance: float) -> float:
            similarity = max(1 - distance, 0)
            return similarity / (distance + (u + v) * similarity)

        return cls("ratio", least, of, is_min, (u, v))


@dataclass(slots=True)
class Score:
    distance: Expr
    breakdown: Callable[[], Breakdown]
    similarity: Expr | None = None
    signed: bool = False  # the similarity lies in [-1, 1]
    shortfall: Expr | None = None  # 1 - similarity in closed form, if that is not the distance
    is_unchecked: bool = False  # a user's function went into the distance
    overshoots: bool = False  # nothing has clipped the rows beyond a learnt range
    log_similarity: Callable[[], Expr] | None = None  # if the distance can saturate at 1
    far: Expr | None = None  # what orders such pairs more cheaply than that logarithm
    underflows: Expr | None = None  # 1 where the distance has saturated at 0, and `far` is < -1
    embedding: Any = None  # which may be bound; with a `shortfall`, it is of that
    overlap: Overlap | None = None
    offset: float | None = 1  # distance + similarity, if that is constant
    before_users: Callable[[bool], Expr] | None = None  # the key ahead of a user's transform
    is_directed: bool = False  # as its formula is
    addends: Addends | None = None  # of a sum or mean; with a `shortfall`, they are of that

    def key(self, single_result: bool) -> Expr:
        """What a search ranks by: the distance or, if it saturates, a number beyond [0, 1)."""
        if self.before_users is not None:
            return self.before_users(single_result)
        if self.log_similarity is None:
            return self.distance
        # Half the digits of the similarity are lost by then.
        saturated = self.distance > 1 - 2.0 ** (-10 if single_result else -26)
        saturated = saturated + self.underflows if self.underflows else saturated
        return fn.where(saturated, 1 + (self.far or -self.log_similarity()), self.distance)

    def explained(self, **details: Any) -> Score:
        """With these fields of its breakdown changed."""
        return replace(self, breakdown=lambda: replace(self.breakdown(), **details))


def require_overlap(score: Score, scope: Scope, weights: Floats | None = None) -> Score:
    """Under "omit", NaN for the pairs that share too few of the input's columns."""
    if not scope.omit:
        return score
    columns = input_columns(scope)
    groups = columns.groups(columns.x, weights)
    distance, similarity = (
        value and groups.require_overlap(value, scope.min_overlap, scope.needs_weight)
        for value in (score.distance, score.similarity)
    )
    return replace(score, distance=distance or score.distance, similarity=similarity)


def as_single(term: Value | Table) -> Expr:
    """The term of a group of one attribute, as a plain value of the pair."""

    def swap(node: Expr) -> Expr | None:
        if isinstance(node, Constant) and node.varies:
            return Constant(item(node.value, 0, is_table=False))
        return None

    return rebuild(as_expr(term), swap)


def spread_of(scope: Scope, degree: float, scale: Any = 1) -> Callable[[str | None], Table]:
    """For comparisons that grow as (a column's dispersion / its scale)^degree."""
    return lambda kind: derive(
        relative_powers, scope.from_rows(dispersions, kind or "std"), scale, degree
    )


def relative_powers(sizes: Floats, scale: Any, degrees: Any) -> Floats:
    """(sizes / scale)^degrees over the greatest, without overflow. A NaN degree gives 0."""
    logs = np.log2(np.maximum(np.nan_to_num(sizes / scale), 5e-324)) * degrees
    return np.nan_to_num(np.exp2(logs - np.fmax.reduce(logs, initial=-np.inf)))
