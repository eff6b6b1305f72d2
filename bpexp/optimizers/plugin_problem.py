"""The `problem` argument of plug-in algorithms and initialisers, and the functions that run those."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from bpexp.common.arrays import FloatArray
from bpexp.common.plugin import Plugin, PluginError, wrap_plugin_errors
from bpexp.i18n import translate
from bpexp.nn.gauss_newton import compute_gauss_newton
from bpexp.nn.gauss_newton_workspace import GaussNewtonWorkspace, allocate_gauss_newton_workspace
from bpexp.nn.memory_layout import (
    CROSS_ENTROPY_LOSS,
    PackedSamples,
    pack_samples,
    select_sample_weight,
    unpack_blocks,
)
from bpexp.nn.propagation import (
    ERROR_COUNT,
    LOSS_INDEX,
    MSE_INDEX,
    Iterate,
    allocate_iterate,
    evaluate_network,
)
from bpexp.nn.scalar_functions import CALLBACK_TYPE, get_callback_address
from bpexp.nn.topology import Topology
from bpexp.optimizers.catalogue import ALGORITHMS, PluginAlgorithm
from bpexp.optimizers.objective import Objective
from bpexp.optimizers.step_kernel import STEP_ACCEPTED, STEP_EXHAUSTED, STEP_REJECTED
from bpexp.optimizers.thresholds import PLUGIN_FITNESS_POINT_COUNT
from bpexp.optimizers.trainer import TrainingResult


class TrainingProblem:
    """The training loss as a function of one flat weight vector.

    The loss is a mean over rows and outputs on the scaled targets, plus any weight decay.

    Attributes
    ----------
    rng : numpy.random.Generator
        The random number generator of this repeat.
    rows : int
        The number of training rows.
    layers : callable
        `layers(w)` returns a view of `w` for each layer. A row holds a unit's weights, then its bias.
    draw : callable
        `draw()` returns new random weights.
    """

    def __init__(
        self,
        objective: Objective,
        topology: Topology,
        rng: np.random.Generator,
        draw: Callable[[], FloatArray],
    ) -> None:
        self.rng = rng
        self.rows = objective.samples.row_count
        self.layers = topology.split_weights
        self.draw = draw
        self._objective = objective
        self._topology = topology
        self._scratch = allocate_iterate(topology.weight_count)
        self._pass_count = 0.0  # a mini-batch counts as its fraction of the rows
        self._last_counted_weights = b""
        # The iterate that the training loop last evaluated, which needs no second evaluation.
        self._cached_weights: bytes | None = None
        self._cached_iterate = self._scratch
        self._error_history: list[tuple[float, float]] | None = None  # (loss, MSE), for an initialiser

    def loss(self, w: FloatArray, rows: Any = None) -> float:
        """Return the training loss.

        Parameters
        ----------
        w : array of shape (weights,)
            The flat weight vector.
        rows : array of int, optional
            The indices of the rows of a mini-batch. By default, all training rows.

        Returns
        -------
        float
        """
        return float(self._evaluate(w, rows, with_gradient=False).errors[LOSS_INDEX])

    def gradient(self, w: FloatArray, rows: Any = None) -> tuple[float, FloatArray]:
        """Return the training loss and its gradient.

        Parameters
        ----------
        w : array of shape (weights,)
            The flat weight vector.
        rows : array of int, optional
            The indices of the rows of a mini-batch. By default, all training rows.

        Returns
        -------
        loss : float
        gradient : array of shape (weights,)
        """
        iterate = self._evaluate(w, rows, with_gradient=True)
        return float(iterate.errors[LOSS_INDEX]), iterate.gradient.copy()

    def gauss_newton(self, w: FloatArray) -> tuple[float, FloatArray, FloatArray]:
        """Return the training loss, its gradient, and the Gauss-Newton approximation to its Hessian.

        Parameters
        ----------
        w : array of shape (weights,)
            The flat weight vector.

        Returns
        -------
        loss : float
        gradient : array of shape (weights,)
        hessian : array of shape (weights, weights)
        """
        loss, gradient = self.gradient(w)
        weight_count = len(gradient)
        network = self._objective.network
        workspace = self._gauss_newton_workspace
        compute_gauss_newton(network, self._objective.samples, self._validate_weights(w), workspace)
        if len(workspace.jacobian):
            jacobian = workspace.jacobian.reshape(-1, weight_count)
            hessian = jacobian.T @ jacobian
        else:
            upper_triangle = np.triu(workspace.matrix.reshape(weight_count, weight_count))
            hessian = upper_triangle + np.triu(upper_triangle, 1).T
        loss_factor = 1 if network.loss_code == CROSS_ENTROPY_LOSS else 2
        hessian *= loss_factor / (self.rows * self._topology.layer_sizes[-1])
        hessian.flat[:: weight_count + 1] += self._objective.weight_decay
        return loss, gradient, hessian

    def _evaluate(self, weights: FloatArray, row_indices: Any, *, with_gradient: bool) -> Iterate:
        """Return the iterate at `weights`, valid until the next call, and count the evaluation."""
        weights = self._validate_weights(weights)
        if row_indices is None:
            samples = self._objective.samples
            weight_bytes = weights.tobytes()
            # As for the built-in algorithms, the loss and then the gradient at one point count once.
            if weight_bytes != self._last_counted_weights:
                self._pass_count += 1
                self._last_counted_weights = weight_bytes
            if weight_bytes == self._cached_weights:
                return self._cached_iterate
        else:
            samples = self._pack_mini_batch(row_indices)
            self._pass_count += samples.row_count / self.rows
        iterate = self._scratch._replace(weights=weights)
        evaluate_network(self._objective.network, samples, iterate, with_gradient)
        weight_decay = self._objective.weight_decay
        if weight_decay:
            iterate.errors[LOSS_INDEX] += 0.5 * weight_decay * (weights @ weights)
            iterate.gradient[:] += weight_decay * weights
        if self._error_history is not None and row_indices is None:
            self._error_history.append((iterate.errors[LOSS_INDEX], iterate.errors[MSE_INDEX]))
        return iterate

    def _validate_weights(self, weights: Any) -> FloatArray:
        """Return `weights` as a contiguous float vector, or raise `ValueError`. The kernels check nothing."""
        vector = np.ascontiguousarray(weights, dtype=float)
        if vector.shape == self._scratch.weights.shape:
            return vector
        if weights is None:
            message = translate(
                "the weights must be a vector of {weight_count} numbers, not None",
                weight_count=self._topology.weight_count,
            )
        else:
            message = translate(
                "the weights must be a vector of {weight_count} numbers, not of shape {shape}",
                weight_count=self._topology.weight_count,
                shape=vector.shape,
            )
        raise ValueError(message)

    def _pack_mini_batch(self, row_indices: Any) -> PackedSamples:
        inputs = np.atleast_2d(self._inputs[row_indices])
        targets = np.atleast_2d(self._targets[row_indices])
        if not len(inputs):
            raise ValueError(translate("the argument rows selects no row"))
        sample_weight = np.atleast_1d(select_sample_weight(self._objective.samples, row_indices)).copy()
        return pack_samples(inputs, targets, sample_weight)

    @cached_property
    def _inputs(self) -> FloatArray:
        """The training inputs (rows, features), without the bias's column."""
        return unpack_blocks(self._objective.samples.inputs, self.rows, self._topology.layer_sizes[0] + 1)[
            :, :-1
        ]

    @cached_property
    def _targets(self) -> FloatArray:
        return unpack_blocks(self._objective.samples.targets, self.rows, self._topology.layer_sizes[-1])

    @cached_property
    def _gauss_newton_workspace(self) -> GaussNewtonWorkspace:
        return allocate_gauss_newton_workspace(self._topology, self.rows)


class _PluginStepper:
    """Advances the generator of a plug-in algorithm each time that the compiled loop calls back."""

    _generator: Iterator[Any]

    def __init__(self, plugin: Plugin, settings: Mapping[str, Any], problem: TrainingProblem) -> None:
        self._plugin = plugin
        self._settings = settings
        self._problem = problem
        self.current: Iterate | None = None  # views of the loop's iterate, from the first step on
        self.exception: BaseException | None = None

    def run_step(
        self, weights_pointer: Any, gradient_pointer: Any, errors_pointer: Any, weight_count: int
    ) -> int:
        """Write the next weights to the loop's iterate, and return the step's status."""
        try:
            if self.current is None:
                self.current = Iterate(
                    weights=np.ctypeslib.as_array(weights_pointer, (weight_count,)),
                    gradient=np.ctypeslib.as_array(gradient_pointer, (weight_count,)),
                    errors=np.ctypeslib.as_array(errors_pointer, (ERROR_COUNT,)),
                )
                arguments = self._plugin.resolve_arguments(self._settings)
                self._generator = self._plugin.function(
                    self._problem, self.current.weights.copy(), **arguments
                )
            previous_weights = self.current.weights.tobytes()
            self._problem._cached_weights = previous_weights
            self._problem._cached_iterate = self.current
            self.current.weights[:] = self._problem._validate_weights(next(self._generator))
            return STEP_REJECTED if self.current.weights.tobytes() == previous_weights else STEP_ACCEPTED
        except StopIteration:
            return STEP_EXHAUSTED
        except BaseException as exception:  # it cannot propagate through compiled code
            self.exception = exception
            return STEP_EXHAUSTED


def train_with_plugin(
    algorithm: PluginAlgorithm, problem: TrainingProblem, train: Callable[[PluginAlgorithm], TrainingResult]
) -> TrainingResult:
    """Run the training loop `train`, which calls the plug-in back for each step.

    The result's `gradient_count` counts the evaluations that the plug-in requests, and the final weights'.
    """
    plugin = ALGORITHMS.get_plugin(algorithm.name)
    stepper = _PluginStepper(plugin, algorithm.settings, problem)
    callback = CALLBACK_TYPE(stepper.run_step)
    result = train(replace(algorithm, callback=get_callback_address(callback)))
    if stepper.exception is not None:
        with wrap_plugin_errors(plugin):
            raise stepper.exception
    gradient_count = round(problem._pass_count)
    if stepper.current is None or stepper.current.weights.tobytes() != problem._last_counted_weights:
        gradient_count += 1
    return replace(result, gradient_count=gradient_count)


def run_plugin_initialiser(
    plugin: Plugin, settings: Mapping[str, Any], problem: TrainingProblem
) -> tuple[FloatArray, FloatArray, int]:
    """Return the plug-in's initial weights, its fitness curve, and its number of passes over the rows."""
    problem._error_history = []
    with wrap_plugin_errors(plugin):
        returned_weights = plugin.function(problem, problem.draw(), **plugin.resolve_arguments(settings))
        weights = problem._validate_weights(returned_weights).copy()
    if not np.isfinite(weights).all():
        raise PluginError(
            translate("The {plugin} returned weights that are not finite.", plugin=plugin.label)
        )
    return weights, _compute_fitness_curve(problem._error_history), round(problem._pass_count)


def _compute_fitness_curve(error_history: list[tuple[float, float]]) -> FloatArray:
    """Return the MSE at the lowest loss so far, at even intervals of the (loss, MSE) in `error_history`."""
    losses, mses = np.nan_to_num(error_history or [(np.nan, np.nan)], nan=np.inf).T
    stops = np.ceil(np.linspace(0, len(losses), PLUGIN_FITNESS_POINT_COUNT + 1)[1:]).astype(int)
    return np.array([mses[losses[:stop].argmin()] for stop in stops])
