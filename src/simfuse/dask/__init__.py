"""Lazy versions of the main functions, for Dask arrays and data frames.

Each task runs our kernels on a block of rows against another, on one thread: Dask's
scheduler spreads the tasks over threads, processes or machines. What a measure learns
is learnt once, in a task that sees all the rows; a fitted measure needs no such task.
"""

from simfuse.dask.functions import cdist, kneighbors, pdist, radius_neighbors

__all__ = ["cdist", "kneighbors", "pdist", "radius_neighbors"]
