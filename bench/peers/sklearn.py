"""scikit-learn: threads through BLAS where it uses that, and through `n_jobs`."""

from functools import partial

import numpy as np

from bench.declarations import Call
from bench.machine import THREADS
from bench.peers.forms import from_matrix

NAME = "scikit-learn"
BLAS = ("euclidean", "sqeuclidean", "cosine", "nan_euclidean")


def distances(*tables, metric, n_jobs):
    from sklearn import config_context
    from sklearn.metrics import pairwise_distances

    keywords = {}
    if metric == "sqeuclidean":  # by its own name it would go to SciPy
        metric, keywords = "euclidean", {"squared": True}
    elif metric == "seuclidean":
        keywords = {"V": np.vstack(tables).var(axis=0, ddof=1)}
    with config_context(assume_finite=True, skip_parameter_validation=True):
        return pairwise_distances(*tables, metric=metric, n_jobs=n_jobs, **keywords)


def calls(function, metric, **options):
    return [
        Call(
            NAME,
            partial(distances, metric=metric, n_jobs=n_jobs),
            f"n_jobs={n_jobs}",
            "sklearn.metrics",
            convert=from_matrix(function),
            **options,
        )
        for n_jobs in (sorted({1, THREADS}) if metric in BLAS else [THREADS])
    ]
