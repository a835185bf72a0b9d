"""The benchmarks are fair to the peers, and so is what they publish."""

import json
import runpy
import sys
from pathlib import Path

import pytest

from simfuse.engine import cpu
from tests.support.common import run_python

ROOT = Path(__file__).parents[1]
pytest.importorskip("threadpoolctl")


@pytest.mark.skipif(sys.platform != "linux", reason="the harness reads /proc/cpuinfo")
def test_the_best_blas_kernel_is_set_before_numpy_loads():
    code = (
        "import bench, os, sys; print(os.getenv('OPENBLAS_CORETYPE'), 'numpy' in sys.modules)"
    )
    kernels = {"avx512": "SkylakeX", "avx2": "Haswell"}
    best = next((kernels[isa] for isa in kernels if isa in cpu.instruction_sets), None)
    found = run_python("-c", code, cwd=ROOT, OPENBLAS_CORETYPE="Prescott")
    assert found.stdout == f"{best} False\n"


def test_publishing_replaces_the_table_of_jobs(tmp_path):
    page, saved = tmp_path / "page.md", tmp_path / "run.json"
    page.write_bytes((ROOT / "docs" / "performance.md").read_bytes())
    (tmp_path / "pictures").mkdir()
    jobs, before = (
        runpy.run_path(str(ROOT / "bench" / "jobs.py"))["JOBS"],
        page.read_text("utf-8"),
    )
    contenders = {"simfuse": {"seconds": 2}, "rival": {"seconds": 1}}
    cells = [
        dict(zip(("suite", "name"), key.split("/"), strict=True), contenders=contenders)
        | {"fastest": "rival", "speedup_over_fastest": 0.5}
        for key in jobs.values()
    ]

    def publish(cells):
        saved.write_text(json.dumps({"simfuse": {"workloads": cells}}))
        return run_python("-m", "bench.publish", saved, "--page", page, cwd=ROOT)

    assert next(iter(jobs)) in publish(cells[1:]).stderr
    assert page.read_text("utf-8") == before
    assert publish(cells).returncode == 0
    after = page.read_text("utf-8")
    assert after.count("| 2 s | rival: 1 s | 0.5x |") == len(jobs)
    assert (after[:300], after[-300:]) == (before[:300], before[-300:])
    assert (tmp_path / "pictures" / "speed.png").exists()
