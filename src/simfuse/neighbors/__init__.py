"""Searches whose result is far smaller than the matrix of all pairs."""

from simfuse.neighbors.functions import kneighbors, radius_neighbors

__all__ = ["kneighbors", "radius_neighbors"]
