"""A measure made of the three steps."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from simfuse.engine import functions as fn
from simfuse.engine.expression import Constant, Expr, Floats
from simfuse.inputs import frames
from simfuse.inputs.rows import by_column
from simfuse.inputs.statistics import dispersions, power_of_two_near, standard_deviations
from simfuse.measures.aggregates import MAX, MEAN, MIN, SUM, Aggregation, norm
from simfuse.measures.columns import Columns, input_columns
from simfuse.measures.comparisons import ABSDIFF, MISMATCH, SQDIFF, Comparison, power
from simfuse.measures.formula import (
    Breakdown,
    Embedding,
    Formula,
    Request,
    Score,
    Terms,
    spread_of,
)
from simfuse.measures.groups import Attributes, Group
from simfuse.measures.scope import Scope
from simfuse.measures.transforms import COMPLEMENT, MAX_D, Outcome, Transform, apply_all, root


@dataclass(frozen=True)
class Composition(Formula):
    compare: Comparison
    aggregate: Aggregation
    transforms: tuple[Transform, ...] = ()
    w: Any = None
    scale: Any = None

    def __post_init__(self) -> None:
        for flag in ("tests_equality", "takes_labels"):
            object.__setattr__(self, flag, self.compare.tests_equality)
        counts_mismatches = self.compare == MISMATCH and self.aggregate in (SUM, MEAN)
        for flag in ("grows_with_overlap", "is_count_ratio"):
            object.__setattr__(
                self, flag, counts_mismatches and self.w is None and not self.transforms
            )
        object.__setattr__(self, "embedding", self.as_norm())

    def as_norm(self) -> Embedding | None:
        if self.w is not None or self.scale is not None or self.aggregate not in (SUM, MAX):
            return None
        if self.compare == ABSDIFF and not self.transforms:
            return Embedding(1 if self.aggregate == SUM else np.inf)
        if self.compare == SQDIFF and self.aggregate == SUM and not self.transforms:
            return Embedding(2, math.sqrt)
        p = self.norm_order
        return Embedding(p) if p and 1 <= p <= 8 and len(self.transforms) == 1 else None

    def learns(self, similarity: bool) -> bool:
        has_range = needs_range(self.compare, self.transforms)
        return has_range or isinstance(self.scale, str) or MAX_D in self.transforms

    def steps(self) -> tuple[str, str, str]:
        compare = repr(self.compare)
        if isinstance(self.scale, str):
            compare += f" / {self.scale}"
        return compare, repr(self.aggregate), ", ".join(map(repr, self.transforms)) or "none"

    def read(self, request: Request, learnt: dict[str, Any]) -> tuple[Any, ...]:
        tables = super().read(request, learnt)
        for rows in tables:
            self.compare.domain.check(rows, f'The comparison "{self.compare!r}"')
        return tables

    def scales(self, scope: Scope) -> Floats | None:
        is_used = self.compare.uses_scale or not isinstance(self.scale, str)
        return resolve_scale(self.scale, scope) if is_used else None

    def score(self, scope: Scope) -> Score:
        weights, scale = (
            scope.weights(self.w, self.aggregate.divides_by_weight),
            self.scales(scope),
        )
        needs_unit_range = needs_range(self.compare, self.transforms)
        if needs_unit_range and not scope.frozen:
            check_spans(scope, dispersions(scope.tables, "range"), scale, weights)
        columns, scale = scaled_columns(scope, scale)

        def compared(compare: Comparison) -> Attributes:
            with np.errstate(divide="ignore"):
                group = compare.group(columns, scale, needs_unit_range and scope.frozen)
            return Attributes([group], weights)

        attributes, transforms, value = compared(self.compare), self.transforms, None
        if p := self.norm_order:
            value = norm(compared(ABSDIFF), p, scope.limits, self.aggregate == MEAN, attributes)
            transforms = transforms[1:]
        score = compose(
            attributes, self.compare.is_closeness, self.aggregate, transforms, scope, value
        )
        is_separation = not (self.compare.is_closeness or self.compare.bounded)
        return replace(
            score,
            breakdown=lambda: replace(
                score.breakdown(),
                meaning=describe_total(self.compare.is_closeness, self.transforms),
                spread=spread_of(scope, self.spread_degree(), self.scales(scope), self.scale),
                by_size=is_separation and not self.compare.degree,
            ),
        )

    def spread_degree(self) -> float:
        """The power of a column's dispersion with which its say in the result grows."""
        degree, aggregate = self.compare.degree, self.aggregate
        if aggregate.is_extreme and (aggregate == MIN) != self.compare.is_closeness:
            return -degree  # the least difference decides
        if self.compare.is_closeness:
            return degree
        return degree * {"geometric": 0, "power_mean": sum(aggregate.parameters)}.get(
            aggregate.name, 1
        )

    @functools.cached_property
    def norm_order(self) -> float | None:
        """p, if the steps begin with the p-th root of a sum of p-th powers."""
        p = self.compare.degree
        is_power = self.compare == SQDIFF or self.compare.name == "power"
        is_norm = (
            is_power and self.aggregate in (SUM, MEAN) and self.transforms[:1] == (root(p),)
        )
        return p if is_norm else None


def minkowski(p: float = 2.0, w: Any = None) -> Composition:
    if math.isinf(p):
        return Composition(ABSDIFF, MAX, w=w)
    if p == 1:
        return Composition(ABSDIFF, SUM, w=w)
    return Composition(SQDIFF if p == 2 else power(p), SUM, (root(p),), w)


def compose(
    attributes: Attributes,
    closeness: bool,
    aggregate: Aggregation,
    transforms: Sequence[Transform],
    scope: Scope,
    value: Expr | None = None,
) -> Score:
    """Aggregates and transforms. `value` is the aggregate of separations, if already made."""
    limits = scope.limits

    def checked(result: Expr) -> Expr:
        if scope.omit or attributes.has_gaps:
            return attributes.require_overlap(
                result, scope.missing.min_overlap, scope.needs_weight
            )
        return result

    if closeness:
        lowest = -1 if attributes.signed else 0
        similarity = fn.clip(aggregate.of_closenesses(attributes, limits), lowest, 1)
        distance = fn.at_most(aggregate.complement(attributes, limits), 1 - lowest)
        start = Outcome(checked(distance), checked(similarity))
    else:
        is_users = any(callable(getattr(g.term, "op", None)) for g in attributes.groups)
        start = Outcome(checked(value or aggregate.of(attributes, limits)), None, is_users)
    result = apply_all(transforms, start, scope)

    def terms(group: Group) -> Terms:
        with np.errstate(invalid="ignore"):
            nominal = aggregate.normalise(attributes.every_weight())
        weight: Expr = Constant(group.select(nominal))
        comparison = (group.closeness or 1 - group.value) if closeness else group.value
        if known := group.present or group.known:
            comparison = fn.where(known, comparison, np.nan)
        weight = weight * (group.present or 1)
        if aggregate.is_linear:
            weight = attributes.scale_up(weight)
        return Terms(comparison, weight, group.count, group.positions)

    def breakdown() -> Breakdown:
        total = start.similarity or checked(aggregate.of(attributes, limits))
        meaning = describe_total(closeness, transforms)
        return Breakdown(
            list(map(terms, attributes.groups)), total, meaning, aggregate, closeness
        )

    final = result.similarity
    similarity_of = None if final is None else lambda: final
    return Score(result.distance, similarity_of, breakdown, attributes.signed)


def describe_total(closeness: bool, transforms: Sequence[Transform]) -> str:
    if transforms:
        return f"the input of {', then '.join(map(repr, transforms))}"
    return "the similarity" if closeness else "the distance"


def needs_range(compare: Comparison, transforms: Sequence[Transform]) -> bool:
    """Whether 1 - t stays in [0, 1] only if each difference is within its scale."""
    unbounded = not compare.bounded and compare.degree > 0
    is_complemented = COMPLEMENT in transforms and not any(step.is_own for step in transforms)
    return unbounded and (compare.is_closeness or is_complemented)


def resolve_scale(scale: Any, scope: Scope) -> Floats | None:
    if scale is None:
        return None
    if not isinstance(scale, str):
        return scope.per_column(scale, "scale")
    found = scope.learn("scale", lambda: dispersions(scope.tables, scale))
    return usable_scale(found, scale, scope)


def usable_scale(found: Floats, kind: str, scope: Scope) -> Floats:
    if np.isinf(found).any():
        column = frames.label(scope.names, int(np.isinf(found).argmax()))
        raise ValueError(f'scale="{kind}" is infinite for column {column!r}')
    # A column without spread has no differences to scale, but new rows may bring some.
    return np.where(found > 0, found, 1.0)


def check_spans(
    scope: Scope, spread: Floats, scale: Floats | None, weights: Floats | None
) -> None:
    beyond = spread > (1.0 if scale is None else scale) * (1 + 1e-12)
    if weights is not None:
        beyond &= weights > 0
    if beyond.any():
        at = int(beyond.argmax())
        raise ValueError(
            f"1 - |x - y| would be negative: column {frames.label(scope.names, at)!r} spans "
            f"{spread[at]:g}, more than its scale of {1 if scale is None else scale[at]:g}. "
            'Add scale="range", or use a separation with "reciprocal", "exp" or "max_d".'
        )


def scaled_columns(scope: Scope, scale: Floats | None) -> tuple[Columns, Floats | None]:
    """The input. If the scales' powers would leave the range, in units near them."""
    if scale is None or np.abs(np.frexp(scale)[1]).max(initial=0) <= 200:
        return input_columns(scope), scale
    units = power_of_two_near(np.where(np.isfinite(scale) & (scale > 0), scale, 1))
    return Columns(scope, lambda values: values / units), scale / units


@dataclass(frozen=True)
class StandardizedEuclidean(Composition):
    """As in SciPy, a variance of 0 gives NaN, and a negative one subtracts its column."""

    compare: Comparison = SQDIFF
    aggregate: Aggregation = SUM
    transforms: tuple[Transform, ...] = (root(),)
    scale: Any = "std"
    V: Any = None

    def scales(self, scope: Scope) -> Floats:
        if self.V is None:
            return scope.learn("scale", lambda: by_column(scope.tables, standard_deviations))
        return np.sqrt(np.abs(scope.per_column(self.V, "V")))

    def score(self, scope: Scope) -> Score:
        if self.V is not None and ((V := scope.per_column(self.V, "V")) < 0).any():
            return replace(self, V=np.abs(V), w=np.where(V < 0, -1.0, 1.0)).score(scope)
        return super().score(scope)
