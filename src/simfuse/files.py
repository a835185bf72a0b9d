"""A result that is written to a .npy file, which appears only when it is complete."""

from __future__ import annotations

import contextlib
import errno
import os
import secrets
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from simfuse.engine.memory import describe_size


@contextlib.contextmanager
def new_file(
    path: str | os.PathLike[str], shape: tuple[int, ...], dtype: np.dtype[Any]
) -> Iterator[np.memmap[Any, Any]]:
    """A map of a temporary file beside `path`, which replaces `path` if the block succeeds."""
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise ValueError(f"out must be the path of a regular file, but {str(path)!r} is not")
    if target.exists() and not os.access(target, os.W_OK):
        raise PermissionError(f"out is the read-only file {str(path)!r}")
    temporary = target.with_name(f".simfuse-{secrets.token_hex(8)}.part")
    try:
        try:
            with temporary.open("xb") as file:
                if target.exists():
                    shutil.copymode(target, temporary)
                array = np.lib.format.open_memmap(temporary, "w+", dtype, shape)
                reserve(file.fileno())
        except OSError as error:
            if error.errno == errno.ENOMEM:
                raise MemoryError(f"No address space is left to map {str(path)!r}") from None
            raise OSError(
                error.errno, f"Cannot write out: {error.strerror}", str(path)
            ) from None
        yield array
        array.flush()
        temporary.replace(target)
        array.filename = target  # type: ignore[assignment]
    finally:
        temporary.unlink(missing_ok=True)


def reserve(descriptor: int) -> None:
    """Takes the disk space now. Running out of it under a map would kill the process."""
    size = os.fstat(descriptor).st_size
    disk = os.fstatvfs(descriptor)
    if disk.f_blocks and size > disk.f_bavail * disk.f_frsize:  # some mounts tell no size
        raise OSError(
            errno.ENOSPC, f"it needs {describe_size(size)}, more than the disk has free"
        )
    if hasattr(os, "posix_fallocate"):
        try:
            os.posix_fallocate(descriptor, 0, size)
        except OSError as error:
            if error.errno not in (errno.EOPNOTSUPP, errno.EINVAL):  # it cannot reserve
                raise
