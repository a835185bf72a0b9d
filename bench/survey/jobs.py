"""The survey's searches, clusterings and estimators. Each makes the calls for a cell."""

from dataclasses import replace
from functools import cache, partial

import numpy as np
from scipy.spatial.distance import squareform

import simfuse as sf
from bench import threads
from bench.agreement import same_values
from bench.declarations import OURS, Call
from bench.survey import rivals
from bench.survey.cells import FORMS, ROWS, STORED, made, sample
from bench.survey.pairwise import K, learns_nothing, nearest
from bench.workloads import hierarchies, medoids, spanning_trees
from bench.workloads.search_corners import EASY, sorted_matrix

CLUSTERS, PICKS = 8, 50
MANY = (200, ROWS[1])
METHODS = ("single", "complete", "average")
METRICS = ("euclidean", "cityblock", "cosine", "canberra", "jaccard", "gower")
COMPLETE = [form for form in FORMS if form != "missing"]  # a clustering needs every pair
PLAIN = [form for form in COMPLETE if form != "weights"]


def call_of(function, cell, **keywords):
    return Call(OURS, partial(function, **cell.our_keywords, **keywords))


def is_plain_euclidean(cell):
    return cell.family.name == "euclidean" and cell.form == "float64"


def as_square(distances):
    return distances if distances.ndim == 2 else squareform(distances)


def has_sklearn(cell):
    return cell.family.name in METRICS[:3] and cell.form != "weights"


def index(cell):
    """It is built beforehand, and the peers need nothing of that."""
    built = cache(lambda: sf.Index(cell.tables(None)[1], **cell.our_keywords))
    call = Call(OURS, lambda queries, _: built().kneighbors(queries, K))
    return "Index.kneighbors", call, rivals.for_neighbors(cell, K)


def many_neighbors(cell):
    k = (cell.rows[1] - 1) // (1, 2, 8)[cell.seed % 3]

    def run(queries, X):
        return sf.kneighbors(X, k, queries=queries, **cell.our_keywords)

    easy = Call(EASY, partial(sorted_matrix, **cell.our_keywords), baseline=True)
    return f"kneighbors k={k}", Call(OURS, run), [easy, *rivals.for_neighbors(cell, k)]


def linkage(cell):
    methods = METHODS + ("ward", "centroid") * (cell.family.name == "euclidean")
    method = methods[cell.seed % len(methods)]
    run = partial(hierarchies.by_fastcluster, method=method)
    peer = Call("fastcluster", run, module="fastcluster", check=hierarchies.similar_heights)
    if cell.form not in STORED:
        run = partial(run, metric=cell.family.name)
        peer = replace(peer, name="pdist, then fastcluster", run=run)
    peers = [peer] * (cell.form != "weights")
    return f"linkage {method}", call_of(sf.cluster.linkage, cell, method=method), peers


def spanning_tree(cell):
    neighbors = (0, K)[cell.seed % 2]
    call = call_of(sf.cluster.spanning_tree, cell, min_samples=neighbors + 1)
    run = partial(spanning_trees.quitefastmst_lengths, neighbors=neighbors)
    peers = [Call("quitefastmst", run, module="quitefastmst")] * is_plain_euclidean(cell)
    lengths = replace(call, run=lambda X: call.run(X)[1])
    return f"spanning_tree min_samples={neighbors + 1}", lengths, peers


def kmedoids(cell):
    def run(X):
        return sf.cluster.kmedoids(X, CLUSTERS, **cell.our_keywords).loss

    def fasterpam(X):
        import kmedoids

        matrix = X if cell.form in STORED else sf.cdist(X, X, **cell.our_keywords)
        return kmedoids.fasterpam(matrix, CLUSTERS, random_state=0, n_cpu=1).loss

    # One start of each, so either may end in a somewhat worse optimum.
    peer = Call("cdist, then FasterPAM", fasterpam, module="kmedoids", check=medoids.no_lower)
    if cell.form in STORED:
        peer = replace(peer, name=medoids.FASTERPAM, prepare=as_square)
    return "kmedoids", Call(OURS, run), [replace(peer, tolerance=0.1)]


def silhouette(cell):
    labels = np.arange(cell.rows[0]) % CLUSTERS
    run = partial(medoids.sklearn_widths, labels=[labels], metric=cell.keywords["metric"])
    peer = Call(medoids.SKLEARN, run, module="sklearn.metrics", tolerance=1e-7)
    peers = [peer] * has_sklearn(cell)
    if cell.form in STORED:
        peers = [replace(peer, prepare=as_square)]
    return "silhouette", call_of(sf.cluster.silhouette, cell, labels=labels), peers


def butina(cell):
    @cache
    def radius():
        (X,) = made(cell.tables)
        if cell.form in STORED:
            return float(np.quantile(sample(X.ravel(), 20_000), 0.01))
        return float(np.quantile(sf.cdist(sample(X), X, **cell.our_keywords), 0.01))

    def run(X):
        return sf.cluster.butina(X, radius=radius(), **cell.our_keywords)

    return "butina", Call(OURS, run), []


def maxmin(cell):
    return "maxmin", call_of(sf.cluster.maxmin, cell, k=PICKS), []


def hdbscan(cell):
    def run(X):
        return sf.sklearn.HDBSCAN(K, **cell.our_keywords).fit_predict(X)

    def theirs(X):
        import hdbscan

        model = hdbscan.HDBSCAN(K, K - 1, core_dist_n_jobs=1)  # more would start processes
        return model.fit_predict(X)

    # Ties let valid trees, and so the clusters, differ.
    check = spanning_trees.same_clusters
    peer = Call("hdbscan", theirs, module="hdbscan", check=check, tolerance=0.1, lossy=True)
    return "sklearn.HDBSCAN", Call(OURS, run), [peer] * is_plain_euclidean(cell)


def medoid_estimator(cell):
    def run(X):
        return sf.sklearn.KMedoids(CLUSTERS, **cell.our_keywords).fit(X).predict(X)

    return "sklearn.KMedoids", Call(OURS, run), []


def transformer(cell):
    def run(X):
        return sf.sklearn.NeighborsTransformer(**cell.our_keywords).fit_transform(X)

    def theirs(X):
        from sklearn.neighbors import KNeighborsTransformer

        return KNeighborsTransformer(**cell.keywords, n_jobs=threads.count()).fit_transform(X)

    def check(graph, expected, tolerance):
        same_values(np.sort(graph.data), np.sort(expected.data), tolerance)

    peer = Call(
        medoids.SKLEARN, theirs, module="sklearn.neighbors", check=check, tolerance=1e-7
    )
    return "sklearn.NeighborsTransformer", Call(OURS, run), [peer] * has_sklearn(cell)


def clusters(family):
    return family.name in METRICS


def is_stored(family):
    return family.name in METRICS[:2]


# As `pairwise.FUNCTIONS`, and the forms that can be used.
JOBS = [
    (index, [(1, 1000), (1000, ROWS[1])], learns_nothing, FORMS),
    (nearest, [MANY], learns_nothing, FORMS),
    (many_neighbors, [(1, 1000), MANY], learns_nothing, COMPLETE),
    *(
        (job, [MANY], clusters, COMPLETE)
        for job in (linkage, spanning_tree, kmedoids, silhouette, butina, maxmin)
    ),
    *((job, [MANY], clusters, PLAIN) for job in (hdbscan, medoid_estimator, transformer)),
    (linkage, [MANY], is_stored, ["condensed"]),
    *((job, [MANY], is_stored, STORED) for job in (kmedoids, silhouette, butina, maxmin)),
]
