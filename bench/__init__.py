"""Times simfuse beside its peers: ``python -m pytest bench``."""

import os
import sys

# These would hold the peers' BLAS to other kernels than the CPU's best. OpenBLAS reads
# them once, as it loads.
for variable in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
    if os.environ.pop(variable, None) is not None and "numpy" in sys.modules:
        raise RuntimeError(f"NumPy has loaded with {variable} set. Unset it and run again.")
