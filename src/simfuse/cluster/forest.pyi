from simfuse.engine.expression import Floats
from simfuse.engine.schedule import Indices

class Forest:
    floors: Floats
    components: Indices
    edges: Indices
    lengths: Floats
    count: int
    def __init__(self, values: Floats, neighbors: Indices, cores: Floats) -> None: ...
    def shortest_listed(self) -> tuple[Indices, Floats, Floats]: ...
    def join(self, edges: Indices, lengths: Floats) -> None: ...
