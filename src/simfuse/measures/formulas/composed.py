"""A measure made of the three steps."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from simfuse.engine import functions as fn
from simfuse.engine.bound import derive, item
from simfuse.engine.expression import Constant, Expr, Floats, Repair, Table
from simfuse.inputs import frames
from simfuse.inputs.arrays.domains import REAL
from simfuse.inputs.arrays.statistics import dispersions, power_of_two_near
from simfuse.inputs.frames import Names
from simfuse.measures.embedding import of_powers, through
from simfuse.measures.formula import Formula, Tables, Traits
from simfuse.measures.scope import Scope, bind
from simfuse.measures.score import Addends, Breakdown, Score, Terms, relative_powers
from simfuse.measures.steps.aggregate import (
    MAX,
    MEAN,
    MIN,
    SUM,
    Aggregation,
    is_extreme,
    log_closeness,
    norm,
)
from simfuse.measures.steps.compare import ABSDIFF, MISMATCH, SQDIFF, Comparison, power
from simfuse.measures.steps.transform import COMPLEMENT, MAX_D, Transform, apply_all, root
from simfuse.measures.terms.columns import Columns, input_columns
from simfuse.measures.terms.groups import Group, Groups


class Batch(NamedTuple):
    """Columns that share a comparison."""

    compare: Comparison
    positions: Any = None  # if they are not all


@dataclass(frozen=True)
class Composition(Formula):
    """One comparison for all the columns of a matrix. `PerColumn` has one for each."""

    compare: Any
    aggregate: Aggregation
    transforms: tuple[Transform, ...] = ()
    w: Any = None
    scale: Any = None

    @functools.cached_property
    def traits(self) -> Traits:
        counts = self.compare == MISMATCH and self.aggregate in (SUM, MEAN)
        counts &= self.w is None and not self.transforms
        learns = needs_range(self.compare, self.transforms) or isinstance(self.scale, str)
        return self.traits_under([self.compare])._replace(
            reads=self.compare.reads,
            learns="both" if learns or MAX_D in self.transforms else "nothing",
            grows_with_overlap=counts,
            is_count_ratio=counts,
        )

    def traits_under(self, comparisons: Sequence[Comparison]) -> Traits:
        reverses = any(step.reverses for step in self.transforms)
        return Traits(
            is_symmetric=not any(compare.is_own for compare in comparisons),
            has_similarity=comparisons[0].is_closeness or reverses,
        )

    def embedding(self, weights: Floats | None, scale: Table | None, scope: Scope) -> Any:
        """Of the aggregate, if that is a norm or a power of one."""
        compare, aggregate = self.compare, self.aggregate
        is_power = compare in (ABSDIFF, SQDIFF) or getattr(compare, "name", "") == "power"
        if not (is_power and 1 <= compare.degree <= 8 and aggregate in (SUM, MEAN, MAX)):
            return None
        p = np.inf if aggregate == MAX else compare.degree
        divisor = 1 if aggregate != MEAN else scope.count if weights is None else weights.sum()
        single = scope.layout.single
        return derive(of_powers, p, compare.degree, weights, scale, divisor, single)

    def steps(self) -> tuple[str, str, str]:
        compare = repr(self.compare)
        if isinstance(self.scale, str) and self.traits.reads_matrix:
            compare += f" / {self.scale}"
        return compare, repr(self.aggregate), ", ".join(map(repr, self.transforms)) or "none"

    def check(self, tables: Tables, needs_every_cell: bool, similarity: bool) -> None:
        if needs_every_cell:
            super().check(tables, needs_every_cell, similarity)
        for table in () if self.compare.domain is REAL else tables:
            self.compare.domain.check(table, f'The comparison "{self.compare!r}"')

    def batches(self, scope: Scope) -> list[Batch]:
        return [Batch(self.compare)]

    def group(self, scope: Scope, batch: Batch, scale: Table | None, clip: bool) -> Group:
        return batch.compare.group(*scaled_columns(input_columns(scope), scale), clip)

    def spreads(self, scope: Scope, batches: list[Batch], kind: str, rest: float) -> Table:
        """The dispersion of each column of these batches, and `rest` for any other."""
        return scope.from_rows(dispersions, kind) if batches else np.full(scope.count, rest)

    def scales(self, scope: Scope, batches: list[Batch]) -> Table | None:
        if not isinstance(self.scale, str):
            return None if self.scale is None else scope.per_column(self.scale, "scale")
        if not (scaled := [batch for batch in batches if batch.compare.uses_scale]):
            return None
        found: Any = self.spreads(scope, scaled, self.scale, 1.0)
        return derive(usable_scale, scope.learn("scale", found), self.scale, scope.names)

    def score(self, scope: Scope) -> Score:
        batches = self.batches(scope)
        weights = scope.weights(self.w, self.aggregate.divides_by_weight)
        scale, closeness = self.scales(scope, batches), batches[0].compare.is_closeness
        ranged = [batch for batch in batches if needs_range(batch.compare, self.transforms)]
        if ranged and not scope.frozen:
            spans = self.spreads(scope, ranged, "range", 0.0)
            scope.decide(derive(check_spans, spans, scale, weights, scope.names))
        # A negative closeness has no logarithm or power: see `compose`.
        clips = not scope.extrapolates or (closeness and self.aggregate.needs_non_negative)

        def group(batch: Batch, is_ranged: bool) -> Group:
            at = batch.positions
            own = scale if scale is None or at is None else item(scale, at)
            made = self.group(scope, batch, own, is_ranged and scope.frozen and clips)
            if is_ranged and scope.extrapolates:
                made.unclipped = (self.group(scope, batch, own, False) if clips else made).value
            return made

        def compared(compare: Comparison | None = None) -> Groups:
            groups = [
                group(batch._replace(compare=compare or batch.compare), batch in ranged)
                for batch in batches
            ]
            return Groups(groups, weights, None if self.traits.reads_matrix else scope.count)

        attributes, transforms, value = compared(), self.transforms, None
        embedding = None if ranged else self.embedding(weights, scale, scope)
        if p := self.norm_order(batches):
            value = norm(compared(ABSDIFF), p, scope.limits, self.aggregate == MEAN, attributes)
            transforms, embedding = transforms[1:], through(embedding, np.power, p)
        score = compose(
            attributes, closeness, self.aggregate, transforms, scope, value, embedding
        )
        score.addends = None if p else score.addends
        return replace(score, breakdown=lambda: self.breakdown(score, scope, batches, scale))

    def breakdown(
        self, score: Score, scope: Scope, batches: list[Batch], scale: Table | None
    ) -> Breakdown:
        degrees, by_size = np.full(scope.count, np.nan), np.zeros(scope.count, bool)
        for compare, positions in batches:
            places = slice(None) if positions is None else positions
            degrees[places] = self.spread_degree(compare)
            by_size[places] = not (compare.is_closeness or compare.bounded or compare.degree)

        def spread(kind: str | None) -> Table:
            kind = kind or (self.scale if isinstance(self.scale, str) else "std")
            growing = [batch for batch in batches if self.spread_degree(batch.compare)]
            sizes = self.spreads(scope, growing, kind, 1.0)
            return derive(relative_powers, sizes, 1 if scale is None else scale, degrees)

        meaning = describe_total(batches[0].compare.is_closeness, self.transforms)
        return replace(score.breakdown(), meaning=meaning, spread=spread, by_size=by_size)

    def spread_degree(self, compare: Comparison) -> float:
        """The power of a column's dispersion with which its say in the result grows."""
        degree, aggregate = compare.degree, self.aggregate
        if aggregate.is_extreme and (aggregate == MIN) != compare.is_closeness:
            return -degree  # the least difference decides
        if compare.is_closeness:
            return degree
        powers = {"geometric": 0, "power_mean": sum(aggregate.parameters)}
        return degree * powers.get(aggregate.name, 1)

    def norm_order(self, batches: list[Batch]) -> float | None:
        """p, if the steps begin with the p-th root of a sum of p-th powers."""
        compare = batches[0].compare
        if not self.transforms or any(batch.compare != compare for batch in batches):
            return None
        is_power = compare == SQDIFF or compare.name == "power"
        first = self.transforms[0]
        is_root = first.name == "root" and first.parameters == (compare.degree,)
        is_norm = is_power and is_root and self.aggregate in (SUM, MEAN)
        return compare.degree if is_norm else None


def minkowski(p: float = 2.0, w: Any = None) -> Composition:
    if math.isinf(p):
        return Composition(ABSDIFF, MAX, w=w)
    if p == 1:
        return Composition(ABSDIFF, SUM, w=w)
    return Composition(SQDIFF if p == 2 else power(p), SUM, (root(p),), w)


def compose(
    attributes: Groups,
    closeness: bool,
    aggregate: Aggregation,
    transforms: Sequence[Transform],
    scope: Scope,
    value: Expr | None = None,
    embedding: Any = None,
) -> Score:
    """Aggregates and transforms. `value` is the aggregate of separations, if already made."""
    limits = scope.limits

    def checked(result: Expr) -> Expr:
        if scope.omit or attributes.has_gaps:
            return attributes.require_overlap(result, scope.min_overlap, scope.needs_weight)
        return result

    def terms(group: Group, closeness: bool = closeness) -> Terms:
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
        by_group = list(map(terms, attributes.groups))
        meaning = describe_total(closeness, transforms)
        return Breakdown(by_group, total, meaning, aggregate, closeness)

    def separations() -> list[Terms]:
        return [terms(group, closeness=False) for group in attributes.groups]

    def unit() -> Expr:
        one = Constant(1.0)
        return one / attributes.shared_weight if aggregate.is_mean else attributes.scale_up(one)

    if closeness:
        start = of_closenesses(attributes, aggregate, scope, checked, breakdown)
    else:
        start = Score(checked(value or aggregate.of(attributes, limits)), breakdown)
        operations = (getattr(group.term, "op", None) for group in attributes.groups)
        start.is_unchecked = any(map(callable, operations))
        start.overshoots, start.embedding = attributes.overshoots, embedding
    if aggregate.is_linear:
        start.addends = Addends(separations, start.distance, attributes, unit)
    return apply_all(transforms, start, scope)


def of_closenesses(
    u: Groups,
    aggregate: Aggregation,
    scope: Scope,
    checked: Callable[[Expr], Expr],
    breakdown: Callable[[], Breakdown],
) -> Score:
    limits, lowest = scope.limits, -1 if u.signed else 0
    similarity, distance = aggregate.of_closenesses(u, limits), aggregate.complement(u, limits)
    if u.overshoots and not aggregate.needs_non_negative:
        similarity = -fn.snap(-fn.at_most(similarity, 1), -lowest, limits)
        distance = fn.snap(distance, 1 - lowest, limits)
    else:
        similarity, distance = fn.clip(similarity, lowest, 1), fn.at_most(distance, 1 - lowest)
    if u.overshoots and aggregate.needs_non_negative:
        # The closenesses have been clipped, so their mean excess tells far rows apart.
        excess = u.map(
            lambda g: fn.at_least(fn.snap(g.unclipped or Constant(0.0), 1, limits) - 1, 0)
        ).mean()
        similarity, distance = similarity - excess, distance + excess
    outcome = Score(
        checked(distance), breakdown, checked(similarity), u.signed, overshoots=u.overshoots
    )
    if u.overshoots or u.signed or not any(group.far_log for group in u.groups):
        return outcome

    def from_logs() -> Expr:
        logs = u.map(lambda g: g.far_log() if g.far_log else log_closeness(g))
        floor = float(limits.min) / 8
        return aggregate.of_logs(logs.map(lambda g: fn.at_least(g.term, floor)), limits)

    def logarithm() -> Expr:
        return Repair(fn.log(similarity), similarity < math.sqrt(limits.tiny), from_logs)

    return replace(outcome, log_similarity=logarithm)


def describe_total(closeness: bool, transforms: Sequence[Transform]) -> str:
    if transforms:
        return f"the input of {', then '.join(map(repr, transforms))}"
    return "the similarity" if closeness else "the distance"


def needs_range(compare: Comparison, transforms: Sequence[Transform]) -> bool:
    """Whether 1 - t stays in [0, 1] only if each difference is within its scale."""
    unbounded = not compare.bounded and compare.degree > 0
    is_complemented = COMPLEMENT in transforms and not any(step.is_own for step in transforms)
    return unbounded and (compare.is_closeness or is_complemented)


def usable_scale(found: Floats, kind: str, names: Names | None) -> Floats:
    if np.isinf(found).any():
        column = frames.label(names, int(np.isinf(found).argmax()))
        raise ValueError(f'scale="{kind}" is infinite for column {column!r}')
    # A column without spread has no differences to scale, but new rows may bring some.
    return np.where(found > 0, found, 1.0)


def check_spans(
    spread: Floats, scale: Floats | None, weights: Floats | None, names: Names | None
) -> None:
    beyond = spread > (1.0 if scale is None else scale) * (1 + 1e-12)
    if weights is not None:
        beyond &= weights > 0
    if beyond.any():
        at = int(beyond.argmax())
        raise ValueError(
            f"1 - |x - y| would be negative: column {frames.label(names, at)!r} spans "
            f"{spread[at]:g}, more than its scale of {1 if scale is None else scale[at]:g}. "
            'Add scale="range", or use a separation with "reciprocal", "exp" or "max_d".'
        )


def scaled_columns(columns: Columns, scale: Table | None) -> tuple[Columns, Table | None]:
    """If the scales' powers would leave the range, the columns in units near them."""
    if scale is None or not columns.scope.decide(derive(is_extreme, scale, 200)):
        return columns, scale
    units = derive(lambda s: power_of_two_near(np.where(np.isfinite(s) & (s > 0), s, 1)), scale)
    in_units = bind(lambda convert, u, v: convert(v) / u, columns.convert or np.asarray, units)
    scaled = Columns(columns.scope, in_units, count=columns.count, gaps=bool(columns.present))
    return scaled, derive(np.divide, scale, units)


@dataclass(frozen=True)
class StandardizedEuclidean(Composition):
    """As in SciPy, a given variance of 0 gives NaN, and a negative one subtracts its column."""

    compare: Comparison = SQDIFF
    aggregate: Aggregation = SUM
    transforms: tuple[Transform, ...] = (root(),)
    scale: Any = "std"
    V: Any = None

    def scales(self, scope: Scope, batches: list[Batch]) -> Table:
        if self.V is not None:
            return np.sqrt(np.abs(scope.per_column(self.V, "V")))
        found = scope.learn("scale", scope.from_rows(dispersions, "std"))
        # A constant column adds nothing.
        return derive(
            lambda s: s if np.count_nonzero(s) == len(s) else np.where(s, s, np.inf), found
        )

    def score(self, scope: Scope) -> Score:
        if self.V is not None and ((V := scope.per_column(self.V, "V")) < 0).any():
            return replace(self, V=np.abs(V), w=np.where(V < 0, -1.0, 1.0)).score(scope)
        return super().score(scope)
