"""The limits of control groups, on files laid out as Linux has them."""

import os
import sys

import numpy as np
import pytest

import simfuse as sf
from simfuse.engine import containers, memory
from simfuse.engine.threads import count_workers

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has control groups")


@pytest.fixture
def system(tmp_path, monkeypatch):
    def forget():
        containers.groups_for.cache_clear()
        containers.cpu_quota.cache_clear()

    def lay_out(groups, mounts, files):
        lines = [
            f"1 0 {device} {root} {tmp_path}/{point} rw shared:4 - {kind} none {options}"
            for device, root, point, kind, options in mounts
        ]
        for name, text in {"cgroup": groups, "mountinfo": "\n".join(lines), **files}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")
        forget()

    monkeypatch.setattr(containers, "PROCESS", tmp_path)
    yield lay_out
    forget()


def test_the_tightest_of_nested_groups(system):
    files = {
        "v 2/job/memory.max": 5000,
        "v 2/job/memory.stat": "anon 3000\nfile 1500\nshmem 500",
        "v 2/job/cpu.max": "50000 100000",
        "v 2/job/step/memory.max": 4000,
        "v 2/job/step/memory.stat": "anon 100\nfile 0\nshmem 0",
        "v 2/job/step/cpu.max": "800000 100000",
        "v 2/job/step/task/memory.max": "max",
        "v 2/job/step/task/cpu.max": "max 100000",
        "v 2/other/memory.max": 1,
    }
    system("0::/job/step/task", [("0:1", "/", r"v\0402", "cgroup2", "rw")], files)
    assert (memory.available_bytes(), count_workers(None)) == (1500, 1)


@pytest.mark.parametrize(("root", "inner"), [("/", "docker/a/"), ("/docker/a", "")])
def test_the_first_version(system, root, inner):
    mounts = [
        ("0:1", root, "m", "cgroup", "rw,memory"),
        ("0:2", root, "c", "cgroup", "rw,cpu,cpuacct"),
        ("0:3", "/", "unified", "cgroup2", "rw"),
    ]
    files = {
        f"m/{inner}memory.limit_in_bytes": 5000,
        f"m/{inner}memory.stat": "rss 1\ntotal_rss 3000\ntotal_cache 900\ntotal_shmem 200",
        f"c/{inner}cpu.cfs_quota_us": 250000,
        f"c/{inner}cpu.cfs_period_us": 100000,
    }
    system("5:memory:/docker/a\n4:cpu,cpuacct:/docker/a\n3:cpuset:/\n0::/", mounts, files)
    assert (memory.available_bytes(), containers.cpu_quota()) == (1800, 3)


def test_no_limits(system):
    files = {
        "g/memory.limit_in_bytes": 9223372036854771712,
        "g/cpu.cfs_quota_us": -1,
        "g/cpu.cfs_period_us": 100000,
    }
    system("1:cpu,memory:/", [("0:1", "/", "g", "cgroup", "rw,cpu,memory")], files)
    assert 10**7 < memory.available_bytes() < 10**15
    assert count_workers(-1) == len(os.sched_getaffinity(0))


@pytest.mark.parametrize("kind", ["tmpfs", "ext4"])
def test_a_file_in_memory_counts_against_the_limit(system, tmp_path, monkeypatch, kind):
    number = tmp_path.stat().st_dev
    device = f"{os.major(number)}:{os.minor(number)}"
    mounts = [("0:0", "/", "g", "cgroup2", "rw"), (device, "/", "", kind, "rw")]
    system("0::/", mounts, {"g/memory.max": 1000})
    monkeypatch.setattr(memory, "ALWAYS_FITS", 0)
    rows, path = np.arange(100.0)[:, None], tmp_path / "d.npy"
    if kind == "tmpfs":
        with pytest.raises(MemoryError, match="take memory"):
            sf.pdist(rows, out=path)
    else:
        assert sf.pdist(rows, out=path)[98] == 99
    assert path.exists() == (kind != "tmpfs")
