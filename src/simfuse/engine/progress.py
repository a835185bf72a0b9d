"""A progress bar, counted in pairs."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Callable, Iterator


@contextlib.contextmanager
def progress_bar(pairs: int, shown: bool, label: str = "") -> Iterator[Callable[[int], None]]:
    """Gives the function to call, from any thread, with the pairs just done."""
    if not shown:
        yield lambda done: None
        return
    from tqdm.auto import tqdm

    lock = threading.Lock()
    # A bar that opens within another leaves no line behind.
    with tqdm(total=pairs, desc=label or None, unit="pair", unit_scale=True, leave=None) as bar:

        def advance(done: int) -> None:
            with lock:
                bar.update(done)

        yield advance
