"""Adam (Kingma and Ba, 2015): each weight's step is its mean gradient divided by its root mean square."""

import math

from bpexp.nn.jit import make_record_dtype
from bpexp.nn.propagation import Iterate
from bpexp.optimizers.objective import Objective, compute_batch_gradient, finish_epoch, start_epoch
from bpexp.optimizers.step_kernel import STEP_ACCEPTED, OptimiserState, jit_step

_PARAMETERS = ("lr", "lr_decay", "beta1", "beta2", "eps")
_STATE_DTYPE = make_record_dtype(*_PARAMETERS, "update_count")


@jit_step(_STATE_DTYPE, _PARAMETERS)
def run_adam_step(objective: Objective, current: Iterate, state: OptimiserState) -> int:
    scalars = state.scalars.view(_STATE_DTYPE)[0]
    first_moment, second_moment = state.vectors[0], state.vectors[1]
    beta1, beta2, eps = scalars.beta1, scalars.beta2, scalars.eps
    gradient = current.gradient
    for batch_index in range(start_epoch(objective)):
        compute_batch_gradient(objective, current, batch_index)
        scalars.update_count += 1.0
        # Both moments start at 0, and are corrected for that bias.
        corrected_lr = scalars.lr / (1.0 - beta1**scalars.update_count)
        second_correction = 1.0 / (1.0 - beta2**scalars.update_count)
        for i in range(len(first_moment)):
            first_moment[i] = beta1 * first_moment[i] + (1.0 - beta1) * gradient[i]
            second_moment[i] = beta2 * second_moment[i] + (1.0 - beta2) * gradient[i] * gradient[i]
            current.weights[i] -= (
                corrected_lr * first_moment[i] / (math.sqrt(second_moment[i] * second_correction) + eps)
            )
    finish_epoch(objective, current)
    scalars.lr *= math.exp(-scalars.lr_decay)
    return STEP_ACCEPTED
