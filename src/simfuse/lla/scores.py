"""The argument `z`: condensed z-scores, or a table to compute them from."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from simfuse.cluster.distances import is_vector, read_condensed
from simfuse.cluster.given import looks_like_a_matrix
from simfuse.lla.objects import plan_of
from simfuse.options import Options
from simfuse.pairs.condensed import pair_index
from simfuse.plan import Plan


def is_table(z: Any) -> bool:
    return not is_vector(z)


def read_table(table: Any, types: Any, w: Any, options: Options, checks: bool) -> Plan:
    if checks and looks_like_a_matrix(table, is_hollow=False):
        raise ValueError(
            "z must be a condensed vector or a table, but it is square and symmetric. "
            "simfuse.squareform condenses a matrix. If these are rows, pass checks=False."
        )
    return plan_of(table, types, w, options, "z")


def read_scores(z: Any, types: Any, w: Any, checks: bool) -> tuple[NDArray[Any], int]:
    if types is not None or w is not None:
        raise ValueError("types and w are for a table, but z holds the scores already")
    scores, n = read_condensed(z, "z")
    lowest = scores.min()
    if np.isnan(lowest):
        raise ValueError(f"z is NaN for the pair {pair_index(n, np.isnan(scores).argmax())}")
    if checks and lowest >= 0 and scores.max() > 0:
        raise ValueError(
            "z has no negative value, so it looks like distances or probabilities, which would "
            "give the wrong tree. Pass z-scores, greater for more alike, or checks=False."
        )
    return scores, n
