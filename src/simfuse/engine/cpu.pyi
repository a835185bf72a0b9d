instruction_sets: tuple[str, ...]
vector_popcount: bool
