"""Recursive multi-step forecasting: each prediction becomes an input for the next step."""

import numpy as np

from bpexp.common.arrays import FloatArray, IntArray
from bpexp.models.ensemble import Ensemble
from bpexp.models.thresholds import MAX_BACKTEST_ROWS


def list_covariate_lags(model: Ensemble) -> list[tuple[int, int]]:
    """Return the index in `schema.inputs` and the lag of each covariate feature of the first component."""
    assert model.lag_spec
    column_lag_pairs = model.lag_spec.column_lag_pairs
    target_count = len(model.schema.targets)
    used_pairs = (column_lag_pairs[feature.column] for feature in model.components[0].encoding.features)
    return [(column - target_count, lag) for column, lag in used_pairs if column >= target_count]


def compute_max_horizon(model: Ensemble) -> float:
    """Return how many steps `model` can forecast without future covariates; infinity if it uses none."""
    return min((lag for _, lag in list_covariate_lags(model)), default=np.inf)


def forecast_recursively(
    model: Ensemble,
    history: FloatArray,
    origins: IntArray,
    step_count: int,
    future_covariates: FloatArray | None = None,
) -> FloatArray:
    """Return forecasts of shape (origins, steps, targets), each from the rows before its origin alone.

    `future_covariates` has shape (steps, covariates) for all origins, or (origins, steps, covariates).
    """
    assert model.lag_spec
    max_lag = model.lag_spec.max_lag
    target_count = len(model.schema.targets)
    columns, lags = np.array(model.lag_spec.column_lag_pairs).T

    # For each origin: the last `max_lag` rows of the history, followed by the steps to forecast.
    window = np.full((len(origins), max_lag + step_count, history.shape[1]), np.nan)
    past_indices = origins[:, None] + np.arange(-max_lag, 0)
    window[:, :max_lag] = np.where(past_indices[..., None] >= 0, history[np.maximum(past_indices, 0)], np.nan)
    if future_covariates is not None:
        known_steps = slice(max_lag, max_lag + future_covariates.shape[-2])
        window[:, known_steps, target_count:] = future_covariates[..., :step_count, :]

    for index in range(max_lag, max_lag + step_count):
        window[:, index, :target_count] = model.predict_raw_from_table(window[:, index - lags, columns])
    return window[:, max_lag:, :target_count]


def select_backtest_indices(row_indices: IntArray) -> IntArray:
    """Return the last rows of a subset, on which multi-step errors are measured."""
    return row_indices[-MAX_BACKTEST_ROWS:]


def forecast_rolling_origin(
    model: Ensemble, history: FloatArray, row_indices: IntArray, step_count: int
) -> FloatArray:
    """Return each row's forecasts from 1, 2, … `step_count` steps before it: (steps, rows, targets).

    Beyond `compute_max_horizon`, the covariates are taken as known.
    """
    first_origin = row_indices[0] - step_count + 1
    origins = np.arange(first_origin, row_indices[-1] + 1)
    future_covariates = None
    if step_count > compute_max_horizon(model):
        future_indices = (origins[:, None] + np.arange(step_count)).clip(0, row_indices[-1])
        future_covariates = history[future_indices, len(model.schema.targets) :]
    forecasts = forecast_recursively(model, history, origins, step_count, future_covariates)
    return np.array([forecasts[row_indices - step - first_origin, step] for step in range(step_count)])


def compute_rmse_by_horizon(forecasts: FloatArray, y_true: FloatArray) -> FloatArray:
    """Return, for each step of `forecasts` (steps, rows, targets), the mean of the targets' RMSEs."""
    return np.sqrt(((forecasts - y_true) ** 2).mean(axis=1)).mean(axis=1)
