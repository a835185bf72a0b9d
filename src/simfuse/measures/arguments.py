"""Checks what users ask for, and makes the formula of it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from simfuse.inputs.arrays.statistics import DISPERSIONS
from simfuse.inputs.tables.column_types import check_types
from simfuse.inputs.tables.own_ranges import check_range
from simfuse.measures.catalog import find_entry
from simfuse.measures.catalog.entry import CatalogFormula
from simfuse.measures.formulas.composed import Composition
from simfuse.measures.formulas.gower import ORDINAL_TREATMENTS
from simfuse.measures.formulas.per_column import PerColumn
from simfuse.measures.parameters import Labelled, floats, per_column
from simfuse.measures.steps import aggregate as aggregates
from simfuse.measures.steps import compare as comparisons
from simfuse.measures.steps import transform as transforms
from simfuse.measures.steps.aggregate import MEAN, Aggregation
from simfuse.measures.steps.compare import Comparison
from simfuse.measures.steps.transform import COMPLEMENT, Transform
from simfuse.messages import unknown
from simfuse.options import number, positive, read_count

TO_A_SIMILARITY = 'add the transform "reciprocal", "exp" or "max_d"'


def named_step(step: Any, kind: type, known: Mapping[str, Any], argument: str) -> Any:
    if isinstance(step, kind):
        return step
    if not isinstance(step, str):
        raise TypeError(
            f"{argument} must be one of {list(known)} or from simfuse.steps, not {step!r}"
        )
    if step.lower() not in known:
        raise unknown(argument, step, known)
    return known[step.lower()]


def read_comparison(compare: Any) -> Comparison:
    if callable(compare):
        return comparisons.own_comparison(compare)
    return named_step(compare, Comparison, comparisons.NAMED, "compare")


def total_weight(w: Any) -> float:
    """NaN unless they are given for every column. A numbered Series is taken to be."""
    if isinstance(w, Labelled) and list(w) == list(range(len(w))):
        w = w.in_order()
    return float(w.sum()) if isinstance(w, np.ndarray) else np.nan


def read_aggregate(aggregate: Any, w: Any, must_be_mean: str | None) -> Aggregation:
    """`must_be_mean` names what is aggregated, if the result has to stay within [0, 1]."""
    step = named_step(aggregate, Aggregation, aggregates.NAMED, "aggregate")
    if step.is_mean or must_be_mean is None:
        return step
    if abs(total_weight(w) - 1) < 1e-9:
        return MEAN
    raise ValueError(
        f'A "sum" of {must_be_mean} is no similarity, because it can exceed 1: '
        'use the aggregate "mean".'
    )


def read_transforms(transform: Any, of_similarity: bool) -> tuple[tuple[Transform, ...], bool]:
    """The chain, and whether it ends in a similarity."""
    given = transform if isinstance(transform, list | tuple) else [transform]
    chain = []
    for step in given:
        if step is None:
            continue
        if callable(step):
            step = transforms.own_transform(step, of_similarity)
        step = named_step(step, Transform, transforms.NAMED, "transform")
        if step.reverses and of_similarity:
            raise ValueError(
                f'The transform "{step!r}" turns a distance into a similarity, but it gets a '
                'similarity. Drop it, or compare with a separation such as "absdiff".'
            )
        of_similarity |= step.reverses
        chain.append(step)
    return tuple(chain), of_similarity


def read_weights(w: Any) -> Any:
    if w is None:
        return None
    w = per_column(w, "w")
    values = np.array(list(w.values())) if isinstance(w, dict) else w
    if not np.isfinite(values).all():
        raise ValueError("w must be finite")
    if type(w) is not dict and not values.any():
        raise ValueError("w must give some attribute a weight above 0")
    return w


def read_scale(scale: Any) -> Any:
    if scale is None:
        return None
    if isinstance(scale, str):
        if scale not in DISPERSIONS:
            raise unknown("scale", scale, DISPERSIONS)
        return scale
    scale = per_column(scale, "scale")
    for value in scale.values() if isinstance(scale, dict) else scale:
        positive(value, "Each scale")
    return scale


def composed_formula(
    compare: Any, aggregate: Any, transform: Any, w: Any, scale: Any, types: Any
) -> Composition:
    if isinstance(compare, Mapping):
        compare = {key: read_comparison(step) for key, step in compare.items()}
        steps = list(compare.values())
    elif types is not None:
        raise TypeError('types needs a compare by column, such as {"numeric": "absdiff"}')
    else:
        steps = [compare := read_comparison(compare)]
    if len(kinds := {step.is_closeness for step in steps}) != 1:
        raise ValueError(
            'compare must hold only closenesses, such as "closeness" and "match", or only '
            f'separations, such as "absdiff" and "mismatch", not {steps}'
        )
    closeness, w = kinds.pop(), read_weights(w)
    chain, _ = read_transforms(transform, closeness)
    aggregate = read_aggregate(aggregate, w, "closenesses" if closeness else None)
    stays_below_one = aggregate.is_mean or total_weight(w) < 1 + 1e-9
    if COMPLEMENT in chain and not (stays_below_one or any(step.is_own for step in chain)):
        raise ValueError(
            '"complement" of a "sum" can be negative: use the aggregate "mean", '
            f"or {TO_A_SIMILARITY} instead."
        )
    settings = (aggregate, chain, w, read_scale(scale))
    if isinstance(compare, dict):
        return PerColumn(compare, *settings, check_types(types))
    return Composition(compare, *settings)


def read_order(p: Any) -> float:
    """As in SciPy, either infinity is the maximum."""
    return np.inf if abs(number(p, "p")) == np.inf else positive(p, "p")


def read_inverse_covariance(VI: Any) -> Any:
    """An array, or the rows by label for a pandas frame with the same labels both ways."""
    if isinstance(VI, Labelled):
        return VI
    labels = list(VI.columns) if hasattr(VI, "loc") and VI.ndim == 2 else []
    if not labels or len(set(labels)) < len(VI) or set(labels) != set(VI.index):
        return floats(VI, "VI")
    return Labelled(zip(labels, floats(VI.loc[labels], "VI").tolist(), strict=True))


def read_ranges(ranges: Any) -> Any:
    """By column, or a list with an entry for each. None leaves a column its span."""
    if hasattr(ranges, "items"):
        is_series = isinstance(ranges, Labelled) or getattr(ranges, "ndim", 0) == 1
        kind: Any = Labelled if is_series else dict
        entries = list(ranges.items())
    elif isinstance(ranges, list | tuple) or getattr(ranges, "ndim", 0) > 0:
        if isinstance(ranges, tuple) and len(ranges) == 2 and all(map(np.isscalar, ranges)):
            raise ValueError(
                f"ranges={ranges} may be one range or two widths. Give it by column, as in "
                f"{{0: {ranges}}} or {dict(enumerate(ranges))}."
            )
        return list(read_ranges(dict(enumerate(ranges))).values())
    else:
        raise TypeError(
            f"ranges must map columns to a width or a pair (low, high), not be {ranges!r}"
        )
    return kind((key, None if own is None else check_range(own, key)) for key, own in entries)


def read_gamma(gamma: Any) -> float:
    if not 0 <= number(gamma, "gamma") <= 0.5:
        raise ValueError(f"gamma must lie in [0, 0.5], not {gamma}")
    return float(gamma)


def at_least_zero(argument: str) -> Callable[[Any], float]:
    def read(value: Any) -> float:
        if not 0 <= number(value, argument) < np.inf:
            raise ValueError(f"{argument} must be at least 0 and finite, not {value}")
        return float(value)

    return read


def one_of(choices: tuple[Any, ...], argument: str) -> Callable[[Any], Any]:
    def read(value: Any) -> Any:
        if value not in choices:
            raise ValueError(f"{argument} must be one of {choices}, not {value!r}")
        return value

    return read


PARAMETERS: dict[str, Callable[[Any], Any]] = {
    "w": lambda w: per_column(w, "w"),
    "V": lambda V: per_column(V, "V", negative_ok=True),
    "VI": read_inverse_covariance,
    "p": read_order,
    "types": check_types,
    "ordinal": one_of(ORDINAL_TREATMENTS, "ordinal"),
    "ranges": read_ranges,
    "gamma": read_gamma,
    "normalize": one_of((True, False), "normalize"),
    **{name: at_least_zero(name) for name in ("alpha", "beta", "pseudocount")},
}


def catalog_formula(name: str, params: Mapping[str, Any]) -> CatalogFormula:
    if not isinstance(name, str):
        raise TypeError(
            f"metric must be a name or a Measure (pdist takes functions too), not {name!r}"
        )
    entry, given = find_entry(name), {}
    chain: tuple[Transform, ...] = ()
    min_overlap = None
    for key, value in params.items():
        if value is None and key in ("w", "V", "VI", "transform", "types", "ranges"):
            continue
        if key == "min_overlap":
            min_overlap = read_count(value, key)
        elif key == "transform":
            if not entry.definition.traits.has_range:
                raise ValueError(
                    f"{entry.name} takes no transform: its distance has no range, and can be "
                    "negative. Apply the function to the result."
                )
            chain, is_similarity = read_transforms(value, of_similarity=False)
            if not is_similarity:
                raise ValueError(f"transform must end in a similarity: {TO_A_SIMILARITY}.")
            if COMPLEMENT in chain and not (entry.bound or np.inf) <= 1:
                raise ValueError(f"1 - {entry.name} can be negative: {TO_A_SIMILARITY}.")
        elif key not in entry.parameters:
            takes = ", ".join(entry.parameters) or "none of its own"
            raise TypeError(f"{entry.name} has no parameter {key!r}; it takes {takes}")
        elif key == "w" and not entry.in_scipy:
            given[key] = read_weights(value)
        else:
            given[key] = PARAMETERS[key](value)
    return CatalogFormula(entry, given, chain, min_overlap)
