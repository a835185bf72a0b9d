"""Clustering under any measure, without the matrix of distances."""

from simfuse.cluster.farthest import maxmin
from simfuse.cluster.hierarchical import linkage
from simfuse.cluster.medoids import Medoids, kmedoids
from simfuse.cluster.silhouettes import silhouette
from simfuse.cluster.spanning import spanning_tree
from simfuse.cluster.spheres import butina

__all__ = ["Medoids", "butina", "kmedoids", "linkage", "maxmin", "silhouette", "spanning_tree"]
