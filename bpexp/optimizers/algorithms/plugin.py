"""The step of a plug-in algorithm, which calls back into Python. plugin_problem.py has the callback."""

from bpexp.nn.jit import make_record_dtype
from bpexp.nn.propagation import Iterate
from bpexp.nn.scalar_functions import call_function_pointer
from bpexp.optimizers.objective import Objective, evaluate_loss_and_gradient
from bpexp.optimizers.step_kernel import STEP_ACCEPTED, OptimiserState, jit_step

_PARAMETERS = ("callback",)
_STATE_DTYPE = make_record_dtype(*_PARAMETERS)


@jit_step(_STATE_DTYPE, _PARAMETERS)
def run_plugin_step(objective: Objective, current: Iterate, state: OptimiserState) -> int:
    address = int(state.scalars.view(_STATE_DTYPE)[0].callback)
    weight_count = len(current.weights)
    status = int(
        call_function_pointer(address, current.weights, current.gradient, current.errors, weight_count)
    )
    if status == STEP_ACCEPTED:
        evaluate_loss_and_gradient(objective, current)
    return status
