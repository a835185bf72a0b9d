"""Allocations that fail, and calls that must give back what they took."""

import json
import sys
from pathlib import Path

import pytest

from tests.support.common import run_python

MAPS = Path("/proc/self/maps")
pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="reads /proc"),
    pytest.mark.skipif(
        MAPS.exists() and "asan" in MAPS.read_text(),
        reason="AddressSanitizer reserves address space, and holds on to freed memory",
    ),
]

PREAMBLE = """
import gc, json, os, pathlib, resource, sys
from tests.support import every_call

folder = pathlib.Path(sys.argv[1])

def memory(field):
    pages = pathlib.Path("/proc/self/statm").read_text().split()[field]
    return int(pages) * resource.getpagesize()
"""

STARVED = """
usual, outcomes = resource.getrlimit(resource.RLIMIT_AS), {}

def leave_only(room):
    # The ballast takes what the allocator has mapped but not handed out.
    mapped, ballast = memory(0), []
    resource.setrlimit(resource.RLIMIT_AS, (mapped, usual[1]))
    try:
        for _ in range(4096):
            ballast.append(bytearray(1 << 16))
    except MemoryError:
        resource.setrlimit(resource.RLIMIT_AS, (mapped + room, usual[1]))
        return ballast
    print("null")
    sys.exit()

for name, call in every_call.calls(700, folder, workers=1).items():
    expected, seen = call(), outcomes.setdefault(name, [])
    for room in (1 << 15, 1 << 17, 1 << 19, 1 << 21, 1 << 22, 1 << 40):
        ballast = leave_only(room)
        try:
            found = call()
        except MemoryError:
            found = None
        finally:
            resource.setrlimit(resource.RLIMIT_AS, usual)
            del ballast
        seen.append("refused" if found is None else every_call.agree(found, expected))
print(json.dumps(outcomes))
"""

REPEATED = """
small, threaded = every_call.calls(8, folder), every_call.calls(300, folder)
cheap = ["pdist", "cdist", "pdist_chunks", "kneighbors", "own comparison"]

def failing():
    def compare(x, y):
        return abs(x - y) if x.ndim < 3 or x.shape[1] != 8 else 1 // 0

    try:
        every_call.sf.pdist(every_call.rows(8), every_call.sf.Measure(compare, "sum"))
    except ZeroDivisionError:
        return
    sys.exit("The comparison was meant to fail")

batch = [*small.values(), *[small[name] for name in cheap] * 35]
batch += [threaded["cdist"], threaded["kneighbors"], failing, failing, failing]

def usage_after(batches):
    for call in batch * batches:
        call()
    gc.collect()
    files, threads = (len(os.listdir(f"/proc/self/{kind}")) for kind in ("fd", "task"))
    return sys.getallocatedblocks(), memory(1), files, threads

before, after = usage_after(10), usage_after(50)
print(json.dumps([50 * len(batch), *(b - a for a, b in zip(before, after))]))
"""


def output_of(script, folder, **environment):
    result = run_python(
        *("-c", PREAMBLE + script, str(folder)),
        OPENBLAS_NUM_THREADS="1",
        **environment,
    )
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def test_failing_allocations(tmp_path):
    # Each large block gets a map of its own, so that none is served from freed memory.
    outcomes = output_of(STARVED, tmp_path, MALLOC_MMAP_THRESHOLD_="32768")
    if outcomes is None:
        pytest.skip("RLIMIT_AS has no effect here, as under an emulator")
    for name, seen in outcomes.items():
        assert set(seen) <= {"refused", True}, name
        assert seen[-1] is True, name
    for name in ("pdist", "cdist", "psim", "file", "sparse", "linkage", "consensus"):
        assert "refused" in outcomes[name], name
    assert [path.name for path in tmp_path.iterdir()] == ["distances.npy"]


def test_ten_thousand_calls_leak_nothing(tmp_path):
    calls, objects, resident_bytes, files, threads = output_of(REPEATED, tmp_path)
    assert calls >= 10_000
    assert objects < 1000
    assert resident_bytes < 2 << 20
    assert files == 0
    assert threads <= 0
