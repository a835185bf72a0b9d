"""One call of each function that can run for long, on n rows."""

import pickle

import numpy as np
from scipy import sparse

import simfuse as sf


def rows(n, d=12):
    """With copies, whose pairs take the careful paths."""
    X = np.random.default_rng(0).random((n, d))
    X[::7] = X[0]
    return X


def calls(n, folder, workers=2, progress=False):
    X, shared = rows(n), {"workers": workers, "progress": progress}
    held, bits = sparse.csr_array(X * (X > 0.95)), sf.Bits(np.packbits(X > 0.5, axis=1), 12)
    codes = (3 * X.T).astype(int)[:, : 3 + n // 30]
    z = sf.lla.similarity(X)
    Z = sf.lla.linkage(z)
    own = sf.Measure(lambda x, y: abs(x - y), "sum")
    combined = sf.Combine([([0, 1], "gower"), "cosine"])
    return {
        "pdist": lambda: sf.pdist(X, "cosine", **shared),
        "cdist": lambda: sf.cdist(X, X[::-1], "minkowski", p=1.5, **shared),
        "psim": lambda: sf.psim(X, "cityblock", **shared),
        "own comparison": lambda: sf.pdist(X, own, **shared),
        "combine": lambda: sf.psim(X, combined, **shared),
        "fit": lambda: pickle.dumps(sf.measure("euclidean").fit(X, **shared)),
        "pdist_chunks": lambda: np.hstack([v for _, v in sf.pdist_chunks(X, **shared)]),
        "file": lambda: np.array(sf.pdist(X, out=folder / "distances.npy", **shared)),
        "kneighbors": lambda: np.hstack(sf.kneighbors(X, 3, **shared)),
        "k-d tree": lambda: np.hstack(sf.kneighbors(X.reshape(-1, 1), 7, **shared)),
        "radius_neighbors": lambda: sf.radius_neighbors(X, 1, **shared).data,
        "bits": lambda: sf.radius_neighbors(bits, 0.3, "jaccard", **shared).data,
        "sparse": lambda: sf.pdist(held, "cityblock", **shared),
        "squareform": lambda: sf.squareform(z, workers=workers),
        "similarity": lambda: sf.lla.similarity(X, **shared),
        "association": lambda: sf.lla.association(codes, "nominal", **shared),
        "linkage": lambda: sf.lla.linkage(z, **shared),
        "rising linkage": lambda: sf.lla.linkage(z, "normal", **shared),
        "level_statistics": lambda: sf.lla.level_statistics(Z, z, progress=progress)[1],
        "average linkage": lambda: sf.cluster.linkage(X, "average", **shared),
        "small memory": lambda: sf.cluster.linkage(X, "ward", memory=n * n, **shared),
        "centroid linkage": lambda: sf.cluster.linkage(X, "centroid", **shared),
        "spanning_tree": lambda: sf.cluster.spanning_tree(X, min_samples=3, **shared)[1],
        "kmedoids": lambda: sf.cluster.kmedoids(X, 4, **shared).distances,
        "silhouette": lambda: sf.cluster.silhouette(X, np.arange(n) % 3, **shared),
        "consensus": lambda: sf.lla.consensus([Z, Z], **shared),
    }


def agree(first, second):
    return np.asarray(first).tobytes() == np.asarray(second).tobytes()
