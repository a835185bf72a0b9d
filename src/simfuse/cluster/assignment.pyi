from simfuse.engine.expression import Floats
from simfuse.engine.schedule import Indices

class Assignment:
    medoids: Indices
    distances: Floats
    labels: Indices
    nearest: Floats
    second: Floats
    def __init__(self, medoids: Indices, distances: Floats, weights: Floats) -> None: ...
    def offer(self, candidates: Indices, distances: Floats, cycles: bool = False) -> int: ...
