"""Prediction tasks: everything that differs between regression and classification, including the scores."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from bpexp.common.arrays import FloatArray, IntArray
from bpexp.common.plugin import PluginRecord
from bpexp.common.strings import make_unique_name
from bpexp.data.dataset import Schema
from bpexp.metrics.definitions import (
    ACCURACY,
    AUC,
    BALANCED_ACCURACY,
    BRIER,
    F1,
    LOG_LOSS,
    MAE,
    MAPE,
    METRICS,
    NRMSE,
    R2,
    RMSE,
    SENSITIVITY,
    SPECIFICITY,
    Metric,
    MetricKey,
    build_plugin_metrics,
)
from bpexp.models.decision_rule import DecisionRule


@dataclass(frozen=True, eq=False)
class PredictionTask:
    """Chooses and computes the metrics for a schema. The defaults are those of regression.

    `y_true` and `predictions` have shape (rows, outputs) throughout.
    """

    schema: Schema
    target_std: FloatArray | float = 1.0  # each target's standard deviation, which puts them on one scale
    plugin_metrics: tuple[Metric, ...] = ()

    @property
    def primary_metric(self) -> Metric:
        """The metric of the headline score."""
        return RMSE

    @property
    def default_metrics(self) -> tuple[Metric, ...]:
        """The built-in metrics that tables show."""
        return RMSE, MAE, MAPE, R2

    @property
    def reported_metrics(self) -> tuple[Metric, ...]:
        """All the metrics that tables show."""
        return self.default_metrics + self.plugin_metrics

    @property
    def ranking_metric(self) -> Metric:
        """The metric that ranks configurations by default."""
        return NRMSE if self.is_multi_target else self.primary_metric

    @property
    def target_names(self) -> list[str]:
        return [column.name for column in self.schema.targets]

    @property
    def is_multi_target(self) -> bool:
        return len(self.schema.targets) > 1

    @cached_property
    def metrics(self) -> list[Metric]:
        """All the metrics that are computed and stored."""
        return [
            metric
            for metric in (*METRICS.values(), *self.plugin_metrics)
            if self.schema.task in metric.tasks and (self.is_multi_target or not metric.is_std_normalised)
        ]

    @cached_property
    def target_index_by_metric_key(self) -> dict[MetricKey, int]:
        """The keys of the means over targets, with index 0, and then those of each of several targets."""
        target_indices = dict.fromkeys(map(MetricKey, self.metrics), 0)
        if self.is_multi_target:
            target_indices |= {
                MetricKey(metric, target=name): index
                for index, name in enumerate(self.target_names)
                for metric in self.metrics
                if not metric.is_std_normalised
            }
        return target_indices

    def build_target_metric_key(self, metric: Metric, target_index: int, subset: str = "") -> MetricKey:
        """Return the key of one target's score. It names the target only if there are several."""
        return MetricKey(metric, subset, self.target_names[target_index] if self.is_multi_target else "")

    def build_multi_step_metric_key(self, subset: str) -> MetricKey:
        """Return the key of a time series' multi-step RMSE, which differs from that of any target."""
        reserved_names = self.target_names if self.is_multi_target else ()
        return MetricKey(RMSE, subset, make_unique_name("ahead", reserved_names))

    def compute_score(self, metric: Metric, y_true: FloatArray, predictions: FloatArray) -> float:
        """Return the mean of `metric` over the targets."""
        return float(self._compute_per_target([metric], y_true, predictions)[metric].mean())

    def compute_scores(
        self, y_true: FloatArray, predictions: FloatArray, subset: str = ""
    ) -> dict[str, float]:
        """Return all `metrics` by `MetricKey.key`, overall and per target. Empty if there are no rows."""
        if not len(y_true):
            return {}
        values_by_metric = self._compute_per_target(self.metrics, y_true, predictions)
        scores = {}
        for metric_key, target_index in self.target_index_by_metric_key.items():
            values = values_by_metric[metric_key.metric]
            key = metric_key._replace(subset=subset).key
            if not metric_key.target:
                scores[key] = float(values.mean())
            elif len(values) > 1:
                scores[key] = float(values[target_index])
        return scores

    def with_decision_balance(self, balance: float | None) -> Self:
        """Return the task with `balance` in a classifier's decision rule. None keeps the default."""
        return self

    def compute_effective_sample_fraction(self, metric: Metric, y_true: FloatArray) -> float:
        """Return the effective sample size of `metric` as a fraction of the rows."""
        return 1.0

    def apply_decision_rule(self, predictions: FloatArray) -> np.ndarray:
        """Return the class indices for a classifier's `predictions`, and regression's unchanged."""
        return predictions

    def compute_disagreement_columns(
        self, network_predictions: FloatArray, ensemble_predictions: FloatArray
    ) -> dict[str, FloatArray]:
        """Return `predict`'s columns on how `network_predictions` disagree: (networks, rows, outputs)."""
        raise NotImplementedError

    def _compute_per_target(
        self, metrics: list[Metric], y_true: FloatArray, predictions: FloatArray
    ) -> dict[Metric, FloatArray]:
        """Return each metric's values: one for each target, or one for all."""
        values_by_metric = {}
        for metric in metrics:
            values = np.atleast_1d(metric.function(y_true, predictions))
            values_by_metric[metric] = values / self.target_std if metric.is_std_normalised else values
        return values_by_metric


class RegressionTask(PredictionTask):
    """One or more numeric targets."""

    def compute_disagreement_columns(
        self, network_predictions: FloatArray, ensemble_predictions: FloatArray
    ) -> dict[str, FloatArray]:
        std_by_target = network_predictions.std(axis=0, ddof=1).T
        return {f"spread_{name}": std for name, std in zip(self.target_names, std_by_target, strict=True)}


@dataclass(frozen=True, eq=False)
class ClassificationTask(PredictionTask):
    """One categorical target, for which `y_true` is one-hot.

    The predictions are class probabilities, and every metric of decisions uses the one `decision_rule`.

    A stored model without a decision rule has no calibration either. It predicts the class with the highest
    score, and is reported and ranked by accuracy alone, because its scores are not probabilities.
    """

    decision_rule: DecisionRule | None = None

    @property
    def primary_metric(self) -> Metric:
        return BALANCED_ACCURACY if self.decision_rule and self.decision_rule.balance else ACCURACY

    @property
    def default_metrics(self) -> tuple[Metric, ...]:
        if not self.decision_rule:
            return (ACCURACY,)
        leading_metrics = [self.primary_metric]
        if self.decision_rule.is_imbalanced or len(self.decision_rule.class_counts) == 2:
            leading_metrics += [SENSITIVITY, SPECIFICITY, ACCURACY, BALANCED_ACCURACY]
        return *dict.fromkeys(leading_metrics), F1, AUC, BRIER, LOG_LOSS

    @property
    def ranking_metric(self) -> Metric:
        """A proper scoring rule. Log loss would penalise overconfidence that calibration removes."""
        return BRIER if self.decision_rule else ACCURACY

    def with_decision_balance(self, balance: float | None) -> Self:
        if balance is None or not self.decision_rule:
            return self
        return replace(self, decision_rule=replace(self.decision_rule, balance=balance))

    def compute_effective_sample_fraction(self, metric: Metric, y_true: FloatArray) -> float:
        return metric.effective_sample_size(y_true[:, self._class_order]) / len(y_true)

    def apply_decision_rule(self, predictions: FloatArray) -> np.ndarray:
        if self.decision_rule:
            return self.decision_rule.predict_class_indices(predictions)
        return predictions.argmax(axis=-1)

    def compute_disagreement_columns(
        self, network_predictions: FloatArray, ensemble_predictions: FloatArray
    ) -> dict[str, FloatArray]:
        agrees = self.apply_decision_rule(network_predictions) == self.apply_decision_rule(
            ensemble_predictions
        )
        return {"agreement": agrees.mean(axis=0)}

    @property
    def _class_order(self) -> IntArray | slice:
        """The column order that the classification metrics expect, with the rarest class last."""
        return self.decision_rule.descending_frequency_indices if self.decision_rule else slice(None)

    def _compute_per_target(
        self, metrics: list[Metric], y_true: FloatArray, predictions: FloatArray
    ) -> dict[Metric, FloatArray]:
        class_order = self._class_order
        ordered_y_true = y_true[:, class_order]
        ordered_predictions = predictions[:, class_order]
        y_pred = np.eye(y_true.shape[1])[:, class_order][self.apply_decision_rule(predictions)]
        values_by_metric = {}
        for metric in metrics:
            if metric.prediction_kind == "decisions":
                value = metric.function(ordered_y_true, y_pred)
            elif metric.prediction_kind == "probabilities":
                value = metric.function(ordered_y_true, ordered_predictions)
            elif metric.prediction_kind == "labels" and self.decision_rule:
                value = metric.function(y_true, predictions * self.decision_rule.class_weights)
            else:
                value = metric.function(y_true, predictions)
            values_by_metric[metric] = np.atleast_1d(value)
        return values_by_metric


def build_prediction_task(
    schema: Schema, non_test_y: FloatArray | None = None, plugins: Iterable[PluginRecord] = ()
) -> PredictionTask:
    """Return the task for `schema`. `non_test_y` gives the class counts or the targets' scales."""
    plugin_metrics = build_plugin_metrics(plugins, schema.task)
    if schema.task == "regression":
        std = np.ones(1) if non_test_y is None else non_test_y.std(axis=0)
        return RegressionTask(schema, target_std=np.where(std > 0, std, 1.0), plugin_metrics=plugin_metrics)
    decision_rule = None
    if non_test_y is not None and len(non_test_y):
        _, class_counts = np.unique(non_test_y, return_counts=True)
        decision_rule = DecisionRule.from_class_counts(tuple(class_counts.tolist()))
    return ClassificationTask(schema, plugin_metrics=plugin_metrics, decision_rule=decision_rule)
