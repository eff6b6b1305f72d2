"""The table of the `forecast` command: a time series continued past its last observation."""

from collections.abc import Callable
from itertools import compress

import numpy as np

from bpexp.common.arrays import BoolArray, ColumnMapping, FloatArray
from bpexp.common.listing import format_truncated_list
from bpexp.common.strings import make_unique_name
from bpexp.errors import InputError
from bpexp.i18n import Message, join_messages, pluralise, translate
from bpexp.models.ensemble import Ensemble
from bpexp.models.forecast_interval import ForecastInterval
from bpexp.models.forecast_series import ForecastSeries
from bpexp.models.forecasting import compute_max_horizon, forecast_recursively, list_covariate_lags
from bpexp.models.thresholds import MAX_FORECAST_STEPS
from bpexp.preprocessing.lags import build_history

NO_FORECAST_INTERVAL_MESSAGE = translate(
    "There is no interval, because the sweep had no validation rows. Train with split.val=0.15."
)

# step count -> the interval, or None if no row was held out
IntervalEstimator = Callable[[int], ForecastInterval | None]


def build_forecast_table(
    model: Ensemble, series: ForecastSeries, step_count: int, estimate_interval: IntervalEstimator
) -> tuple[ColumnMapping, list[Message]]:
    """Return the forecast's columns, with one row for each step, and notes for the user."""
    _validate_step_count(step_count)
    origin = series.origin
    series = series.extend_to(origin + step_count)
    step_indices = np.arange(origin, origin + step_count)
    is_required = _find_required_covariates(model, step_count)
    _validate_future_covariates(model, series, is_required)

    target_count = series.target_count
    history = build_history(series.values[:, target_count:], series.values[:, :target_count])
    covariates = history[step_indices, target_count:]
    forecast = forecast_recursively(model, history, np.array([origin]), step_count, covariates)[0]
    _validate_finite_forecast(forecast)

    notes = [*series.notes, *_describe_given_values(model, series, step_count)]
    values_by_prefix = {"predicted": forecast}
    if interval := estimate_interval(step_count):
        values_by_prefix["lower"], values_by_prefix["upper"] = interval.compute_bounds(forecast)
        notes.append(_describe_interval(interval, step_count, uses_future_covariates=bool(is_required.any())))
    else:
        notes.append(NO_FORECAST_INTERVAL_MESSAGE)

    columns: dict[str, object] = {"step": np.arange(1, step_count + 1)}
    for index, target in enumerate(model.schema.targets):
        for prefix, values in values_by_prefix.items():
            columns[f"{prefix}_{target.name}"] = values[:, index]
    has_dates = series.times.dtype.kind == "M"
    times = series.format_times(step_indices) if has_dates else series.times[step_indices]
    return {make_unique_name(series.time_column or "row", columns): times, **columns}, notes


def _validate_step_count(step_count: int) -> None:
    if not isinstance(step_count, int | np.integer) or not 1 <= step_count <= MAX_FORECAST_STEPS:
        raise InputError(
            translate(
                "--steps takes a whole number from 1 to {max_step_count:,}, not {step_count}.",
                max_step_count=MAX_FORECAST_STEPS,
                step_count=step_count,
            )
        )


def _validate_finite_forecast(forecast: FloatArray) -> None:
    is_finite_step = np.isfinite(forecast).all(axis=1)
    if not is_finite_step.all():
        raise InputError(
            translate(
                "The forecast grows without bound at step {diverged_step:,}. Ask for fewer --steps.",
                diverged_step=int(np.argmin(is_finite_step)) + 1,
            )
        )


def _find_required_covariates(model: Ensemble, step_count: int) -> BoolArray:
    """Return which future covariates the forecast reads: (steps, covariates)."""
    is_required = np.zeros((step_count, len(model.schema.inputs)), bool)
    for column, lag in list_covariate_lags(model):
        is_required[: max(step_count - lag, 0), column] = True
    return is_required


def _validate_future_covariates(model: Ensemble, series: ForecastSeries, is_required: BoolArray) -> None:
    """Raise `InputError` if a required step or covariate has no value at all. Single cells are imputed."""
    origin = series.origin
    covariates = series.values[origin : origin + len(is_required), series.target_count :]
    is_given = is_required & ~np.isnan(covariates)
    is_absent = is_required & ~(is_given.any(axis=0) & is_given.any(axis=1)[:, None])
    if not is_absent.any():
        return
    absent_steps = np.flatnonzero(is_absent.any(axis=1))
    names = [column.name for column in compress(model.schema.inputs, is_absent.any(axis=0))]
    columns = format_truncated_list(names, len(names))
    times = series.describe_steps(origin + absent_steps)
    alternative: Message | str = ""
    if feasible_step_count := int(absent_steps[0] + compute_max_horizon(model)):
        alternative = translate(
            ", or use --steps {feasible_step_count}", feasible_step_count=feasible_step_count
        )
    if series.future_name:
        raise InputError(
            translate(
                "The forecast needs {columns} for {times}, which {file} lacks. Add rows{alternative}.",
                columns=columns,
                times=times,
                file=series.future_name,
                alternative=alternative,
            )
        )
    raise InputError(
        translate(
            "The forecast needs {columns} for {times}. Give them with --future FILE{alternative}, or "
            'forecast from the target\'s own past alone: run the sweep again with "data.inputs=[]".',
            columns=columns,
            times=times,
            alternative=alternative,
        )
    )


def _describe_given_values(model: Ensemble, series: ForecastSeries, step_count: int) -> list[Message]:
    """Return notes on the values that the forecast reads: those imputed, and those out of range."""
    assert model.lag_spec
    origin = series.origin
    columns, lags = np.array(model.lag_spec.column_lag_pairs).T
    is_read = np.zeros(series.values.shape, bool)
    is_out_of_range = np.zeros(series.values.shape[1], bool)
    for index in model.components[0].encoding.source_column_indices:
        rows = slice(origin - lags[index], origin + step_count - lags[index])
        values = series.values[rows, columns[index]]
        is_read[rows, columns[index]] = True
        is_outside = (values < model.column_min[index]) | (values > model.column_max[index])
        is_out_of_range[columns[index]] |= is_outside.any()
    is_read[origin:, : series.target_count] = False  # the forecast supplies these

    notes = []
    if imputed_count := int(np.isnan(series.values[is_read]).sum()):
        notes.append(
            pluralise(
                "Filled {count:,} missing or unknown value with the value before.",
                "Filled {count:,} missing or unknown values with the value before.",
                imputed_count,
            )
        )
    if is_out_of_range.any():
        all_columns = model.schema.targets + model.schema.inputs
        notes.append(
            translate(
                "Values of {columns} are outside the training range, so the forecast and its interval may "
                "not hold.",
                columns=format_truncated_list(
                    [column.name for column in compress(all_columns, is_out_of_range)]
                ),
            )
        )
    return notes


def _describe_interval(interval: ForecastInterval, step_count: int, uses_future_covariates: bool) -> Message:
    sentences = [
        pluralise(
            "The 95% interval comes from a backtest on {count:,} row.",
            "The 95% interval comes from a backtest on {count:,} rows.",
            interval.backtest_row_count,
        )
    ]
    if interval.measured_step_count < step_count:
        sentences.append(
            translate(
                "Past step {measured_step_count} it is extrapolated.",
                measured_step_count=interval.measured_step_count,
            )
        )
    if uses_future_covariates:
        sentences.append(translate("It takes the future values of the other columns as exact."))
    return join_messages(*sentences)
