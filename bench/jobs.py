"""The whole jobs that the manual shows: what it calls each, and the workload that times it."""

JOBS = {
    "10 nearest of 96,000 x 384 embeddings, 2,000 queries": (
        "search/Index cosine 2000 queries at once on 96000x384"
    ),
    "The same, 20 queries one by one": "search/Index cosine 20 queries one by one on 96000x384",
    "10 nearest of 100,000 fingerprints, 50 queries one by one": (
        "search/Index tanimoto top 10, 50 single queries on 100000x2048"
    ),
    "Near duplicates among 50,000 texts": (
        "search/radius_neighbors cosine >= 0.8, 50000 texts of 24 trigrams"
    ),
    "10 neighbours of each of 500,000 x 3": "search/kneighbors euclidean 500000x3",
    "Average linkage of 14,000 x 32": "hierarchies/average euclidean 14000x32, blobs",
    "Average linkage under Gower, 10,000 x 20": "hierarchies/average gower 10000x20",
    "Spanning tree of 14,000 x 32": "spanning/spanning_tree min_samples=1 14000x32, blobs",
    "HDBSCAN under Gower, 10,000 x 20": "spanning/HDBSCAN gower 10000x20",
    "20 medoids of 15,000 x 32, three times": (
        "medoids/kmedoids cityblock 15000x32, k=20, 3 seeds, blobs"
    ),
    "Silhouette of 25,000 x 32": "medoids/silhouette 25000x32",
    "Butina on 12,000 fingerprints": "picking/butina tanimoto 0.35, 12000x2048",
    "MaxMin, 1,000 of 60,000 fingerprints": "picking/maxmin tanimoto, 1000 of 60000x2048",
    "All pairs of 4,000 x 128, euclidean": "grid/pdist euclidean 4000x128",
    "All pairs of 4,000 x 20, Gower": "tables/pdist gower 4000x20",
}


def timed_jobs(runs):
    """The record of each job, from the first run that has timed it beside a peer."""
    cells = {
        f"{cell['suite']}/{cell['name']}": cell
        for run in reversed(runs)
        for cell in run["workloads"]
        if cell["fastest"]
    }
    return {label: cells[key] for label, key in JOBS.items() if key in cells}
