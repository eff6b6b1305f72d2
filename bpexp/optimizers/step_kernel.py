"""The interface of an algorithm's compiled step, and the state that it retains between epochs.

A step is a function (objective, current, state) that runs one epoch and returns a status. Before and after
it, the iterate `current` holds the errors and the gradient at its weights. After an epoch of mini-batches,
the gradient is the last batch's unless `Objective.needs_epoch_gradient`.
"""

import pkgutil
from collections.abc import Callable
from typing import NamedTuple, get_args

import numba
import numpy as np

from bpexp.common.arrays import FloatArray
from bpexp.common.settings import get_field_types
from bpexp.nn.jit import MATRIX_TYPE, VECTOR_TYPE, Kernel, make_namedtuple_type
from bpexp.nn.propagation import ITERATE_TYPE, Iterate, allocate_iterate
from bpexp.optimizers.catalogue import Algorithm
from bpexp.optimizers.objective import OBJECTIVE_TYPE, Objective

STEP_ACCEPTED = 0
STEP_REJECTED = 1  # the weights are unchanged, and the next step may succeed
STEP_MAX_DAMPING = 2  # mu has exceeded mu_max
STEP_STALLED = 3  # no further progress is possible
STEP_FINISHED = 4  # this was the last step of a schedule
STEP_EXHAUSTED = 5  # no step was taken, and none remains


class OptimiserState(NamedTuple):
    """The state of an algorithm. The vectors and the matrix start as zeros."""

    scalars: FloatArray  # a step views these as a record of its `state_dtype`
    vectors: FloatArray  # (vectors, weights)
    matrix: FloatArray  # flat
    trial: Iterate  # scratch space, which the training loop also overwrites


OPTIMISER_STATE_TYPE = make_namedtuple_type(
    OptimiserState, scalars=VECTOR_TYPE, vectors=MATRIX_TYPE, matrix=VECTOR_TYPE, trial=ITERATE_TYPE
)
STEP_SIGNATURE = numba.int64(OBJECTIVE_TYPE, ITERATE_TYPE, OPTIMISER_STATE_TYPE)


class StepKernel(Kernel):
    """An algorithm's step, with the description of its scalar state. See `jit_step`."""

    is_python_callable = False

    def __init__(
        self, function: Callable[..., int], state_dtype: np.dtype, parameters: tuple[str, ...]
    ) -> None:
        super().__init__(function, STEP_SIGNATURE)
        self.state_dtype = state_dtype
        self.field_names = state_dtype.names or ()
        self.parameters = parameters
        unknown_names = sorted(set(parameters) - set(self.field_names))
        if unknown_names:
            raise TypeError(f"The parameters {unknown_names} of {function.__name__} are not in state_dtype")

    def build_initial_scalars(self, algorithm: Algorithm) -> FloatArray:
        """Return `OptimiserState.scalars`: each parameter's value in `algorithm`, and 0 for other fields."""
        scalars = np.zeros(len(self.field_names))
        for index, name in enumerate(self.field_names):
            if name in self.parameters:
                scalars[index] = _encode_parameter(algorithm, name)
            elif hasattr(algorithm, name):
                raise TypeError(
                    f"The state field {name!r} would start at 0 and ignore algorithm.{name}: "
                    f"add it to the parameters of {self.function.__name__}, or rename it"
                )
        return scalars


def jit_step(
    state_dtype: np.dtype, parameters: tuple[str, ...]
) -> Callable[[Callable[..., int]], StepKernel]:
    """Return a decorator that makes a `StepKernel`.

    `state_dtype` is a record of float64 fields. Each field in `parameters` is initialised from the
    algorithm's attribute of that name, which must exist. Every other field starts at 0.
    """
    return lambda function: StepKernel(function, state_dtype, parameters)


def _encode_parameter(algorithm: Algorithm, name: str) -> float:
    """Return the attribute `name` as a number. A `Literal` setting becomes the index of its value."""
    value = getattr(algorithm, name)
    if isinstance(value, str):
        algorithm_class: type = type(algorithm)
        return get_args(get_field_types(algorithm_class)[name]).index(value)
    return float(value)


def load_step_kernel(algorithm: Algorithm | type[Algorithm]) -> StepKernel:
    """Import the step of `algorithm`, without compiling it."""
    step: StepKernel = pkgutil.resolve_name(f"bpexp.optimizers.algorithms.{algorithm.step_kernel_path}")
    return step


def initialise_optimiser(
    algorithm: Algorithm, objective: Objective, weight_count: int
) -> tuple[StepKernel, OptimiserState]:
    """Return the step of `algorithm`, and its state before the first epoch."""
    step = load_step_kernel(algorithm)
    matrix_length = algorithm.count_state_matrix_elements(weight_count, objective.gauss_newton.matrix_size)
    state = OptimiserState(
        scalars=step.build_initial_scalars(algorithm),
        vectors=np.zeros((algorithm.count_state_vectors(), weight_count)),
        matrix=np.zeros(matrix_length),
        trial=allocate_iterate(weight_count),
    )
    return step, state
