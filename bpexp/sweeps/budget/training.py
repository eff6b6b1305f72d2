"""Which trials may run before a sweep's deadline.

Configurations train in order. From the measured time of a configuration's first trials, finished or running,
the rest is projected, with the refits and promotions that it causes. One that would not fit is cancelled
whole, so all that have results have the same repeats, and no result depends on timing.

Until one has finished, a configuration may instead stop at fewer repeats, and the cheapest always gets the
minimum. The sweep then has that one configuration.
"""

import math
import threading
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from bpexp.common import deadline
from bpexp.data.splits import TEST, VAL, SplitPlan
from bpexp.storage.results import TrialResult
from bpexp.storage.sweep_directory import SweepDirectory
from bpexp.sweeps.budget.command import SweepDeadlines
from bpexp.sweeps.budget.cost_model import estimate_trial_seconds, sort_round_robin
from bpexp.sweeps.budget.follow_up import PromotionEstimator, RefitEstimator, estimate_best_epoch_seconds


@dataclass
class _ConfigurationState:
    pending_repeats: set[int]  # those without a result, which may be running
    repeat_limit: int  # the repeats from this one on are cancelled
    trial_seconds: list[float] = field(default_factory=list)
    best_epoch_seconds: float = 0.0  # in total
    start_times: dict[int, float] = field(default_factory=dict)  # of the running repeats

    def count_leading_repeats(self) -> int:
        """Return the number of repeats, from the first on, that have results. Some must be pending."""
        return min(self.pending_repeats)

    def project_trial_seconds(self, repeat_count: int) -> tuple[float, list[float]]:
        """Return the mean time of a trial, and the remaining time of each that `repeat_count` needs."""
        now = deadline.read_clock()
        elapsed = {repeat: now - start_time for repeat, start_time in self.start_times.items()}
        finished_seconds = sum(self.trial_seconds)
        mean_seconds = max(
            finished_seconds / (len(self.trial_seconds) or 1),
            (finished_seconds + sum(elapsed.values())) / (len(self.trial_seconds) + len(elapsed) or 1),
        )
        repeats = [repeat for repeat in self.pending_repeats if repeat < repeat_count]
        return mean_seconds, [max(mean_seconds - elapsed.get(repeat, 0.0), 0.0) for repeat in repeats]


class TrainingBudget:
    """Admits and cancels the trials of one sweep. Workers may call `is_trial_allowed` concurrently."""

    def __init__(self, directory: SweepDirectory, deadlines: SweepDeadlines) -> None:
        self._directory = directory
        self._deadlines = deadlines
        self._train_row_count = directory.splits.count_rows("train")
        self._lock = threading.RLock()
        self._is_limited = False  # in the current stage
        self._refits = RefitEstimator(directory.plan, directory.splits)
        self._promotions = PromotionEstimator(directory.plan)
        self._finished_indices: set[int] = set()  # in the first rung, if there is a pruner
        self._states: dict[int, _ConfigurationState] = {}
        self._costs: dict[int, float] = {}  # nominal, so only their order counts
        self._min_rejected_costs = defaultdict[str, float](lambda: math.inf)  # by algorithm
        self._cheapest_index = 0
        self._usable_index: int | None = None  # the first to have its minimum repeats
        self._repeat_count = self._min_repeat_count = 0
        self._worker_count = 1

    @property
    def has_finished_configuration(self) -> bool:
        return bool(self._finished_indices)

    @property
    def is_exhausted(self) -> bool:
        """Whether there is a model, and no time for any further trial."""
        with self._lock:
            return self._is_limited and bool(self._finished_indices) and not self._has_time_for(0.0, 0.0, 0.0)

    def start_stage(
        self, pending_repeats: Mapping[int, Sequence[int]], rung: int | None, worker_count: int
    ) -> list[int]:
        """Return the indices of `pending_repeats` in the order of training.

        A pruner's promotions are never cancelled, since their time was reserved in the first rung.
        """
        plan = self._directory.plan
        is_first_rung = rung == 0 or not plan.rungs
        self._is_limited = is_first_rung and math.isfinite(self._deadlines.refits.end_time)
        indices = list(pending_repeats)
        if not self._is_limited:
            return indices
        for index in set(self._directory.list_finished_indices(rung)) - self._finished_indices:
            metrics = self._directory.load_scores(index, rung).metrics
            preparation_seconds = len(metrics["seconds"]) * self._estimate_preparation_seconds(index)
            self._add_finished_configuration(
                index, preparation_seconds + estimate_best_epoch_seconds(metrics)
            )
        self._promotions.count_finished_promotions(self._directory)
        self._worker_count = worker_count
        self._usable_index = None
        self._repeat_count = self._min_repeat_count = plan.get_repeat_count(rung)
        if not plan.is_adaptive:
            self._min_repeat_count = count_min_repeats(self._directory.splits)
        self._states = {
            index: _ConfigurationState(set(repeats), self._repeat_count)
            for index, repeats in pending_repeats.items()
        }
        self._costs = {
            index: estimate_trial_seconds(plan.configurations[index], self._train_row_count)
            for index in indices
        }
        self._cheapest_index = min(indices, key=self._costs.__getitem__)
        return [indices[position] for position in sort_round_robin([plan.configurations[i] for i in indices])]

    def is_trial_allowed(self, index: int, repeat: int, *, is_running: bool = False) -> bool:
        """Return whether a trial may start or, if `is_running`, continue. A refusal is final.

        A trial is timed from its first call with `is_running`, which follows preprocessing and compilation.
        """
        if not self._is_limited:
            return True
        with self._lock:
            state = self._states[index]
            if is_running:
                state.start_times.setdefault(repeat, deadline.read_clock())
            if repeat >= state.repeat_limit:
                return False
            required_count = self._repeat_count
            if not self._finished_indices:
                required_count = max(repeat + 1, self._min_repeat_count)
                is_minimum = required_count == self._min_repeat_count
                if is_minimum and index == self._cheapest_index and self._usable_index is None:
                    return True
            if not self._is_superseded(index) and self._can_finish(state, required_count):
                return True
            can_shorten = not self._finished_indices and repeat >= self._min_repeat_count
            state.repeat_limit = repeat if can_shorten else 0
            if not can_shorten and (state.trial_seconds or state.start_times):
                algorithm = self._directory.plan.configurations[index].algorithm
                self._min_rejected_costs[algorithm] = min(
                    self._min_rejected_costs[algorithm], self._costs[index]
                )
            return False

    def record_trial(self, index: int, repeat: int, trial: TrialResult | None) -> None:
        """Record that a trial has ended: with the result `trial`, or with None by failure or cancellation."""
        if not self._is_limited:
            return
        with self._lock:
            state = self._states[index]
            state.start_times.pop(repeat, None)
            if trial is None:
                state.repeat_limit = min(state.repeat_limit, repeat)
                return
            state.pending_repeats.discard(repeat)
            preparation_seconds = self._estimate_preparation_seconds(index)
            state.trial_seconds.append(preparation_seconds + trial.metrics["seconds"])
            state.best_epoch_seconds += preparation_seconds + estimate_best_epoch_seconds(trial.metrics)
            self._promotions.add_trial(state.trial_seconds[-1])
            if not state.pending_repeats:
                seconds = state.best_epoch_seconds * self._repeat_count / len(state.trial_seconds)
                self._add_finished_configuration(index, seconds)
            elif self._usable_index is None and state.count_leading_repeats() >= self._min_repeat_count:
                self._usable_index = index

    def find_shortened_configuration(self, indices: Sequence[int]) -> tuple[int, int] | None:
        """If none has finished, return the first of `indices` that has enough repeats, and their number."""
        if self._finished_indices:
            return None
        counts = ((index, self._states[index].count_leading_repeats()) for index in indices)
        return next(((index, count) for index, count in counts if count >= self._min_repeat_count), None)

    def _estimate_preparation_seconds(self, index: int) -> float:
        """Return the time to encode and scale a trial's rows, which its metric `seconds` omits."""
        feature_count = self._directory.plan.configurations[index].layer_sizes[0]
        return self._deadlines.preparation_seconds_per_value * self._train_row_count * feature_count

    def _add_finished_configuration(self, index: int, best_epoch_seconds: float) -> None:
        self._finished_indices.add(index)
        self._refits.add_configuration(self._directory.plan, index, best_epoch_seconds)

    def _is_superseded(self, index: int) -> bool:
        """Return whether a cheaper configuration did not fit, or another has used up the time."""
        if not self._finished_indices and self._usable_index not in (None, index):
            assert self._usable_index is not None
            if self._states[self._usable_index].repeat_limit < self._repeat_count:
                return True
        state = self._states[index]
        algorithm = self._directory.plan.configurations[index].algorithm
        has_started = state.trial_seconds or state.start_times
        return not has_started and self._costs[index] > self._min_rejected_costs[algorithm]

    def _can_finish(self, state: _ConfigurationState, repeat_count: int) -> bool:
        mean_seconds, remaining = state.project_trial_seconds(repeat_count)
        duration = max(sum(remaining) / self._worker_count, *remaining, 0.0)
        finished_seconds = sum(state.trial_seconds)
        best_epoch_fraction = state.best_epoch_seconds / finished_seconds if finished_seconds else 1.0
        # Fewer repeats than workers leave some of them idle in a refit too.
        occupied_count = max(repeat_count, min(self._worker_count, self._repeat_count))
        return self._has_time_for(duration, mean_seconds, best_epoch_fraction * mean_seconds * occupied_count)

    def _has_time_for(self, duration: float, trial_seconds: float, best_epoch_seconds: float) -> bool:
        """Return whether one more configuration fits, with the later work for it and for all others."""
        plan = self._directory.plan
        configuration_count = len(self._finished_indices) + 1
        if plan.rungs:
            promoted_seconds = self._promotions.estimate_trial_seconds(trial_seconds)
            trial_count = self._promotions.count_remaining_trials(configuration_count)
            duration += promoted_seconds * trial_count / self._worker_count
            best_epoch_seconds = promoted_seconds * plan.repeat_count
        duration += self._refits.estimate_duration(self._worker_count, best_epoch_seconds)
        duration += configuration_count * self._deadlines.refit_seconds_per_configuration
        return duration < self._deadlines.refits.remaining_seconds


def count_min_repeats(splits: SplitPlan) -> int:
    """Return the fewest leading repeats that test and fit the same rows as all do, and so encode alike."""
    masks = (splits.assignments == TEST, splits.assignments <= VAL)
    return 1 + max(int(np.argmax(mask, axis=0).max()) for mask in masks)
