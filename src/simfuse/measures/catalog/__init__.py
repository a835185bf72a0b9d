"""Every named measure. To add one, add an entry to the module of its kind."""

from __future__ import annotations

from simfuse.measures.catalog import scipy_names
from simfuse.measures.entry import Entry
from simfuse.measures.parameters import unknown

ENTRIES = [*scipy_names.ENTRIES]
BY_NAME = {name: entry for entry in ENTRIES for name in (entry.name, *entry.aliases)}


def find_entry(name: str) -> Entry:
    try:
        return BY_NAME[name.lower()]
    except KeyError:
        known = [known for known in BY_NAME if len(known) > 4]
        raise unknown("metric", name.lower(), known, "simfuse.catalog() lists all.") from None
