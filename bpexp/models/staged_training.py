"""Staged training for large data sets: fit growing subsamples of the rows, and finish on all of them.

Most epochs go to finding the function's shape, which a few rows for each weight show as well as all do. More
rows only average out the noise, and from such a close start that takes few epochs.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from bpexp.common.arrays import FloatArray
from bpexp.config.trial_config import TrainSettings
from bpexp.models import thresholds
from bpexp.models.fold import Fold
from bpexp.nn.memory_layout import select_samples
from bpexp.nn.topology import Topology
from bpexp.optimizers.trainer import TrainingResult
from bpexp.optimizers.training_loop import StoppingCriteria


def compute_stage_row_counts(first_rows: int, topology: Topology, row_count: int) -> list[int]:
    """Return the row count of each stage, ending with `row_count`. A `first_rows` of 0 gives one stage."""
    if not first_rows:
        return [row_count]
    output_count = topology.layer_sizes[-1]
    min_row_count = thresholds.MIN_STAGE_ROWS_PER_WEIGHT * topology.weight_count // output_count
    stage_row_count = max(first_rows, min_row_count)
    stage_row_counts = []
    while thresholds.MIN_STAGE_REDUCTION_FACTOR * stage_row_count <= row_count:
        stage_row_counts.append(stage_row_count)
        stage_row_count *= thresholds.STAGE_GROWTH_FACTOR
    return [*stage_row_counts, row_count]


def train_in_stages(
    train_stage: Callable[[Fold, FloatArray, StoppingCriteria], TrainingResult],
    fold: Fold,
    initial_weights: FloatArray,
    criteria: StoppingCriteria,
    stage_row_counts: list[int],
    uses_curvature: bool,
    rng: np.random.Generator,
) -> TrainingResult:
    """Call `train_stage` for each stage, from the previous stage's weights, and merge the results.

    The stages share `criteria.epochs`. A stage's part of the learning curves is measured on its own rows.
    """
    if len(stage_row_counts) == 1:
        return train_stage(fold, initial_weights, criteria)
    train_order = rng.permutation(fold.train.row_count)
    validation_order = rng.permutation(fold.validation.row_count)
    later_plateau = thresholds.LATER_STAGE_PLATEAU[uses_curvature]

    results: list[TrainingResult] = []
    weights = initial_weights
    remaining_epochs = criteria.epochs
    for row_count in stage_row_counts[:-1]:
        if results:
            max_epochs = int(thresholds.MAX_LATER_STAGE_EPOCH_FRACTION * remaining_epochs)
            stage_criteria = _build_plateau_stopping_criteria(criteria, later_plateau, max_epochs)
        else:
            stage_criteria = _build_first_stage_criteria(criteria, uses_curvature)
        subsample = replace(
            fold,
            train=select_samples(fold.train, train_order[:row_count]),
            validation=select_samples(fold.validation, validation_order[:row_count]),
            validation_half=None,
        )
        result = train_stage(subsample, weights, stage_criteria)
        results.append(result)
        weights = result.weights
        remaining_epochs -= result.epoch_count
    results.append(
        train_stage(
            fold, weights, _build_plateau_stopping_criteria(criteria, later_plateau, remaining_epochs)
        )
    )
    return _merge_stage_results(results, stage_row_counts)


def build_extra_stage_settings(settings: TrainSettings, uses_curvature: bool) -> TrainSettings:
    """Return `settings` for one more stage from trained weights, which stops as any later stage does."""
    window, min_improvement = thresholds.LATER_STAGE_PLATEAU[uses_curvature]
    min_change = max(settings.min_change, min_improvement / window)
    return replace(settings, first_rows=0, window=window, min_change=min_change)


def _build_plateau_stopping_criteria(
    criteria: StoppingCriteria, plateau: tuple[int, float], max_epochs: int
) -> StoppingCriteria:
    """Return `criteria` that also stop on `plateau`: a window of epochs, and the least improvement in it."""
    window, min_improvement = plateau
    min_change = max(criteria.min_change, min_improvement / window)
    return criteria._replace(epochs=max_epochs, window=window, min_change=min_change)


def _build_first_stage_criteria(criteria: StoppingCriteria, uses_curvature: bool) -> StoppingCriteria:
    plateau = thresholds.FIRST_STAGE_PLATEAU[uses_curvature]
    window, _ = plateau
    max_epochs = int(thresholds.MAX_FIRST_STAGE_EPOCH_FRACTION * criteria.epochs)
    if criteria.max_fail:
        max_fail = max(criteria.max_fail, window // thresholds.FIRST_STAGE_MAX_FAIL_DIVISOR)
        criteria = criteria._replace(max_fail=max_fail)
    return _build_plateau_stopping_criteria(criteria, plateau, max_epochs)


def _merge_stage_results(results: list[TrainingResult], stage_row_counts: list[int]) -> TrainingResult:
    """Return the last result with the totals of all stages. Gradients count in passes over all the rows."""
    *earlier_results, last_result = results
    earlier_epoch_count = sum(result.epoch_count for result in earlier_results)
    has_improved = any(result.best_epoch for result in results)
    earlier_gradient_rows = sum(
        result.gradient_count * row_count
        for result, row_count in zip(earlier_results, stage_row_counts[:-1], strict=True)
    )
    # A stage's last epoch is the next stage's epoch 0.
    earlier_curves = [result.learning_curves[:-1] for result in earlier_results]
    return replace(
        last_result,
        epoch_count=earlier_epoch_count + last_result.epoch_count,
        best_epoch=earlier_epoch_count + last_result.best_epoch if has_improved else 0,
        gradient_count=last_result.gradient_count + earlier_gradient_rows // stage_row_counts[-1],
        seconds=last_result.seconds + sum(result.seconds for result in earlier_results),
        learning_curves=np.concatenate([*earlier_curves, last_result.learning_curves]),
    )
