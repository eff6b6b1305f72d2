"""The second planning stage: unresolved settings + data -> `AutoChoices`.

A probe run is a trial whose result is used only for a choice, and is not recorded. Planning trains nowhere
else. The decision rules are in bpexp/config/auto.py.
"""

import math
import threading
from collections.abc import Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass, replace
from itertools import batched

import joblib
import numpy as np

from bpexp.common.deadline import NO_DEADLINE, Deadline, DeadlineExceededError
from bpexp.common.progress import iter_with_progress
from bpexp.common.settings import ConfigTree, load_defaults
from bpexp.config.auto import (
    FROM_DATA,
    AlgorithmPreset,
    AutoChoices,
    NormChoice,
    choose_algorithm_by_size,
    choose_algorithm_preset,
    choose_norm,
    choose_series_norm,
)
from bpexp.config.config_tree import override_settings
from bpexp.config.data_traits import DataTraits
from bpexp.config.resolver import resolve_probe_config
from bpexp.config.thresholds import LARGE_DATASET_MIN_ROWS, MAX_PROBE_RUNS
from bpexp.config.trial_config import TrialConfig
from bpexp.i18n import translate
from bpexp.metrics.definitions import MSE, NRMSE, MetricKey
from bpexp.models.capacity import validate_trial_memory
from bpexp.models.preprocessing_cache import PreprocessingCache
from bpexp.nn.topology import Topology
from bpexp.optimizers.catalogue import ALGORITHMS
from bpexp.optimizers.precompile import precompile_kernels
from bpexp.storage.results import INLIER, TrialResult
from bpexp.sweeps.execution.trial_runner import TrialRunner
from bpexp.sweeps.planning import thresholds


@dataclass(frozen=True)
class _ProbeRunner:
    runner: TrialRunner
    traits: DataTraits
    job_count: int | None
    can_train: bool
    deadline: Deadline = NO_DEADLINE

    def build_topology(self, settings: ConfigTree, choices: AutoChoices) -> Topology:
        """Return the topology for unresolved `settings`. It does not depend on the algorithm."""
        config = resolve_probe_config(_replace_algorithm(settings, "scg"), self.traits, choices)
        encoding = self.runner.cache.get_preprocessed_data(config.preprocessing).encoding
        return config.build_topology(len(encoding.features), encoding.output_count)

    def run_trials(self, configs: Sequence[TrialConfig], max_run_count: int) -> list[list[TrialResult]]:
        """Train the first repeats of each of `configs`, at most `max_run_count`, in parallel."""
        self.deadline.raise_if_exceeded()
        precompile_kernels([(config.algo.name, config.train.dtype) for config in configs], self.job_count)
        run_count = min(max_run_count, len(self.runner.cache.splits.assignments))
        cancelled = threading.Event()

        def check_cancelled() -> None:
            self.deadline.raise_if_exceeded()
            if cancelled.is_set():
                raise CancelledError

        parallel = joblib.Parallel(self.job_count or -1, backend="threading", return_as="generator")
        trials = parallel(
            joblib.delayed(self.runner.run_trial)(config, repeat, check_cancelled)
            for config in configs
            for repeat in range(run_count)
        )
        algorithms = ", ".join(config.algo.name for config in configs)
        activity = translate("Probe runs of {algorithm}", algorithm=algorithms)
        try:
            trials = iter_with_progress(trials, activity, len(configs) * run_count)
            return [list(batch) for batch in batched(trials, run_count, strict=True)]
        finally:
            cancelled.set()


def _get_validation_error(trial: TrialResult) -> float:
    """Return the cross-fitted validation error of `trial`, without the outliers that training ignores."""
    subset = INLIER if MetricKey(MSE, INLIER).key in trial.metrics else "val"
    return trial.metrics.get(MetricKey(NRMSE, subset).key, trial.metrics[MetricKey(MSE, subset).key] ** 0.5)


def determine_auto_choices(
    unresolved_configs: Sequence[ConfigTree],
    traits: DataTraits,
    runner: TrialRunner,
    job_count: int | None,
    *,
    can_train: bool = True,
    deadline: Deadline = NO_DEADLINE,
) -> AutoChoices:
    """Make each choice that any of `unresolved_configs` needs. `job_count` limits the parallel work.

    Without `can_train`, a choice that needs probe runs is only a guess. So is the algorithm, if its probe
    runs outlast `deadline`.
    """
    probe_runner = _ProbeRunner(runner, traits, job_count, can_train)
    algorithms = {settings["algo"]["name"] for settings in unresolved_configs}
    choices = AutoChoices(has_plugin_algorithm=not algorithms.isdisjoint(ALGORITHMS.plugins))

    if not traits.is_image_data and any(
        settings["norm"]["name"] == "auto" for settings in unresolved_configs
    ):
        choices = replace(choices, norm=_choose_data_norm(runner.cache, traits.is_time_series))

    # The first such configuration sets the goal for all, so that their times to reach it are comparable.
    for settings in unresolved_configs:
        if settings["train"]["relative_goal"] == FROM_DATA and not settings["train"]["goal"]:
            choices = replace(choices, relative_goal=_estimate_relative_goal(settings, choices, probe_runner))
            break

    auto_configs = [settings for settings in unresolved_configs if settings["algo"]["name"] == "auto"]
    if auto_configs:
        try:
            preset = _probe_algorithms(auto_configs, choices, replace(probe_runner, deadline=deadline))
        except DeadlineExceededError:
            preset = _probe_algorithms(auto_configs, choices, replace(probe_runner, can_train=False))
            preset = replace(preset, evidence=translate("The budget had no time for probe runs."))
        choices = replace(choices, algorithm_preset=preset)
    return choices


def _choose_data_norm(cache: PreprocessingCache, is_time_series: bool) -> NormChoice:
    """Choose the scaling from the non-test rows of the inputs, which include a series' targets."""
    dataset = cache.dataset
    x = dataset.x[cache.splits.non_test_indices]
    if is_time_series:
        return choose_series_norm(np.hstack([dataset.y[cache.splits.non_test_indices], x]))
    return choose_norm(x)


def _estimate_relative_goal(settings: ConfigTree, choices: AutoChoices, probe_runner: _ProbeRunner) -> float:
    """Return a training MSE slightly above that at the validation minimum, over the targets' variance."""
    if not probe_runner.can_train:
        return thresholds.MIN_RELATIVE_GOAL
    runner = probe_runner.runner
    traits = probe_runner.traits
    settings = override_settings(settings, thresholds.GOAL_PROBE_SETTINGS)
    topology = probe_runner.build_topology(settings, choices)
    algorithm = choose_algorithm_by_size([topology], traits)
    config = resolve_probe_config(_replace_algorithm(settings, algorithm), traits, choices)
    validate_trial_memory(config, topology, traits.train_row_count)

    data = runner.cache.get_preprocessed_data(config.preprocessing)
    relative_errors = []
    for repeat, trial in enumerate(probe_runner.run_trials([config], MAX_PROBE_RUNS)[0]):
        indices = runner.cache.splits.get_indices(repeat, "train")
        _, targets = data.encode_rows(indices[runner.cache.get_fitted_mask(repeat, indices)])
        train_mse = trial.loss_curves[int(trial.metrics["best_epoch"]), 0]
        relative_errors.append(train_mse / (targets.var(axis=0).mean() or 1.0))
    goal = np.fmax(thresholds.GOAL_SLACK_FACTOR * np.median(relative_errors), thresholds.MIN_RELATIVE_GOAL)
    return float(f"{goal:.2g}")


def _probe_algorithms(
    unresolved_configs: Sequence[ConfigTree], choices: AutoChoices, probe_runner: _ProbeRunner
) -> AlgorithmPreset:
    """Choose the preset for `unresolved_configs`, with probe runs of one representative configuration."""
    traits = probe_runner.traits
    splits = probe_runner.runner.cache.splits
    topologies = [probe_runner.build_topology(settings, choices) for settings in unresolved_configs]
    if traits.train_row_count >= LARGE_DATASET_MIN_ROWS:
        # Many rows favour a large network, and a small one is not representative of those.
        weight_counts = [topology.weight_count for topology in topologies]
        probe_settings = unresolved_configs[weight_counts.index(max(weight_counts))]
    else:
        probe_settings = unresolved_configs[len(unresolved_configs) // 2]

    def estimate_validation_errors(presets: Sequence[AlgorithmPreset], max_run_count: int) -> list[float]:
        if not probe_runner.can_train:
            return [1.0] * len(presets)  # a tie
        configs = [
            resolve_probe_config(probe_settings, traits, replace(choices, algorithm_preset=preset))
            for preset in presets
        ]
        sufficient_run_count = math.ceil(
            thresholds.SUFFICIENT_PROBE_VALIDATION_ROWS / splits.count_rows("val")
        )
        return [
            float(np.mean([_get_validation_error(trial) for trial in trials]))
            for trials in probe_runner.run_trials(configs, min(max_run_count, sufficient_run_count))
        ]

    return choose_algorithm_preset(
        unresolved_configs,
        topologies,
        schema=probe_runner.runner.cache.dataset.schema,
        splits=splits,
        traits=traits,
        estimate_errors=estimate_validation_errors,
    )


def _replace_algorithm(settings: ConfigTree, algorithm: str) -> ConfigTree:
    return settings | {"algo": load_defaults(f"algo/{algorithm}")}
