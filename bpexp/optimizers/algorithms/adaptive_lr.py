"""Gradient descent whose learning rate grows while the loss decreases, and shrinks when a step overshoots."""

from bpexp.nn.jit import make_record_dtype
from bpexp.nn.linalg import combine_linear, fill
from bpexp.nn.propagation import LOSS_INDEX, Iterate
from bpexp.optimizers.objective import Objective, copy_iterate, evaluate_loss_and_gradient, set_trial_weights
from bpexp.optimizers.step_kernel import STEP_ACCEPTED, STEP_REJECTED, OptimiserState, jit_step

_PARAMETERS = ("lr", "lr_inc", "lr_dec", "max_perf_inc", "momentum")
_STATE_DTYPE = make_record_dtype(*_PARAMETERS)


@jit_step(_STATE_DTYPE, _PARAMETERS)
def run_adaptive_lr_step(objective: Objective, current: Iterate, state: OptimiserState) -> int:
    scalars = state.scalars.view(_STATE_DTYPE)[0]
    velocity = state.vectors[0]
    combine_linear(
        velocity, scalars.momentum, velocity, -(1.0 - scalars.momentum) * scalars.lr, current.gradient
    )
    set_trial_weights(state.trial, current, 1.0, velocity)
    trial_loss = evaluate_loss_and_gradient(objective, state.trial)
    if not trial_loss <= scalars.max_perf_inc * current.errors[LOSS_INDEX]:  # true for NaN
        scalars.lr *= scalars.lr_dec
        fill(velocity, 0.0)  # otherwise the same momentum would have every later step rejected
        return STEP_REJECTED
    if trial_loss < current.errors[LOSS_INDEX]:
        scalars.lr *= scalars.lr_inc
    copy_iterate(current, state.trial)
    return STEP_ACCEPTED
