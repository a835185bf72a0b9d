"""The compiled kernels: one module per instruction set and precision."""
