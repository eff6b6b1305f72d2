"""The read-only results of a sweep's finished trials, from which everything later is computed."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from types import MappingProxyType

import numpy as np

from bpexp.common.arrays import FloatArray
from bpexp.data.dataset import Dataset
from bpexp.data.splits import SplitPlan
from bpexp.metrics.definitions import ACCURACY, BALANCED_ACCURACY, BRIER, METRICS, Metric, MetricKey
from bpexp.models.ensemble import Ensemble
from bpexp.models.preprocessed_data import PreprocessedData
from bpexp.models.preprocessing_cache import PreprocessingCache
from bpexp.models.tasks import PredictionTask, build_prediction_task
from bpexp.storage.results import ConfigurationResult, ConfigurationScores
from bpexp.storage.sweep_directory import SweepDirectory
from bpexp.storage.sweep_plan import SweepPlan

_MAX_CACHED_RESULTS = 32


@dataclass(frozen=True, eq=False)
class SweepResults:
    """A configuration is identified by its index in `plan.configurations`."""

    plan: SweepPlan
    dataset: Dataset
    splits: SplitPlan
    scores: Mapping[int, ConfigurationScores]  # of the finished configurations
    ranking_metric: Metric  # `rank_by`, or the task's default
    task: PredictionTask  # with the decision rule of every score
    preprocessing_cache: PreprocessingCache
    load_result: Callable[[int], ConfigurationResult]  # networks and predictions are read on demand
    pruned_rungs: Mapping[int, int]  # the last rung of each pruned configuration, as an index in `plan.rungs`
    load_rung_scores: Callable[[int, int], ConfigurationScores]  # by configuration index and rung

    @cached_property
    def pruned_scores(self) -> Mapping[int, ConfigurationScores]:
        """The scores of the pruned configurations, which cover only the first repeats."""
        return {index: self.load_rung_scores(index, rung) for index, rung in self.pruned_rungs.items()}

    def get_metric_values(self, index: int, key: str, repeats: Sequence[int]) -> FloatArray:
        """Return the column `key` of trials.csv for configuration `index`: a value for each of `repeats`."""
        return self.scores[index].metrics[key][np.array(repeats)]

    def get_preprocessed_data(self, index: int) -> PreprocessedData:
        preprocessing = self.plan.configurations[index].config.preprocessing
        return self.preprocessing_cache.get_preprocessed_data(preprocessing)

    def load_ensemble(self, index: int, repeats: Sequence[int]) -> Ensemble:
        """Return the stored networks of `repeats` as an uncalibrated ensemble."""
        configuration = self.plan.configurations[index]
        topology = configuration.config.build_topology(
            configuration.layer_sizes[0], configuration.layer_sizes[-1]
        )
        networks = self.load_result(index).networks
        data = self.preprocessing_cache.get_fold_data(configuration.config.preprocessing, repeats)
        return data.build_ensemble(topology, [networks[repeat] for repeat in repeats])

    def load_validation_predictions(self, index: int, repeat: int) -> FloatArray:
        """Return the cross-fitted predictions for the validation rows of `repeat`: (rows, outputs).

        For a result that stores none, the stored network predicts them.
        """
        stored_predictions = self.load_result(index).validation_predictions
        if stored_predictions:
            return stored_predictions[repeat]
        table = self.get_preprocessed_data(index).input_table[self.splits.get_indices(repeat, "val")]
        return self.load_ensemble(index, [repeat]).predict_raw_from_table(table)


def build_preprocessing_cache(directory: SweepDirectory) -> PreprocessingCache:
    plan = directory.plan
    return PreprocessingCache(directory.dataset, directory.splits, plan.image_settings, plan.metric_plugins)


def load_sweep_results(directory: SweepDirectory, cache: PreprocessingCache | None = None) -> SweepResults:
    """Read the scores of the finished configurations. Pass the `cache` that trained them to reuse it."""
    indices = directory.list_finished_indices()
    if indices and indices[-1] >= len(directory.plan.configurations):  # another process is still sampling
        directory.reload_plan()
    results = load_rung_results(directory, cache or build_preprocessing_cache(directory), indices, rung=None)
    return replace(results, pruned_rungs=directory.find_pruned_rungs())


def load_rung_results(
    directory: SweepDirectory, cache: PreprocessingCache, indices: Sequence[int], rung: int | None
) -> SweepResults:
    """Read the results of the configurations `indices` alone, after `rung` or, for None, in full."""
    plan = directory.plan
    scores = {index: directory.load_scores(index, rung) for index in indices}
    non_test_targets = cache.dataset.y[cache.splits.non_test_indices]
    task = build_prediction_task(cache.dataset.schema, non_test_targets, cache.plugin_metrics)
    return SweepResults(
        plan=plan,
        dataset=cache.dataset,
        splits=cache.splits,
        scores=MappingProxyType(scores),
        ranking_metric=_resolve_ranking_metric(plan.rank_by, task, scores),
        task=task.with_decision_balance(resolve_decision_balance(plan)),
        preprocessing_cache=cache,
        load_result=lru_cache(maxsize=_MAX_CACHED_RESULTS)(partial(directory.load_result, rung=rung)),
        pruned_rungs={},
        load_rung_scores=directory.load_scores,
    )


def resolve_decision_balance(plan: SweepPlan) -> float | None:
    """Return the `DecisionRule.balance` of all the sweep's models; None if the class counts set it."""
    ranking_metric = METRICS.get(plan.rank_by)
    if ranking_metric and ranking_metric.optimal_balance is not None:
        return ranking_metric.optimal_balance
    # Class weights in every configuration imply that the classes should count equally in the decision too.
    if all(configuration.is_balanced for configuration in plan.configurations):
        return BALANCED_ACCURACY.optimal_balance
    return None


def has_metric(scores: Mapping[int, ConfigurationScores], metric_key: MetricKey) -> bool:
    """Return whether every configuration has `metric_key`. Results of older releases lack some."""
    return all(metric_key.key in configuration_scores.metrics for configuration_scores in scores.values())


def _resolve_ranking_metric(
    rank_by: str, task: PredictionTask, scores: Mapping[int, ConfigurationScores]
) -> Metric:
    metric = next((metric for metric in task.metrics if metric.name == rank_by), task.ranking_metric)
    if metric is BRIER and not has_metric(scores, MetricKey(BRIER, "train")):
        return ACCURACY
    return metric
