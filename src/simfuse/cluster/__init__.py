"""Clustering under any measure, without the matrix of distances."""

from simfuse.cluster.spanning import spanning_tree

__all__ = ["spanning_tree"]
