"""Stands in for `scipy.cluster.hierarchy`: ``from simfuse import hierarchy``."""

from scipy.cluster import hierarchy as _scipy
from scipy.cluster.hierarchy import *  # noqa: F403

__all__ = list(_scipy.__all__)
