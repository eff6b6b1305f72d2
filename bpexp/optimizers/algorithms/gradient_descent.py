"""Gradient descent: online, mini-batch or full-batch, with optional momentum and learning rate decay."""

import math

from bpexp.nn.jit import make_record_dtype
from bpexp.nn.linalg import add_scaled, combine_linear
from bpexp.nn.propagation import Iterate
from bpexp.optimizers.objective import (
    Objective,
    compute_batch_gradient,
    compute_mean_to_sum_factor,
    finish_epoch,
    get_output_layer_offset,
    start_epoch,
)
from bpexp.optimizers.step_kernel import STEP_ACCEPTED, OptimiserState, jit_step

_BATCH_PARAMETERS = ("lr", "lr_decay", "momentum")
_BATCH_STATE_DTYPE = make_record_dtype(*_BATCH_PARAMETERS)
_ONLINE_PARAMETERS = ("lr", "hidden_lr_ratio", "lr_decay")
_ONLINE_STATE_DTYPE = make_record_dtype(*_ONLINE_PARAMETERS)


@jit_step(_BATCH_STATE_DTYPE, _BATCH_PARAMETERS)
def run_gradient_descent_step(objective: Objective, current: Iterate, state: OptimiserState) -> int:
    scalars = state.scalars.view(_BATCH_STATE_DTYPE)[0]
    velocity = state.vectors[0]
    for batch_index in range(start_epoch(objective)):
        compute_batch_gradient(objective, current, batch_index)
        gradient_factor = -(1.0 - scalars.momentum) * scalars.lr
        combine_linear(velocity, scalars.momentum, velocity, gradient_factor, current.gradient)
        add_scaled(current.weights, 1.0, velocity)
    finish_epoch(objective, current)
    scalars.lr *= math.exp(-scalars.lr_decay)
    return STEP_ACCEPTED


@jit_step(_ONLINE_STATE_DTYPE, _ONLINE_PARAMETERS)
def run_online_step(objective: Objective, current: Iterate, state: OptimiserState) -> int:
    """Update after each sample, with one learning rate for the hidden layers and one for the output layer."""
    scalars = state.scalars.view(_ONLINE_STATE_DTYPE)[0]
    output_offset = get_output_layer_offset(objective)
    sum_factor = compute_mean_to_sum_factor(objective, 1)
    for sample_index in range(start_epoch(objective)):
        compute_batch_gradient(objective, current, sample_index)
        hidden_factor = -sum_factor * scalars.lr * scalars.hidden_lr_ratio
        add_scaled(current.weights[:output_offset], hidden_factor, current.gradient)
        add_scaled(
            current.weights[output_offset:], -sum_factor * scalars.lr, current.gradient[output_offset:]
        )
    finish_epoch(objective, current)
    scalars.lr *= math.exp(-scalars.lr_decay)
    return STEP_ACCEPTED
