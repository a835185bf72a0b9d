"""The categories of a column, and their order."""

from __future__ import annotations

import itertools
from collections.abc import Hashable, Sequence

import numpy as np

from simfuse.inputs import cells as c
from simfuse.inputs.cells import Labels, Quantities


def observed(table: Labels) -> list[Hashable]:
    if not table.is_categorical:
        return table.labels
    counts = np.bincount(table.codes + 1, minlength=len(table.labels) + 1)
    return list(itertools.compress(table.labels, counts[1:]))


def distinct_values(cells: Quantities) -> Labels:
    known = ~np.isnan(cells.rest)
    if cells.family != c.NUMBERS:
        keys = cells.counted_from(cells.origin())
    else:
        keys = cells.rest if cells.whole is None else cells.whole
    values, inverse = np.unique(keys[known], return_inverse=True)
    codes = np.full(len(known), -1)
    codes[known] = inverse
    labels = (values.astype(bool) if cells.is_boolean else values).tolist()
    if cells.family != c.NUMBERS:
        origin = cells.origin()
        labels = [c.from_seconds(value, origin, cells.family) for value in labels]
    return Labels(codes, labels, cells.family)


def merge_orders(orders: Sequence[list[Hashable]], where: str) -> list[Hashable]:
    """The one order that agrees with those of both tables."""
    if all(order == orders[0] for order in orders):
        return orders[0]
    import graphlib

    steps = {pair for order in orders for pair in itertools.pairwise(order)}
    sorter = graphlib.TopologicalSorter({label: () for order in orders for label in order})
    for lower, higher in steps:
        sorter.add(higher, lower)
    try:
        merged = list(sorter.static_order())
        if steps.issuperset(itertools.pairwise(merged)):
            return merged
    except graphlib.CycleError:
        pass
    raise ValueError(
        f"{where} has the levels {orders[-1]}, and the other table {orders[0]}, which do not "
        "settle one order. Give both the same levels."
    )
