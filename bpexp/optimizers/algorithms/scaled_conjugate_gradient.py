"""Scaled conjugate gradient (Møller, 1993): conjugate directions, with damping instead of a line search."""

import math

from bpexp.nn.jit import is_float32, make_record_dtype
from bpexp.nn.linalg import combine_linear, dot
from bpexp.nn.propagation import LOSS_INDEX, Iterate
from bpexp.optimizers.objective import Objective, copy_iterate, evaluate_loss_and_gradient, set_trial_weights
from bpexp.optimizers.step_kernel import STEP_ACCEPTED, STEP_REJECTED, STEP_STALLED, OptimiserState, jit_step
from bpexp.optimizers.thresholds import (
    FLOAT32_SIGMA_FACTOR,
    MAX_SCG_DAMPING,
    MIN_SCG_DAMPING,
    MIN_SCG_GAIN_RATIO,
    SCG_DAMPING_DIVISOR,
    SCG_GOOD_GAIN_RATIO,
    SCG_POOR_GAIN_RATIO,
)

_PARAMETERS = ("sigma", "damping")
_STATE_DTYPE = make_record_dtype(
    *_PARAMETERS,
    "curvature",  # the second derivative of the loss along the direction
    "was_rejected",
    "steps_since_restart",
)


@jit_step(_STATE_DTYPE, _PARAMETERS)
def run_scg_step(objective: Objective, current: Iterate, state: OptimiserState) -> int:
    scalars = state.scalars.view(_STATE_DTYPE)[0]
    direction = state.vectors[0]
    trial = state.trial
    descent_rate = -dot(direction, current.gradient)
    if not descent_rate > 0.0 or scalars.steps_since_restart >= len(direction):
        combine_linear(direction, -1.0, current.gradient, 0.0, current.gradient)
        descent_rate = dot(current.gradient, current.gradient)
        scalars.steps_since_restart = 0.0
    squared_norm = dot(direction, direction)
    if squared_norm == 0.0:
        return STEP_STALLED

    if not scalars.was_rejected:  # estimate the curvature by a finite difference of the gradient
        sigma = scalars.sigma * (FLOAT32_SIGMA_FACTOR if is_float32(objective.samples.inputs) else 1.0)
        probe_length = sigma / math.sqrt(squared_norm)
        set_trial_weights(trial, current, probe_length, direction)
        evaluate_loss_and_gradient(objective, trial)
        scalars.curvature = (dot(direction, trial.gradient) + descent_rate) / probe_length
    if scalars.curvature + scalars.damping * squared_norm <= 0.0:
        scalars.damping = -2.0 * scalars.curvature / squared_norm
    damped_curvature = scalars.curvature + scalars.damping * squared_norm

    set_trial_weights(trial, current, descent_rate / damped_curvature, direction)
    decrease = current.errors[LOSS_INDEX] - evaluate_loss_and_gradient(objective, trial)
    # The actual decrease over the one that the quadratic model predicts. NaN counts as a poor ratio below.
    gain_ratio = 2.0 * damped_curvature * decrease / (descent_rate * descent_rate)
    if gain_ratio >= SCG_GOOD_GAIN_RATIO:
        scalars.damping = max(scalars.damping / SCG_DAMPING_DIVISOR, MIN_SCG_DAMPING)
    elif not gain_ratio >= SCG_POOR_GAIN_RATIO:
        bounded_ratio = gain_ratio if gain_ratio > MIN_SCG_GAIN_RATIO else MIN_SCG_GAIN_RATIO
        scalars.damping += damped_curvature * (1.0 - bounded_ratio) / squared_norm
    scalars.was_rejected = not gain_ratio >= 0.0
    if scalars.was_rejected:
        return STEP_REJECTED if scalars.damping < MAX_SCG_DAMPING else STEP_STALLED

    beta = (dot(trial.gradient, trial.gradient) - dot(trial.gradient, current.gradient)) / descent_rate
    combine_linear(direction, beta, direction, -1.0, trial.gradient)
    scalars.steps_since_restart += 1.0
    copy_iterate(current, trial)
    return STEP_ACCEPTED if scalars.damping < MAX_SCG_DAMPING else STEP_STALLED
