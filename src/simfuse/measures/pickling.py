"""What a pickled measure holds: built-in types, each container tagged with its kind.

Stored measures must open in every later release, so a change here needs a new FORMAT and
a migration from the old one.
"""

from __future__ import annotations

import copyreg
from typing import Any

import numpy as np

from simfuse.inputs.tables.spellings import EXACT
from simfuse.measures.parameters import Labelled, Step
from simfuse.measures.steps import aggregate as aggregates
from simfuse.measures.steps import compare as comparisons
from simfuse.measures.steps import transform as transforms
from simfuse.measures.terms.sparse_table import USED

FORMAT = 2
STEPS: dict[str, tuple[type[Step], Any]] = {
    "compare": (comparisons.Comparison, comparisons),
    "aggregate": (aggregates.Aggregation, aggregates),
    "transform": (transforms.Transform, transforms),
}
CONTAINERS = {"list": list, "tuple": tuple, "frozenset": frozenset}
MAPPINGS = {"dict": dict, "series": Labelled}


def to_stored(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return "array", value.dtype.str, value.shape, value.ravel().tolist()
    if isinstance(value, np.number | np.bool_ | np.str_):
        return value.item()
    if isinstance(value, dict):
        pairs = [(to_stored(key), to_stored(item)) for key, item in value.items()]
        return "series" if isinstance(value, Labelled) else "dict", pairs
    if isinstance(value, slice):
        return "slice", *map(to_stored, (value.start, value.stop, value.step))
    for tag, container in CONTAINERS.items():
        if isinstance(value, container):
            return tag, [to_stored(item) for item in value]
    for tag, (kind, _) in STEPS.items():
        if isinstance(value, kind):
            return value.parameters[0] if value.is_own else (tag, value.name, value.parameters)
    return value  # a number, text, a label, a user's function, or what pickles itself


def from_stored(value: Any) -> Any:
    if not isinstance(value, tuple):
        return value
    tag, *content = value
    if tag == "array":
        dtype, shape, cells = content
        return np.fromiter(cells, dtype, len(cells)).reshape(shape)
    if tag == "slice":
        return slice(*content)
    if tag in MAPPINGS:
        return MAPPINGS[tag]((from_stored(key), from_stored(item)) for key, item in content[0])
    if tag in CONTAINERS:
        return CONTAINERS[tag](map(from_stored, content[0]))
    (name, parameters), module = content, STEPS[tag][1]
    return module.CONSTRUCTORS[name](*parameters) if parameters else module.NAMED[name]


def check_format(version: int) -> None:
    if version not in range(1, FORMAT + 1):
        raise ValueError(
            f"This measure was stored in format {version}, but this simfuse reads only formats "
            f"up to {FORMAT}. Upgrade simfuse."
        )


def _open_step(version: int, stored: Any) -> Step:
    """What a pickle calls. Its public name, `simfuse._open_step`, must never change."""
    check_format(version)
    return from_stored(stored)


def read_learnt(stored: Any, version: int) -> dict[str, Any]:
    learnt = from_stored(stored)
    check_lengths(learnt)
    if version == 1:
        keep_spellings(learnt)
    return learnt


def keep_spellings(learnt: dict[str, Any]) -> None:
    """Format 1 learnt its categories exactly as they were spelt."""
    for facts in learnt.get("schema") or ():
        if "levels" in facts or not isinstance(facts["type"], str):
            facts["spelling"] = EXACT
    for part in learnt.get("parts", ()):
        keep_spellings(part)


def check_lengths(learnt: dict[str, Any]) -> None:
    """A learnt array, alone or in a sequence, has an entry for each column along each axis."""
    for key, value in learnt.items():
        items = value if isinstance(value, list | tuple) else [value]
        lengths = {n for item in items if isinstance(item, np.ndarray) for n in item.shape}
        if key in ("names", "schema") and value is not None:
            lengths = {len(value)}
        if lengths - {learnt["count"]}:
            raise ValueError(
                f"This stored measure is damaged: its {key!r} is not for "
                f"{learnt['count']} columns"
            )
    if USED in learnt:
        steps = np.diff(learnt[USED]["positions"], prepend=-1, append=learnt["count"])
        if len(steps) < 2 or (steps <= 0).any():
            raise ValueError(f"This stored measure is damaged: its {USED!r} are not in order")
    for part in learnt.get("parts", ()):
        check_lengths(part)


_open_step.__module__ = "simfuse"
for member in (member for _, module in STEPS.values() for member in vars(module).values()):
    if isinstance(member, type) and issubclass(member, Step):
        copyreg.pickle(member, lambda step: (_open_step, (FORMAT, to_stored(step))))
