"""The argument `z`: condensed z-scores, or a table to compute them from."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from simfuse.cluster.distances import Distances, looks_like_a_matrix
from simfuse.inputs import frames
from simfuse.inputs.arrays.numbers import as_numbers
from simfuse.lla.objects import is_dated, plan_of
from simfuse.options import Options
from simfuse.pairs.condensed import count_rows, pair_index

CONDENSE = "simfuse.squareform condenses a matrix."


def is_table(z: Any) -> bool:
    if isinstance(z, list | tuple):
        return len(z) > 0 and (
            is_dated(z) or isinstance(z[0], list | tuple | dict | np.ndarray)
        )
    is_records = isinstance(z, np.ndarray) and z.dtype.names is not None
    return is_records or frames.is_frame(z) or len(getattr(z, "shape", ())) == 2


def read_table(table: Any, types: Any, w: Any, options: Options, checks: bool) -> Distances:
    """Its -z, which is least for the most alike."""
    if checks and looks_like_a_matrix(table, is_hollow=False):
        raise ValueError(
            "z must be a condensed vector or a table, but it is square and symmetric. "
            f"{CONDENSE} If these are rows, pass checks=False."
        )
    return Distances.of_plan(plan_of(table, types, w, options, "z", -1))


def read_scores(z: Any, types: Any, w: Any, checks: bool) -> tuple[NDArray[Any], int]:
    if types is not None or w is not None:
        raise ValueError("types and w are for a table, but z holds the scores already")
    scores = as_numbers(z if np.ma.isMaskedArray(z) else np.asarray(z), "z", converts=False)
    if scores.ndim != 1 or len(scores) == 0:
        raise ValueError(
            f"z must be a condensed vector for 2 or more objects, not of shape {scores.shape}. "
            + CONDENSE
        )
    n, lowest = count_rows(len(scores), "z"), scores.min()
    if np.isnan(lowest):
        raise ValueError(f"z is NaN for the pair {pair_index(n, np.isnan(scores).argmax())}")
    if checks and lowest >= 0 and scores.max() > 0:
        raise ValueError(
            "z has no negative value, so it looks like distances or probabilities, which would "
            "give the wrong tree. Pass z-scores, greater for more alike, or checks=False."
        )
    return scores, n
