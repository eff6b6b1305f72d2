"""Quasi-Newton methods, which estimate the inverse Hessian H from correction pairs.

A correction pair is a step s of the weights, and the resulting change y of the gradient.
"""

from bpexp.common.arrays import FloatArray
from bpexp.nn.jit import jit_helper, make_record_dtype
from bpexp.nn.linalg import (
    add_scaled,
    add_symmetric_rank2,
    combine_linear,
    dot,
    fill,
    multiply_symmetric,
    scale,
)
from bpexp.nn.propagation import Iterate
from bpexp.optimizers.line_search import run_line_search
from bpexp.optimizers.objective import Objective, copy_iterate
from bpexp.optimizers.step_kernel import STEP_ACCEPTED, STEP_STALLED, OptimiserState, jit_step

_STATE_DTYPE = make_record_dtype("wolfe_c2", "history_size", "pair_count", "next_pair_index")
_DIRECTION = 0  # the row of `state.vectors`


@jit_helper
def _run_line_search_step(
    objective: Objective, current: Iterate, state: OptimiserState, s: FloatArray, y: FloatArray
) -> bool:
    """Move `current` along the direction, and write the correction pair. Return False if the search fails.

    If the search restarts from the gradient, the earlier pairs are discarded.
    """
    scalars = state.scalars.view(_STATE_DTYPE)[0]
    direction = state.vectors[_DIRECTION]
    trial = state.trial
    length, has_restarted = run_line_search(objective, current, trial, direction, 1.0, scalars.wolfe_c2)
    if length == 0.0:
        return False
    if has_restarted:
        scalars.pair_count = 0.0
    combine_linear(s, 1.0, trial.weights, -1.0, current.weights)
    combine_linear(y, 1.0, trial.gradient, -1.0, current.gradient)
    copy_iterate(current, trial)
    return True


@jit_step(_STATE_DTYPE, parameters=("wolfe_c2",))
def run_bfgs_step(objective: Objective, current: Iterate, state: OptimiserState) -> int:
    scalars = state.scalars.view(_STATE_DTYPE)[0]
    inverse_hessian = state.matrix
    weight_count = len(current.weights)
    direction = state.vectors[_DIRECTION]
    s, y = state.vectors[1], state.vectors[2]
    correction = state.vectors[3]
    if not _run_line_search_step(objective, current, state, s, y):
        return STEP_STALLED
    s_dot_y = dot(s, y)
    if scalars.pair_count == 0.0:
        fill(inverse_hessian, 0.0)
        for i in range(weight_count):
            inverse_hessian[i * weight_count + i] = max(s_dot_y / dot(y, y), 1.0) if s_dot_y > 0.0 else 1.0
    scalars.pair_count += 1.0
    if s_dot_y > 0.0:  # without positive curvature, the update is skipped
        # The BFGS update, written as H += s·correctionᵀ + correction·sᵀ.
        multiply_symmetric(correction, 1.0, inverse_hessian, y)
        s_factor = 0.5 * (1.0 + dot(y, correction) / s_dot_y) / s_dot_y
        combine_linear(correction, -1.0 / s_dot_y, correction, s_factor, s)
        add_symmetric_rank2(inverse_hessian, s, correction)
    multiply_symmetric(direction, -1.0, inverse_hessian, current.gradient)
    return STEP_ACCEPTED


@jit_step(_STATE_DTYPE, parameters=("wolfe_c2", "history_size"))
def run_lbfgs_step(objective: Objective, current: Iterate, state: OptimiserState) -> int:
    """Take a step, and compute the next direction by the two-loop recursion over a ring buffer of pairs."""
    scalars = state.scalars.view(_STATE_DTYPE)[0]
    direction = state.vectors[_DIRECTION]
    history_size = int(scalars.history_size)
    s, y = state.vectors[1 : history_size + 1], state.vectors[history_size + 1 :]
    s_dot_y = state.matrix[:history_size]
    coefficients = state.matrix[history_size:]
    newest = int(scalars.next_pair_index)
    if not _run_line_search_step(objective, current, state, s[newest], y[newest]):
        return STEP_STALLED
    s_dot_y[newest] = dot(s[newest], y[newest])
    scalars.pair_count = min(scalars.pair_count + 1.0, history_size) if s_dot_y[newest] > 0.0 else 0.0
    scalars.next_pair_index = (newest + 1) % history_size

    combine_linear(direction, -1.0, current.gradient, 0.0, current.gradient)
    for age in range(int(scalars.pair_count)):
        k = (newest - age) % history_size
        coefficients[k] = dot(s[k], direction) / s_dot_y[k]
        add_scaled(direction, -coefficients[k], y[k])
    if scalars.pair_count > 0.0 and history_size > 1:
        scale(direction, s_dot_y[newest] / dot(y[newest], y[newest]))
    for age in range(int(scalars.pair_count) - 1, -1, -1):
        k = (newest - age) % history_size
        add_scaled(direction, coefficients[k] - dot(y[k], direction) / s_dot_y[k], s[k])
    return STEP_ACCEPTED
