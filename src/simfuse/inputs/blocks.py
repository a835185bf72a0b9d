"""The columns of numbers in a wide table, fetched together: one at a time is slow."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from simfuse.inputs import frames
from simfuse.inputs.series import EXACT_BELOW, TYPES_WITHOUT_NAN

MANY_ROWS = 10_000  # copying a longer column costs more than asking for it
DTYPES = TYPES_WITHOUT_NAN | {"float": "f4", "float32": "f4", "double": "f8", "float64": "f8"}


class Block(NamedTuple):
    positions: Sequence[int]
    cells: NDArray[Any]  # a column for each. Whole numbers and truth values are masked for null


def blocks_of(table: Any, positions: Sequence[int]) -> list[Block]:
    """One for each dtype that is worth it, from those columns of a frame or an array."""
    if len(positions) <= frames.FEW_COLUMNS or not 0 < table.shape[0] <= MANY_ROWS:
        return []
    if type(table) is np.ndarray:
        return [Block(positions, table[:, positions])] if table.dtype.kind in "biuf" else []
    if not frames.is_frame(table) or type(table) is frames.Chosen:
        return []
    if frames.is_pandas(table):
        keys = dtypes = table.dtypes.tolist()
    elif frames.is_arrow(table) and hasattr(type(table), "to_batches"):
        dtypes = table.schema.types
        keys = [dtype.id for dtype in dtypes]
    elif hasattr(type(table), "to_series"):
        keys = list(map(type, dtypes := table.dtypes))
    else:
        return []
    groups: dict[Any, Any] = {keys[0]: positions}
    if len(set(keys)) > 1:
        groups = defaultdict(list)
        for at in positions:
            groups[keys[at]].append(at)
    blocks = []
    for alike in groups.values():
        if len(alike) > frames.FEW_COLUMNS:
            cells = fetch(table, alike, dtypes[alike[0]])
            blocks += [] if cells is None else [Block(alike, cells)]
    return blocks


def fetch(frame: Any, positions: Sequence[int], dtype: Any) -> NDArray[Any] | None:
    if frames.is_pandas(frame):
        if not isinstance(dtype, np.dtype) or dtype.kind not in "biuf":
            return None
    elif (dtype := DTYPES.get(str(dtype).lower())) is None:
        return None
    if list(positions) != list(range(frame.shape[1])):
        frame = frames.take_columns(frame, list(positions))
    cells = arrow_cells(frame, dtype) if frames.is_arrow(frame) else frame.to_numpy()
    if cells is None or cells.dtype == dtype:
        return cells
    # For the sake of nulls, the library has made floats of whole numbers, or objects of truths.
    if cells.dtype.kind != "f" or np.fmax.reduce(abs(cells), None, initial=0) >= EXACT_BELOW:
        return None
    if not (nulls := np.isnan(cells)).any():
        return cells.astype(dtype)
    return np.ma.MaskedArray(np.where(nulls, 0, cells).astype(dtype), nulls)


def arrow_cells(table: Any, dtype: str) -> NDArray[Any] | None:
    import pyarrow as pa

    if not hasattr(pa.RecordBatch, "to_tensor"):
        return None
    parts = []
    for batch in filter(len, table.to_batches()):
        if dtype == "bool":  # of which Arrow makes no tensor
            parts.append(
                pa.concat_arrays(batch.columns).to_numpy(False).reshape(-1, len(batch))
            )
            continue
        try:
            tensor = batch.to_tensor(row_major=False)
        except pa.ArrowTypeError:  # sooner than each column is asked for its nulls
            tensor = batch.to_tensor(null_to_nan=True, row_major=False)
        parts.append(tensor.to_numpy().T)
    return (parts[0] if len(parts) == 1 else np.hstack(parts)).T
