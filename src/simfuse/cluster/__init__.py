"""Clustering under any measure, without the matrix of distances."""

from simfuse.cluster.hierarchical import linkage

__all__ = ["linkage"]
