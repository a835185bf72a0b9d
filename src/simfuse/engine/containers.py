"""The limits that Linux's control groups set, in version 1 and 2. Elsewhere there are none."""

from __future__ import annotations

import contextlib
import functools
import math
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

PROCESS = Path("/proc/self")
# The file with the limit, and the counts in memory.stat that the system cannot drop.
MEMORY_FILES = {
    "memory.max": ("anon", "shmem"),
    "memory.limit_in_bytes": ("total_rss", "total_shmem"),
}


class Mount(NamedTuple):
    device: str
    root: Path  # the part of the file system that it shows
    point: Path
    kind: str
    options: list[str]


def lines_of(path: Path) -> list[str]:
    """Of one of Linux's own files. There are none if it is absent, or on another system."""
    try:
        text = os.fsdecode(path.read_bytes()) if sys.platform == "linux" else ""
        return [line for line in text.split("\n") if line]
    except OSError:
        return []


def mounts() -> Iterator[Mount]:
    def unescaped(path: str) -> Path:
        return Path(re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), path))

    for line in lines_of(PROCESS / "mountinfo"):
        _, _, device, root, point, *_, kind, _, options = line.split(" ")
        yield Mount(device, unescaped(root), unescaped(point), kind, options.split(","))


@functools.cache
def groups_for(controller: str) -> list[Path]:
    """The folders of this process's group and of those around it, whose limits bind it too."""
    folders, visible = [], [mount for mount in mounts() if mount.kind.startswith("cgroup")]
    for line in lines_of(PROCESS / "cgroup"):
        _, controllers, path = line.split(":", 2)
        for mount in visible:
            is_first = controller in mount.options and controller in controllers.split(",")
            is_second = mount.kind == "cgroup2" and not controllers
            if (is_first or is_second) and Path(path).is_relative_to(mount.root):
                inner = Path(path).relative_to(mount.root)
                folders += [mount.point / part for part in (inner, *inner.parents)]
    return folders


@functools.cache
def cpu_quota() -> float:
    """The CPUs' worth of time, rounded up."""
    least = math.inf
    for folder in groups_for("cpu"):
        for names in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
            words = " ".join(line for name in names for line in lines_of(folder / name)).split()
            if words and words[0].isdecimal():  # not "max" or -1
                least = min(least, math.ceil(int(words[0]) / int(words[1])))
    return least


def memory_left() -> float:
    least = math.inf
    for folder in groups_for("memory"):
        for name, used in MEMORY_FILES.items():
            with contextlib.suppress(IndexError, ValueError):  # no such file, or "max"
                limit = int(lines_of(folder / name)[0])
                counts = dict(map(str.split, lines_of(folder / "memory.stat")))
                least = min(least, limit - sum(int(counts.get(key, 0)) for key in used))
    return least


def is_in_memory(folder: Path) -> bool:
    """Whether its files take memory, and no disk."""
    if sys.platform != "linux":
        return False
    devices = {mount.device for mount in mounts() if mount.kind in ("tmpfs", "ramfs")}
    number = folder.stat().st_dev
    return f"{os.major(number)}:{os.minor(number)}" in devices
