"""Conjugate gradients with a line search.

The next direction is beta·direction − gradient. The variants differ in beta, and in when they restart.
"""

from bpexp.nn.jit import make_record_dtype
from bpexp.nn.linalg import combine_linear, dot
from bpexp.nn.propagation import Iterate
from bpexp.optimizers.line_search import run_line_search
from bpexp.optimizers.objective import Objective, copy_iterate
from bpexp.optimizers.step_kernel import STEP_ACCEPTED, STEP_STALLED, OptimiserState, jit_step
from bpexp.optimizers.thresholds import MAX_GRADIENT_OVERLAP, STRICT_WOLFE_C2

_PARAMETERS = ("variant",)
_STATE_DTYPE = make_record_dtype(*_PARAMETERS, "previous_linear_change", "steps_since_restart")
_POLAK_RIBIERE, _FLETCHER_REEVES, _POWELL_BEALE = range(3)  # the values of `variant`


@jit_step(_STATE_DTYPE, _PARAMETERS)
def run_cg_step(objective: Objective, current: Iterate, state: OptimiserState) -> int:
    scalars = state.scalars.view(_STATE_DTYPE)[0]
    direction = state.vectors[0]
    trial = state.trial
    # The first length tried gives the same first-order change of the loss as the previous step.
    initial_length = scalars.previous_linear_change / dot(current.gradient, direction)
    length, has_restarted = run_line_search(
        objective, current, trial, direction, initial_length, STRICT_WOLFE_C2
    )
    if length == 0.0:
        return STEP_STALLED
    scalars.previous_linear_change = length * dot(current.gradient, direction)
    scalars.steps_since_restart = 1.0 if has_restarted else scalars.steps_since_restart + 1.0

    old_squared_norm = dot(current.gradient, current.gradient)
    overlap = dot(current.gradient, trial.gradient)
    new_squared_norm = dot(trial.gradient, trial.gradient)
    if scalars.variant == _FLETCHER_REEVES:
        beta = new_squared_norm / old_squared_norm
    else:
        beta = max((new_squared_norm - overlap) / old_squared_norm, 0.0)
    if scalars.steps_since_restart >= len(direction) or (
        scalars.variant == _POWELL_BEALE and abs(overlap) >= MAX_GRADIENT_OVERLAP * new_squared_norm
    ):
        beta = 0.0
        scalars.steps_since_restart = 0.0
    combine_linear(direction, beta, direction, -1.0, trial.gradient)
    copy_iterate(current, trial)
    return STEP_ACCEPTED
