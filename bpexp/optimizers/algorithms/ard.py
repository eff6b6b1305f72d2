"""Automatic relevance determination (MacKay 1994): Levenberg-Marquardt with a prior for each input.

Each weight has a prior precision alpha, which is common to its group: the first layer's weights from one
input, a later layer's weights, or a layer's biases. beta is the precision of the noise, and mu the damping.

Each weight's column of the Jacobian J is multiplied by the scale 1/√(alpha/beta + mu), which turns the prior
and the damping into the identity matrix.
"""

import math
from typing import Any

from bpexp.common.arrays import FloatArray
from bpexp.nn.jit import jit_helper, jit_inline, make_record_dtype
from bpexp.nn.linalg import (
    add_scaled,
    compute_gram_matrix,
    copy,
    dot,
    factorise_cholesky,
    fill,
    get_row,
    invert_triangular,
    multiply_transposed,
    solve_cholesky,
)
from bpexp.nn.memory_layout import CROSS_ENTROPY_LOSS
from bpexp.nn.propagation import LOSS_INDEX, Iterate
from bpexp.optimizers.objective import (
    Objective,
    compute_mean_to_sum_factor,
    evaluate_loss,
    evaluate_loss_and_gradient,
    set_trial_weights,
)
from bpexp.optimizers.step_kernel import (
    STEP_ACCEPTED,
    STEP_MAX_DAMPING,
    STEP_STALLED,
    OptimiserState,
    jit_step,
)
from bpexp.optimizers.thresholds import (
    ARD_INITIAL_ALPHA,
    ARD_INITIAL_BETA,
    ARD_PSEUDO_COUNT,
    ARD_WARMUP_EPOCHS,
    MAX_ARD_ALPHA,
    MAX_ARD_PRECISION_CHANGE,
    MAX_ARD_RELATIVE_INCREASE,
    MIN_ARD_ALPHA,
    MIN_ARD_CONVERGED_EPOCHS,
    MIN_ARD_MU,
    MIN_ARD_SQUARED_ERROR,
)

_PARAMETERS = ("mu", "mu_dec", "mu_inc", "mu_max", "pooling", "tolerance")
_STATE_DTYPE = make_record_dtype(
    *_PARAMETERS,
    "noise_precision",  # beta
    "effective_parameters",
    "epoch",
    "converged_epoch_count",
)
# The rows of `state.vectors`. A weight's gamma, from 0 to 1, is its part of the effective parameters: the
# degree to which the data, rather than the prior, determine it.
_DIRECTION, _SCRATCH, _ALPHA, _COLUMN_SCALES, _GAMMA = range(5)


@jit_helper
def _rescale_jacobian(objective: Objective, state: OptimiserState, mu: float) -> None:
    """Change the Jacobian's column scales to those for the damping `mu`, and update the matrix."""
    gauss_newton = objective.gauss_newton
    beta = state.scalars.view(_STATE_DTYPE)[0].noise_precision
    alpha = state.vectors[_ALPHA]
    column_scales = state.vectors[_COLUMN_SCALES]
    scale_ratios = state.vectors[_SCRATCH]
    weight_count = len(column_scales)
    for k in range(weight_count):
        scale_ratios[k] = 1.0 / (math.sqrt(alpha[k] / beta + mu) * column_scales[k])
        column_scales[k] *= scale_ratios[k]
    for i in range(gauss_newton.matrix_size):
        if len(gauss_newton.jacobian) > 0:
            row = get_row(gauss_newton.jacobian, i, weight_count)
            for k in range(weight_count):
                row[k] *= scale_ratios[k]
        else:
            row = get_row(gauss_newton.matrix, i, weight_count)
            for k in range(weight_count):
                row[k] *= scale_ratios[k] * scale_ratios[i]
    if len(gauss_newton.jacobian) > 0:
        compute_gram_matrix(
            gauss_newton.matrix, gauss_newton.jacobian, gauss_newton.matrix_size, weight_count
        )


@jit_helper
def _update_gamma(objective: Objective, state: OptimiserState) -> bool:
    """Compute each weight's gamma. Return False if the system is singular."""
    gauss_newton = objective.gauss_newton
    gamma = state.vectors[_GAMMA]
    matrix_size = gauss_newton.matrix_size
    weight_count = len(gamma)
    _rescale_jacobian(objective, state, 0.0)
    if not factorise_cholesky(state.matrix, gauss_newton.matrix, 1.0, matrix_size):
        return False
    invert_triangular(state.matrix, matrix_size)
    if len(gauss_newton.jacobian) == 0:
        for i in range(weight_count):
            upper_row = state.matrix[i * weight_count + i : (i + 1) * weight_count]
            gamma[i] = 1.0 - dot(upper_row, upper_row)
        return True
    whitened_jacobian = state.matrix[matrix_size * matrix_size :]
    multiply_transposed(
        whitened_jacobian,
        state.matrix,
        matrix_size,
        gauss_newton.jacobian,
        matrix_size,
        matrix_size,
        weight_count,
    )
    fill(gamma, 0.0)
    for i in range(matrix_size):
        row = get_row(whitened_jacobian, i, weight_count)
        for k in range(weight_count):
            gamma[k] += row[k] * row[k]
    return True


@jit_inline
def _limit_precision_change(previous: float, estimate: float) -> float:
    return min(max(estimate, previous / MAX_ARD_PRECISION_CHANGE), previous * MAX_ARD_PRECISION_CHANGE)


@jit_helper
def _sum_group_statistics(
    layer: Any, start_input: int, stop_input: int, weights: FloatArray, gamma: FloatArray
) -> tuple[float, float]:
    """Return (Σgamma, Σw²) over the layer's weights from the inputs in [start_input, stop_input)."""
    gamma_sum = 0.0
    squared_weight_sum = 0.0
    for unit in range(layer.unit_count):
        unit_offset = layer.weight_offset + unit * layer.input_count
        for i in range(unit_offset + start_input, unit_offset + stop_input):
            gamma_sum += gamma[i]
            squared_weight_sum += weights[i] * weights[i]
    return gamma_sum, squared_weight_sum


@jit_helper
def _update_group_alpha(
    layer: Any,
    start_input: int,
    stop_input: int,
    weights: FloatArray,
    state: OptimiserState,
    pseudo_count: float,
    prior_alpha: float,
) -> None:
    """Re-estimate alpha for the layer's weights from the inputs in [start_input, stop_input).

    The estimate is shrunk as if the group had `pseudo_count` more weights with the precision `prior_alpha`.
    """
    alpha = state.vectors[_ALPHA]
    gamma = state.vectors[_GAMMA]
    gamma_sum, squared_weight_sum = _sum_group_statistics(layer, start_input, stop_input, weights, gamma)
    estimate = (gamma_sum + pseudo_count) / (squared_weight_sum + pseudo_count / prior_alpha)
    estimate = _limit_precision_change(alpha[layer.weight_offset + start_input], estimate)
    group_alpha = min(max(estimate, MIN_ARD_ALPHA), MAX_ARD_ALPHA)
    for unit in range(layer.unit_count):
        unit_offset = layer.weight_offset + unit * layer.input_count
        fill(alpha[unit_offset + start_input : unit_offset + stop_input], group_alpha)


@jit_helper
def _update_precisions(objective: Objective, current: Iterate, state: OptimiserState) -> None:
    """Re-estimate every group's alpha, and beta, from gamma."""
    scalars = state.scalars.view(_STATE_DTYPE)[0]
    gamma = state.vectors[_GAMMA]
    weights = current.weights
    scalars.effective_parameters = 0.0
    for k in range(len(objective.network.layers)):
        layer = objective.network.layers[k]
        bias_input = layer.input_count - 1
        scalars.effective_parameters += _sum_group_statistics(layer, 0, layer.input_count, weights, gamma)[0]
        _update_group_alpha(layer, bias_input, bias_input + 1, weights, state, ARD_PSEUDO_COUNT, 1.0)
        if k > 0:
            _update_group_alpha(layer, 0, bias_input, weights, state, ARD_PSEUDO_COUNT, 1.0)
            continue
        gamma_sum, squared_weight_sum = _sum_group_statistics(layer, 0, bias_input, weights, gamma)
        pooled_alpha = (gamma_sum + ARD_PSEUDO_COUNT) / (squared_weight_sum + ARD_PSEUDO_COUNT)
        for i in range(bias_input):
            _update_group_alpha(layer, i, i + 1, weights, state, scalars.pooling, pooled_alpha)
    if objective.network.loss_code != CROSS_ENTROPY_LOSS:  # a log-likelihood has no noise level to estimate
        residual_count = 2.0 * compute_mean_to_sum_factor(objective, objective.samples.row_count)
        degrees_of_freedom = max(residual_count - scalars.effective_parameters, 1.0)
        estimate = degrees_of_freedom / (residual_count * current.errors[LOSS_INDEX] + MIN_ARD_SQUARED_ERROR)
        scalars.noise_precision = _limit_precision_change(scalars.noise_precision, estimate)


@jit_helper
def _solve_damped_step(objective: Objective, current: Iterate, state: OptimiserState, mu: float) -> bool:
    """Write the direction for the matrix JᵀJ + diag(alpha/beta) + mu·I. Return False if that is singular."""
    gauss_newton = objective.gauss_newton
    direction = state.vectors[_DIRECTION]
    column_scales = state.vectors[_COLUMN_SCALES]
    alpha = state.vectors[_ALPHA]
    beta = state.scalars.view(_STATE_DTYPE)[0].noise_precision
    weight_count = len(column_scales)
    sum_factor = compute_mean_to_sum_factor(objective, objective.samples.row_count)
    _rescale_jacobian(objective, state, mu)
    if not factorise_cholesky(state.matrix, gauss_newton.matrix, 1.0, gauss_newton.matrix_size):
        return False
    for i in range(weight_count):
        direction[i] = -column_scales[i] * (
            sum_factor * current.gradient[i] + alpha[i] / beta * current.weights[i]
        )
    if len(gauss_newton.jacobian) == 0:
        solve_cholesky(state.matrix, direction, weight_count)
    else:  # (JᵀJ + I)⁻¹ = I − Jᵀ(JJᵀ + I)⁻¹J
        dual = state.vectors[_SCRATCH]
        for i in range(gauss_newton.matrix_size):
            dual[i] = dot(get_row(gauss_newton.jacobian, i, weight_count), direction)
        solve_cholesky(state.matrix, dual, gauss_newton.matrix_size)
        for i in range(gauss_newton.matrix_size):
            add_scaled(direction, -dual[i], get_row(gauss_newton.jacobian, i, weight_count))
    for i in range(weight_count):
        direction[i] *= column_scales[i]
    return True


@jit_helper
def _compute_negative_log_posterior(objective: Objective, iterate: Iterate, state: OptimiserState) -> float:
    """Return the negative log posterior of the evaluated `iterate`, up to an additive constant."""
    alpha = state.vectors[_ALPHA]
    beta = state.scalars.view(_STATE_DTYPE)[0].noise_precision
    sum_factor = compute_mean_to_sum_factor(objective, objective.samples.row_count)
    total = beta * sum_factor * iterate.errors[LOSS_INDEX]
    for i in range(len(alpha)):
        total += 0.5 * alpha[i] * iterate.weights[i] * iterate.weights[i]
    return float(total)


@jit_step(_STATE_DTYPE, _PARAMETERS)
def run_ard_step(objective: Objective, current: Iterate, state: OptimiserState) -> int:
    scalars = state.scalars.view(_STATE_DTYPE)[0]
    trial = state.trial
    if scalars.epoch == 0:
        fill(state.vectors[_ALPHA], ARD_INITIAL_ALPHA)
        scalars.noise_precision = (
            1.0 if objective.network.loss_code == CROSS_ENTROPY_LOSS else ARD_INITIAL_BETA
        )
    scalars.epoch += 1.0
    objective.compute_gauss_newton(
        objective.network, objective.samples, current.weights, objective.gauss_newton
    )
    fill(state.vectors[_COLUMN_SCALES], 1.0)
    if scalars.epoch > ARD_WARMUP_EPOCHS and _update_gamma(objective, state):
        _update_precisions(objective, current, state)
    current_cost = _compute_negative_log_posterior(objective, current, state)
    while scalars.mu <= scalars.mu_max:
        if _solve_damped_step(objective, current, state, scalars.mu):
            set_trial_weights(trial, current, 1.0, state.vectors[_DIRECTION])
            evaluate_loss(objective, trial)
            decrease = current_cost - _compute_negative_log_posterior(objective, trial, state)
            if decrease > -MAX_ARD_RELATIVE_INCREASE * current_cost:
                scalars.mu = max(scalars.mu * scalars.mu_dec, MIN_ARD_MU)
                copy(current.weights, trial.weights)
                evaluate_loss_and_gradient(objective, current)
                has_converged = abs(decrease) < scalars.tolerance and scalars.epoch > ARD_WARMUP_EPOCHS + 1
                scalars.converged_epoch_count = scalars.converged_epoch_count + 1.0 if has_converged else 0.0
                is_finished = scalars.converged_epoch_count >= MIN_ARD_CONVERGED_EPOCHS
                return STEP_STALLED if is_finished else STEP_ACCEPTED
        scalars.mu *= scalars.mu_inc
    return STEP_MAX_DAMPING
