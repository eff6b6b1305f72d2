"""The compiled steps, with one module for each family of algorithms. step_kernel.py defines the interface."""
