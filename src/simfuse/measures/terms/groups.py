"""Groups that one comparison covers, and the folds that aggregates are made of."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from simfuse.engine import functions as fn
from simfuse.engine.bound import derive, item
from simfuse.engine.compiler import COMBINERS, identity
from simfuse.engine.contract import Aggregate
from simfuse.engine.expression import Apply, Constant, Expr, Floats, Fold, Table, Value, as_expr


@dataclass(slots=True)
class Group:
    """`count` attributes, each compared as `factor * term`.

    The factor is kept apart so that it can join the weights, and the term stay fused.
    For a closeness, that product is 1 - closeness, which keeps the digits of close pairs.
    """

    term: Expr
    count: int
    positions: Any = None  # among all the attributes, if the group is not all of them
    factor: Table | None = None
    present: Expr | None = None  # 1 where the pair can be compared on this attribute
    closeness: Expr | None = None  # where 1 - factor * term would lose small ones
    log_closeness: Expr | None = None  # where the closeness itself may underflow
    far_log: Callable[[], Expr] | None = None  # log closeness, if far pairs' can be tiny
    unclipped: Expr | None = None  # the value, if in a search it can pass 1
    clipped: Expr | None = None  # what `fold` makes of the term, if that differs
    known: Expr | None = None  # 1 where neither cell is missing, whatever the policy
    is_input: bool = False  # those cells are the table's own, not converted
    signed: bool = False  # the closeness lies in [-1, 1]
    fold: Callable[..., Expr] = Fold
    has_risk: Callable[[Any], bool] = bool  # see `Scope`

    @property
    def value(self) -> Expr:
        term = self.clipped or self.term
        return term if self.factor is None else term * Constant(self.factor)

    def select(self, values: Any) -> Any:
        is_whole = values is None or self.positions is None
        return values if is_whole else item(values, self.positions)

    def weight(self, weights: Table | None) -> Value:
        if weights is None:
            return self.count
        # In the kernels' order, so that a mean of ones is exactly 1.
        own = self.select(weights)
        total = derive(lambda w: float(w.cumsum()[-1:].sum()), own, is_table=False)
        return total if isinstance(total, float) else Constant(total)

    def with_term(self, term: Expr) -> Group:
        return replace(self, term=term, factor=None, clipped=None)


class Groups:
    """All the attributes of a measure, with their weights."""

    def __init__(
        self, groups: Sequence[Group], weights: Floats | None, columns: int | None = None
    ) -> None:
        """`columns` counts a table's, if the groups need not cover all of them."""
        self.groups, self.weights, self.covered = groups, weights, None
        if columns is not None:
            self.covered = np.zeros(columns)
            for group in groups:
                self.covered[group.positions] = 1
            self.weights = None if weights is None else weights * self.covered
        self.count = sum(group.count for group in groups)
        self.has_gaps = any(group.present is not None for group in groups)
        self.signed = any(group.signed for group in groups)
        self.overshoots = any(group.unclipped is not None for group in groups)

    def every_weight(self) -> Floats:
        if self.weights is not None:
            return self.weights
        return np.ones(self.count) if self.covered is None else self.covered

    def map(self, term: Callable[[Group], Expr]) -> Groups:
        return Groups([group.with_term(term(group)) for group in self.groups], self.weights)

    def closenesses(self) -> Groups:
        return self.map(lambda group: group.closeness or 1 - group.value)

    def fold(
        self, aggregate: int, weights: Floats | None = None, levels: Floats | None = None
    ) -> Expr:
        folds = []
        for g in self.groups:
            scaled, level = g.select(weights), g.select(levels)
            if g.factor is not None:
                scaled = g.factor if scaled is None else derive(np.multiply, scaled, g.factor)
            folds.append(g.fold(g.term, g.count, aggregate, scaled, level, g.present))
        if not folds:
            return as_expr(identity(aggregate))
        return functools.reduce(functools.partial(Apply, COMBINERS[aggregate]), folds)

    def sum(self) -> Expr:
        return self.fold(Aggregate.SUM, self.weights)

    def mean(self) -> Expr:
        return self.sum() / self.shared_weight

    def scale_up(self, total: Expr) -> Expr:
        """A sum over the shared attributes, as if it ran over all of them."""
        return total * (self.total_weight / self.shared_weight) if self.has_gaps else total

    @functools.cached_property
    def total_weight(self) -> Any:
        return sum(group.weight(self.weights) for group in self.groups)

    @functools.cached_property
    def shared_weight(self) -> Any:
        """The weight of the attributes on which the pair can be compared."""
        return self.weight_of_shared(self.weights)

    def weight_of_shared(self, weights: Table | None) -> Any:
        parts: list[Any] = [
            group.weight(weights)
            if group.present is None
            else group.fold(group.present, group.count, Aggregate.SUM, group.select(weights))
            for group in self.groups
        ]
        return functools.reduce(lambda a, b: a + b, parts) if parts else 0.0

    def require_overlap(self, value: Expr, min_overlap: int, needs_weight: bool) -> Expr:
        """`value`, but NaN for a pair that shares too few attributes, or none of any weight."""
        if self.has_gaps or self.count < min_overlap:
            shared = self.shared_weight if self.weights is None else self.weight_of_shared(None)
            value = fn.where(as_expr(shared) < min_overlap, np.nan, value)
        if needs_weight and self.has_gaps and self.counted() is not None:
            value = fn.where(as_expr(self.shared_weight), value, np.nan)
        return value

    def counted(self) -> Floats | None:
        """1 for each attribute of positive weight and 0 for the rest; None if all count."""
        if self.weights is None or np.count_nonzero(self.weights > 0) == self.count:
            return None
        return (self.weights > 0).astype(float)
