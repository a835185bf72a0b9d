"""Any measure in scikit-learn: as a sparse graph of neighbours, or in a clustering."""

from simfuse.sklearn.hdbscan import HDBSCAN
from simfuse.sklearn.medoids import KMedoids
from simfuse.sklearn.neighbors import NeighborsTransformer

__all__ = ["HDBSCAN", "KMedoids", "NeighborsTransformer"]
