"""The compiled training loop. It applies every stopping criterion; an algorithm only takes steps."""

import math
from typing import Any, NamedTuple

import numba

from bpexp.common.arrays import FloatArray
from bpexp.nn.jit import (
    MATRIX_TYPE,
    VECTOR_TYPE,
    jit_inline,
    jit_kernel,
    make_namedtuple_type,
    make_record_dtype,
)
from bpexp.nn.linalg import copy, dot
from bpexp.nn.memory_layout import PACKED_SAMPLES_TYPE, PackedSamples
from bpexp.nn.propagation import (
    ITERATE_TYPE,
    LOSS_INDEX,
    MSE_INDEX,
    SCALED_MSE_INDEX,
    Iterate,
)
from bpexp.optimizers.objective import (
    OBJECTIVE_TYPE,
    Objective,
    evaluate_loss_and_gradient,
)
from bpexp.optimizers.step_kernel import (
    OPTIMISER_STATE_TYPE,
    STEP_ACCEPTED,
    STEP_EXHAUSTED,
    STEP_FINISHED,
    STEP_MAX_DAMPING,
    STEP_SIGNATURE,
    STEP_STALLED,
    OptimiserState,
)
from bpexp.optimizers.thresholds import (
    MAX_LOSS_GROWTH,
    MAX_PLATEAU_DECREASE,
    MIN_PLATEAU_LOSS_FRACTION,
)

# In compiled code, a stop reason is its index in this tuple.
STOP_REASONS = (
    "running",
    "goal",
    "epochs",
    "min_grad",
    "validation",
    "mu_max",
    "plateau",
    "time",
    "diverged",
)
(
    STOP_RUNNING,
    STOP_GOAL,
    STOP_EPOCHS,
    STOP_MIN_GRAD,
    STOP_VALIDATION,
    STOP_MU_MAX,
    STOP_PLATEAU,
    STOP_TIME,
    STOP_DIVERGED,
) = range(len(STOP_REASONS))

# The rows of `best_weights`: the best by the overall score, by `validation_half`, and by the other half.
OVERALL, FIRST_HALF, SECOND_HALF = range(3)


class StoppingCriteria(NamedTuple):
    """When training stops. Most fields are named after their `train.*` settings."""

    epochs: int
    max_fail: int  # the patience of early stopping, in accepted steps; 0 disables it
    window: int  # the epochs over which the loss's relative decrease is averaged
    goal: float  # a training MSE, in the targets' units
    min_grad: float  # a norm of the gradient
    min_change: float  # a relative decrease of the loss per epoch
    plateau_weight_factors: FloatArray  # multiply the weights on a plateau; empty to disable that


_STOPPING_CRITERIA_TYPE = make_namedtuple_type(
    StoppingCriteria,
    epochs=numba.int64,
    max_fail=numba.int64,
    window=numba.int64,
    goal=numba.float64,
    min_grad=numba.float64,
    min_change=numba.float64,
    plateau_weight_factors=VECTOR_TYPE,
)
# The loop's state between time slices.
PROGRESS_DTYPE = make_record_dtype(
    "epoch",
    "failure_count",  # the accepted steps since the best score
    "best_score",
    "best_epoch",
    "initial_loss",
    "min_loss",
    "window_start_loss",  # `min_loss` at the start of the current window
    "best_first_half_error",
    "best_second_half_error",
    "has_new_objective",  # if so, the current iterate is evaluated again before the next step
)


@jit_inline
def _handle_window_end(
    objective: Objective, current: Iterate, criteria: StoppingCriteria, progress: Any
) -> bool:
    """Return whether to stop on a plateau. If `plateau_weight_factors` apply, rescale the weights instead."""
    decrease = (1.0 - progress.min_loss / progress.window_start_loss) / criteria.window
    progress.window_start_loss = progress.min_loss
    if (
        len(criteria.plateau_weight_factors) > 0
        and decrease < MAX_PLATEAU_DECREASE
        and current.errors[LOSS_INDEX] > MIN_PLATEAU_LOSS_FRACTION * progress.initial_loss
    ):
        for i in range(len(criteria.plateau_weight_factors)):
            current.weights[i] *= criteria.plateau_weight_factors[i]
        progress.window_start_loss = progress.min_loss = evaluate_loss_and_gradient(objective, current)
        return False
    return bool(decrease < criteria.min_change)


@jit_kernel(
    numba.int64(
        OBJECTIVE_TYPE,
        PACKED_SAMPLES_TYPE,
        PACKED_SAMPLES_TYPE,
        numba.types.FunctionType(STEP_SIGNATURE),
        ITERATE_TYPE,
        OPTIMISER_STATE_TYPE,
        _STOPPING_CRITERIA_TYPE,
        VECTOR_TYPE,
        MATRIX_TYPE,
        MATRIX_TYPE,
    )
)
def run_epochs(
    objective: Objective,
    validation: PackedSamples,
    validation_half: PackedSamples,
    run_step: Any,
    current: Iterate,
    state: OptimiserState,
    criteria: StoppingCriteria,
    progress_values: FloatArray,
    best_weights: FloatArray,
    curves: FloatArray,
) -> int:
    """Run an epoch for each row of `curves` until a criterion is met, and return the stop reason's index.

    Epoch 0 only evaluates the initial weights. An epoch's score is the validation error under early stopping,
    and otherwise the training loss.
    """
    progress = progress_values.view(PROGRESS_DTYPE)[0]
    held_out = Iterate(current.weights, current.gradient, state.trial.errors)
    if progress.has_new_objective:
        progress.has_new_objective = 0.0
        evaluate_loss_and_gradient(objective, current)
    for row in range(len(curves)):
        progress.epoch += 1.0
        epoch = int(progress.epoch)
        status = STEP_ACCEPTED
        is_plateau = False
        if epoch == 0:
            initial_loss = evaluate_loss_and_gradient(objective, current)
            progress.initial_loss = progress.min_loss = progress.window_start_loss = initial_loss
        else:
            status = run_step(objective, current, state)
            if status == STEP_EXHAUSTED:
                progress.epoch -= 1.0
                return STOP_EPOCHS
            progress.min_loss = min(progress.min_loss, current.errors[LOSS_INDEX])
            if epoch % criteria.window == 0:
                is_plateau = _handle_window_end(objective, current, criteria, progress)

        score = current.errors[LOSS_INDEX]
        curves[row, 0] = current.errors[MSE_INDEX]
        curves[row, 1] = math.nan
        if validation.row_count > 0:
            objective.evaluate_network(objective.network, validation, held_out, False)
            curves[row, 1] = held_out.errors[MSE_INDEX]
            if criteria.max_fail > 0:
                score = held_out.errors[SCALED_MSE_INDEX]
        gradient_norm = math.sqrt(dot(current.gradient, current.gradient))
        max_loss = MAX_LOSS_GROWTH * progress.initial_loss + 1.0
        if not (current.errors[LOSS_INDEX] <= max_loss and gradient_norm < math.inf):  # true for NaN
            return STOP_DIVERGED

        if score < progress.best_score:
            progress.best_score = score
            progress.best_epoch = epoch
            progress.failure_count = 0.0
            copy(best_weights[OVERALL], current.weights)
        elif status == STEP_ACCEPTED:  # a rejected step leaves the weights unchanged, so it is no new failure
            progress.failure_count += 1.0
        if validation_half.row_count > 0 and criteria.max_fail > 0:
            objective.evaluate_network(objective.network, validation_half, held_out, False)
            first_half_error = held_out.errors[SCALED_MSE_INDEX] * validation_half.row_count
            if first_half_error < progress.best_first_half_error:
                progress.best_first_half_error = first_half_error
                copy(best_weights[FIRST_HALF], current.weights)
            second_half_error = score * validation.row_count - first_half_error
            if second_half_error < progress.best_second_half_error:
                progress.best_second_half_error = second_half_error
                copy(best_weights[SECOND_HALF], current.weights)

        if current.errors[MSE_INDEX] <= criteria.goal:
            return STOP_GOAL
        if status == STEP_MAX_DAMPING:
            return STOP_MU_MAX
        if validation.row_count > 0 and 0 < criteria.max_fail <= progress.failure_count:
            return STOP_VALIDATION
        if gradient_norm < criteria.min_grad:
            return STOP_MIN_GRAD
        if is_plateau or status == STEP_STALLED:
            return STOP_PLATEAU
        if epoch >= criteria.epochs or status == STEP_FINISHED:
            return STOP_EPOCHS
    return STOP_RUNNING
