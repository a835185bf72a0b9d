"""The steps that take a parameter. The others go by name: see `Measure`."""

from simfuse.measures.aggregates import power_mean
from simfuse.measures.comparisons import gaussian, power
from simfuse.measures.transforms import exp, root

__all__ = ["exp", "gaussian", "power", "power_mean", "root"]
