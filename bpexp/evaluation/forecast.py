"""The forecast of a sweep's time series model, and the backtest behind all of its prediction intervals."""

from functools import partial

import numpy as np

from bpexp.common.arrays import ColumnMapping
from bpexp.data.timeline import infer_season_length
from bpexp.errors import InputError
from bpexp.evaluation.interval_calibration import list_interval_bounds
from bpexp.evaluation.sweep_model import SweepModel
from bpexp.evaluation.thresholds import DEFAULT_FORECAST_HORIZON
from bpexp.i18n import Message, translate
from bpexp.io.inference_data import InferenceRows
from bpexp.models.ensemble import Ensemble
from bpexp.models.forecast_interval import ForecastInterval, estimate_forecast_interval
from bpexp.models.forecast_series import ForecastSeries, build_forecast_series
from bpexp.models.forecast_table import build_forecast_table
from bpexp.models.forecasting import compute_max_horizon
from bpexp.models.thresholds import MAX_FORECAST_STEPS
from bpexp.selection.sweep_results import build_preprocessing_cache, load_rung_results


def build_forecast(
    sweep_model: SweepModel,
    model: Ensemble,
    step_count: int | None = None,
    future: InferenceRows | None = None,
    history: InferenceRows | None = None,
) -> tuple[ColumnMapping, list[Message]]:
    """Return the forecast's columns and notes. `model` is the ensemble of `sweep_model`, or one network."""
    if model.lag_spec is None:
        raise InputError(
            translate(
                "This model was not trained on a series. Use predict, or train with +sweep=lags or "
                "data.lags=12."
            )
        )
    series = build_forecast_series(model, sweep_model.directory.dataset, history, future)
    if step_count is None:
        step_count = _choose_step_count(model, series)
    return build_forecast_table(model, series, step_count, partial(backtest_model, sweep_model, model))


def backtest_model(sweep_model: SweepModel, model: Ensemble, step_count: int) -> ForecastInterval | None:
    """Return the interval of `model` from the validation and test rows; None if there are none.

    The final model has learnt those rows, so the networks from before the refit forecast them. If the refit
    changed the transforms, those networks say nothing about `model`, and it forecasts them itself.
    """
    directory = sweep_model.directory
    held_out_indices = np.union1d(directory.splits.get_indices(0, "val"), directory.splits.test_indices)
    if not len(held_out_indices):
        return None
    index = sweep_model.configuration.index
    results = load_rung_results(directory, build_preprocessing_cache(directory), [index], rung=None)
    repeats = results.scores[index].select_ensemble_repeats(range(directory.plan.repeat_count))
    tested_model = results.load_ensemble(index, repeats[: model.network_count])
    backtested_model = tested_model if tested_model.lag_spec == model.lag_spec else model
    history = results.get_preprocessed_data(index).history
    interval = estimate_forecast_interval(backtested_model, history, held_out_indices, step_count)
    return interval.clip_to_bounds(list_interval_bounds(directory, model))


def _choose_step_count(model: Ensemble, series: ForecastSeries) -> int:
    """Return the number of given rows with no target, or else one season, as far as the covariates allow."""
    if planned_count := len(series.times) - series.origin:
        return min(planned_count, MAX_FORECAST_STEPS)
    horizon = infer_season_length(series.times) or DEFAULT_FORECAST_HORIZON
    return int(max(min(horizon, compute_max_horizon(model), MAX_FORECAST_STEPS), 1))
