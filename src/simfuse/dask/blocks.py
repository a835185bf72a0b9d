"""A table as blocks of whole rows, none of which is computed yet."""

from __future__ import annotations

import functools
import math
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from simfuse.inputs import frames
from simfuse.inputs.arrays.compressed import is_sparse
from simfuse.messages import import_extra

dask, da = import_extra("dask", "dask"), import_extra("dask.array", "dask")
delayed = functools.partial(dask.delayed, pure=True)  # so that equal calls share their tasks

CELLS_PER_CHUNK = 1 << 24  # of a result, where the numbers of rows are known
# A bracket, and then what starts a number, a string or a call. "[deleted]" is only text.
ELEMENT = r"""(?=[-\d'"(\]})]|[\w.]+\(|(None|True|False|nan|inf|NaT)\b|<NA>)"""
PRINTED_COLLECTION = re.compile(
    rf"[(\[]\s*{ELEMENT}(?=.*,).*[)\]]|\[\s*{ELEMENT}.*\]|\{{{ELEMENT}.*\}}"
    r"|(frozenset|set)\(.*\)|\(\)",
    re.DOTALL,
)


class Block(NamedTuple):
    rows: Any  # delayed
    size: float  # NaN if not known yet
    label: str  # for messages

    @property
    def length(self) -> Any:
        """The size, delayed if it is not known yet."""
        return delayed(count_rows)(self.rows) if math.isnan(self.size) else self.size

    def part(self, start: int, stop: int) -> Block:
        label = f"{self.label} from row {start}" if start else self.label
        return Block(delayed(take_rows)(self.rows, start, stop), stop - start, label)

    def bands(self, width: float) -> list[Block]:
        """Parts whose pairs with `width` other rows fit in a chunk."""
        if not self.size * width > CELLS_PER_CHUNK:
            return [self]
        size, height = int(self.size), max(int(CELLS_PER_CHUNK // width), 1)
        return [self.part(top, min(top + height, size)) for top in range(0, size, height)]


def split(X: Any, argument: str) -> list[Block]:
    if not dask.is_dask_collection(X):
        return [Block(delayed(X, traverse=False), count_rows(X), argument)]
    if isinstance(X, da.Array):
        if X.ndim != 2:
            raise ValueError(
                f"{argument} must be a 2-dimensional array, not of shape {X.shape}"
            )
        whole_rows = X.rechunk({1: -1}) if X.numblocks[1] > 1 else X
        parts, sizes = whole_rows.to_delayed().ravel(), whole_rows.chunks[0]
    elif frames.is_frame(X):
        parts = X.to_delayed()  # fewer than `npartitions`, if the optimiser fuses some
        sizes = [math.nan] * len(parts)
        if texts := columns_made_text(X):
            parts = [delayed(refuse_printed)(part, texts, argument) for part in parts]
    else:
        raise TypeError(
            f"{argument} must be a Dask array or data frame, not {type(X).__name__}"
        )
    return [
        Block(rows, size, f"block {number} of {argument}")
        for number, (rows, size) in enumerate(zip(parts, sizes, strict=True))
    ]


def columns_made_text(frame: Any) -> list[int]:
    """The columns that Dask may have converted from Python objects."""
    if dask.config.get("dataframe.convert-string", None) is False:
        return []
    return [at for at, dtype in enumerate(frame.dtypes) if str(dtype) == "string"]


def refuse_printed(frame: Any, positions: list[int], argument: str) -> Any:
    """The frame, unless one of these columns holds nothing but printed collections."""
    for position in positions:
        cells = frame.iloc[:, position].dropna()
        if len(cells) and all(map(PRINTED_COLLECTION.fullmatch, cells)):
            raise ValueError(
                f"In {argument}, column {frame.columns[position]!r} holds text such as "
                f"{cells.iloc[0]!r}, which is what Dask makes of tuples and sets. Call "
                'dask.config.set({"dataframe.convert-string": False}) before making the frame. '
                "If the text is meant, make the column categorical."
            )
    return frame


def count_rows(table: Any) -> int:
    return table.shape[0] if hasattr(table, "shape") else len(table)


def take_rows(table: Any, start: int, stop: int) -> Any:
    if is_sparse(table):  # not every format can be sliced
        table = table.tocsr()
    return table.iloc[start:stop] if frames.is_pandas(table) else table[start:stop]


def with_common_orders(parts: Sequence[Any]) -> list[Any]:
    """Frames whose ordered categories are all those of the partition that has the most."""
    parts = list(parts)
    for name, dtypes in zip(
        parts[0], zip(*(p.dtypes for p in parts), strict=True), strict=True
    ):
        if not any(getattr(dtype, "ordered", False) for dtype in dtypes):
            continue
        orders = [list(getattr(dtype, "categories", ())) for dtype in dtypes]
        longest = max(orders, key=len)
        for order in orders:
            known = set(order)
            if [level for level in longest if level in known] != order:
                raise ValueError(
                    f"Column {name!r} has the order {order} in one partition, and {longest} "
                    "in another. Give it one CategoricalDtype."
                )
        common = dtypes[orders.index(longest)]
        parts = [part.astype({name: object}).astype({name: common}) for part in parts]
    return parts


def concatenate(parts: Sequence[Any]) -> Any:
    """Computed blocks as one table."""
    if len(parts) == 1:
        return parts[0]
    if frames.is_frame(parts[0]):
        from dask.dataframe.dispatch import concat

        return concat(with_common_orders(parts))  # type: ignore[no-untyped-call]
    if is_sparse(parts[0]):
        from scipy.sparse import vstack

        return vstack(parts)
    return (np.ma if any(map(np.ma.isMaskedArray, parts)) else np).concatenate(parts)
