"""The training MSE at which each configuration stops, for charts of the loss curves."""

from bpexp.storage.sweep_directory import SweepDirectory

_TARGET_SCALE_KEYS = {"data.log", "data.difference"}


def compute_error_goals(directory: SweepDirectory) -> dict[int, float]:
    """Return the absolute error goals, by configuration index.

    A relative goal is converted with the target variance of the first repeat. It is omitted if the
    configurations differ in the scale of their targets.
    """
    settings_by_index = {
        index: configuration.config.train
        for index, configuration in enumerate(directory.plan.configurations)
        if configuration.has_goal
    }
    has_relative_goal = any(not train.goal for train in settings_by_index.values())
    has_common_scale = _TARGET_SCALE_KEYS.isdisjoint(directory.plan.axes)
    variance = _compute_target_variance(directory) if has_relative_goal and has_common_scale else 0.0
    goals = {
        index: train.goal or train.relative_goal * variance for index, train in settings_by_index.items()
    }
    return {index: goal for index, goal in goals.items() if goal}


def _compute_target_variance(directory: SweepDirectory) -> float:
    """Return the mean variance of the encoded targets over the training rows of the first repeat."""
    model = directory.load_model()
    indices = directory.splits.get_indices(0, "train")
    table = model.preprocessor.build_table(directory.dataset, indices)
    targets = model.components[0].encoding.encode_targets(table, directory.dataset.y[indices])
    return float(targets.var(axis=0).mean())
