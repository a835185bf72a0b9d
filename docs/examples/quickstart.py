"""Clusters and searches a mixed table, the Palmer penguins. Then times a job beside SciPy.

Usage: python quickstart.py [penguins.csv]
"""

import csv
import sys
import time
from collections import Counter
from pathlib import Path

import numpy as np
from scipy.cluster import hierarchy

import simfuse as sf

SIZES = ["bill_length_mm", "bill_depth_mm", "flipper_length_mm", "body_mass_g"]


def read_penguins(path):
    """Those that were measured, and their species. A frame would do as well as a list."""
    with open(path, encoding="utf-8-sig", newline="") as file:
        records, needed = list(csv.DictReader(file)), {"species", "island", *SIZES}
    if not records or not needed <= records[0].keys():
        sys.exit(f"{path} needs rows, below a comma-separated header with {sorted(needed)}")
    rows = [row for row in records if row["body_mass_g"] not in ("NA", "", None)]
    table = [[row["island"], *(float(row[name]) for name in SIZES)] for row in rows]
    return table, [row["species"] for row in rows]


def segment(table, species):
    fits = [sf.cluster.kmedoids(table, k, "gower") for k in range(2, 9)]
    widths = sf.cluster.silhouette(table, [fit.labels for fit in fits], "gower").mean(axis=1)
    best = fits[widths.argmax()]
    print(f"{len(table)} penguins; the best silhouette is {widths.max():.2f}, for clusters")
    for label, medoid in enumerate(best.medoids):
        counts = Counter(np.array(species)[best.labels == label].tolist())
        members = ", ".join(f"{count} {name}" for name, count in counts.most_common())
        print(f"  around {table[medoid]}: {members}")


def search(table, species, query=("Dream", 50, 19, 195, 3700)):
    distances, rows = sf.Index(table, "gower").kneighbors(list(query), k=3)
    print("\nNearest to", list(query))
    for distance, row in zip(distances[0], rows[0], strict=True):
        print(f"  {distance:.3f}  {table[row]}: {species[row]}")


def compare_with_scipy(rows=8000, columns=32):
    X, heights = np.random.default_rng(0).random((rows, columns)), []
    print(f"\nAverage linkage of {rows} rows x {columns} columns")
    for name, linkage in (("SciPy", hierarchy.linkage), ("simfuse", sf.cluster.linkage)):
        start = time.perf_counter()
        heights.append(linkage(X, "average")[:, 2])
        print(f"  {name:<8}{time.perf_counter() - start:6.2f} s")
    print(f"  The heights differ by at most {np.abs(np.subtract(*heights)).max():.0e}")


if __name__ == "__main__":
    path = sys.argv[1] if sys.argv[1:] else Path(__file__).with_name("penguins.csv")
    segment(*(penguins := read_penguins(path)))
    search(*penguins)
    compare_with_scipy()
