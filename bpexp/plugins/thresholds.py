"""The constants that decide how a plug-in activation or loss is classified and validated."""

from itertools import product

# The points at which a derivative is checked. They are irregular, so that none falls on a kink.
ACTIVATION_PROBE_INPUTS = tuple(sign * 0.0173 * 1.43**power for power in range(18) for sign in (1, -1))
# (output, target) pairs. Every loss must accept the first set; one for probabilities may reject the second.
LOSS_PROBABILITY_PROBES = tuple(product((0.0731, 0.3137, 0.6421, 0.9043), (0.0, 0.2719, 1.0)))
LOSS_REGRESSION_PROBES = tuple(product((-2.731, -0.8173, 1.377, 3.141), (-0.9321, 0.4177)))

# A derivative must lie between the forward and backward differences at this step, within two tolerances:
# one relative to the derivative, and one for the rounding error of the differences, relative to 1 + |value|.
FINITE_DIFFERENCE_STEP = 1e-6
DERIVATIVE_RELATIVE_TOLERANCE = 1e-5
DERIVATIVE_ROUNDING_TOLERANCE = 1e-7
# A loss must not be negative, apart from rounding error.
MIN_LOSS_VALUE = -1e-9

# The input magnitudes at which an activation's limit is estimated. The later ones are for functions whose
# arithmetic overflows at the earlier ones.
LIMIT_PROBE_MAGNITUDES = (1e12, 300.0, 40.0)
# An activation has saturated if halving its input changes its value by less than this.
SATURATION_TOLERANCE = 1e-7
# Inferred properties are rounded, so that a plug-in that restates a built-in activation gets the same ones.
INFERRED_PROPERTY_DECIMALS = 9
# A sigmoid's steepest point is searched on a grid over [-MAX_SLOPE_SEARCH_INPUT, MAX_SLOPE_SEARCH_INPUT].
MAX_SLOPE_SEARCH_INPUT = 10
SLOPE_SEARCH_POINTS_PER_UNIT = 50
# The (centre, half-width) of the active region of an activation that is not a sigmoid.
DEFAULT_ACTIVE_REGION = (0.0, 1.0)
