"""float32 in and out."""

import numpy as np

from bench import data, peers
from bench.declarations import Workload, ours
from bench.targets import AtLeast


def workloads(rng):
    for function, tables in data.TABLES.items():
        yield Workload(
            f"{function} euclidean 4000x128",
            "float32",
            data.uniform((4000, 128), tables, np.float32),
            ours(function, dtype=np.float32),
            peers.calls(function, "euclidean", among=peers.FLOAT32),
            [AtLeast(1.3 if function == "cdist" else 1.5, "faiss")],
        )
