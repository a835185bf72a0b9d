"""The table of workloads: every module here yields some from `workloads(rng)`.

`rng` is for a module that draws its shapes.
"""

import importlib
import pkgutil

import numpy as np


def load(seed):
    modules = [f"{__name__}.{module.name}" for module in pkgutil.iter_modules(__path__)]
    return [
        workload
        for name in modules
        for workload in importlib.import_module(name).workloads(np.random.default_rng(seed))
    ]
