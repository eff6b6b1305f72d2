"""The scores of one trained network (its row of trials.csv), and of all the repeats of a configuration."""

from collections.abc import Sequence

import numpy as np

from bpexp.common.arrays import BoolArray, FloatArray, IntArray
from bpexp.config.trial_config import TrialConfig
from bpexp.data.splits import SplitPlan
from bpexp.evaluation.multi_step import compute_forecast_horizon, compute_rmse_at_horizon
from bpexp.metrics.definitions import MSE
from bpexp.models.ensemble import FittedNetwork
from bpexp.models.network_calibration import calibrate_network_outputs
from bpexp.models.preprocessed_data import PreprocessedData
from bpexp.models.preprocessing_cache import PreprocessingCache
from bpexp.models.tasks import PredictionTask
from bpexp.models.training import FitResult
from bpexp.nn.propagation import compute_outputs
from bpexp.nn.topology import Topology
from bpexp.storage.results import CROSSFIT, INLIER, ConfigurationResult, ConfigurationScores, TrialResult
from bpexp.sweeps.execution.fold_preparation import PreparedFold


def score_trial(
    cache: PreprocessingCache,
    task: PredictionTask,
    config: TrialConfig,
    repeat: int,
    topology: Topology,
    prepared: PreparedFold,
    fit_result: FitResult,
) -> TrialResult:
    """Score a trained network on each subset. The metrics are in the order of the columns of trials.csv."""
    data = cache.get_fold_data(config.preprocessing, [repeat])
    outcome = fit_result.training
    scaling = prepared.fold.scaling
    network = FittedNetwork(outcome.weights, scaling)

    def predict_subset(name: str, weights: FloatArray) -> FloatArray:
        subset = prepared.subsets[name]
        outputs = compute_outputs(fit_result.workspace, subset.samples, weights)
        return data.encoding.decode_outputs(subset.input_table, scaling.targets.inverse_transform(outputs))

    def score_subset(name: str, rows: BoolArray | slice = slice(None)) -> dict[str, float]:
        y_true = prepared.subsets[name].y_true[rows]
        outputs = predictions[name][rows]
        scores = task.compute_scores(y_true, calibrate_network_outputs(data, config, outputs))
        if scores and data.is_classification:  # as in the loss curves and the error goal
            scores[MSE.name] = float(np.mean(MSE.function(y_true, outputs)))
        return scores

    predictions = {name: predict_subset(name, outcome.weights) for name in prepared.subsets}
    if len(outcome.best_weights_per_half):
        # Each half of the validation rows is predicted with the weights that the other half selected.
        first_half_weights, second_half_weights = outcome.best_weights_per_half
        predictions["val"] = np.where(
            prepared.first_half_mask[:, None],
            predict_subset("val", second_half_weights),
            predict_subset("val", first_half_weights),
        )
    scores_by_subset = {name: score_subset(name) for name in prepared.subsets}

    metrics: dict[str, float] = {"epochs": outcome.epoch_count, "seconds": outcome.seconds}
    for name, subset in prepared.subsets.items():
        metrics |= _prefix_keys(name, scores_by_subset[name])
        if data.lag_spec and name != "train" and len(subset.indices):
            model = data.build_ensemble(topology, [network])
            horizon = compute_forecast_horizon(data, cache.splits)
            key = task.build_multi_step_metric_key(name).key
            metrics[key] = compute_rmse_at_horizon(data, model, subset.indices, horizon)
    metrics["best_epoch"] = outcome.best_epoch
    metrics["gradients"] = outcome.gradient_count
    metrics |= outcome.optimiser_statistics
    metrics["memory_bytes"] = config.algo.estimate_memory_bytes(topology, prepared.fold.train.row_count)
    metrics |= _prefix_keys(CROSSFIT, scores_by_subset["val"])
    if _has_ignored_outliers(cache):
        # One such row would outweigh all the others, and the ranking would depend on it alone.
        is_inlier = cache.get_fitted_mask(repeat, prepared.subsets["val"].indices)
        metrics |= _prefix_keys(INLIER, score_subset("val", is_inlier))
    return TrialResult(
        stop_reason=outcome.stop_reason,
        metrics=metrics,
        loss_curves=outcome.learning_curves,
        search_fitness=fit_result.search_fitness_curve,
        network=network,
        test_predictions=predictions["test"],
        validation_predictions=predictions["val"],
    )


def _prefix_keys(subset: str, scores: dict[str, float]) -> dict[str, float]:
    return {f"{subset}_{key}": value for key, value in scores.items()}


def _has_ignored_outliers(cache: PreprocessingCache) -> bool:
    """Return whether training ignores an outlying target in any test fold."""
    splits = cache.splits
    return any(
        cache.get_ignored_mask(splits.get_non_test_indices(repeats[0])).any()
        for repeats in splits.repeats_by_test_fold
    )


def predict_test_rows(
    data: PreprocessedData, config: TrialConfig, network: FittedNetwork, test_indices: IntArray
) -> FloatArray:
    """Recompute `TrialResult.test_predictions`, of which a stored result has only the mean over repeats."""
    topology = config.build_topology(len(data.encoding.features), data.encoding.output_count)
    model = data.build_ensemble(topology, [network])
    return model.predict_per_network(data.input_table[test_indices])[0]


def aggregate_trials(
    data: PreprocessedData, splits: SplitPlan, trials: Sequence[TrialResult]
) -> ConfigurationResult:
    """Combine a configuration's `trials`, one for each repeat from the first."""
    metrics = {key: np.array([trial.metrics[key] for trial in trials], float) for key in trials[0].metrics}
    scores = ConfigurationScores([trial.stop_reason for trial in trials], metrics)
    test_predictions = np.empty((len(splits.test_indices), data.encoding.output_count))
    with np.errstate(all="ignore"):
        for repeats in splits.repeats_by_test_fold:
            positions = np.searchsorted(splits.test_indices, splits.get_indices(repeats[0], "test"))
            trained_repeats = [repeat for repeat in repeats if repeat < len(trials)]
            members = [trials[repeat] for repeat in scores.select_ensemble_repeats(trained_repeats)]
            test_predictions[positions] = np.mean([trial.test_predictions for trial in members], axis=0)
    return ConfigurationResult(
        scores=scores,
        loss_curves=[trial.loss_curves for trial in trials],
        search_fitness=np.array([trial.search_fitness for trial in trials]),
        networks=[trial.network for trial in trials],
        test_predictions=test_predictions,
        validation_predictions=[trial.validation_predictions for trial in trials],
    )
