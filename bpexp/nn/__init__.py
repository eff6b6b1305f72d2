"""Multilayer perceptrons over one flat weight vector, and their compiled kernels.

`topology`, `activations`, `losses` and `thresholds` do not import numba, which is slow to import.
Every function and constant that a kernel reads must be defined here or in optimizers/: see `kernel_cache`.
"""
