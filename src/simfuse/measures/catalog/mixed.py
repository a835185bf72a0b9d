"""Measures for tables whose columns have different types."""

from __future__ import annotations

from functools import partial

from simfuse.inputs.arrays.domains import Domain
from simfuse.measures.catalog.entry import METRIC, SYMMETRIC, Entry
from simfuse.measures.formulas.gower import Gower
from simfuse.measures.formulas.ichino_yaguchi import IchinoYaguchi
from simfuse.measures.formulas.lla import LLA

entry = partial(Entry, bound=1, omits=True)

ENTRIES = [
    entry(
        "gower",
        'd = mean of |x - y| / range or [x != y]; no triangle under ordinal="podani"',
        Gower(),
        METRIC,
        domain=Domain("tables of numbers, dates, categories and booleans"),
        source="Gower 1971, as in R cluster::daisy",
        parameters=("types", "w", "ordinal", "ranges"),
    ),
    entry(
        "ichino_yaguchi",
        "d = p-mean of (join - meet + gamma (2 meet - |x| - |y|)) / domain",
        IchinoYaguchi(),
        METRIC,
        domain=Domain("tables of numbers, categories, intervals and sets"),
        source="Ichino and Yaguchi 1994",
        parameters=("types", "w", "gamma", "p", "normalize"),
    ),
    entry(
        "lla",
        "s = Phi(z), z = the reduced sum of each column's reduced score",
        LLA(),
        SYMMETRIC,
        domain=Domain("tables of numbers, categories, preorders and taxonomies"),
        source="Lerman; R LLAhclust",
        parameters=("types", "w"),
    ),
]
