"""scikit-learn: threads through BLAS where it uses that, and through `n_jobs`."""

from functools import partial

from bench import threads
from bench.declarations import Call
from bench.peers.forms import from_matrix, neighbor_call

NAME = "scikit-learn"
BLAS = ("euclidean", "sqeuclidean", "cosine", "nan_euclidean")
OWN = (*BLAS, "cityblock")  # for any other metric it calls SciPy


def distances(*tables, metric, n_jobs):
    from sklearn import config_context
    from sklearn.metrics import pairwise_distances

    keywords = {}
    if metric == "sqeuclidean":  # by its own name it would go to SciPy
        metric, keywords = "euclidean", {"squared": True}
    with config_context(assume_finite=True, skip_parameter_validation=True):
        return pairwise_distances(*tables, metric=metric, n_jobs=n_jobs, **keywords)


def brute_force(X, queries, k, metric):
    from sklearn.neighbors import NearestNeighbors

    index = NearestNeighbors(algorithm="brute", metric=metric, n_jobs=threads.count())
    return index.fit(X).kneighbors(queries, k)


def neighbors(k, metric):
    search = partial(brute_force, metric=metric)
    return [neighbor_call(NAME, search, k, module="sklearn.neighbors")] if metric in OWN else []


def calls(function, metric, **options):
    if metric not in OWN:
        return []
    return [
        Call(
            NAME,
            partial(distances, metric=metric, n_jobs=n_jobs),
            f"n_jobs={n_jobs}",
            "sklearn.metrics",
            convert=from_matrix(function),
            **options,
        )
        for n_jobs in (sorted({1, threads.count()}) if metric in BLAS else [threads.count()])
    ]
