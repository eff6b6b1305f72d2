"""AdamW (Loshchilov and Hutter, 2019) on a fixed schedule, with a learnt scale for each input.

Each first-layer weight is the product of an unscaled weight and its input's scale. Both decay, which drives
all weights of an irrelevant input to 0 together. The scales follow RealMLP (Holzmüller, Grinsztajn and
Steinwart, 2024).
"""

import math
from typing import Any

from bpexp.common.arrays import FloatArray
from bpexp.nn.jit import jit_helper, jit_inline, make_record_dtype
from bpexp.nn.linalg import copy, fill, get_row
from bpexp.nn.propagation import Iterate
from bpexp.optimizers.objective import (
    Objective,
    compute_batch_gradient,
    finish_epoch,
    start_epoch,
)
from bpexp.optimizers.step_kernel import STEP_ACCEPTED, STEP_FINISHED, OptimiserState, jit_step
from bpexp.optimizers.thresholds import (
    ADAMW_BETA1,
    ADAMW_BETA2,
    ADAMW_EPSILON,
    ADAMW_WARMUP_FRACTION,
    MIN_ADAMW_MOMENT,
)

_PARAMETERS = ("lr", "decay", "scale_lr", "jitter", "updates", "min_epochs")
_STATE_DTYPE = make_record_dtype(*_PARAMETERS, "update_count")
# The rows of `state.vectors`. Those for the scales use one element per input.
_UNSCALED_WEIGHTS, _WEIGHT_FIRST_MOMENT, _WEIGHT_SECOND_MOMENT = range(3)
_SCALES, _SCALE_GRADIENT, _SCALE_FIRST_MOMENT, _SCALE_SECOND_MOMENT = range(3, 7)


@jit_helper
def _apply_adamw_update(
    values: FloatArray,
    gradient: FloatArray,
    first_moment: FloatArray,
    second_moment: FloatArray,
    lr: float,
    decay: float,
    update_count: float,
) -> None:
    """Update `values` and their moments in place. `update_count` includes this update."""
    decay_factor = 1.0 - lr * decay
    second_correction = 1.0 / (1.0 - ADAMW_BETA2**update_count)
    corrected_lr = lr / (1.0 - ADAMW_BETA1**update_count)
    for i in range(len(values)):
        first_moment[i] = ADAMW_BETA1 * first_moment[i] + (1.0 - ADAMW_BETA1) * gradient[i]
        first_moment[i] = 0.0 if abs(first_moment[i]) < MIN_ADAMW_MOMENT else first_moment[i]
        second_moment[i] = (
            ADAMW_BETA2 * second_moment[i]
            + (1.0 - ADAMW_BETA2) * gradient[i] * gradient[i]
            + MIN_ADAMW_MOMENT
        )
        values[i] = decay_factor * values[i] - corrected_lr * first_moment[i] / (
            math.sqrt(second_moment[i] * second_correction) + ADAMW_EPSILON
        )


@jit_inline
def _update_weights_and_scales(
    objective: Objective, current: Iterate, state: OptimiserState, scalars: Any, lr: float
) -> None:
    """Apply one update from the mini-batch gradient in `current`, which is overwritten."""
    first_layer = objective.network.layers[0]
    unscaled_weights = state.vectors[_UNSCALED_WEIGHTS]
    scales = state.vectors[_SCALES]
    scale_gradient = state.vectors[_SCALE_GRADIENT]
    scale_count = first_layer.input_count - 1  # the bias has no scale

    # Split the first layer's gradient between the two factors, by the chain rule.
    fill(scale_gradient[:scale_count], 0.0)
    for unit in range(first_layer.unit_count):
        unit_gradient = get_row(current.gradient, unit, first_layer.input_count)
        unit_weights = get_row(unscaled_weights, unit, first_layer.input_count)
        for i in range(scale_count):
            scale_gradient[i] += unit_gradient[i] * unit_weights[i]
            unit_gradient[i] *= scales[i]

    # Exempt the biases from weight decay, by compensating for it in advance.
    for k in range(len(objective.network.layers)):
        layer = objective.network.layers[k]
        for unit in range(1, layer.unit_count + 1):
            unscaled_weights[layer.weight_offset + unit * layer.input_count - 1] *= 1.0 + lr * scalars.decay

    _apply_adamw_update(
        unscaled_weights,
        current.gradient,
        state.vectors[_WEIGHT_FIRST_MOMENT],
        state.vectors[_WEIGHT_SECOND_MOMENT],
        lr,
        scalars.decay,
        scalars.update_count,
    )
    _apply_adamw_update(
        scales[:scale_count],
        scale_gradient,
        state.vectors[_SCALE_FIRST_MOMENT],
        state.vectors[_SCALE_SECOND_MOMENT],
        lr * scalars.scale_lr,
        scalars.decay,
        scalars.update_count,
    )

    copy(current.weights, unscaled_weights)
    for unit in range(first_layer.unit_count):
        scaled_weights = get_row(current.weights, unit, first_layer.input_count)
        for i in range(scale_count):
            scaled_weights[i] *= scales[i]


@jit_step(_STATE_DTYPE, _PARAMETERS)
def run_adamw_step(objective: Objective, current: Iterate, state: OptimiserState) -> int:
    scalars = state.scalars.view(_STATE_DTYPE)[0]
    batch_count = start_epoch(objective)
    if scalars.update_count == 0:
        copy(state.vectors[_UNSCALED_WEIGHTS], current.weights)
        fill(state.vectors[_SCALES], 1.0)
    # Drop a last batch of under half the size, whose gradient is noisy. Each epoch drops different rows.
    batch_size = objective.batches.batch_size
    last_batch_size = objective.samples.row_count - (batch_count - 1) * batch_size
    if batch_count > 1 and 2 * last_batch_size < batch_size:
        batch_count -= 1
    scheduled_updates = batch_count * max(math.ceil(scalars.updates / batch_count), scalars.min_epochs)
    for batch_index in range(batch_count):
        compute_batch_gradient(objective, current, batch_index, scalars.jitter)
        progress = (scalars.update_count + 0.5) / scheduled_updates
        scalars.update_count += 1.0
        lr = scalars.lr * min(progress / ADAMW_WARMUP_FRACTION, 1.0) * (1.0 - progress)
        _update_weights_and_scales(objective, current, state, scalars, lr)
    finish_epoch(objective, current)
    return STEP_FINISHED if scalars.update_count >= scheduled_updates else STEP_ACCEPTED
