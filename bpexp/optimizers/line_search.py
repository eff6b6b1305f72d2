"""The line search of the conjugate-gradient and quasi-Newton methods.

A slope is the derivative of the loss along the search direction.
"""

import math

from bpexp.common.arrays import FloatArray
from bpexp.nn.jit import jit_helper, jit_inline
from bpexp.nn.linalg import combine_linear, dot
from bpexp.nn.propagation import LOSS_INDEX, Iterate
from bpexp.optimizers.objective import Objective, evaluate_loss_and_gradient, set_trial_weights
from bpexp.optimizers.thresholds import (
    MAX_BRACKET_FRACTION,
    MAX_LINE_SEARCH_TRIALS,
    MIN_BRACKET_FRACTION,
    STEP_EXPANSION_FACTOR,
    WOLFE_C1,
)


@jit_inline
def _interpolate_cubic_minimum(
    a: float, loss_a: float, slope_a: float, b: float, loss_b: float, slope_b: float
) -> float:
    """Return the minimiser of the cubic fitted at the step lengths `a` and `b`, clamped between them."""
    d1 = slope_a + slope_b - 3.0 * (loss_a - loss_b) / (a - b)
    d2 = math.copysign(math.sqrt(d1 * d1 - slope_a * slope_b), b - a)
    fraction = 1.0 - (slope_b + d2 - d1) / (slope_b - slope_a + 2.0 * d2)
    # NaN fails the comparison, and so gives the minimum.
    fraction = (
        min(fraction, MAX_BRACKET_FRACTION) if fraction > MIN_BRACKET_FRACTION else MIN_BRACKET_FRACTION
    )
    return a + (b - a) * fraction


@jit_inline
def _find_wolfe_step(
    objective: Objective,
    current: Iterate,
    trial: Iterate,
    direction: FloatArray,
    length: float,
    wolfe_c2: float,
) -> float:
    """Return a step length that meets the strong Wolfe conditions (Nocedal and Wright, section 3.5), or 0.

    The search starts at `length`, and leaves `trial` at the result. `best` is the step with the lowest loss
    that decreases it sufficiently, and `bound` is the other end of the bracket.
    """
    initial_loss = current.errors[LOSS_INDEX]
    initial_slope = dot(current.gradient, direction)
    if not initial_slope < 0.0:
        return 0.0
    best, best_loss, best_slope = 0.0, initial_loss, initial_slope
    bound, bound_loss, bound_slope = math.inf, 0.0, 0.0
    for attempt in range(MAX_LINE_SEARCH_TRIALS + 1):
        if attempt == MAX_LINE_SEARCH_TRIALS:  # no step meets the curvature condition, as at a kink
            length = best
        set_trial_weights(trial, current, length, direction)
        loss = evaluate_loss_and_gradient(objective, trial)
        slope = dot(trial.gradient, direction)
        if attempt == MAX_LINE_SEARCH_TRIALS:
            break
        if not (loss <= initial_loss + WOLFE_C1 * length * initial_slope and loss < best_loss):
            bound, bound_loss, bound_slope = length, loss, slope
        elif abs(slope) <= -wolfe_c2 * initial_slope:
            break
        else:
            if slope * (bound - best) >= 0.0:
                bound, bound_loss, bound_slope = best, best_loss, best_slope
            best, best_loss, best_slope = length, loss, slope
        if bound == math.inf:
            length *= STEP_EXPANSION_FACTOR
        else:
            length = _interpolate_cubic_minimum(best, best_loss, best_slope, bound, bound_loss, bound_slope)
    return length


@jit_helper
def run_line_search(
    objective: Objective,
    current: Iterate,
    trial: Iterate,
    direction: FloatArray,
    length: float,
    wolfe_c2: float,
) -> tuple[float, bool]:
    """Move `trial` to a lower loss along `direction` from `current`, trying the step `length` first.

    On failure, replace `direction` with the negative gradient and retry. Return the step length, which is 0
    if both searches fail, and whether `direction` was replaced.
    """
    for attempt in range(2):
        length = _find_wolfe_step(objective, current, trial, direction, length, wolfe_c2)
        if length > 0.0:
            return length, attempt > 0
        combine_linear(direction, -1.0, current.gradient, 0.0, current.gradient)
        length = 1.0 / math.sqrt(dot(current.gradient, current.gradient))
    return 0.0, True
