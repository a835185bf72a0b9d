"""Stands in for `scipy.cluster.hierarchy`: ``from simfuse import hierarchy``.

`linkage` is ours. Every other public name is SciPy's own.
"""

from scipy.cluster import hierarchy as _scipy
from scipy.cluster.hierarchy import *  # noqa: F403

from simfuse.cluster.hierarchical import linkage as linkage

__all__ = list(_scipy.__all__)
