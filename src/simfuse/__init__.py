"""Pairwise distances and similarities: compare, aggregate and transform in one loop."""

import importlib
from typing import Any

from simfuse.condensed import condensed_index, pair_index, squareform
from simfuse.config import show_config
from simfuse.pairwise import cdist, pdist

__version__ = "0.1.0"
__all__ = ["cdist", "condensed_index", "pair_index", "pdist", "show_config", "squareform"]


def __getattr__(name: str) -> Any:
    if name in ("distance",):  # on first use, because it imports SciPy
        return importlib.import_module(f"simfuse.{name}")
    raise AttributeError(f"module 'simfuse' has no attribute {name!r}")
