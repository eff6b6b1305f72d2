"""Levenberg-Marquardt, with optional Bayesian regularisation.

Both minimise beta·Σe² + alpha·Σw², where alpha is the precision of the weights and beta that of the noise.
The penalty is alpha/beta, which is 0 for plain Levenberg-Marquardt. mu is the damping.
"""

import math

from bpexp.nn.jit import jit_helper, jit_inline, make_record_dtype
from bpexp.nn.linalg import (
    add_scaled,
    combine_linear,
    compute_inverse_trace,
    copy,
    dot,
    factorise_cholesky,
    get_row,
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
from bpexp.optimizers.step_kernel import STEP_ACCEPTED, STEP_MAX_DAMPING, OptimiserState, jit_step
from bpexp.optimizers.thresholds import (
    INITIAL_ALPHA,
    INITIAL_BETA,
    MAX_PENALTY_GROWTH,
    MAX_PROTECTED_PARAMETERS,
    MAX_PROTECTED_WEIGHT_FRACTION,
    MAX_RESTART_EPOCH,
    MAX_SMALL_SAMPLE_ROWS,
    MIN_EFFECTIVE_PARAMETERS,
    MIN_LM_MU,
    ROWS_PER_PROTECTED_PARAMETER,
)

_PARAMETERS = ("mu", "mu_dec", "mu_inc", "mu_max", "precision", "estimates_weight_decay", "alpha", "beta")
_STATE_DTYPE = make_record_dtype(
    *_PARAMETERS, "effective_parameters", "is_growth_limited", "initial_mu", "epoch"
)
_DOUBLE_PRECISION, _MIXED_PRECISION = range(2)  # the values of `precision`
_DIRECTION, _DUAL, _INITIAL_WEIGHTS = range(3)  # the rows of `state.vectors`


@jit_helper
def _solve_damped_step(
    objective: Objective, current: Iterate, state: OptimiserState, mu: float, penalty: float
) -> bool:
    """Write the direction for the matrix JᵀJ + mu·I, on the summed loss plus penalty/2·Σw².

    Return False if the system is singular.
    """
    gauss_newton = objective.gauss_newton
    direction = state.vectors[_DIRECTION]
    weight_count = len(current.weights)
    sum_factor = compute_mean_to_sum_factor(objective, objective.samples.row_count)
    total_penalty = sum_factor * objective.weight_decay + penalty
    if not factorise_cholesky(
        state.matrix, gauss_newton.matrix, mu + total_penalty, gauss_newton.matrix_size
    ):
        return False
    if len(gauss_newton.jacobian) == 0:
        combine_linear(direction, -sum_factor, current.gradient, -penalty, current.weights)
        solve_cholesky(state.matrix, direction, weight_count)
        return True
    # The same step from the smaller, dual system: (JᵀJ + c·I)⁻¹Jᵀ = Jᵀ(JJᵀ + c·I)⁻¹.
    dual = state.vectors[_DUAL]
    shrinkage = total_penalty / (mu + total_penalty)
    for i in range(gauss_newton.matrix_size):
        jacobian_row = get_row(gauss_newton.jacobian, i, weight_count)
        dual[i] = gauss_newton.residuals[i] - shrinkage * dot(jacobian_row, current.weights)
    solve_cholesky(state.matrix, dual, gauss_newton.matrix_size)
    combine_linear(direction, -shrinkage, current.weights, 0.0, current.weights)
    for i in range(gauss_newton.matrix_size):
        add_scaled(direction, -dual[i], get_row(gauss_newton.jacobian, i, weight_count))
    return True


@jit_helper
def _update_precisions(objective: Objective, current: Iterate, state: OptimiserState) -> None:
    """Re-estimate alpha and beta by MacKay's evidence approximation, unless the result is not finite."""
    scalars = state.scalars.view(_STATE_DTYPE)[0]
    gauss_newton = objective.gauss_newton
    row_count = objective.samples.row_count
    residual_count = 2.0 * compute_mean_to_sum_factor(objective, row_count)
    penalty = scalars.alpha / scalars.beta
    if not factorise_cholesky(state.matrix, gauss_newton.matrix, penalty, gauss_newton.matrix_size):
        return
    inverse_trace = compute_inverse_trace(state.matrix, gauss_newton.matrix_size)
    effective_parameters = gauss_newton.matrix_size - penalty * inverse_trace
    alpha = effective_parameters / (2.0 * dot(current.weights, current.weights))
    degrees_of_freedom = max(residual_count - effective_parameters, 1.0)
    beta = degrees_of_freedom / (2.0 * residual_count * current.errors[LOSS_INDEX])
    if objective.network.loss_code == CROSS_ENTROPY_LOSS:
        beta = 0.5  # the loss is already a log-likelihood, with no noise level to estimate
    if scalars.is_growth_limited:
        protected_parameters = min(
            row_count / ROWS_PER_PROTECTED_PARAMETER,
            MAX_PROTECTED_PARAMETERS,
            len(current.weights) * MAX_PROTECTED_WEIGHT_FRACTION,
        )
        is_protected = row_count <= MAX_SMALL_SAMPLE_ROWS and effective_parameters < protected_parameters
        max_growth = 1.0 if is_protected else MAX_PENALTY_GROWTH
        alpha = min(alpha, max_growth * penalty * beta)
    if 0.0 < alpha < math.inf and 0.0 < beta < math.inf:
        scalars.alpha = alpha
        scalars.beta = beta
        scalars.effective_parameters = effective_parameters


@jit_inline
def _restart_if_collapsed(objective: Objective, current: Iterate, state: OptimiserState) -> None:
    """Restart from the initial weights if the penalty has shrunk the network before it learnt anything.

    That happens when unfitted signal is mistaken for noise. The restart limits the penalty's growth, and
    happens at most once. The limit would overfit noisy data, so only small samples have it from the start.
    """
    scalars = state.scalars.view(_STATE_DTYPE)[0]
    initial_weights = state.vectors[_INITIAL_WEIGHTS]
    scalars.epoch += 1.0
    if scalars.epoch == 1.0:
        copy(initial_weights, current.weights)
        scalars.initial_mu = scalars.mu
        scalars.is_growth_limited = objective.samples.row_count <= MAX_SMALL_SAMPLE_ROWS
    elif scalars.effective_parameters < MIN_EFFECTIVE_PARAMETERS and scalars.epoch <= MAX_RESTART_EPOCH:
        copy(current.weights, initial_weights)
        evaluate_loss_and_gradient(objective, current)
        scalars.mu = scalars.initial_mu
        scalars.alpha = INITIAL_ALPHA
        scalars.beta = INITIAL_BETA
        scalars.is_growth_limited = 1.0


@jit_step(_STATE_DTYPE, _PARAMETERS)
def run_lm_step(objective: Objective, current: Iterate, state: OptimiserState) -> int:
    scalars = state.scalars.view(_STATE_DTYPE)[0]
    trial = state.trial
    if scalars.estimates_weight_decay and not scalars.is_growth_limited:
        _restart_if_collapsed(objective, current, state)
    objective.gauss_newton.damping[0] = scalars.mu if scalars.precision == _MIXED_PRECISION else 0.0
    objective.compute_gauss_newton(
        objective.network, objective.samples, current.weights, objective.gauss_newton
    )
    if scalars.estimates_weight_decay:
        _update_precisions(objective, current, state)
    penalty = scalars.alpha / scalars.beta
    mean_penalty = 0.5 * penalty / compute_mean_to_sum_factor(objective, objective.samples.row_count)
    current_cost = current.errors[LOSS_INDEX] + mean_penalty * dot(current.weights, current.weights)
    while scalars.mu <= scalars.mu_max:
        if _solve_damped_step(objective, current, state, scalars.mu / scalars.beta, penalty):
            set_trial_weights(trial, current, 1.0, state.vectors[_DIRECTION])
            trial_cost = evaluate_loss(objective, trial) + mean_penalty * dot(trial.weights, trial.weights)
            if trial_cost < current_cost:
                scalars.mu = max(scalars.mu * scalars.mu_dec, MIN_LM_MU)
                copy(current.weights, trial.weights)
                evaluate_loss_and_gradient(objective, current)
                return STEP_ACCEPTED
        scalars.mu *= scalars.mu_inc
    return STEP_MAX_DAMPING
