"""Pairwise distances and similarities: compare, aggregate and transform in one loop."""

import importlib
from typing import TYPE_CHECKING, Any

from simfuse import steps
from simfuse.composing import Combine, Measure, measure
from simfuse.composing import _open_measure as _open_measure
from simfuse.config import show_config
from simfuse.inputs.arrays.compressed import Bits
from simfuse.inputs.arrays.compressed import _open_bits as _open_bits
from simfuse.inputs.tables.rank_coding import _open_rank_coding as _open_rank_coding
from simfuse.measures.catalog import catalog
from simfuse.measures.catalog.entry import Entry
from simfuse.measures.explanation import Explanation, Weights
from simfuse.measures.pickling import _open_step as _open_step
from simfuse.pairs.condensed import condensed_index, pair_index, squareform
from simfuse.pairs.functions import cdist, csim, pdist, pdist_chunks, psim

if TYPE_CHECKING:
    from simfuse.search.functions import kneighbors, radius_neighbors
    from simfuse.search.index import Index

__version__ = "0.1.0"
__all__ = [
    "Bits",
    "Combine",
    "Entry",
    "Explanation",
    "Index",
    "Measure",
    "Weights",
    "catalog",
    "cdist",
    "condensed_index",
    "csim",
    "kneighbors",
    "measure",
    "pair_index",
    "pdist",
    "pdist_chunks",
    "psim",
    "radius_neighbors",
    "show_config",
    "squareform",
    "steps",
]
# To keep the import quick.
_ON_FIRST_USE = ("cluster", "dask", "distance", "hierarchy", "lla", "plot", "sklearn")
_SEARCHES = {
    **dict.fromkeys(("Index", "_open_index"), "index"),
    **dict.fromkeys(("kneighbors", "radius_neighbors"), "functions"),
}


def __dir__() -> list[str]:
    return [*__all__, *_ON_FIRST_USE, "__version__"]


def __getattr__(name: str) -> Any:
    if name in _ON_FIRST_USE:
        return importlib.import_module(f"simfuse.{name}")
    if name in _SEARCHES:
        module = importlib.import_module(f"simfuse.search.{_SEARCHES[name]}")
        return globals().setdefault(name, getattr(module, name))
    raise AttributeError(f"module 'simfuse' has no attribute {name!r}")
