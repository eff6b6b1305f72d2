"""Stored trials that need no training: those of an earlier rung, or of the sweep that is extended."""

import json
from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from bpexp.i18n import Message, pluralise, translate
from bpexp.models.preprocessing_cache import PreprocessingCache
from bpexp.selection.sweep_results import resolve_decision_balance
from bpexp.storage.results import TrialResult
from bpexp.storage.sweep_directory import SweepDirectory
from bpexp.storage.sweep_plan import PlannedConfiguration
from bpexp.sweeps.execution.trial_scoring import predict_test_rows


@dataclass(frozen=True)
class StoredResult:
    """The address of one result file."""

    directory: SweepDirectory
    index: int  # of the configuration, in that directory's plan
    rung: int | None


def find_stored_trials(
    directory: SweepDirectory, index: int, rung: int | None, reusable_trials: ReusableTrials | None
) -> dict[int, StoredResult]:
    """Return, for the repeats that configuration `index` needs in `rung`, the files that hold them."""
    plan = directory.plan
    repeats = range(plan.get_repeat_count(rung))
    sources: list[tuple[SweepDirectory, int, Container[int]]] = [(directory, index, repeats)]
    if reusable_trials:
        sources += reusable_trials.find_sources(plan.configurations[index])
    epoch_limit = plan.compute_epoch_limit(index, rung)
    stored_results = {}
    for source, source_index, equal_repeats in sources:
        for source_rung in (*range(len(source.plan.rungs)), None):
            if not source.get_result_path(source_index, source_rung).is_file():
                continue
            source_limit = source.plan.compute_epoch_limit(source_index, source_rung)
            epoch_counts = source.load_scores(source_index, source_rung).metrics["epochs"]
            for repeat, epoch_count in zip(repeats, epoch_counts, strict=False):
                # A limit that a training does not reach has no effect on it. The stop reason cannot tell:
                # a training that reaches its limit with a risen loss has the reason "diverged".
                is_equal = source_limit == epoch_limit or epoch_count < min(source_limit, epoch_limit)
                if is_equal and repeat in equal_repeats:
                    stored_results[repeat] = StoredResult(source, source_index, source_rung)
    return stored_results


def load_stored_trials(
    stored_results: Mapping[int, StoredResult], configuration: PlannedConfiguration, cache: PreprocessingCache
) -> dict[int, TrialResult]:
    """Return the trials of `configuration` that `find_stored_trials` has found, by repeat."""
    config = configuration.config
    results = {
        stored: stored.directory.load_result(stored.index, stored.rung)
        for stored in set(stored_results.values())
    }
    trials = {}
    for repeat, stored in stored_results.items():
        result = results[stored]
        data = cache.get_fold_data(config.preprocessing, [repeat])
        network = result.networks[repeat]
        test_indices = cache.splits.get_indices(repeat, "test")
        trials[repeat] = TrialResult(
            stop_reason=result.scores.stop_reasons[repeat],
            metrics={key: float(values[repeat]) for key, values in result.scores.metrics.items()},
            loss_curves=result.loss_curves[repeat],
            search_fitness=result.search_fitness[repeat],
            network=network,
            test_predictions=predict_test_rows(data, config, network, test_indices),
            validation_predictions=result.validation_predictions[repeat],
        )
    return trials


class ReusableTrials:
    """A trial is reusable if its settings, its rows, its seed and the code that trained it are unchanged."""

    def __init__(self, original: SweepDirectory, extended: SweepDirectory) -> None:
        self._original = original
        self._plan = extended.plan
        self._original_index_by_key = {
            _build_settings_key(original.plan.configurations[index]): index
            for index in original.find_last_rungs()
        }
        self._has_same_code = (
            original.plan.environment["bpexp"] == extended.plan.environment["bpexp"]
            and original.plan.metric_plugins == extended.plan.metric_plugins
            and resolve_decision_balance(original.plan) == resolve_decision_balance(extended.plan)
        )
        self._repeats = _find_unchanged_repeats(original, extended) if self._has_same_code else []
        kept_indices = {
            index
            for index, configuration in enumerate(self._plan.configurations)
            if self.find_sources(configuration)
        }
        self._kept_count = len(kept_indices) + sum(
            max(len(study.enqueued_points) - len(indices), 0)
            for study, indices in self._plan.list_search_groups()
            if study
        )
        reused_count = len(kept_indices.difference(extended.list_finished_indices())) * len(self._repeats)
        self.pending_trial_count = self._plan.training_count - extended.count_stored_trainings()
        if not self._plan.is_adaptive:
            self.pending_trial_count -= reused_count

    def find_sources(
        self, configuration: PlannedConfiguration
    ) -> list[tuple[SweepDirectory, int, list[int]]]:
        """Return the original, its index of `configuration` and the reusable repeats; none if it is new."""
        index = self._original_index_by_key.get(_build_settings_key(configuration))
        return [] if index is None else [(self._original, index, self._repeats)]

    def describe_reuse(self) -> Iterator[Message]:
        """Yield sentences on how many trials are reused, and on why any others are not."""
        if self._plan.is_adaptive:  # which trainings it needs is not known in advance
            yield translate("The search reuses the trainings of {sweep}.", sweep=self._original.name)
        else:
            yield pluralise(
                "Keeping {count:,} training of {sweep}, with {pending_count:,} to train.",
                "Keeping {count:,} trainings of {sweep}, with {pending_count:,} to train.",
                self._kept_count * len(self._repeats),
                sweep=self._original.name,
                pending_count=self.pending_trial_count,
            )
        if not self._has_same_code:
            yield translate(
                "It was made by another version of bpexp, or with other metrics, so all are trained again."
            )
            return
        original_repeat_count = self._original.plan.repeat_count
        if len(self._repeats) < original_repeat_count:
            yield translate(
                "A sweep of {repeat_count} repeats splits the rows differently (split={split}), so "
                "{changed_count} of the {original_count} old repeats are trained again.",
                repeat_count=self._plan.repeat_count,
                split=self._plan.split.name,
                changed_count=original_repeat_count - len(self._repeats),
                original_count=original_repeat_count,
            )
        changed_count = len(self._original_index_by_key) - self._kept_count
        if changed_count > 0:
            yield pluralise(
                "The extended sweep resolves some settings differently (such as algo=auto or a budget), so "
                "{count:,} old configuration cannot be kept, and the new ones are trained again.",
                "The extended sweep resolves some settings differently (such as algo=auto or a budget), so "
                "{count:,} old configurations cannot be kept, and the new ones are trained again.",
                changed_count,
            )


def _find_unchanged_repeats(original: SweepDirectory, extended: SweepDirectory) -> list[int]:
    """Return the repeats that have the same seed, targets and rows in both sweeps."""
    has_same_data = (
        original.plan.seed == extended.plan.seed
        and np.array_equal(original.splits.non_test_indices, extended.splits.non_test_indices)
        and np.array_equal(original.dataset.y, extended.dataset.y, equal_nan=True)
    )
    if not has_same_data:
        return []
    return [
        repeat
        for repeat in range(min(original.plan.repeat_count, extended.plan.repeat_count))
        if np.array_equal(original.splits.assignments[repeat], extended.splits.assignments[repeat])
    ]


def _build_settings_key(configuration: PlannedConfiguration) -> str:
    """Return the resolved settings as canonical JSON, in which 1 and 1.0 are equal."""
    sections = json.loads(json.dumps(configuration.config.to_sections()), parse_int=float)
    return json.dumps(sections, sort_keys=True)
