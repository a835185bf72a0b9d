"""Memory and time on large data, and the cost of the import: ``python -m bench.scale``."""
