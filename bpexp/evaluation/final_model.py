"""Building the ensemble that a leaderboard selects: stacking, refitting and calibration."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from bpexp.common.arrays import IntArray
from bpexp.config.trial_config import TrialConfig
from bpexp.data.dataset import Dataset
from bpexp.data.splits import SplitPlan
from bpexp.models.calibration import fit_calibration
from bpexp.models.ensemble import Ensemble, FittedNetwork
from bpexp.models.network_calibration import build_network_calibration
from bpexp.models.tasks import ClassificationTask
from bpexp.selection.leaderboard import Leaderboard, rank_ensemble_repeats
from bpexp.selection.out_of_fold import compute_out_of_fold_predictions
from bpexp.selection.stacking import compute_stacking_weights
from bpexp.selection.sweep_results import SweepResults
from bpexp.storage.sweep_plan import SweepPlan

# (configuration, epoch count by repeat, training row indices, stored networks by repeat) -> the retrained
# network of each repeat that has an epoch count
RefitFunction = Callable[
    [TrialConfig, Mapping[int, int], IntArray, Sequence[FittedNetwork]], tuple[FittedNetwork, ...]
]


def build_final_model(results: SweepResults, leaderboard: Leaderboard, refit: RefitFunction) -> Ensemble:
    """Return the model that the sweep saves.

    Under `plan.should_refit_after_test` it has learnt the test rows, so it must not be scored on them.
    """
    if not results.plan.should_refit_after_test:
        return build_model_for_testing(results, leaderboard, refit)
    refit_indices = get_final_train_indices(results.plan, results.splits, results.dataset)
    preprocessing = results.plan.configurations[leaderboard.selected_index].config.preprocessing
    data = results.preprocessing_cache.get_refit_data(preprocessing, refit_indices)
    column_min, column_max = replace(data, non_test_indices=refit_indices).input_bounds
    model = _build_calibrated_ensemble(results, leaderboard, refit, refit_indices)
    return replace(model, column_min=column_min, column_max=column_max)


def get_final_train_indices(plan: SweepPlan, splits: SplitPlan, dataset: Dataset) -> IntArray:
    """Return the rows that the final model learns from. They never include those of a test file."""
    if not plan.should_refit_after_test:
        return splits.non_test_indices
    used_indices = np.union1d(splits.non_test_indices, splits.test_indices)
    return used_indices[used_indices < dataset.splittable_row_count]


def build_model_for_testing(
    results: SweepResults, leaderboard: Leaderboard, refit: RefitFunction
) -> Ensemble:
    """Return the selected model, from the training and validation rows of the leaderboard's repeats alone.

    Whatever is fitted or chosen after training belongs here, so that the test evaluation covers it too.
    """
    refit_indices = None
    if results.plan.should_refit:
        by_repeat = [results.splits.get_non_test_indices(repeat) for repeat in leaderboard.repeat_indices]
        refit_indices = np.unique(np.concatenate(by_repeat))
    return _build_calibrated_ensemble(results, leaderboard, refit, refit_indices)


def load_stored_ensemble(results: SweepResults, leaderboard: Leaderboard) -> Ensemble:
    """Return the selected model from before any refit. For a time series, it is the one that was tested."""
    return _build_calibrated_ensemble(results, leaderboard, refit=None, refit_indices=None)


def build_repeat_model(results: SweepResults, index: int, repeat: int) -> Ensemble:
    """Return the network of one `repeat` of configuration `index`, as it was scored."""
    model = results.load_ensemble(index, [repeat])
    if not isinstance(results.task, ClassificationTask):
        return model
    config = results.plan.configurations[index].config
    calibration = build_network_calibration(results.get_preprocessed_data(index), config)
    return replace(model, calibration=calibration, decision_rule=results.task.decision_rule)


def calibrate_ensemble(
    results: SweepResults, model: Ensemble, repeats_by_configuration: Mapping[int, Sequence[int]]
) -> Ensemble:
    """Return a classifier with its probability calibration and decision rule; a regressor unchanged.

    `repeats_by_configuration` has an entry for each of `model.components`, in the same order.
    """
    if not isinstance(results.task, ClassificationTask):
        return model
    weights = [component.weight for component in model.components]
    by_component = [
        compute_out_of_fold_predictions(results, index, repeats)
        for index, repeats in repeats_by_configuration.items()
    ]
    predictions = np.tensordot(weights, by_component, 1)
    is_balanced = [results.plan.configurations[index].is_balanced for index in repeats_by_configuration]
    balanced_fraction = float(np.dot(weights, is_balanced))
    y_true = model.to_y_true(results.dataset.y)
    class_counts = y_true[results.splits.non_test_indices].sum(axis=0)
    calibration = fit_calibration(predictions, y_true, class_counts, balanced_fraction)
    return replace(model, calibration=calibration, decision_rule=results.task.decision_rule)


def _build_calibrated_ensemble(
    results: SweepResults,
    leaderboard: Leaderboard,
    refit: RefitFunction | None,
    refit_indices: IntArray | None,
) -> Ensemble:
    """Blend the stored networks, or with `refit_indices` the networks refitted on those rows."""
    weights = compute_stacking_weights(results, leaderboard)
    repeats_by_configuration = {
        index: rank_ensemble_repeats(results, leaderboard, index) for index in weights
    }
    ensembles = [
        results.load_ensemble(index, repeats)
        if refit is None or refit_indices is None
        else _refit_ensemble(results, leaderboard, refit, refit_indices, index, repeats)
        for index, repeats in repeats_by_configuration.items()
    ]
    other_components = [
        replace(ensemble.components[0], weight=weight)
        for ensemble, weight in zip(ensembles, weights.values(), strict=True)
    ][1:]
    return calibrate_ensemble(results, ensembles[0].blend_with(other_components), repeats_by_configuration)


def _refit_ensemble(
    results: SweepResults,
    leaderboard: Leaderboard,
    refit: RefitFunction,
    refit_indices: IntArray,
    index: int,
    repeats: Sequence[int],
) -> Ensemble:
    """Return the networks of configuration `index`, each refitted for as many epochs as were best for it."""
    config = results.plan.configurations[index].config
    if results.dataset.schema.is_time_series:  # the components of a blend must keep equal transforms
        selected = results.plan.configurations[leaderboard.selected_index].config.preprocessing
        preprocessing = replace(config.preprocessing, difference=selected.difference, log=selected.log)
        config = replace(config, preprocessing=preprocessing)
    best_epochs = results.get_metric_values(index, "best_epoch", repeats)
    epochs_by_repeat = dict(zip(repeats, map(int, best_epochs), strict=True))
    networks = refit(config, epochs_by_repeat, refit_indices, results.load_result(index).networks)
    data = results.preprocessing_cache.get_refit_data(config.preprocessing, refit_indices)
    topology = config.build_topology(len(data.encoding.features), data.encoding.output_count)
    return data.fit_target_bounds(refit_indices).build_ensemble(topology, networks)
