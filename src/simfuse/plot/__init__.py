"""Pictures, drawn on Matplotlib axes. Each function returns the axes that it drew on."""

from simfuse.plot.bars import explanation, implied_weights
from simfuse.plot.matrix import heatmap
from simfuse.plot.silhouettes import silhouette
from simfuse.plot.tree import dendrogram

__all__ = ["dendrogram", "explanation", "heatmap", "implied_weights", "silhouette"]
