"""What configurations are ranked by: a validation score, or the time to reach a target training error."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

from bpexp.common.arrays import BoolArray, FloatArray
from bpexp.data.splits import SplitPlan
from bpexp.metrics.definitions import MSE, MetricKey
from bpexp.models.network_calibration import calibrate_network_outputs
from bpexp.selection.statistics import Estimate, PairedTest, build_jackknife_masks
from bpexp.selection.sweep_results import SweepResults, has_metric
from bpexp.selection.thresholds import (
    LOSS_DECIMALS,
    MAX_LOSS,
    MAX_RELATIVE_TOLERANCE,
    MIN_CONVERGED_FRACTION,
    MIN_FRACTION_STD_ROWS,
    MIN_LOG_COST_STD,
    TOLERANCE_STANDARD_ERRORS,
    UNCONVERGED_COST_FACTOR,
)
from bpexp.storage.results import RANKING_SUBSETS

SortKey = tuple[float, ...]  # lower is better; the last element only breaks ties

_NEVER_CONVERGED_TIER = 2  # after 0 (usually converges) and 1 (sometimes converges)


class SelectionPolicy(ABC):
    """The rules by which `build_leaderboard` ranks, tests and selects configurations."""

    losses_are_scores: ClassVar[bool]  # whether a difference in loss is one in the ranking metric

    @property
    @abstractmethod
    def criterion(self) -> str:
        """The value of `criterion` in summary.json."""

    @abstractmethod
    def compute_losses(self, results: SweepResults, index: int, repeats: Sequence[int]) -> FloatArray:
        """Return the losses of configuration `index`, in the layout that `PairedTest` takes."""

    def compute_repeat_losses(self, results: SweepResults, index: int, repeats: Sequence[int]) -> FloatArray:
        """Return the first row of `compute_losses`, for which the stored scores suffice."""
        return np.asarray(self.compute_losses(results, index, repeats)[0])

    @abstractmethod
    def build_paired_test(self, splits: SplitPlan, all_losses: Iterable[FloatArray]) -> PairedTest:
        """Return the significance test that suits `all_losses`, those of every configuration."""

    @abstractmethod
    def compute_sort_key(
        self, results: SweepResults, index: int, repeats: Sequence[int], losses: FloatArray
    ) -> SortKey:
        """Return the key that ranks configuration `index`. `losses` may include a selection bias."""

    @abstractmethod
    def can_tie_with_leader(
        self, results: SweepResults, index: int, leader_index: int, repeats: Sequence[int]
    ) -> bool:
        """Return whether configuration `index` enters the significance test against the leader."""

    @abstractmethod
    def is_within_tolerance(self, difference: Estimate, best_losses: FloatArray) -> bool:
        """Return whether `difference` from the best is so small that fewer weights should decide."""


@dataclass(frozen=True)
class ValidationScorePolicy(SelectionPolicy):
    """Ranks by the mean validation `score`, and prefers fewer weights within a tolerance."""

    score: MetricKey
    losses_are_scores = True

    @classmethod
    def from_results(cls, results: SweepResults) -> ValidationScorePolicy:
        """Use the ranking metric on the first of `RANKING_SUBSETS` that every result has."""
        scores = [MetricKey(results.ranking_metric, subset) for subset in RANKING_SUBSETS]
        return cls(next((score for score in scores if has_metric(results.scores, score)), scores[-1]))

    @property
    def criterion(self) -> str:
        return self.score.key

    def compute_losses(self, results: SweepResults, index: int, repeats: Sequence[int]) -> FloatArray:
        losses = [self.compute_repeat_losses(results, index, repeats)]
        if results.splits.is_ordered:  # the repeats share their rows, so they hide the rows' sampling error
            losses += map(self._convert_to_losses, self._compute_jackknife_scores(results, index, repeats))
        return np.array(losses)

    def compute_repeat_losses(self, results: SweepResults, index: int, repeats: Sequence[int]) -> FloatArray:
        return self._convert_to_losses(results.get_metric_values(index, self.score.key, repeats))

    def _convert_to_losses(self, scores: FloatArray) -> FloatArray:
        return np.fmin(self.score.metric.to_loss(scores), MAX_LOSS)

    def build_paired_test(self, splits: SplitPlan, all_losses: Iterable[FloatArray]) -> PairedTest:
        validation_count = splits.count_rows("val")
        ratio = validation_count / splits.count_rows("train")
        if self.score.metric.is_fraction:
            return PairedTest(ratio, min_std=MIN_FRACTION_STD_ROWS / validation_count)
        return PairedTest(ratio, use_log_ratios=all((losses >= 0).all() for losses in all_losses))

    def compute_sort_key(
        self, results: SweepResults, index: int, repeats: Sequence[int], losses: FloatArray
    ) -> SortKey:
        return (
            has_only_diverged_repeats(results, index, repeats),
            losses[0].mean().round(LOSS_DECIMALS),
            _compute_mean_mse(results, index, repeats, "val"),
        )

    def can_tie_with_leader(
        self, results: SweepResults, index: int, leader_index: int, repeats: Sequence[int]
    ) -> bool:
        return not has_only_diverged_repeats(results, index, repeats)

    def is_within_tolerance(self, difference: Estimate, best_losses: FloatArray) -> bool:
        scale = 1.0 if self.score.metric.is_fraction else abs(best_losses[0].mean())
        standard_error = difference.standard_error if difference.degrees_of_freedom > 0 else 0.0
        noise_tolerance = TOLERANCE_STANDARD_ERRORS * standard_error
        return difference.value <= min(noise_tolerance, MAX_RELATIVE_TOLERANCE * scale)

    def _compute_jackknife_scores(
        self, results: SweepResults, index: int, repeats: Sequence[int]
    ) -> list[FloatArray]:
        """Return the score of each repeat, with each block of the validation rows left out in turn."""
        data = results.get_preprocessed_data(index)
        indices = results.splits.get_indices(0, "val")
        is_fitted = results.preprocessing_cache.get_fitted_mask(0, indices)
        indices = indices[is_fitted]
        y_true = data.get_y_true(indices)
        config = results.plan.configurations[index].config
        by_repeat = [
            calibrate_network_outputs(
                data, config, results.load_validation_predictions(index, repeat)[is_fitted]
            )
            for repeat in repeats
        ]
        metric = self.score.metric
        return [
            np.array([results.task.compute_score(metric, y_true[mask], y_pred[mask]) for y_pred in by_repeat])
            for mask in build_jackknife_masks(results.splits.assign_blocks(indices))
        ]


@dataclass(frozen=True)
class TimeToTargetPolicy(SelectionPolicy):
    """Ranks by the tightest error goal, then the convergence rate, the weight count and the median cost.

    Configurations that never reach their goal come last, ranked by their training error.
    """

    cost_key: Literal["epochs", "gradients"]  # the column of trials.csv that measures the time
    losses_are_scores = False

    @classmethod
    def from_results(cls, results: SweepResults) -> TimeToTargetPolicy:
        return cls("gradients" if results.plan.uses_evaluation_cost else "epochs")

    @property
    def criterion(self) -> str:
        return "goal"

    def compute_losses(self, results: SweepResults, index: int, repeats: Sequence[int]) -> FloatArray:
        costs = results.get_metric_values(index, self.cost_key, repeats)
        epochs = results.get_metric_values(index, "epochs", repeats)
        cost_per_epoch = np.maximum(costs / np.maximum(epochs, 1), 1)
        epoch_limit = results.plan.configurations[index].config.train.epochs
        penalties = UNCONVERGED_COST_FACTOR * epoch_limit * cost_per_epoch
        return np.log1p(np.where(get_converged_mask(results, index, repeats), costs, penalties))[None]

    def build_paired_test(self, splits: SplitPlan, all_losses: Iterable[FloatArray]) -> PairedTest:
        ratio = 0.0 if splits.is_ordered else splits.count_rows("val") / splits.count_rows("train")
        return PairedTest(ratio, min_std=MIN_LOG_COST_STD)

    def compute_sort_key(
        self, results: SweepResults, index: int, repeats: Sequence[int], losses: FloatArray
    ) -> SortKey:
        converged_fraction = get_converged_mask(results, index, repeats).mean().item()
        train_mse = _compute_mean_mse(results, index, repeats, "train")
        if not converged_fraction:
            return _NEVER_CONVERGED_TIER, has_only_diverged_repeats(results, index, repeats), train_mse, 0
        return (
            converged_fraction < MIN_CONVERGED_FRACTION,
            *get_error_goal(results, index),
            -converged_fraction,
            results.plan.configurations[index].weight_count,
            self.compute_median_cost(results, index, repeats, losses),
            train_mse,
        )

    def can_tie_with_leader(
        self, results: SweepResults, index: int, leader_index: int, repeats: Sequence[int]
    ) -> bool:
        has_same_goal = get_error_goal(results, index) == get_error_goal(results, leader_index)
        return has_same_goal and bool(get_converged_mask(results, index, repeats).any())

    def is_within_tolerance(self, difference: Estimate, best_losses: FloatArray) -> bool:
        return False  # the sort key already prefers fewer weights

    def compute_median_cost(
        self, results: SweepResults, index: int, repeats: Sequence[int], losses: FloatArray
    ) -> float:
        """Return the median cost of the converged repeats, raised by any selection bias in `losses`."""
        costs = results.get_metric_values(index, self.cost_key, repeats)
        log_bias = (losses - self.compute_losses(results, index, repeats)).mean()
        return float(np.median(costs[get_converged_mask(results, index, repeats)]) * np.exp(log_bias))


def choose_selection_policy(results: SweepResults) -> SelectionPolicy:
    """Return the policy that `rank_by` names, or that `rank_by=auto` implies.

    Time to target applies without validation rows, and by default when every configuration has an error goal
    and they differ only in how they train.
    """
    plan = results.plan
    varies_problem = any(key.startswith(("net.", "data.", "split.")) for key in plan.swept_keys)
    compares_training = not varies_problem and all(
        configuration.has_goal for configuration in plan.configurations
    )
    if (
        plan.rank_by == "goal"
        or not results.splits.count_rows("val")
        or (plan.rank_by == "auto" and compares_training)
    ):
        return TimeToTargetPolicy.from_results(results)
    return ValidationScorePolicy.from_results(results)


def has_only_diverged_repeats(results: SweepResults, index: int, repeats: Sequence[int]) -> bool:
    return bool(results.scores[index].get_stop_reason_mask("diverged")[list(repeats)].all())


def get_converged_mask(results: SweepResults, index: int, repeats: Sequence[int]) -> BoolArray:
    """Return which of `repeats` reached the error goal."""
    return results.scores[index].get_stop_reason_mask("goal")[list(repeats)]


def get_error_goal(results: SweepResults, index: int) -> tuple[float, float]:
    """Return `train.goal` and `train.relative_goal`."""
    train = results.plan.configurations[index].config.train
    return train.goal, train.relative_goal


def _compute_mean_mse(results: SweepResults, index: int, repeats: Sequence[int], subset: str) -> float:
    return np.fmin(results.get_metric_values(index, MetricKey(MSE, subset).key, repeats), MAX_LOSS).mean()
