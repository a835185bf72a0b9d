"""This process's memory, as Linux counts it."""

import re
import threading
from pathlib import Path


def status(field):
    text = Path("/proc/self/status").read_text()
    return int(re.search(rf"{field}:\s*(\d+) kB", text)[1]) * 1024


def with_extra_memory(run):
    """The result, and the most that was resident beyond what was before the call."""
    Path("/proc/self/clear_refs").write_text("5")  # resets the high-water mark
    before = status("VmRSS")
    return run(), status("VmHWM") - before


def with_anonymous_peak(run):
    """The result, and the most anonymous memory seen. Linux keeps no mark, so it is sampled."""
    samples, done = [status("RssAnon")], threading.Event()

    def watch():
        while not done.wait(0.005):
            samples.append(status("RssAnon"))

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        return run(), max(samples)
    finally:
        done.set()
        watcher.join()
