"""Multi-step forecasts of a time series, and the horizon at which they are scored."""

import numpy as np

from bpexp.common.arrays import FloatArray, IntArray
from bpexp.data.splits import SplitPlan
from bpexp.evaluation.thresholds import DEFAULT_FORECAST_HORIZON
from bpexp.models.ensemble import Ensemble
from bpexp.models.forecasting import (
    compute_max_horizon,
    compute_rmse_by_horizon,
    forecast_rolling_origin,
    select_backtest_indices,
)
from bpexp.models.preprocessed_data import PreprocessedData


def compute_forecast_horizon(data: PreprocessedData, splits: SplitPlan) -> int:
    """Return the steps ahead at which a series is scored: one season, but at most half the training rows."""
    horizon = data.season_length or DEFAULT_FORECAST_HORIZON
    return max(min(horizon, splits.count_rows("train") // 2), 1)


def predict_steps_ahead(
    data: PreprocessedData, model: Ensemble, indices: IntArray, step_count: int
) -> FloatArray:
    """Return the rows `indices` as predicted 1 to `step_count` steps earlier: (steps, rows, outputs)."""
    if step_count == 1:
        return model.predict_raw_from_table(data.input_table[indices])[None]
    return forecast_rolling_origin(model, data.history, indices, step_count)


def compute_rmse_at_horizon(
    data: PreprocessedData, model: Ensemble, indices: IntArray, horizon: int
) -> float:
    """Return the RMSE `horizon` steps ahead; NaN for one step, or if `model` cannot forecast so far."""
    if not 1 < horizon <= compute_max_horizon(model):
        return np.nan
    backtest_indices = select_backtest_indices(indices)
    forecasts = forecast_rolling_origin(model, data.history, backtest_indices, horizon)
    return float(compute_rmse_by_horizon(forecasts, data.dataset.y[backtest_indices])[-1])
