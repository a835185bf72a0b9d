"""The table of peers. Each module's `calls(function, metric)` lists its ways to do that work.

A peer is imported only when its turn comes, so that any of them may be absent.
"""

from bench.peers import faiss, numkong, scipy, sklearn, torch

FLOAT64 = (scipy, sklearn, torch, numkong)
FLOAT32 = (faiss,)


def calls(function, metric, among=FLOAT64):
    return [call for peer in among for call in peer.calls(function, metric)]
