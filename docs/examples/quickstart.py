"""Clusters the Palmer penguins, then runs a large pdist beside SciPy's.

Usage: python quickstart.py [penguins.csv]
"""

import sys
import timeit
from pathlib import Path

import numpy as np
from scipy.cluster import hierarchy
from scipy.spatial import distance

import simfuse as sf

MEASUREMENTS = ["bill_length_mm", "bill_depth_mm", "flipper_length_mm", "body_mass_g"]


def cluster_penguins(path):
    penguins = np.genfromtxt(
        path, delimiter=",", names=True, dtype=None, missing_values="NA", encoding="utf-8"
    )
    X = np.column_stack([penguins[name] for name in MEASUREMENTS])
    measured = ~np.isnan(X).any(axis=1)
    X, species = X[measured], penguins["species"][measured]

    # Standardised, so that grams do not outweigh millimetres.
    distances = sf.pdist(X, "seuclidean")
    clusters = hierarchy.fcluster(hierarchy.linkage(distances, "ward"), 3, "maxclust")

    print(f"{len(X)} penguins, clustered by bill, flipper and mass:")
    names = np.unique(species)
    print(" " * 11 + "".join(f"{name:>11}" for name in names))
    for cluster in np.unique(clusters):
        members = species[clusters == cluster]
        counts = "".join(f"{np.sum(members == name):>11}" for name in names)
        print(f"  cluster {cluster}{counts}")


def best_time(pdist, X):
    return min(timeit.repeat(lambda: pdist(X), number=1, repeat=3))


def compare_with_scipy(rows=4000, columns=128):
    X = np.random.default_rng(0).random((rows, columns))
    difference = np.abs(sf.pdist(X) - distance.pdist(X)).max()
    ours, scipys = best_time(sf.pdist, X), best_time(distance.pdist, X)

    config = sf.show_config("dicts")
    print(f"\nEuclidean pdist of {rows} rows x {columns} columns:")
    print(f"  SciPy    {scipys * 1e3:6.0f} ms")
    print(f"  simfuse  {ours * 1e3:6.0f} ms ({config['isa']}, workers={config['workers']})")
    print(f"  speed-up {scipys / ours:.1f}x, largest difference {difference:.1e}")


if __name__ == "__main__":
    cluster_penguins(sys.argv[1] if sys.argv[1:] else Path(__file__).with_name("penguins.csv"))
    compare_with_scipy()
