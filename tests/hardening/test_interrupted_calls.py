"""Ctrl-C stops each long function early, in each of its passes, and leaves nothing behind."""

import contextlib
import signal

import pytest
import tqdm.auto

from tests.support import every_call

TWO_PASSES = [
    "psim",
    "similarity",
    "consensus",
    "linkage",
    "average linkage",
    "centroid linkage",
]
ONE_PASS = [
    *("pdist", "cdist", "own comparison", "combine", "fit", "pdist_chunks", "file", "sparse"),
    *("kneighbors", "k-d tree", "radius_neighbors", "bits"),
    *("association", "rising linkage", "level_statistics", "spanning_tree", "silhouette"),
]


class Pass:
    """Stands in for a progress bar, and can press Ctrl-C once a step of the work is done."""

    def __init__(self, total, interrupts):
        self.total, self.interrupts, self.done = total, interrupts, 0

    def update(self, pairs):
        self.done += pairs
        if self.interrupts:
            signal.raise_signal(signal.SIGINT)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("interrupted")


@pytest.fixture(scope="module")
def calls(folder):
    return every_call.calls(3000, folder, workers=1, progress=True)


@pytest.mark.parametrize(
    ("name", "number"),
    [
        *((name, 0) for name in ONE_PASS + TWO_PASSES),
        *((name, 1) for name in TWO_PASSES),
        ("consensus", 2),
        ("kmedoids", 1),
        ("average linkage", 2),
    ],
)
def test_ctrl_c_in_a_pass(ctrl_c_raises, monkeypatch, calls, folder, name, number):
    passes = []

    def open_bar(total, **_):
        passes.append(Pass(total, len(passes) == number))
        return contextlib.nullcontext(passes[-1])

    monkeypatch.setattr(tqdm.auto, "tqdm", open_bar)
    with pytest.raises(KeyboardInterrupt):
        calls[name]()
    assert len(passes) == number + 1
    assert passes[-1].done < passes[-1].total
    assert not list(folder.iterdir())
