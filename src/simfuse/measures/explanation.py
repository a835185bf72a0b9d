"""Why a pair has its score, and which weight a measure really gives each column."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from simfuse.display import as_html, as_text, show_pair
from simfuse.engine.expression import Constant, Floats, as_expr
from simfuse.inputs.tables.given_cells import chosen_cells
from simfuse.measures.distance_shares import distance_shares
from simfuse.measures.patterns import Patterns
from simfuse.measures.scope import Facts
from simfuse.measures.score import Breakdown, Score


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """One pair's score, attribute by attribute. The contributions add up to `total`.

    Attributes
    ----------
    attributes : tuple
        Column names, or positions. Under `Combine`, once for each part that uses them.
    comparison, weight, contribution : ndarray
        For a sum or a mean, contribution = weight * comparison. For other aggregates it
        is the attribute's share of the result: for a maximum, all of it or nothing. An
        attribute that the pair cannot be compared on has weight 0 and comparison NaN.
    total : float
        The aggregate, before the transform.
    meaning : str
        What `total` is, such as "the distance".
    distance, similarity : float
        As `cdist` and `csim` give them. `similarity` is None if there is none, or if it
        needs `fit`.
    parts : tuple of Explanation
        Under `Combine`, each part's own.
    x, y : tuple
        The two rows' own values for each attribute, with None for a missing one. An
        explanation that was stored without them has None in place of the tuples.

    Examples
    --------
    >>> sf.measure("cityblock").explain([0, 5], [1, 2]).contribution
    array([1., 3.])
    """

    attributes: tuple[Hashable, ...]
    comparison: Floats
    weight: Floats
    contribution: Floats
    total: float
    meaning: str
    distance: float
    similarity: float | None
    parts: tuple[Explanation, ...] = ()
    # Older pickles lack these, and find the defaults on the class.
    x: tuple[Any, ...] | None = None
    y: tuple[Any, ...] | None = None

    def to_dict(self, *, values: bool = False) -> dict[str, Any]:
        """The columns of a data frame, with a row for each attribute.

        Parameters
        ----------
        values : bool
            Whether to add `x` and `y`, whose entries may be of mixed types.

        Examples
        --------
        >>> list(sf.measure("cityblock").explain([0, 5], [1, 2]).to_dict())
        ['attribute', 'comparison', 'weight', 'contribution']
        """
        rows = {"x": self.x, "y": self.y} if values else {}
        return {
            "attribute": list(self.attributes),
            **{key: list(row or [None] * len(self.attributes)) for key, row in rows.items()},
            "comparison": self.comparison,
            "weight": self.weight,
            "contribution": self.contribution,
        }

    def _table(self) -> tuple[list[str], list[Sequence[Any]], str]:
        summary = f"total {self.total:.6g} is {self.meaning}; distance {self.distance:.6g}"
        if self.similarity is not None:
            summary += f", similarity {self.similarity:.6g}"
        columns = self.to_dict(values=self.x is not None)
        if self.x and self.y:
            columns["x"], columns["y"] = zip(*map(show_pair, self.x, self.y), strict=True)
        return list(columns), list(zip(*columns.values(), strict=True)), summary

    def __repr__(self) -> str:
        return as_text(*self._table())

    def _repr_html_(self) -> str:
        return as_html(*self._table())


class Weights(Mapping[Hashable, float]):
    """A weight for each column, by name or position. `numpy.asarray` gives them in order.

    Attributes
    ----------
    attributes : tuple
        Column names, or positions.
    shares : mapping or None
        Each column's share of the mean distance, in the same form. They sum to 1. None
        unless the distance is a sum or a mean over the columns, with a finite mean above 0.

    Examples
    --------
    >>> dict(sf.measure("cityblock").implied_weights([[0, 0], [2, 2]]))
    {0: 0.5, 1: 0.5}
    >>> dict(sf.measure("hamming").implied_weights([[0, 0], [0, 1]]).shares)
    {0: 0.0, 1: 1.0}
    """

    shares: Weights | None = None  # on the class, since older pickles lack it
    _heading = "weight"

    def __init__(
        self, attributes: Sequence[Hashable], values: Floats, shares: Floats | None = None
    ) -> None:
        if shares is not None:
            self.shares = Weights(attributes, shares)
            self.shares._heading = "share"
        self.attributes = tuple(attributes)
        self._rows = list(zip(attributes, values.tolist(), strict=True))
        self._by_name = dict(self._rows)

    def __getitem__(self, attribute: Hashable) -> float:
        return self._by_name[attribute]

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self._by_name)

    def __len__(self) -> int:
        return len(self._by_name)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return np.array([value for _, value in self._rows], dtype)

    def _table(self) -> tuple[list[str], Sequence[Sequence[Any]], str]:
        rows = [(name, w, "#" * round(30 * np.nan_to_num(w))) for name, w in self._rows]
        if self.shares is None:
            return ["attribute", self._heading, ""], rows, ""
        shares = self.shares._table()[1]
        both = [(*row, *share[1:]) for row, share in zip(rows, shares, strict=True)]
        footer = "share is the column's part of the mean distance"
        return ["attribute", "weight", "", "share", ""], both, footer

    def __repr__(self) -> str:
        return as_text(*self._table())

    def _repr_html_(self) -> str:
        return as_html(*self._table())


def per_attribute(
    breakdown: Breakdown, field: str, count: int, facts: Facts | Patterns
) -> Floats:
    values = np.full(count, np.nan if field == "comparison" else 0.0)
    for terms in breakdown.terms:
        places = slice(None) if terms.positions is None else terms.positions
        values[places] = facts.mean_over_pairs(
            as_expr(getattr(terms, field)), terms.count, field == "weight"
        )
    return values


def spread_out(total: float, shares: Floats, weights: Floats) -> Floats:
    """`total` in proportion to `shares`, or failing that to `weights`, or else evenly."""
    for parts in (shares, weights, np.ones(len(shares))):
        if np.isfinite(parts).all() and parts.sum():
            return np.where(parts != 0, total * (parts / parts.sum()), 0.0)
    return np.zeros(0)


def explain(
    score: Score,
    labels: Sequence[Hashable],
    x: tuple[Any, ...],
    y: tuple[Any, ...],
    facts: Facts,
) -> tuple[Explanation, Floats]:
    """The explanation, and how much each attribute keeps the two rows apart."""
    breakdown = score.breakdown()
    aggregate, count = breakdown.aggregate, len(breakdown.parts) or len(labels)
    comparison = per_attribute(breakdown, "comparison", count, facts)
    weight = per_attribute(breakdown, "weight", count, facts)
    total, distance = (
        float(facts.mean_over_pairs(value)[0]) for value in (breakdown.total, score.distance)
    )
    similarity = None
    if score.similarity is not None:
        similarity = float(facts.mean_over_pairs(score.similarity)[0])

    known = np.where(weight == 0, 0, comparison)
    if aggregate.is_linear:
        contribution = shares = weight * known
        if not contribution.any() and abs(total) > 0:  # a convention for 0 / 0 gave the total
            contribution = spread_out(total, weight, weight)
    else:
        weight = aggregate.normalise(weight)
        shares = aggregate.shares(known, weight)
        contribution = spread_out(total, shares, weight)
    blame = contribution
    if breakdown.of_closenesses:
        blame = (shares if aggregate.is_extreme else weight) * np.maximum(1 - known, 0)

    if not breakdown.parts:
        numbers = (comparison, weight, contribution, total, facts.of(breakdown.meaning))
        return Explanation(tuple(labels), *numbers, distance, similarity, (), x, y), blame

    # A part's similarity is no sum over its columns, but its shortfall can be shared out.
    parts, contributions = [], []
    shortfalls = spread_out(distance, blame, weight)
    for (inner, positions), share in zip(breakdown.parts, shortfalls, strict=True):
        cells = chosen_cells(x, positions), chosen_cells(y, positions)
        part, inner_blame = explain(inner, [labels[at] for at in positions], *cells, facts)
        parts.append(part)
        contributions.append(spread_out(share, inner_blame, part.weight))
    contribution = np.concatenate(contributions)
    return Explanation(
        tuple(label for part in parts for label in part.attributes),
        np.concatenate([part.comparison for part in parts]),
        np.concatenate([part.weight * own for part, own in zip(parts, weight, strict=True)]),
        contribution,
        *(distance, "the distance", distance, similarity, tuple(parts)),
        x=tuple(cell for part in parts for cell in part.x or ()),
        y=tuple(cell for part in parts for cell in part.y or ()),
    ), contribution


def weigh(
    score: Score,
    labels: Sequence[Hashable],
    dispersion: str | None,
    shares: bool | None,
    facts: Facts,
) -> Weights:
    """See `Measure.implied_weights`."""
    patterns = Patterns.of(score, len(labels), facts)
    weights = implied_weights(score, len(labels), dispersion, facts, patterns)
    if shares is False:
        return Weights(labels, weights)
    # One more pass is no surprise after the weights have taken one.
    at_any_cost = shares or (patterns is None and visits_pairs(score.breakdown()))
    found = distance_shares(score, len(labels), facts, patterns, at_any_cost)
    return Weights(labels, weights, found)


def visits_pairs(breakdown: Breakdown) -> bool:
    """Whether its implied weights do."""
    if any(visits_pairs(part.breakdown()) for part, _ in breakdown.parts):
        return True
    weights = (as_expr(terms.weight) for terms in breakdown.terms)
    return bool(np.any(breakdown.by_size)) or not all(isinstance(w, Constant) for w in weights)


def implied_weights(
    score: Score,
    count: int,
    dispersion: str | None,
    facts: Facts,
    patterns: Patterns | None = None,
) -> Floats:
    breakdown = score.breakdown()
    weights = per_attribute(
        breakdown, "weight", len(breakdown.parts) or count, patterns or facts
    )
    if breakdown.parts:
        by_column = np.zeros(count)
        for (inner, positions), own in zip(breakdown.parts, weights, strict=True):
            shares = implied_weights(inner, len(positions), dispersion, facts, patterns)
            np.add.at(by_column, positions, own * shares / shares.sum() if own else 0)
        return by_column / by_column.sum()
    if np.any(breakdown.by_size):
        sizes = np.abs(per_attribute(breakdown, "comparison", count, facts))
        weights = weights * np.where(breakdown.by_size, sizes, 1)
    if breakdown.spread is not None:
        weights = weights * facts.of(breakdown.spread(dispersion))
    whole = weights.max(initial=0) if breakdown.aggregate.is_extreme else weights.sum()
    return weights / whole
