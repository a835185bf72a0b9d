"""A result in a .npy file, which appears only when complete; and the files under arrays."""

from __future__ import annotations

import contextlib
import errno
import math
import os
import sys
import weakref
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.lib.array_utils import byte_bounds
from numpy.typing import NDArray

from simfuse.engine.containers import is_in_memory, lines_of
from simfuse.engine.memory import check_room, describe_size

MEMORY_MAPS = Path("/proc/self/maps")


@contextlib.contextmanager
def new_file(
    path: str | os.PathLike[str], shape: tuple[int, ...], dtype: np.dtype[Any]
) -> Iterator[np.memmap[Any, Any]]:
    """A map of a temporary file beside `path`, which replaces `path` if the block succeeds."""
    import shutil

    target, size = Path(path).resolve(), math.prod(shape) * dtype.itemsize
    if target.exists() and not target.is_file():
        raise ValueError(f"out must be the path of a regular file, but {str(path)!r} is not")
    if target.exists() and not os.access(target, os.W_OK):
        raise PermissionError(f"out is the read-only file {str(path)!r}")
    refuse_if_held(target)
    temporary, array = target.with_name(f".simfuse-{os.urandom(8).hex()}.part"), None
    try:
        try:
            with create(temporary) as file:
                if target.exists():
                    shutil.copymode(target, temporary)
                check_disk(target.parent, size)
                header = {"descr": dtype.str, "fortran_order": False, "shape": shape}
                np.lib.format.write_array_header_1_0(file, header)
                array = np.memmap(file, dtype, "r+", file.tell(), shape)
                reserve(file.fileno())
        except OSError as error:
            if error.errno == errno.ENOMEM:
                raise MemoryError(f"No address space is left to map {str(path)!r}") from None
            # A file system refuses a seek past its largest file as an invalid argument.
            code = errno.EFBIG if error.errno == errno.EINVAL else error.errno
            reason = error.strerror if code == error.errno else os.strerror(errno.EFBIG)
            message = f"Cannot write out: {reason}. It needs {describe_size(size)}"
            raise OSError(code, message, str(path)) from None
        yield array
        array.flush()
        temporary.replace(target)
        array.filename = target  # type: ignore[assignment]
    finally:
        try:
            temporary.unlink(missing_ok=True)
        except PermissionError:  # Windows keeps a file for as long as it is mapped
            if array is None:
                raise
            weakref.finalize(array.base, temporary.unlink, missing_ok=True).atexit = False


if sys.platform == "win32":
    import _winapi
    import msvcrt

    SHARED_FULLY, CREATE_NEW = 7, 1

    def create(path: Path) -> BinaryIO:
        """Unlike those of `open`, it can be renamed while it is mapped."""
        access = _winapi.GENERIC_READ | _winapi.GENERIC_WRITE
        handle = _winapi.CreateFile(str(path), access, SHARED_FULLY, 0, CREATE_NEW, 0, 0)
        return open(msvcrt.open_osfhandle(handle, os.O_NOINHERIT), "r+b")

    def refuse_if_held(path: Path) -> None:
        """Now, and not when the result is complete."""
        try:
            access, way = _winapi.GENERIC_READ, _winapi.OPEN_EXISTING
            _winapi.CloseHandle(_winapi.CreateFile(str(path), access, 0, 0, way, 0, 0))
        except FileNotFoundError:
            pass
        except PermissionError:
            raise PermissionError(
                f"out is the open file {str(path)!r}, which Windows cannot replace. Delete "
                "the arrays that map it, such as an earlier result, or choose another path."
            ) from None
else:

    def create(path: Path) -> BinaryIO:
        return path.open("x+b")

    def refuse_if_held(path: Path) -> None:
        """Its holders keep the old file."""


def check_disk(folder: Path, size: int) -> None:
    import shutil

    disk = shutil.disk_usage(folder)
    if disk.total and size > disk.free:  # some mounts tell no size
        raise OSError(errno.ENOSPC, "the disk has too little room")
    if is_in_memory(folder):
        check_room(
            size, f"The files of {str(folder)!r} take memory: choose a folder on a disk."
        )
    if size >= 2**63:
        raise OSError(errno.EFBIG, os.strerror(errno.EFBIG))


def reserve(descriptor: int) -> None:
    """Takes the disk space now. Running out of it under a map would kill the process."""
    if hasattr(os, "posix_fallocate"):
        try:
            os.posix_fallocate(descriptor, 0, os.fstat(descriptor).st_size)
        except OSError as error:
            if error.errno not in (errno.EOPNOTSUPP, errno.EINVAL):  # it cannot reserve
                raise


class Region(NamedTuple):
    """Addresses that show a file, from `offset` on."""

    start: int
    stop: int
    file: tuple[Any, ...]  # its device and inode, which all its names share
    offset: int


def root_of(array: Any) -> Any:
    while isinstance(array.base, np.ndarray):
        array = array.base
    return array


def mapped_regions(arrays: Iterable[NDArray[Any]]) -> Iterator[Region]:
    """At least those under these arrays."""
    if not (lines := lines_of(MEMORY_MAPS)):
        # Then only NumPy's maps are known, and only while they keep their name.
        for root in map(root_of, arrays):
            with contextlib.suppress(OSError, AttributeError, TypeError):
                status = os.stat(root.filename)
                yield Region(*byte_bounds(root), (status.st_dev, status.st_ino), root.offset)
        return
    for addresses, _, offset, device, inode, *_ in map(str.split, lines):
        if inode != "0":
            start, stop = (int(address, 16) for address in addresses.split("-"))
            yield Region(start, stop, (device, inode), int(offset, 16))


def share_a_file(first: NDArray[Any], others: Iterable[Any], anywhere: bool = False) -> bool:
    """Whether it shows bytes of a file that another does too, or if `anywhere` that file."""
    others = [array for array in others if not root_of(array).flags.owndata]
    if not others or root_of(first).flags.owndata:
        return False
    regions = list(mapped_regions([first, *others]))

    def extents(array: NDArray[Any]) -> Iterator[tuple[Any, int, int]]:
        low, high = byte_bounds(array)
        for start, stop, file, offset in regions:
            if low < stop and start < high:
                yield file, max(low, start) - start + offset, min(high, stop) - start + offset

    own = list(extents(first))
    regions = [region for region in regions if any(region.file == each[0] for each in own)]
    return any(
        file == other_file and (anywhere or (low < other_high and other_low < high))
        for array in others
        for other_file, other_low, other_high in extents(array)
        for file, low, high in own
    )


def is_mapped_by(path: str | os.PathLike[str], arrays: Iterable[NDArray[Any]]) -> bool:
    if not (os.path.isfile(path) and os.path.getsize(path) and os.access(path, os.R_OK)):
        return False
    # Mapped too, since a stacked file system shows `stat` another device than it shows maps.
    return share_a_file(np.memmap(path, np.uint8, "r", shape=1), arrays, anywhere=True)
