"""`progress=True` shows bars, in pairs, that reach their totals."""

import numpy as np
import pytest
import tqdm.auto
from scipy import sparse

import simfuse as sf
from simfuse import lla

RNG = np.random.default_rng(0)
X, PAIRS = RNG.random((300, 8)), 300 * 299 // 2
POINTS = RNG.integers(0, 100, (6000, 2))
TRUTHS = RNG.random((600, 40)) < RNG.random((600, 1))
Z = lla.similarity(X)
TREE = lla.linkage(Z)

# Each call, and the total of its last bar if that is simply its pairs.
CALLS = {
    "pdist": (lambda **how: sf.pdist(X, workers=2, **how), PAIRS),
    "tiny": (lambda **how: sf.pdist(X[:2], **how), 1),
    "sparse": (lambda **how: sf.pdist(sparse.eye_array(len(X)), **how), PAIRS),
    "callable": (lambda **how: sf.pdist(X[:9], lambda x, y: 1.0, **how), 36),
    "cdist": (lambda **how: sf.cdist(X, X[:7], **how), 2100),
    "psim": (lambda **how: sf.psim(X, "euclidean", **how), PAIRS),
    "csim": (lambda **how: sf.csim(X[:7], X, "gower", **how), 2100),
    "chunks": (lambda **how: list(sf.pdist_chunks(X, chunk_size=5000, **how)), PAIRS),
    "kneighbors": (lambda **how: sf.kneighbors(X, 3, **how), PAIRS),
    "queries": (lambda **how: sf.kneighbors(X, 3, queries=X[:7], **how), 2100),
    "radius": (lambda **how: sf.radius_neighbors(X, 0.5, **how), PAIRS),
    "tree": (lambda **how: sf.kneighbors(POINTS, 3, **how), None),
    "tree radius": (lambda **how: sf.radius_neighbors(POINTS, 1, **how), None),
    "bound": (lambda **how: sf.radius_neighbors(TRUTHS, 0.1, "jaccard", **how), None),
    "fit": (lambda **how: sf.measure("euclidean").fit(X, **how), PAIRS),
    "weights": (lambda **how: sf.measure("lorentzian").implied_weights(X, **how), None),
    "similarity": (lambda **how: lla.similarity(X, **how), PAIRS),
    "association": (lambda **how: lla.association(X, **how), 28),
    "linkage": (lambda **how: lla.linkage(Z, **how), PAIRS),
    "average": (lambda **how: sf.cluster.linkage(X, "average", **how), PAIRS),
    "in stages": (lambda **how: sf.cluster.linkage(X, "ward", memory=0, **how), None),
    "levels": (lambda **how: lla.level_statistics(TREE, Z, **how), PAIRS),
    "consensus": (lambda **how: lla.consensus([TREE, TREE], **how), PAIRS),
}


@pytest.fixture
def bars(monkeypatch):
    opened = []

    class Bar(tqdm.auto.tqdm):
        def __enter__(self):
            opened.append(self)
            return super().__enter__()

    monkeypatch.setattr(tqdm.auto, "tqdm", Bar)
    return opened


@pytest.mark.parametrize("name", CALLS)
def test_bars_fill_up(name, bars, capsys):
    call, pairs = CALLS[name]
    call()
    assert (bars, *capsys.readouterr()) == ([], "", "")
    call(progress=True)
    shown = capsys.readouterr()
    assert "100%" in shown.err
    assert "pair" in shown.err
    assert not shown.out
    assert [bar.n for bar in bars] == [bar.total for bar in bars]
    assert pairs in (None, bars[-1].total)


def test_the_bar_of_abandoned_slices_is_closed(bars):
    slices = sf.pdist_chunks(X, chunk_size=1000, progress=True)
    _, values = next(slices)
    slices.close()
    assert [(bar.n, bar.disable) for bar in bars] == [(len(values), True)]
