"""Clustering under any measure, without the matrix of distances."""

from simfuse.cluster.hierarchical import linkage
from simfuse.cluster.medoids import Medoids, kmedoids
from simfuse.cluster.silhouettes import silhouette
from simfuse.cluster.spanning import spanning_tree

__all__ = ["Medoids", "kmedoids", "linkage", "silhouette", "spanning_tree"]
