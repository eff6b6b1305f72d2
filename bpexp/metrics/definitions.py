"""Every metric that bpexp reports. To add one, define a `Metric` and list it in `METRICS`."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache, partial
from typing import Literal, NamedTuple

import numpy as np

from bpexp.common.arrays import FloatArray
from bpexp.common.plugin import Plugin, PluginRecord, wrap_plugin_errors
from bpexp.common.registry import Registry
from bpexp.common.strings import format_significant
from bpexp.data.dataset import TaskType
from bpexp.i18n import Message, RenderedMessage, translate_in_context
from bpexp.metrics import classification, regression, thresholds

MetricValues = dict[str, float | None]  # by `MetricKey.key`; None where undefined


@dataclass(frozen=True, eq=False)
class Metric:
    """How a score is computed, compared and formatted."""

    name: str
    label: Message
    # Takes `y_true` and the predictions, each (rows, outputs) with classes one-hot. Returns a value for each
    # target, or one for all; NaN where it is undefined.
    function: Callable[[FloatArray, FloatArray], FloatArray | float]
    tasks: tuple[TaskType, ...]
    format_string: str = "{:.5g}"  # at full precision
    higher_is_better: bool = False
    is_fraction: bool = False  # from 0 to 1, and shown as a percentage
    is_std_normalised: bool = False  # each target's value is divided by the target's standard deviation
    # What `function` receives as the predictions of a classifier:
    #   raw            the model's outputs
    #   labels         outputs whose argmax is the predicted class
    #   probabilities  class probabilities, with the rarest class last
    #   decisions      the predicted class, one-hot, with the rarest class last
    prediction_kind: Literal["raw", "labels", "probabilities", "decisions"] = "raw"
    optimal_balance: float | None = None  # the `DecisionRule.balance` that optimises this metric
    effective_sample_size: Callable[[FloatArray], float] = len  # an upper bound, from `y_true`
    misclassification_loss: float = 0.0  # the loss of one confidently misclassified row

    @property
    def unit(self) -> str:
        return "%" if "%" in self.format_string else ""

    def format_score(self, value: float | None) -> str:
        """Return `value` rounded to its significant digits, or "n/a" if it is undefined."""
        if value is None or not math.isfinite(value):
            return "n/a"
        return f"{value:.1%}" if self.is_fraction else format_significant(value) + self.unit

    def to_loss(self, values: FloatArray) -> FloatArray:
        """Return `values` on a scale on which lower is better and 0 is perfect."""
        return 1 - values if self.higher_is_better else values


class MetricKey(NamedTuple):
    """A metric on one subset of the rows, for one target or for all."""

    metric: Metric
    subset: str = ""
    target: str = ""

    @property
    def key(self) -> str:
        """The name in trials.csv, summary.json and MLflow. It is never parsed: a target may contain `_`."""
        return "_".join(filter(None, (self.subset, self.metric.name, self.target)))

    def get_value(self, values: Mapping[str, float | None]) -> float | None:
        """Return this key's entry in `values`, or None if it is absent or not finite."""
        value = values.get(self.key)
        return float(value) if value is not None and math.isfinite(value) else None


_RegressionMetric = partial(Metric, tasks=("regression",))
_ClassificationRate = partial(
    Metric, tasks=("classification",), format_string="{:.2%}", higher_is_better=True, is_fraction=True
)
_ProperScoringRule = partial(
    Metric, tasks=("classification",), format_string="{:.4g}", prediction_kind="probabilities"
)

MSE = Metric(
    "mse",
    translate_in_context("metric", "MSE"),
    regression.compute_mse,
    tasks=("regression", "classification"),
)
RMSE = _RegressionMetric("rmse", translate_in_context("metric", "RMSE"), regression.compute_rmse)
MAE = _RegressionMetric("mae", translate_in_context("metric", "MAE"), regression.compute_mae)
MAPE = _RegressionMetric(
    "mape",
    translate_in_context("metric", "MAPE"),
    regression.compute_mape,
    format_string="{:.3g}%",
)
R2 = _RegressionMetric(
    "r2",
    translate_in_context("metric", "R²"),
    regression.compute_r2,
    format_string="{:.4f}",
    higher_is_better=True,
)
NRMSE = _RegressionMetric(
    "nrmse",
    translate_in_context("metric", "RMSE/SD"),
    regression.compute_rmse,
    is_std_normalised=True,
)
ACCURACY = _ClassificationRate(
    "accuracy",
    translate_in_context("metric", "accuracy"),
    classification.compute_accuracy,
    prediction_kind="decisions",
    optimal_balance=0.0,
)
BALANCED_ACCURACY = _ClassificationRate(
    "balanced_accuracy",
    translate_in_context("metric", "balanced accuracy"),
    classification.compute_balanced_accuracy,
    prediction_kind="decisions",
    optimal_balance=1.0,
    effective_sample_size=classification.compute_balanced_sample_size,
)
SENSITIVITY = _ClassificationRate(
    "sensitivity",
    translate_in_context("metric", "sensitivity"),
    classification.compute_sensitivity,
    prediction_kind="decisions",
    optimal_balance=1.0,
    effective_sample_size=classification.count_rarest_class_rows,
)
SPECIFICITY = _ClassificationRate(
    "specificity",
    translate_in_context("metric", "specificity"),
    classification.compute_specificity,
    prediction_kind="decisions",
    optimal_balance=1.0,
    effective_sample_size=classification.count_other_class_rows,
)
F1 = _ClassificationRate(
    "f1",
    translate_in_context("metric", "F1"),
    classification.compute_f1,
    prediction_kind="decisions",
    optimal_balance=thresholds.F1_OPTIMAL_BALANCE,
    effective_sample_size=classification.compute_balanced_sample_size,
)
AUC = _ClassificationRate(
    "auc",
    translate_in_context("metric", "AUC"),
    classification.compute_roc_auc,
    prediction_kind="probabilities",
    effective_sample_size=classification.compute_balanced_sample_size,
)
BRIER = _ProperScoringRule(
    "brier",
    translate_in_context("metric", "Brier score"),
    classification.compute_brier_score,
    misclassification_loss=thresholds.BRIER_MISCLASSIFICATION_LOSS,
)
LOG_LOSS = _ProperScoringRule(
    "log_loss",
    translate_in_context("metric", "log loss"),
    classification.compute_log_loss,
    misclassification_loss=thresholds.LOG_LOSS_MISCLASSIFICATION_LOSS,
)

_REGRESSION_METRICS = (MSE, RMSE, MAE, MAPE, R2, NRMSE)
_CLASSIFICATION_METRICS = (ACCURACY, BALANCED_ACCURACY, SENSITIVITY, SPECIFICITY, F1, AUC, BRIER, LOG_LOSS)
METRICS = {metric.name: metric for metric in _REGRESSION_METRICS + _CLASSIFICATION_METRICS}
PLUGIN_METRICS = Registry[Plugin]("metric", [])


@cache
def build_plugin_metric(
    name: str, higher_is_better: bool, task: TaskType, uses_labels: bool = False
) -> Metric:
    """Return the metric of the plug-in `name`, which has to be loaded only to compute it."""
    return Metric(
        name,
        RenderedMessage({"en": name}),
        partial(_compute_plugin_metric, name, task),
        tasks=(task,),
        higher_is_better=higher_is_better,
        prediction_kind="labels" if uses_labels else "raw",
    )


def build_plugin_metrics(records: Iterable[PluginRecord], task: TaskType) -> tuple[Metric, ...]:
    """Return a metric for each metric plug-in among `records`."""
    return tuple(
        build_plugin_metric(
            record.name, record.options["higher_is_better"], task, not record.options["probabilities"]
        )
        for record in records
        if record.kind == "metric"
    )


def _compute_plugin_metric(
    name: str, task: TaskType, y_true: FloatArray, predictions: FloatArray
) -> FloatArray:
    """Call the plug-in once for each target. Return NaN without calling it if a prediction is not finite."""
    plugin = PLUGIN_METRICS.get_plugin(name)
    if task == "regression":
        argument_pairs = list(zip(y_true.T.copy(), predictions.T.copy(), strict=True))
    elif plugin.options["probabilities"]:
        scores = np.maximum(predictions, thresholds.MIN_PROBABILITY)
        argument_pairs = [(y_true.argmax(axis=1), scores / scores.sum(axis=1, keepdims=True))]
    else:
        argument_pairs = [(y_true.argmax(axis=1), predictions.argmax(axis=1))]
    if not np.isfinite(predictions).all():
        return np.full(len(argument_pairs), np.nan)
    with wrap_plugin_errors(plugin):
        return np.array([float(plugin.function(*arguments)) for arguments in argument_pairs])


def replace_non_finite_with_none(values: Mapping[str, float]) -> MetricValues:
    return {key: float(value) if np.isfinite(value) else None for key, value in values.items()}
