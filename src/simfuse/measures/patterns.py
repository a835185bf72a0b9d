"""Sums over all pairs that need not visit them.

Rows that lack the same cells weigh their columns alike, so one row of each such pattern goes
through the measure's own program. The commonest comparisons are then summed by sorting.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simfuse.engine.compiler import compares_cells, compile_attributes, compile_pairs
from simfuse.engine.expression import Apply, Constant, Expr, Floats, Operand
from simfuse.engine.functions import equal
from simfuse.engine.isa import Op
from simfuse.engine.schedule import Pairs
from simfuse.engine.sinks.moments import moments
from simfuse.engine.sinks.store import store
from simfuse.inputs.arrays.rows import by_column
from simfuse.measures.scope import Facts
from simfuse.measures.terms.groups import Group, Groups

FEWEST_ROWS = 512  # below, the pairs of a column take less time than Python does
MOST_PATTERNS = 2048
CHUNK_CELLS = 1 << 18
SUMMABLE = (Op.ABSDIFF, Op.CLIPPED_DIFF, Op.SQDIFF, Op.MISMATCH)

Codes = NDArray[np.intp]


class Patterns:
    """The rows of a table, by which cells they lack and which asymmetric ones are 0."""

    def __init__(self, attributes: Groups, facts: Facts) -> None:
        self.attributes, self.facts, self.table = attributes, facts, facts.tables[0]
        self.options = facts.options._replace(progress=False)
        marks = [np.zeros((self.table.shape[0], 1), bool)]
        for group in () if self.is_compressed else attributes.groups:
            cells = self.cells(group)
            marks.append((gaps := np.isnan(cells))[:, gaps.any(axis=0)])
            if group.present not in (None, group.known):
                marks.append(cells == 0)
        keys = np.ascontiguousarray(np.packbits(np.hstack(marks), axis=1))
        keys = keys.view(f"V{keys.shape[1]}") if keys.shape[1] > 1 else keys
        _, self.first, self.of_row, self.sizes = np.unique(keys.ravel(), True, True, True)

    @classmethod
    def of(cls, attributes: Groups | None, facts: Facts) -> Patterns | None:
        """None if they would not help, or do not settle how the columns are weighed."""
        table = facts.tables[0]
        n = table.shape[0]
        if attributes is None or n < FEWEST_ROWS or not attributes.groups:
            return None
        if any(group.known is None for group in attributes.groups):
            return None
        if table.storage == "blocks" and not table.values.is_finite:
            return None
        patterns = cls(attributes, facts)
        return patterns if len(patterns.sizes) <= n // 4 else None

    @property
    def is_compressed(self) -> bool:
        return self.table.storage in ("bits", "sparse", "blocks")

    def cells(self, group: Group) -> NDArray[Any]:
        known: Any = group.known
        return known.arguments[0].operand.read(self.facts, self.table)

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
        attributes, n, kinds = self.attributes, len(self.of_row), len(self.sizes)
        if kinds > MOST_PATTERNS or kinds**2 > 8 * n:
            return None
        if not all(map(self.is_summable, attributes.groups)):
            return None
        # What a term counts for between two patterns: nothing, if their distance is NaN.
        worth = np.empty((kinds, kinds))
        scale = attributes.scale_up(distance * 0 + 1)
        store(self.pairs(compile_pairs(scale, single=False)), worth, self.options)
        worth = np.where(np.isfinite(worth), worth, 0) / n**2
        totals = np.zeros(count)
        for group in attributes.groups:
            places = slice(None) if group.positions is None else group.positions
            factor = 1 if group.factor is None else self.facts.of(group.factor)
            totals[places] = self.group_totals(group, worth) * factor
        weights = attributes.every_weight()
        return np.where(weights == 0, 0, totals * weights)

    def is_summable(self, group: Group) -> bool:
        term, known = group.term, group.known
        if group.clipped or type(term) is not Apply or term.op not in SUMMABLE:
            return False
        assert isinstance(known, Apply)
        if not compares_cells(term) or term.arguments[:2] != known.arguments:
            return False
        if self.is_compressed:
            operand = known.arguments[0].operand  # type: ignore[attr-defined]
            return term.op != Op.CLIPPED_DIFF and operand.read.args[1] is None
        return not np.isinf(self.cells(group)).any()

    def group_totals(self, group: Group, worth: Floats) -> Floats:
        term: Any = group.term
        limits = self.facts.of(term.arguments[2].value) if term.arguments[2:] else np.inf

        def of_columns(cells: NDArray[Any]) -> Floats:
            totals = np.zeros(cells.shape[1])
            for at, limit in enumerate(np.broadcast_to(limits, len(totals))):
                values = cells[:, at].astype(np.float64)
                if (known := ~np.isnan(values)).any():
                    column = Column(values[known], self.of_row[known], worth)
                    totals[at] = column.total(term.op, limit)
            return totals

        if self.is_compressed:
            return by_column([self.table], of_columns)
        return of_columns(self.cells(group))


class Column:
    """Known cells, whose pair of patterns p and q counts for `worth[p, q]`."""

    def __init__(self, values: Floats, patterns: Codes, worth: Floats) -> None:
        order = np.argsort(values) if len(worth) > 1 else slice(None)
        self.values = values[order] if len(worth) > 1 else np.sort(values)
        self.patterns, self.worth = patterns[order], worth
        self.sizes = np.bincount(patterns, minlength=len(worth))

    def total(self, op: int, limit: float) -> float:
        """Of the comparison `op` over all pairs."""
        if op == Op.SQDIFF:
            return self.squared_differences()
        levels, codes = runs(self.values)
        if op == Op.MISMATCH:
            return sum(self.across(rows).sum() for rows in self.tally(codes, self.patterns)) / 2
        if levels[-1] - levels[0] <= limit:
            return self.swept(levels, self.tally(codes, self.patterns))
        # min(|x - y|, r) is half the length that just one of [x, x + r] and [y, y + r] covers.
        # Closing the gaps beyond r changes no term, and keeps the digits of x + r.
        starts = np.append(0, np.minimum(np.diff(levels), limit).cumsum())[codes]
        order = np.argsort(ends := np.append(starts, starts + limit), kind="stable")
        levels, codes = runs(ends[order])
        signs = np.where(order < len(starts), 1.0, -1.0)
        return (
            self.swept(levels, self.tally(codes, np.tile(self.patterns, 2)[order], signs)) / 2
        )

    def tally(self, codes: Codes, patterns: Codes, signs: Any = None) -> Iterator[Floats]:
        """The rows of each pattern at each of the rising `codes`, in chunks."""
        kinds, count = len(self.worth), int(codes[-1]) + 1
        for first in range(0, count, step := CHUNK_CELLS // kinds):
            own = slice(*np.searchsorted(codes, [first, first + step]))
            cells = (codes[own] - first) * kinds + patterns[own]
            size = min(step, count - first) * kinds
            found = np.bincount(cells, None if signs is None else signs[own], size)
            yield found.reshape(-1, kinds).astype(np.float64)

    def across(self, inside: Floats) -> Floats:
        """For sets of rows, counted by pattern: the worth of the pairs with one row inside."""
        return np.einsum("ij,ij->i", inside @ self.worth, self.sizes - inside)

    def swept(self, levels: Floats, changes: Iterator[Floats]) -> float:
        """Each gap between levels counts for the pairs that it parts."""
        parted, inside = [], np.zeros((1, len(self.worth)))
        for chunk in changes:
            parted.append(self.across(inside := chunk.cumsum(axis=0) + inside[-1]))
        return float((np.diff(levels) * np.concatenate(parted)[:-1]).sum())

    def squared_differences(self) -> float:
        values, sizes = self.values - self.values[len(self.values) // 2], self.sizes
        means = np.bincount(self.patterns, values, len(sizes)) / np.maximum(sizes, 1)
        within = np.bincount(self.patterns, (values - means[self.patterns]) ** 2, len(sizes))
        between = np.subtract.outer(means, means) ** 2 / 2
        totals = self.worth * sizes * (within[:, None] + sizes[:, None] * between)
        return float(totals[self.worth > 0].sum())


def runs(rising: Floats) -> tuple[Floats, Codes]:
    """The distinct values, and each one's place among them."""
    is_new = np.append(True, rising[1:] != rising[:-1])
    return rising[is_new], is_new.cumsum() - 1
