"""The training loop with its stopping criteria, the algorithms that it runs, and weight initialisation.

`catalogue`, `initialisers` and `thresholds` do not import numba, which is slow to import.
"""
