"""Each column's share of the mean distance, for a measure that adds up its columns."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from simfuse.engine import functions as fn
from simfuse.engine.compiler import compile_attributes
from simfuse.engine.expression import Expr, Floats, as_expr
from simfuse.engine.sinks.moments import moments
from simfuse.measures.patterns import Patterns
from simfuse.measures.scope import Facts
from simfuse.measures.score import Addends, Score, as_single
from simfuse.messages import warn

MOST_COMPARISONS = 1e10  # some seconds' worth


def distance_shares(
    score: Score, count: int, facts: Facts, patterns: Patterns | None, at_any_cost: bool
) -> Floats | None:
    """None if the distance is no sum or mean, or its mean is 0 or infinite."""
    if score.addends is None:
        return None
    totals = patterns.totals(score.distance, count) if patterns else None
    if totals is None:
        n = facts.tables[0].shape[0]
        if n * (n - 1) // 2 * count > MOST_COMPARISONS and not at_any_cost:
            warn(
                f"The shares of this distance need a pass over all pairs of {n:,} rows, so "
                "they are left out. Pass shares=True to wait for them, or shares=False."
            )
            return None
        totals = np.zeros(count)
        for term, positions in pieces(score.addends, score.distance, range(count)):
            program = compile_attributes(term, len(positions), spreads_gaps=True)
            found = moments(
                facts.pairs(program, score.is_directed), facts.options, len(positions)
            )
            np.add.at(totals, positions, [np.inf if m.infinite else m.total for m in found])
    return totals / whole if 0 < abs(whole := totals.sum()) < np.inf else None


def pieces(
    addends: Addends, amount: Expr, columns: Sequence[int]
) -> Iterator[tuple[Expr, list[int]]]:
    """Terms that add up to a pair's `amount`, or are NaN with it, each with its columns."""
    total = addends.total
    ratio = fn.where(fn.equal(amount, total), 1, fn.quotient(amount, total, 0))
    for terms in addends.terms():
        weight = as_expr(terms.weight)
        term = fn.where(weight, terms.comparison * weight, 0) * ratio
        positions = range(terms.count) if terms.positions is None else terms.positions
        if not addends.parts:
            yield term, [columns[at] for at in positions]
            continue
        inner, places = addends.parts[positions[0]]
        own = [columns[at] for at in places]
        if len(set(places)) == 1:
            yield term, own[:1]
        else:
            assert inner.addends is not None
            yield from pieces(inner.addends, as_single(term), own)
