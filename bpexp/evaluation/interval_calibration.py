"""Calibrating a model's prediction intervals on its sweep's held-out residuals."""

from dataclasses import replace

import numpy as np

from bpexp.common.arrays import FloatArray, IntArray, subsample_indices
from bpexp.evaluation.sweep_model import SweepModel
from bpexp.evaluation.thresholds import MAX_RESIDUAL_ROWS, MIN_IRREDUCIBLE_ERROR_FRACTION
from bpexp.models import thresholds
from bpexp.models.drift import compute_drift_factor, estimate_correlation_time
from bpexp.models.ensemble import Ensemble
from bpexp.models.imputation_uncertainty import ImputationUncertainty, MaskedPredictions, find_imputed_cells
from bpexp.models.prediction_intervals import (
    HeldOutResiduals,
    PredictionInterval,
    compute_ensemble_std,
    fit_prediction_interval,
)
from bpexp.selection.out_of_fold import pool_validation_predictions
from bpexp.storage.sweep_directory import SweepDirectory

_MIN_MSE = 1e-300  # avoids 0 / 0 for a perfect fit


def fit_prediction_intervals(sweep_model: SweepModel, model: Ensemble) -> tuple[PredictionInterval, ...]:
    """Return an interval for each target of `model`; none for a classifier, or with too few held-out rows."""
    calibration_sets = [] if model.class_names else _build_calibration_sets(sweep_model, model)
    if not calibration_sets:
        return ()
    masked_predictions = MaskedPredictions(model, _limit_masked_rows(calibration_sets[0]).table)
    directory = sweep_model.directory
    bounds = list_interval_bounds(directory, model)
    intervals = []
    for index, residuals in enumerate(calibration_sets):
        is_ordered = directory.splits.is_ordered and residuals.values.any()
        group_means = np.bincount(residuals.groups, residuals.values * residuals.inverse_group_sizes)
        block_length = estimate_correlation_time(group_means) if is_ordered else 1
        interval = fit_prediction_interval(model.columns, residuals, block_length)
        imputation = ImputationUncertainty(masked_predictions, index, interval, _limit_masked_rows(residuals))
        if is_ordered:
            time_order = np.argsort(residuals.groups, kind="stable")
            errors = residuals.compute_standardised_errors(interval)[time_order]
            interval = interval.scale(compute_drift_factor(errors))
        intervals.append(replace(interval, bounds=bounds[index], imputation=imputation))
    return tuple(intervals)


def list_interval_bounds(directory: SweepDirectory, model: Ensemble) -> list[tuple[float, float]]:
    """Return the range to which each target's interval is clipped: that of the model's predictions.

    In a sweep without `data.bounds`, the interval of any target that is never negative stops at 0.
    """
    if any(planned.config.preprocessing.bounds is not None for planned in directory.plan.configurations):
        return model.target_bounds
    return [(0.0 if minimum >= 0 else -np.inf, np.inf) for minimum in np.nanmin(directory.dataset.y, axis=0)]


def _build_calibration_sets(sweep_model: SweepModel, model: Ensemble) -> list[HeldOutResiduals]:
    """Return each target's held-out residuals; none if they are too few, or `model` has diverged."""
    dataset = sweep_model.directory.dataset
    groups = sweep_model.directory.splits.groups
    indices, residuals, network_counts = _collect_held_out_residuals(sweep_model)
    unique_groups, group_ids = np.unique(indices if groups is None else groups[indices], return_inverse=True)
    if len(unique_groups) < thresholds.MIN_CALIBRATION_GROUPS:
        return []
    table = model.preprocessor.build_table(dataset, indices)
    is_selected = ~find_imputed_cells(model, table).any(axis=1)
    if groups is not None:
        table = _blank_group_names(model, table, group_ids)
    ensemble_std = compute_ensemble_std(model.predict_per_network(table))
    if not np.isfinite(ensemble_std).all():
        return []
    # Held-out predictions, because training has fitted those of `model` to the noise in these rows.
    predictions = dataset.y[indices] + residuals
    network_std = compute_ensemble_std(sweep_model.ensemble.components[0].predict_per_network(table))
    scaled_residuals = residuals * _compute_residual_scale(
        residuals, network_std, network_counts, model.network_count
    )
    # An incomplete row gets a term of its own, so its error must not also widen the other rows' intervals.
    if len(np.unique(group_ids[is_selected])) < thresholds.MIN_COMPLETE_CALIBRATION_GROUPS:
        is_selected[:] = True
    table = model.blank_ignored_columns(table)
    return [
        HeldOutResiduals(
            table, predictions[:, target], ensemble_std[:, target], scaled_residuals[:, target], group_ids
        ).select_rows(np.flatnonzero(is_selected))
        for target in range(residuals.shape[1])
    ]


def _blank_group_names(model: Ensemble, table: FloatArray, group_ids: IntArray) -> FloatArray:
    """Return `table` with NaN in each categorical column whose every level lies within one group.

    Such a level was unseen when its rows were held out, so their residuals already allow for its imputation.
    """
    table = table.copy()
    for index in model.known_levels:
        codes = table[:, index]
        pairs = np.unique(np.column_stack([codes, group_ids])[~np.isnan(codes)], axis=0)
        if len(pairs) == len(np.unique(pairs[:, 0])):
            table[:, index] = np.nan
    return table


def _limit_masked_rows(residuals: HeldOutResiduals) -> HeldOutResiduals:
    """Subsample the rows of a wide table, which are predicted again for each masked column."""
    row_count, column_count = residuals.table.shape
    max_row_count = max(thresholds.MAX_MASKED_CELLS // column_count**2, thresholds.MIN_MASKED_ROWS)
    return residuals.select_rows(subsample_indices(np.arange(row_count), max_row_count))


def _collect_held_out_residuals(sweep_model: SweepModel) -> tuple[IntArray, FloatArray, FloatArray]:
    """Return held-out row indices, their residuals (rows, targets), and how many networks predicted each.

    A small test set alone gives a noisy estimate, so the out-of-fold residuals are included.
    """
    directory = sweep_model.directory
    y = directory.dataset.y
    result = directory.load_result(sweep_model.configuration.index)
    repeats = result.scores.select_ensemble_repeats(range(len(result.validation_predictions)))
    predictions, network_counts = pool_validation_predictions(
        directory.splits, {repeat: result.validation_predictions[repeat] for repeat in repeats}, y.shape[1]
    )
    predictions[sweep_model.test_indices] = sweep_model.test_predictions
    network_counts[sweep_model.test_indices] = len(directory.splits.repeats_by_test_fold[0])
    with np.errstate(all="ignore"):
        residuals = predictions - y
    indices = subsample_indices(np.flatnonzero(np.isfinite(residuals).all(axis=1)), MAX_RESIDUAL_ROWS)
    return indices, residuals[indices], network_counts[indices]


def _compute_residual_scale(
    residuals: FloatArray, network_std: FloatArray, network_counts: FloatArray, model_network_count: int
) -> FloatArray:
    """Return the factors that rescale residuals from `network_counts` to `model_network_count` networks.

    The squared error of the mean of k networks is an irreducible part, plus their variance divided by k.
    """
    mean_inverse_count = np.mean(1 / network_counts)
    mse = np.maximum((residuals**2).mean(axis=0), _MIN_MSE)
    measured_variance = (network_std**2).mean(axis=0)
    irreducible = np.maximum(
        mse - measured_variance * mean_inverse_count, MIN_IRREDUCIBLE_ERROR_FRACTION * mse
    )
    variance = (mse - irreducible) / mean_inverse_count
    model_mse = irreducible + variance / model_network_count
    return np.sqrt(model_mse / (irreducible + variance / network_counts[:, None]))
