"""The parameters, metrics and tags of a configuration's MLflow run. All keys are released names."""

import math
import re
import zlib
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from bpexp.common.arrays import IntArray
from bpexp.common.settings import format_value
from bpexp.data.dataset import Schema
from bpexp.metrics.definitions import METRICS, MetricKey
from bpexp.storage.results import ConfigurationResult
from bpexp.storage.summary import BestConfiguration, LeaderboardRow
from bpexp.storage.sweep_plan import PlannedConfiguration, SweepPlan
from bpexp.tracking.curves import compute_median_curves

SWEEP_TAG = "bpexp.sweep"
CONFIGURATION_INDEX_TAG = "bpexp.configuration"
CONFIGURATION_LABEL_TAG = "configuration"
ERROR_TAG = "error"
RECOMMENDED_TAG = "recommended"
STATE_TAG = "state"

IMPORTANCE_PREFIX = "importance_"
# The metrics that only the recommended run has.
_FINAL_MODEL_PREFIXES = ("final_", "lower_final_", "upper_final_", "known_groups_", IMPORTANCE_PREFIX)

RANK_KEY = "rank"
GOAL_KEY = "goal"
CONVERGED_COUNT_KEY = "reached_goal"
EPOCHS_TO_GOAL_KEY = "epochs_to_goal"

# These lengths are within MLflow's limits.
MAX_TAG_LENGTH = 5000
MAX_RUN_NAME_LENGTH = 240
_MAX_PARAMETER_LENGTH = 6000
_MAX_KEY_LENGTH = 200
_MAX_SWEEP_ID_LENGTH = 64


class MetricPoint(NamedTuple):
    key: str
    value: float
    step: int = 0


def sanitise_sweep_id(plan: SweepPlan) -> str:
    """Return `plan.id` in a form that is safe in a query and a file name, even if the sweep is untrusted."""
    return re.sub(r"[^0-9A-Za-z-]", "_", plan.id)[:_MAX_SWEEP_ID_LENGTH]


def format_sweep_filter(plan: SweepPlan) -> str:
    """Return the search filter for the sweep's runs, since other sweeps may share its experiment."""
    return f"tags.`{SWEEP_TAG}` = '{sanitise_sweep_id(plan)}'"


def sanitise_key(key: str) -> str:
    """Return `key`, which may contain a target's name, with only characters that MLflow accepts.

    A changed key gets a checksum, so that `x(a)` and `x[a]` stay distinct.
    """
    sanitised_key = re.sub(r"[^\w.\-]+", "_", key)[:_MAX_KEY_LENGTH].strip(".")
    if sanitised_key == key:
        return key
    return f"{sanitised_key.rstrip('_')}_{zlib.crc32(key.encode()):08x}"


def build_run_parameters(
    plan: SweepPlan, schema: Schema, configuration: PlannedConfiguration
) -> dict[str, str]:
    """Return every resolved setting of `configuration`, with the names of the data set and its targets."""
    parameters = configuration.config.to_flat_settings()
    parameters |= {f"split.{name}": value for name, value in vars(plan.split).items()}
    parameters |= {
        "data.name": schema.name,
        "data.target": ", ".join(column.name for column in schema.targets),
        "seed": plan.seed,
        "repeats": plan.repeat_count,
    }
    parameters |= configuration.settings
    match parameters["net.hidden"]:
        case [unit_count]:  # log 8 and not [8], whether or not it was swept
            parameters["net.hidden"] = unit_count
    return {
        sanitise_key(key): format_value(value)[:_MAX_PARAMETER_LENGTH] for key, value in parameters.items()
    }


def build_setting_metrics(plan: SweepPlan, configuration: PlannedConfiguration) -> list[MetricPoint]:
    """Return the swept values and the weight count. The dashboard sorts and plots parameters as text."""
    metrics: dict[str, float] = {"weights": configuration.weight_count}
    for key, value in configuration.settings.items():
        number = _convert_to_number(value)
        metrics[sanitise_key(f"swept_{key}")] = number
        if _is_log_scale(plan, key) and number > 0:
            metrics[get_swept_metric_key(plan, key)] = math.log10(number)
    return [MetricPoint(key, value) for key, value in metrics.items() if math.isfinite(value)]


def get_swept_metric_key(plan: SweepPlan, key: str) -> str:
    """Return the metric to plot for the swept `key`. Parallel coordinates have only linear axes."""
    return sanitise_key(f"swept_log10_{key}" if _is_log_scale(plan, key) else f"swept_{key}")


def _is_log_scale(plan: SweepPlan, key: str) -> bool:
    return "log" in plan.search_ranges.get(key, "")


def build_result_metrics(
    configuration: PlannedConfiguration, result: ConfigurationResult, epoch_grid: IntArray
) -> list[MetricPoint]:
    """Return the scores and loss curves of a finished configuration, without non-finite values."""
    with np.errstate(all="ignore"):
        scalar_metrics = _compute_scalar_metrics(configuration, result)
    points = [MetricPoint(sanitise_key(key), value) for key, value in scalar_metrics.items()]
    for key, curve in compute_median_curves(result, epoch_grid).items():
        for epoch, loss in zip(curve.epochs.tolist(), curve.losses.tolist(), strict=True):
            points.append(MetricPoint(key, loss, step=epoch))
    return [point for point in points if math.isfinite(point.value)]


def build_leaderboard_metrics(row: LeaderboardRow) -> list[MetricPoint]:
    """Return the rank, the ensemble's test scores, and the medians over the repeats that reached the goal."""
    metrics: dict[str, float | None] = {RANK_KEY: row.rank}
    metrics |= {sanitise_key(f"committee_{key}"): value for key, value in row.ensemble_scores.items()}
    if convergence := row.convergence:
        metrics |= {
            CONVERGED_COUNT_KEY: convergence.converged_count,
            EPOCHS_TO_GOAL_KEY: convergence.epochs,
            "gradients_to_goal": convergence.gradients,
            "seconds_to_goal": convergence.seconds,
        }
    return [MetricPoint(key, value) for key, value in metrics.items() if value is not None]


def build_final_model_metrics(best: BestConfiguration) -> list[MetricPoint]:
    """Return the final model's test scores with their confidence intervals, for the recommended run."""
    metrics = {f"final_{key}": value for key, value in best.committee.items()}
    metrics |= {f"known_groups_{key}": value for key, value in best.known_group_scores.items()}
    for key, (lower, upper) in best.interval.items():
        metrics |= {f"lower_final_{key}": lower, f"upper_final_{key}": upper}
    return [MetricPoint(sanitise_key(key), value) for key, value in metrics.items() if value is not None]


def build_cleared_final_model_metrics(keys: Iterable[str]) -> list[MetricPoint]:
    """Return NaN for each of `keys` that is a final model's score. MLflow cannot delete a metric."""
    return [MetricPoint(key, math.nan) for key in keys if key.startswith(_FINAL_MODEL_PREFIXES)]


def _compute_scalar_metrics(
    configuration: PlannedConfiguration, result: ConfigurationResult
) -> dict[str, float]:
    """Return the metrics that have no steps. Each family has a prefix, so no target's name can collide."""
    scores = result.scores
    metrics = {key: mean for key, mean in scores.compute_means().items() if mean is not None}
    if configuration.has_goal:
        # These means include repeats that missed the goal, and must not be mistaken for the time to reach it.
        for key in metrics.keys() & {"epochs", "gradients", "seconds"}:
            metrics[f"spent_{key}"] = metrics.pop(key)
    overall_keys = {
        MetricKey(metric, subset).key for metric in METRICS.values() for subset in ("val", "test")
    }
    metrics |= {
        f"sd_{key}": std
        for key, std in scores.compute_stds().items()
        if key in overall_keys and std is not None
    }
    metrics["diverged"] = scores.count_stop_reason("diverged")
    return metrics


def _convert_to_number(value: Any) -> float:
    """Return a setting's value as a float: 8 for 8 and [8], 0 for [], and NaN for anything else."""
    match value:
        case int() | float():
            return float(value)
        case []:
            return 0.0
        case [element]:
            return _convert_to_number(element)
    return math.nan
