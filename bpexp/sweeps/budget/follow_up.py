"""The training time that finished trials commit a sweep to: refits, and a pruner's promotions."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from bpexp.data.splits import SplitPlan
from bpexp.storage.search_plan import list_rung_sizes
from bpexp.storage.sweep_directory import SweepDirectory
from bpexp.storage.sweep_plan import SweepPlan


def estimate_best_epoch_seconds(metrics: Mapping[str, Any]) -> float:
    """Return the total time that the trials with `metrics` took to their best epochs, where a refit stops."""
    return float(np.sum(metrics["seconds"] * (metrics["best_epoch"] + 1) / (metrics["epochs"] + 1)))


class RefitEstimator:
    """Estimates the duration of the refits in `finalise_sweep`, as if the slowest configuration won."""

    def __init__(self, plan: SweepPlan, splits: SplitPlan) -> None:
        self._is_blend = plan.blend
        self._refits_candidates = plan.should_refit
        self._is_one_trial_per_candidate = plan.has_tuned_candidates and not plan.blend
        self._final_refit_count = int(plan.should_refit or plan.should_refit_after_test)
        self._known_group_training_count = bool(plan.near_duplicate_columns) * (1 + plan.should_refit)
        train_row_count = splits.count_rows("train")
        self._final_row_ratio = splits.used_row_count / train_row_count
        self._fold_row_ratio = 1 + splits.count_rows("val") / train_row_count
        self._repeat_count = plan.repeat_count
        self._repeats_per_fold = len(splits.repeats_by_test_fold[0])
        self._seconds_by_candidate: dict[Hashable, float] = {}
        self._total_seconds = 0.0
        self._max_seconds = 0.0

    def add_configuration(self, plan: SweepPlan, index: int, seconds: float) -> None:
        """Include a finished configuration, whose `estimate_best_epoch_seconds` is `seconds`."""
        candidate: Hashable = index
        if self._is_one_trial_per_candidate:
            candidate = repr(plan.configurations[index].candidate_settings)
        previous_seconds = self._seconds_by_candidate.get(candidate, 0.0)
        self._seconds_by_candidate[candidate] = max(seconds, previous_seconds)
        self._total_seconds += max(seconds - previous_seconds, 0.0)
        self._max_seconds = max(self._max_seconds, seconds)

    def estimate_duration(self, worker_count: int, added_seconds: float) -> float:
        """Return the wall-clock time, with one more configuration of `added_seconds`."""
        total_seconds = self._total_seconds + added_seconds
        max_seconds = max(self._max_seconds, added_seconds)
        model_seconds = total_seconds if self._is_blend else max_seconds
        full_seconds = (
            self._final_refit_count * model_seconds + self._known_group_training_count * max_seconds
        )
        duration = self._final_row_ratio * full_seconds / min(worker_count, self._repeat_count)
        if self._refits_candidates:  # the model is tested fold by fold, and then the other candidates
            duration += self._fold_row_ratio * model_seconds / min(worker_count, self._repeats_per_fold)
            duration += self._fold_row_ratio * (total_seconds - model_seconds) / worker_count
        return duration


class PromotionEstimator:
    """Estimates the work that a pruner has yet to do for the configurations in its first rung.

    Work is counted in full trials. Promoted configurations are often the slow ones, so a trial's time is
    estimated by the mean in which each time is its own weight.
    """

    def __init__(self, plan: SweepPlan) -> None:
        self._rungs = plan.rungs
        self._group_count = len(plan.list_search_groups())
        stage_work = [rung.repeat_count * rung.epoch_fraction for rung in plan.rungs] + [plan.repeat_count]
        # A trial that reached a rung's epoch limit is trained again from its start.
        self._work_per_promotion = [
            work - (rung.repeat_count if rung.epoch_fraction == 1 else 0)
            for rung, work in zip(plan.rungs, stage_work[1:], strict=True)
        ]
        self._finished_work = 0.0
        self._seconds_sum = 0.0
        self._squared_seconds_sum = 0.0

    def count_finished_promotions(self, directory: SweepDirectory) -> None:
        later_rungs = [*range(1, len(self._rungs)), None]
        self._finished_work = sum(
            work * len(directory.list_finished_indices(rung))
            for rung, work in zip(later_rungs, self._work_per_promotion, strict=False)
        )

    def add_trial(self, seconds: float) -> None:
        """Include the time of a trial in the first rung."""
        self._seconds_sum += seconds
        self._squared_seconds_sum += seconds**2

    def estimate_trial_seconds(self, running_seconds: float) -> float:
        """Return the time of a promoted trial, given that one in the first rung takes `running_seconds`."""
        seconds_sum = self._seconds_sum + running_seconds
        if not seconds_sum:
            return 0.0
        return (self._squared_seconds_sum + running_seconds**2) / seconds_sum / self._rungs[0].epoch_fraction

    def count_remaining_trials(self, configuration_count: int) -> float:
        """Return the remaining work if the first rung ends with `configuration_count` configurations."""
        sizes = list_rung_sizes(self._rungs, -(-configuration_count // self._group_count))
        work = sum(size * work for size, work in zip(sizes[1:], self._work_per_promotion, strict=True))
        return max(min(self._group_count, configuration_count) * work - self._finished_work, 0.0)
