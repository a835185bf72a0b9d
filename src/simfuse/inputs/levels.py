"""The categories of a column, and their order."""

from __future__ import annotations

import itertools
from collections.abc import Hashable, Sequence

import numpy as np
from numpy.typing import NDArray

from simfuse.inputs import cells as c
from simfuse.inputs.cells import Labels, Quantities


def observed(table: Labels) -> list[Hashable]:
    if not table.is_categorical:
        return table.labels
    counts = np.bincount(table.codes + 1, minlength=len(table.labels) + 1)
    return list(itertools.compress(table.labels, counts[1:]))


def distinct_values(cells: Quantities) -> Labels:
    known = ~np.isnan(cells.rest)
    codes = np.full(len(known), -1)
    if cells.family == c.NUMBERS:
        keys = cells.rest if cells.whole is None else cells.whole
        values, codes[known] = np.unique(keys[known], return_inverse=True)
        labels = (values.astype(bool) if cells.is_boolean else values).tolist()
    else:
        moments, places = np.unique(exact(cells, known), axis=0, return_inverse=True)
        codes[known] = places.ravel()  # NumPy 2.0.0 returns a column
        labels = [moment_label(whole, part, cells.family) for whole, part in moments.tolist()]
    return Labels(codes, labels, cells.family)


def exact(moments: Quantities, known: NDArray[np.bool_]) -> NDArray[np.int64]:
    """Seconds and nanoseconds, side by side."""
    assert moments.whole is not None
    nanoseconds = np.rint(moments.rest[known] * 1e9).astype(np.int64)
    return np.column_stack([moments.whole[known], nanoseconds])


def moment_label(seconds: int, nanoseconds: int, family: str) -> Hashable:
    """Equal for equal moments, whatever their storage. Python's own stop at microseconds."""
    microseconds, rest = divmod(nanoseconds, 1000)
    moment = c.from_seconds(microseconds / 1e6, seconds, family)
    return f"{moment} + {rest} ns" if rest else moment


def with_moment_labels(cells: Labels, where: str) -> Labels:
    """Categories of dates, times or durations, labelled as a plain column of them is."""
    own = distinct_values(c.quantities_of(cells.labels, cells.family, where))
    return cells._replace(labels=[own.labels[code] for code in own.codes], family=own.family)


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
