"""Resilient back-propagation: each weight has an adaptive step size, and only the gradient's sign is used.

The four variants (Igel and Hüsken, 2000) differ in what a weight does when its gradient changes sign.
"""

from bpexp.nn.elementwise import clamp
from bpexp.nn.jit import make_record_dtype
from bpexp.nn.linalg import add_scaled, fill
from bpexp.nn.propagation import LOSS_INDEX, Iterate
from bpexp.optimizers.objective import Objective, evaluate_loss_and_gradient
from bpexp.optimizers.step_kernel import STEP_ACCEPTED, OptimiserState, jit_step

_PARAMETERS = ("delta0", "delta_inc", "delta_dec", "delta_min", "delta_max", "variant")
_STATE_DTYPE = make_record_dtype(*_PARAMETERS, "previous_loss")
_RPROP_MINUS, _RPROP_PLUS, _IRPROP_MINUS, _IRPROP_PLUS = range(4)  # the values of `variant`


@jit_step(_STATE_DTYPE, _PARAMETERS)
def run_rprop_step(objective: Objective, current: Iterate, state: OptimiserState) -> int:
    scalars = state.scalars.view(_STATE_DTYPE)[0]
    gradient = current.gradient
    step_sizes = state.vectors[0]
    previous_gradient = state.vectors[1]
    updates = state.vectors[2]
    if scalars.delta0 > 0.0:  # only in the first epoch
        fill(step_sizes, scalars.delta0)
        scalars.delta0 = 0.0
    increase, decrease = scalars.delta_inc, scalars.delta_dec
    min_step, max_step = scalars.delta_min, scalars.delta_max
    # After a change of sign, a weight may skip its step, and may also revert its previous update.
    should_skip = scalars.variant != _RPROP_MINUS
    should_revert = scalars.variant == _RPROP_PLUS or (
        scalars.variant == _IRPROP_PLUS and current.errors[LOSS_INDEX] > scalars.previous_loss
    )
    # The loops are separate and branch-free, because only short loops over few arrays vectorise.
    for i in range(len(step_sizes)):
        sign_product = gradient[i] * previous_gradient[i]
        factor = increase if sign_product > 0.0 else 1.0
        step_sizes[i] = clamp(
            step_sizes[i] * (decrease if sign_product < 0.0 else factor), min_step, max_step
        )
    for i in range(len(step_sizes)):
        derivative = gradient[i]
        step_size = step_sizes[i]
        skipped_update = -updates[i] * should_revert
        is_skipped = (derivative * previous_gradient[i] < 0.0) & should_skip
        descent_update = step_size * ((derivative < 0.0) - (derivative > 0.0))
        updates[i], previous_gradient[i] = (
            skipped_update if is_skipped else descent_update,
            0.0 if is_skipped else derivative,
        )
    add_scaled(current.weights, 1.0, updates)
    scalars.previous_loss = current.errors[LOSS_INDEX]
    evaluate_loss_and_gradient(objective, current)
    return STEP_ACCEPTED
