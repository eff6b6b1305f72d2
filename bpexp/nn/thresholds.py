"""Constants that change a network's numbers. This module does not import numba.

A constant that a kernel reads must be defined in this package or in optimizers/: see kernel_cache.py.
"""

# Soft clipping maps a scaled input z to z/√(1 + (z/limit)²), so that an outlier stays within ±limit.
SOFT_CLIP_LIMIT = 3.0

# Added to a probability, so that its logarithm and its reciprocal square root are finite.
MIN_PROBABILITY = 1e-300
MIN_FLOAT32_PROBABILITY = 1e-30

# The Gauss-Newton matrix treats a plug-in loss as reweighted least squares. Each weight is a ratio to the
# residual, and these bounds keep it finite and above 0.
MIN_LEAST_SQUARES_WEIGHT = 1e-12
MAX_LEAST_SQUARES_WEIGHT = 1e6

# For a Gauss-Newton matrix of a lower order, single precision saves little time.
MIN_SINGLE_PRECISION_MATRIX_SIZE = 64
# The relative error assumed of a product in single precision: a few times its machine epsilon.
SINGLE_PRECISION_RELATIVE_ERROR = 3e-7

# The net inputs at which a plug-in activation is evaluated for its fingerprint. Stored models hold the
# values at these inputs, so a change here would reject all of them.
FINGERPRINT_NET_INPUTS = (-7.3, -2.9, -1.1, -0.37, -0.05, 0.07, 0.43, 1.3, 3.1, 7.9)
# Two fingerprints match within these tolerances, which allow for another machine's rounding.
FINGERPRINT_RELATIVE_TOLERANCE = 1e-9
FINGERPRINT_ABSOLUTE_TOLERANCE = 1e-12
