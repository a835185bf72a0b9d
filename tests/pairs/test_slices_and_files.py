"""Results that do not fit in memory: slices, files, and the error that points to them."""

import errno
import os
import shutil
import stat
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import sparse

import simfuse as sf
from simfuse.engine import memory
from tests.support.common import assert_same
from tests.support.full_matrix import FAMILIES, measure_of, tied_rows

X = tied_rows("", 40)


@pytest.fixture
def earlier(tmp_path):
    """A file that must be whole after the test, and alone in its folder."""
    path = tmp_path / "d.npy"
    path.write_bytes(b"earlier")
    yield path
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_bytes() == b"earlier"


def failing(code):
    def fail(*_):
        raise OSError(code, os.strerror(code))

    return fail


@pytest.mark.parametrize("name", FAMILIES)
def test_every_family(name, tmp_path):
    rows, measure = tied_rows(name, 40), measure_of(name)
    expected = sf.pdist(rows, measure)
    slices = [values for _, values in sf.pdist_chunks(rows, measure, chunk_size=100)]
    assert_same(np.concatenate(slices), expected)
    sf.pdist(rows, measure, out=tmp_path / "d.npy")
    assert_same(np.load(tmp_path / "d.npy"), expected)


@pytest.mark.parametrize(("n", "size"), [(2, 1), (40, 1), (40, 39), (40, 780), (900, 50_000)])
@pytest.mark.parametrize("hold", [np.asarray, sparse.csr_array])
def test_slices_are_consecutive_and_bounded(n, size, hold):
    rows = hold(tied_rows("", n))
    starts, slices = zip(*sf.pdist_chunks(rows, chunk_size=size, dtype="f4"), strict=True)
    sizes = list(map(len, slices))
    assert 0 < min(sizes) <= max(sizes) <= size
    assert list(starts) == np.cumsum([0, *sizes[:-1]]).tolist()
    assert_same(np.concatenate(slices), sf.pdist(rows, dtype="f4"))


@pytest.mark.parametrize("n", [0, 1])
def test_no_pairs(n, tmp_path):
    assert list(sf.pdist_chunks(X[:n])) == []
    assert sf.pdist(X[:n], out=tmp_path / "d.npy").shape == (0,)
    assert np.load(tmp_path / "d.npy").shape == (0,)


def test_slices_are_computed_on_demand():
    start, values = next(sf.pdist_chunks(np.arange(1e6)[:, None], chunk_size=5))
    assert (start, values.tolist()) == (0, [1, 2, 3, 4, 5])


@pytest.mark.parametrize("options", [{"chunk_size": 0}, {"chunk_size": 1.5}, {"dtype": int}])
def test_slices_check_their_arguments_at_once(options):
    with pytest.raises((TypeError, ValueError), match=next(iter(options))):
        sf.pdist_chunks(X, **options)


@pytest.mark.parametrize(
    "call",
    [
        lambda **how: sf.pdist(X, **how),
        lambda **how: sf.psim(X, "euclidean", **how),
        lambda **how: sf.cdist(X, X[:3], **how),
        lambda **how: sf.csim(X[:3], X, "cosine", **how),
        lambda **how: sf.lla.similarity(X, **how),
        lambda **how: sf.pdist(X, lambda x, y: abs(x - y).sum(), **how),
    ],
    ids=["pdist", "psim", "cdist", "csim", "lla", "callable"],
)
@pytest.mark.parametrize("dtype", ["f8", "f4"])
def test_a_path_or_a_map(call, dtype, tmp_path):
    path, expected = tmp_path / "d.npy", call(dtype=dtype)
    result = call(out=str(path), dtype=dtype)
    assert isinstance(result, np.memmap)
    assert (result.filename, list(tmp_path.iterdir())) == (path, [path])
    assert_same(np.asarray(result), expected)
    assert_same(np.load(path), expected)
    mapped = np.memmap(tmp_path / "raw", dtype, "w+", shape=expected.shape)
    assert call(out=mapped) is mapped
    assert_same(np.asarray(mapped), expected)


@pytest.mark.skipif(os.name != "nt", reason="other systems can replace an open file")
def test_windows_refuses_an_open_file_at_once(tmp_path):
    held = sf.pdist(X, out=(path := tmp_path / "d.npy"))
    with pytest.raises(PermissionError, match="open file"):
        sf.pdist(X, out=path)
    del held
    assert_same(np.asarray(sf.pdist(X, "cityblock", out=path)), sf.pdist(X, "cityblock"))


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such modes")
def test_a_replaced_file_keeps_its_permissions_and_links(tmp_path):
    path, link = tmp_path / "d.npy", tmp_path / "link.npy"
    old = sf.pdist(X, out=path)
    path.chmod(0o640)
    link.symlink_to(path)
    sf.pdist(X, "cityblock", out=link)
    assert link.is_symlink()
    assert stat.S_IMODE(path.stat().st_mode) == 0o640
    assert_same(np.load(path), sf.pdist(X, "cityblock"))
    assert_same(np.asarray(old), sf.pdist(X))


@pytest.mark.parametrize("error", [KeyboardInterrupt, RuntimeError])
def test_an_interrupted_call(error, earlier):
    seen = []

    def compare(x, y):
        if len(list(earlier.parent.iterdir())) == 2:
            seen.append(earlier.read_bytes())
            if len(seen) == 2:
                raise error
        return abs(x - y)

    with pytest.raises(error):
        sf.pdist(tied_rows("", 900), sf.Measure(compare, "sum"), out=earlier)
    assert seen == [b"earlier"] * 2


def test_a_disk_that_is_too_small(earlier, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(total=10**6, free=4096))
    with pytest.raises(OSError, match=r"needs 16\.0 MB.*d\.npy") as caught:
        sf.pdist(np.ones((2000, 1)), out=earlier)
    assert caught.value.errno == errno.ENOSPC


def test_a_disk_that_fills_up(earlier, monkeypatch):
    monkeypatch.setattr(os, "posix_fallocate", failing(errno.ENOSPC), raising=False)
    with pytest.raises(OSError, match="Cannot write out: No space"):
        sf.pdist(X, out=earlier)


@pytest.mark.parametrize("code", [errno.EOPNOTSUPP, errno.EINVAL])
def test_a_file_system_that_cannot_reserve_or_tell_its_size(code, tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(total=0, free=0))
    monkeypatch.setattr(os, "posix_fallocate", failing(code), raising=False)
    assert_same(np.asarray(sf.pdist(X, out=tmp_path / "d.npy")), sf.pdist(X))


def test_bad_calls_leave_the_folder_alone(earlier):
    with pytest.raises(ValueError, match="w"):
        sf.pdist(X, w=[1, 2], out=earlier)
    with pytest.raises(ValueError, match="regular file"):
        sf.pdist(X, out=earlier.parent)
    with pytest.raises(FileNotFoundError, match=r"absent[/\\]+d\.npy"):
        sf.pdist(X, out=earlier.parent / "absent" / "d.npy")


def test_mapped_input(tmp_path):
    path = tmp_path / "X.npy"
    np.save(path, X[:9])
    mapped = np.load(path, mmap_mode="r")
    assert_same(sf.kneighbors(mapped, 3)[1], sf.kneighbors(X[:9], 3)[1])
    with pytest.raises(ValueError, match="overlaps"):
        sf.cdist(mapped, mapped, out=np.load(path, mmap_mode="r+"))
    with pytest.raises(ValueError, match="input's own file"):
        sf.pdist(mapped, out=path)


@pytest.mark.parametrize("call", [sf.pdist, lambda rows: sf.psim(rows, "euclidean")])
def test_a_result_too_large_for_memory(call):
    with pytest.raises(MemoryError, match=r"400,000\.0 GB") as caught:
        call(np.broadcast_to(1.0, (10**7, 1)))
    for way_out in ("kneighbors", "radius_neighbors", "out=", "float32"):
        assert way_out in str(caught.value)


@pytest.mark.parametrize(
    ("search", "advice"),
    [(sf.kneighbors, "fewer neighbours"), (sf.radius_neighbors, "stricter")],
)
def test_a_search_too_large_for_memory(search, advice, monkeypatch):
    monkeypatch.setattr(memory, "available_bytes", lambda: 10**6)
    with pytest.raises(MemoryError, match=rf"needs [1-9].* MB.*{advice}"):
        search(np.zeros((3000, 8)), 2000)
