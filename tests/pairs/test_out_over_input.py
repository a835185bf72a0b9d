"""`out` never destroys an input, by whichever name or view it is reached."""

import os
import shutil
import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

import simfuse as sf
from simfuse.pairs import files
from tests.support.common import assert_close, from_scipy

X = np.asfortranarray(np.random.default_rng(0).random((6, 4)))
VIEWS = {
    "memmap": lambda M: M,
    "plain": np.asarray,
    "slice": lambda M: M[::-1, 1:],
    "masked": lambda M: np.ma.array(M, mask=X > 2),
    "with a masked cell": lambda M: np.ma.array(M, mask=np.eye(6, 4)),
    "rows": list,
    "memoryview": memoryview,
    "pandas": lambda M: pd.DataFrame(M, copy=False),
    "pandas of two blocks": lambda M: pd.DataFrame({"a": M[:, 0], "b": range(6)}, copy=False),
    "polars": lambda M: pl.DataFrame({"a": np.asarray(M[:, 0]), "b": range(6)}),
    "arrow": lambda M: pa.table({"a": M[:, 0], "b": range(6)}),
    "bits": lambda M: sf.Bits(M.T.view(np.uint8), 16),
    "sparse": lambda M: sparse.csr_array((M[:, 0], range(6), range(7))),
}
CALLS = {
    "pdist": sf.pdist,
    "psim": lambda X, out: sf.psim(X, "cosine", out=out),
    "XA": lambda M, out: sf.cdist(M, X, out=out),
    "XB": lambda M, out: sf.csim(X, M, "gower", out=out),
    "SciPy": lambda X, out: sf.pdist(X, lambda x, y: 0.0, out=out),
    "lla": lambda X, out: sf.lla.similarity(X, out=out),
    "lla at two dates": lambda M, out: sf.lla.similarity([X, M], out=out),
}
needs_the_list_of_maps = pytest.mark.skipif(
    sys.platform != "linux", reason="the system does not list its maps"
)


@pytest.fixture
def path(tmp_path):
    np.save(path := tmp_path / "X.npy", X)
    return path


def assert_refused(call, table, out, path):
    with pytest.raises(ValueError, match=r"^out .*input"):
        call(table, out=out)
    np.testing.assert_array_equal(np.load(path), X)


@needs_the_list_of_maps
@pytest.mark.parametrize("view", VIEWS)
def test_views(path, view):
    table = VIEWS[view](np.load(path, mmap_mode="r"))
    assert_refused(sf.pdist, table, path, path)
    cells = np.load(path, mmap_mode="r+").T.reshape(-1)
    assert_refused(sf.pdist, table, np.asarray(cells[: 6 if view == "bits" else 15]), path)


@pytest.mark.parametrize("view", sorted(VIEWS.keys() - {"bits", "sparse"}))
def test_views_of_the_array_out(view):
    cells = X.copy("F")
    with pytest.raises(ValueError, match="out overlaps"):
        sf.pdist(VIEWS[view](cells), out=cells.T.reshape(-1)[:15])


@pytest.mark.parametrize("call", CALLS)
def test_functions(path, call):
    assert_refused(CALLS[call], np.load(path, mmap_mode="r"), str(path), path)


@pytest.mark.parametrize("link", [os.link, os.symlink])
@pytest.mark.parametrize("lists_maps", [True, False])
def test_links_and_relative_names(path, link, lists_maps, monkeypatch):
    if not lists_maps:
        monkeypatch.setattr(files, "MEMORY_MAPS", path.with_name("absent"))
    link(path, other := path.with_name("other.npy"))
    if not other.exists():
        pytest.skip("Wine makes no symbolic links")
    monkeypatch.chdir(path.parent)
    table = np.asarray(np.load("X.npy", mmap_mode="r"))[1:]
    monkeypatch.chdir("..")
    assert_refused(sf.pdist, table, other, path)
    assert_refused(sf.pdist, table, np.load(other, mmap_mode="r+").T.reshape(-1)[:10], path)


@needs_the_list_of_maps
def test_a_file_that_has_lost_its_name(path):
    table = np.load(path, mmap_mode="r")
    moved = path.rename(path.with_name("moved.npy"))
    assert_refused(sf.pdist, table, moved, moved)
    for _ in ("a new file", "another file of the old name"):
        assert_close(sf.pdist(table, out=path), from_scipy(X, metric="euclidean"))


def test_another_part_of_the_same_file(tmp_path):
    np.append(X, np.zeros(15)).tofile(path := tmp_path / "both")
    out = np.memmap(path, float, "r+", offset=X.nbytes)
    sf.pdist(np.memmap(path, float, "r", shape=X.shape), out=out)
    assert_close(out, from_scipy(X, metric="euclidean"))


@pytest.mark.parametrize(("n", "size"), [(10**8, "39,999,999"), (2**31, "18,446,744,065")])
@pytest.mark.parametrize("tells_its_size", [True, False])
def test_a_result_past_the_largest_file(tmp_path, monkeypatch, n, size, tells_its_size):
    if not tells_its_size:
        monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(total=0, free=0))
    with pytest.raises(OSError, match=rf"out.*{size}\.\d GB"):
        sf.pdist(np.broadcast_to(0.0, (n, 1)), out=tmp_path / "huge.npy")
    assert not list(tmp_path.iterdir())
