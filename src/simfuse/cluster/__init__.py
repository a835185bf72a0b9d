"""Clustering under any measure, without the matrix of distances."""

from simfuse.cluster.hierarchical import linkage
from simfuse.cluster.spanning import spanning_tree

__all__ = ["linkage", "spanning_tree"]
