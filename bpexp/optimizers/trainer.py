"""Runs the compiled training loop in time slices, and collects its result."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bpexp.common.arrays import FloatArray
from bpexp.nn.memory_layout import PackedSamples, cast_samples
from bpexp.nn.propagation import LOSS_INDEX, MSE_INDEX, allocate_iterate
from bpexp.optimizers.catalogue import Algorithm
from bpexp.optimizers.interruptible import TIME_SLICE_SECONDS, call_interruptibly, estimate_max_pass_seconds
from bpexp.optimizers.objective import EMPTY_SAMPLES, GRADIENT_ROW_COUNT_INDEX, Objective
from bpexp.optimizers.step_kernel import OptimiserState, initialise_optimiser
from bpexp.optimizers.thresholds import MAX_FINAL_LOSS_RATIO, MIN_EPOCHS_FOR_FINAL_LOSS_CHECK
from bpexp.optimizers.training_loop import (
    FIRST_HALF,
    OVERALL,
    PROGRESS_DTYPE,
    STOP_DIVERGED,
    STOP_EPOCHS,
    STOP_GOAL,
    STOP_MIN_GRAD,
    STOP_MU_MAX,
    STOP_PLATEAU,
    STOP_REASONS,
    STOP_RUNNING,
    STOP_TIME,
    StoppingCriteria,
    run_epochs,
)

_MAX_SLICE_GROWTH = 4  # a time slice runs at most this multiple of the previous slice's epochs
_SECONDS_PER_SHUFFLED_ROW = 1e-6
_SECONDS_PER_MATRIX_ELEMENT = 2e-9


@dataclass(frozen=True)
class TrainingResult:
    weights: FloatArray
    stop_reason: str  # one of STOP_REASONS
    epoch_count: int
    best_epoch: int  # the epoch of `weights`
    gradient_count: int  # of evaluations on all training rows
    seconds: float
    learning_curves: FloatArray  # (epoch_count + 1, 2): the training and validation MSE in the targets' units
    optimiser_statistics: dict[str, float]
    # (2, weights): the best by each half of the validation set. Empty unless validation selected the epoch.
    best_weights_per_half: FloatArray


@dataclass(frozen=True)
class Float64Fallback:
    """How a training in float32 continues in float64, once rounding would limit it."""

    build_objective: Callable[[], Objective]
    min_float32_mse: float  # a training MSE, in the targets' units


class _Trainer:
    """The state of one training, which may continue on another objective."""

    def __init__(
        self,
        algorithm: Algorithm,
        objective: Objective,
        initial_weights: FloatArray,
        validation_sets: tuple[PackedSamples, PackedSamples],
        is_timed_out: Callable[[int, float], bool],
        slice_seconds: float,
    ) -> None:
        self._algorithm = algorithm
        self._objective = objective
        self._validation_sets = validation_sets
        self._is_timed_out = is_timed_out
        self._slice_seconds = slice_seconds
        self._current = allocate_iterate(len(initial_weights))
        self._current.weights[:] = initial_weights
        self._best_weights = np.tile(initial_weights, (3, 1))
        self._step, self._state = initialise_optimiser(algorithm, objective, len(initial_weights))
        self._progress_values = _allocate_progress()
        self._progress = self._progress_values.view(PROGRESS_DTYPE)[0]
        self._curve_slices: list[FloatArray] = []
        self._elapsed_seconds = 0.0

    @property
    def epoch(self) -> int:
        """The last epoch that has run, or -1."""
        return int(self._progress["epoch"])

    def run_until_stopped(self, criteria: StoppingCriteria) -> int:
        """Run further epochs until one of `criteria` is met, and return the stop reason's index."""
        dtype = self._objective.network.dtype
        kernel = run_epochs.load(dtype)  # the kernels are compiled here, outside the timed calls
        arguments = (
            self._objective,
            *(cast_samples(samples, dtype) for samples in self._validation_sets),
            self._step.load(dtype),
            self._current,
            self._state,
            criteria,
            self._progress_values,
            self._best_weights,
        )
        epoch_seconds = _estimate_epoch_seconds(self._objective, self._state)
        # The first slice has epoch 0 and at least one more. An epoch in Python has no estimate of its time.
        slice_epochs = (
            2 if self._algorithm.runs_in_python else max(2, int(self._slice_seconds / epoch_seconds))
        )
        while self.epoch < criteria.epochs:
            previous_epoch = self.epoch
            curves = np.empty((min(slice_epochs, criteria.epochs - previous_epoch), 2))
            stop_code, call_seconds = call_interruptibly(kernel, (*arguments, curves), epoch_seconds)
            self._elapsed_seconds += call_seconds
            self._curve_slices.append(curves[: self.epoch - previous_epoch])
            if stop_code != STOP_RUNNING:
                return int(stop_code)
            if self._is_timed_out(self.epoch, self._elapsed_seconds):
                return STOP_TIME
            epochs_per_second = (self.epoch + 1) / (self._elapsed_seconds + 1e-9)
            max_slice_epochs = int(self._slice_seconds * epochs_per_second)
            slice_epochs = max(1, min(_MAX_SLICE_GROWTH * slice_epochs, max_slice_epochs))
        return STOP_EPOCHS

    def run_with_fallback(self, criteria: StoppingCriteria, fallback: Float64Fallback) -> int:
        """As `run_until_stopped`, but continue in float64 once the error is tiny or no step lowers it."""
        stop_code = self.run_until_stopped(
            criteria._replace(goal=max(criteria.goal, fallback.min_float32_mse))
        )
        has_tiny_error = stop_code == STOP_GOAL and self._current.errors[MSE_INDEX] > criteria.goal
        has_stalled = stop_code == STOP_MU_MAX or (stop_code == STOP_PLATEAU and criteria.min_change < 0)
        if not has_tiny_error and not has_stalled:
            return stop_code
        objective = fallback.build_objective()
        self._objective = objective._replace(counters=self._objective.counters)
        if has_stalled:  # the damping is at its limit
            _, self._state = initialise_optimiser(self._algorithm, objective, len(self._current.weights))
        self._progress["has_new_objective"] = 1
        return self.run_until_stopped(criteria)

    def build_result(self, criteria: StoppingCriteria, stop_code: int) -> TrainingResult:
        initial_loss = self._progress["initial_loss"]
        if _has_final_loss_diverged(initial_loss, self._current.errors[LOSS_INDEX], stop_code, self.epoch):
            stop_code = STOP_DIVERGED
        validation, validation_half = self._validation_sets
        uses_early_stopping = criteria.max_fail > 0 and validation.row_count > 0
        tracks_best = uses_early_stopping or len(criteria.plateau_weight_factors) > 0
        restores_best = stop_code == STOP_DIVERGED or (tracks_best and stop_code != STOP_GOAL)
        has_halves = restores_best and uses_early_stopping and validation_half.row_count > 0
        scalars = self._state.scalars.view(self._step.state_dtype)[0]
        gradient_row_count = int(self._objective.counters[GRADIENT_ROW_COUNT_INDEX])
        return TrainingResult(
            weights=(self._best_weights[OVERALL] if restores_best else self._current.weights).copy(),
            stop_reason=STOP_REASONS[stop_code],
            epoch_count=self.epoch,
            best_epoch=int(self._progress["best_epoch"]) if restores_best else self.epoch,
            gradient_count=gradient_row_count // self._objective.samples.row_count,
            seconds=self._elapsed_seconds,
            learning_curves=np.concatenate(self._curve_slices),
            optimiser_statistics={
                name: float(scalars[name]) for name in self._algorithm.reported_state_fields
            },
            best_weights_per_half=self._best_weights[FIRST_HALF:] if has_halves else self._best_weights[:0],
        )


def train_network(
    algorithm: Algorithm,
    objective: Objective,
    validation: PackedSamples,
    initial_weights: FloatArray,
    criteria: StoppingCriteria,
    is_timed_out: Callable[[int, float], bool] = lambda epoch, seconds: False,
    poll_interval_seconds: float = math.inf,
    validation_half: PackedSamples | None = None,
    fallback: Float64Fallback | None = None,
) -> TrainingResult:
    """Minimise `objective` from `initial_weights`, in time slices between which Python handles signals.

    `is_timed_out(epoch, elapsed_seconds)` is called about ten times a second, or every
    `poll_interval_seconds` if that is shorter. It may raise. `validation_half` is a subset of `validation`,
    for `TrainingResult.best_weights_per_half`.
    """
    trainer = _Trainer(
        algorithm,
        objective,
        initial_weights,
        (validation, validation_half or EMPTY_SAMPLES),
        is_timed_out,
        slice_seconds=min(TIME_SLICE_SECONDS, poll_interval_seconds),
    )
    stop_code = (
        trainer.run_with_fallback(criteria, fallback) if fallback else trainer.run_until_stopped(criteria)
    )
    return trainer.build_result(criteria, stop_code)


def _allocate_progress() -> FloatArray:
    """Return the record of `PROGRESS_DTYPE` before epoch 0, viewed as a plain vector."""
    progress = np.zeros(1, PROGRESS_DTYPE)
    progress["epoch"] = -1
    progress["best_score"] = math.inf
    progress["best_first_half_error"] = math.inf
    progress["best_second_half_error"] = math.inf
    return progress.view(np.float64)


def _estimate_epoch_seconds(objective: Objective, state: OptimiserState) -> float:
    """Return a pessimistic time for one epoch."""
    pass_seconds = estimate_max_pass_seconds(
        objective.samples.row_count, len(state.trial.weights), objective.gauss_newton.matrix_size
    )
    batch_seconds = _SECONDS_PER_SHUFFLED_ROW * len(objective.batches.shuffled_indices)
    return pass_seconds + batch_seconds + _SECONDS_PER_MATRIX_ELEMENT * len(state.matrix)


def _has_final_loss_diverged(initial_loss: float, final_loss: float, stop_code: int, epoch: int) -> bool:
    """Return whether a training ended with a clearly higher loss than it began with.

    With bounded outputs, this is the only sign of divergence: the loss stays finite.
    """
    if stop_code == STOP_GOAL:
        return False
    is_conclusive = epoch >= MIN_EPOCHS_FOR_FINAL_LOSS_CHECK or stop_code == STOP_MIN_GRAD
    return is_conclusive and final_loss / MAX_FINAL_LOSS_RATIO > initial_loss
