"""Sums over all pairs that need not visit them.

Rows that lack the same cells weigh their columns alike, so one row of each such pattern goes
through the measure's own program. The commonest comparisons are then summed by sorting.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from simfuse.engine.compiler import compares_cells, compile_attributes, compile_pairs
from simfuse.engine.expression import Apply, Constant, Expr, Floats, Operand
from simfuse.engine.functions import equal
from simfuse.engine.isa import Op
from simfuse.engine.schedule import Pairs
from simfuse.engine.sinks.moments import moments
from simfuse.engine.sinks.store import store
from simfuse.inputs.arrays.compressed import Bits, Compressed
from simfuse.measures.scope import Facts
from simfuse.measures.score import Addends, Score, as_single
from simfuse.measures.sorted_sums import SUMMABLE, Column, complete_totals, compressed_totals
from simfuse.measures.terms.groups import Group

FEWEST_ROWS = 512  # below, the pairs of a column take less time than Python does
FEWEST_COLUMNS = 64  # without gaps, all are sorted at once, which pays on fewer rows too
MOST_PATTERNS = 2048


class Leaf(NamedTuple):
    """Columns whose part of a pair's distance is unit * weights * the group's value."""

    group: Group
    cells: Any
    unit: Expr
    weights: Floats
    columns: list[int]

    @property
    def is_summable(self) -> bool:
        term: Any = self.group.term
        if self.group.clipped or type(term) is not Apply or term.op not in SUMMABLE:
            return False
        known: Any = self.group.known
        if not compares_cells(term) or term.arguments[:2] != known.arguments:
            return False
        if isinstance(self.cells, Compressed):
            return term.op != Op.CLIPPED_DIFF
        return not np.isinf(self.cells).any()


def find_leaves(
    addends: Addends | None, outer: Expr, columns: Sequence[int], facts: Facts
) -> Iterator[Leaf | None]:
    """With None for whatever the patterns do not settle."""
    if addends is None or addends.attributes is None or addends.unit is None:
        yield None
    elif addends.parts:
        for terms, (part, places) in zip(addends.terms(), addends.parts, strict=True):
            own = [columns[at] for at in places]
            yield from find_leaves(part.addends, outer * as_single(terms.weight), own, facts)
    else:
        unit, weights = outer * addends.unit(), addends.attributes.every_weight()
        for group in addends.attributes.groups:
            cells = read_cells(group, facts)
            own = group.select(np.array(columns)).tolist()
            yield (
                None if cells is None else Leaf(group, cells, unit, group.select(weights), own)
            )


def read_cells(group: Group, facts: Facts) -> Any:
    """A matrix, or compressed rows without gaps."""
    known: Any = group.known
    if known is None:
        return None
    operand, table = known.arguments[0].operand, facts.tables[0]
    if not operand.is_lazy:
        return operand.read(facts, table)
    rows = getattr(table, "values", None)
    is_finite = isinstance(rows, Bits) or getattr(rows, "is_finite", False)
    return rows if is_finite and group.is_input else None


class Patterns:
    """The rows of a table, by which cells they lack and which asymmetric ones are 0."""

    def __init__(self, leaves: list[Leaf], facts: Facts) -> None:
        self.leaves, self.facts, self.table = leaves, facts, facts.tables[0]
        self.options = facts.options._replace(progress=False)
        marks = [np.zeros((self.table.shape[0], 1), bool)]
        for group, cells, *_ in leaves:
            if not isinstance(cells, Compressed):
                marks.append((gaps := np.isnan(cells))[:, gaps.any(axis=0)])
            if group.present not in (None, group.known):
                marks.append(cells == 0)
        keys = np.ascontiguousarray(np.packbits(np.hstack(marks), axis=1))
        keys = keys.view(f"V{keys.shape[1]}") if keys.shape[1] > 1 else keys
        _, self.first, self.of_row, self.sizes = np.unique(keys.ravel(), True, True, True)

    @classmethod
    def of(cls, score: Score, count: int, facts: Facts) -> Patterns | None:
        """None if they would not help, or do not settle how the columns are weighed."""
        is_short = (n := facts.tables[0].shape[0]) < FEWEST_ROWS
        if (is_short and (count < FEWEST_COLUMNS or n < 4)) or score.addends is None:
            return None
        found = list(find_leaves(score.addends, Constant(1.0), range(count), facts))
        leaves = [leaf for leaf in found if leaf is not None]
        if not leaves or len(leaves) < len(found):
            return None
        # A part's weight depends on whether it is NaN, which other comparisons may be.
        if score.addends.parts and not all(leaf.is_summable for leaf in leaves):
            return None
        patterns = cls(leaves, facts)
        return patterns if len(patterns.sizes) <= (1 if is_short else n // 4) else None

    def pairs(self, program: Any) -> Pairs:
        rows = self.table.take(self.first)
        return Pairs(program, self.facts, rows, rows)

    def mean_over_pairs(self, term: Expr, count: int, whole_rows: bool) -> Floats:
        """As that of `Facts`, for a term that the two rows' patterns decide."""
        if isinstance(term, Constant):
            return self.facts.mean_over_pairs(term, count)
        labels = np.column_stack([self.sizes, self.first]).astype(np.float64)
        operand = Operand(2, lambda *_: labels)
        left, right = operand.cells(0)
        pair_count = left * (right - equal(*operand.cells(1)))

        def total(value: Expr) -> Floats:
            program = compile_attributes(value * pair_count, count, whole_rows)
            return np.array(moments(self.pairs(program), self.options, count))[:, 1]

        return total(term) / total(term * 0 + 1)

    def totals(self, distance: Expr, count: int) -> Floats | None:
        """Each column's part of all distances, up to a common factor, if sorting finds it."""
        n, kinds = len(self.of_row), len(self.sizes)
        if kinds > MOST_PATTERNS or kinds**2 > 8 * n:
            return None
        if not all(leaf.is_summable for leaf in self.leaves):
            return None
        totals, worth = np.zeros(count), np.empty((kinds, kinds))
        for leaf in self.leaves:
            # What a term counts for between two patterns: nothing, if their distance is NaN.
            program = compile_pairs(leaf.unit + distance * 0, single=False)
            store(self.pairs(program), worth, self.options)
            found = self.leaf_totals(leaf, np.where(np.isfinite(worth), worth, 0) / n**2)
            factor = 1 if leaf.group.factor is None else self.facts.of(leaf.group.factor)
            found = np.where(leaf.weights == 0, 0, found * factor * leaf.weights)
            np.add.at(totals, leaf.columns, found)
        return totals

    def leaf_totals(self, leaf: Leaf, worth: Floats) -> NDArray[Any]:
        term: Any = leaf.group.term
        if isinstance(leaf.cells, Compressed):
            return compressed_totals(leaf.cells, term.op) * worth[0, 0]
        limits = self.facts.of(term.arguments[2].value) if term.arguments[2:] else np.inf
        totals = np.full(leaf.group.count, np.nan)
        if len(worth) == 1:
            totals = complete_totals(leaf.cells, term.op, limits) * worth[0, 0]
        limits = np.broadcast_to(limits, len(totals))
        for at in np.flatnonzero(~np.isfinite(totals)):
            values, totals[at] = leaf.cells[:, at].astype(np.float64), 0
            if (known := ~np.isnan(values)).any():
                column = Column(values[known], self.of_row[known], worth)
                totals[at] = column.total(term.op, limits[at])
        return totals
