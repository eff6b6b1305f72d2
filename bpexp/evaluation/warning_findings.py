"""Warnings about a sweep: failed trials, range boundaries, overfitting risks and data leakage."""

from collections.abc import Iterator

import numpy as np

from bpexp.common.arrays import FloatArray
from bpexp.common.settings import format_value
from bpexp.data.dataset import Dataset
from bpexp.data.groups import find_replicate_groups, group_identical_rows
from bpexp.data.splits import SplitPlan
from bpexp.evaluation.test_set import TestEvaluation
from bpexp.evaluation.thresholds import (
    MAX_CONSTANT_RANGE_FRACTION,
    MIN_TEST_ROWS,
    OPEN_RANGE_KEYS,
)
from bpexp.selection.leaderboard import Leaderboard
from bpexp.selection.sweep_results import SweepResults
from bpexp.storage import findings


def iter_warnings(
    results: SweepResults, leaderboard: Leaderboard, evaluation: TestEvaluation | None, failed_count: int
) -> Iterator[findings.WarningFinding]:
    """Yield the warnings in the order in which they are reported. `failed_count` configurations raised."""
    yield from _iter_training_failures(results, leaderboard, failed_count)
    if (
        leaderboard.policy.losses_are_scores
        and leaderboard.selected_index not in leaderboard.diverged_indices
    ):
        yield from _iter_range_boundaries(results, leaderboard)
    selected = results.plan.configurations[leaderboard.selected_index]
    target_value_count = results.splits.count_rows("train") * selected.layer_sizes[-1]
    if selected.weight_count > target_value_count:
        yield findings.Overparameterised(selected.weight_count, target_value_count)
    if evaluation:
        yield from _iter_test_set_warnings(results, leaderboard, evaluation)


def _iter_training_failures(
    results: SweepResults, leaderboard: Leaderboard, failed_count: int
) -> Iterator[findings.TrainingFailures]:
    repeat_count = results.plan.repeat_count
    if failed_count:
        yield findings.TrainingFailures("failed", failed_count, len(results.plan.configurations))
    diverged_count = sum(
        results.scores[index].count_stop_reason("diverged") for index in leaderboard.ranked_indices
    )
    if diverged_count:
        yield findings.TrainingFailures(
            "diverged", diverged_count, len(leaderboard.ranked_indices) * repeat_count
        )
    scores = results.scores[leaderboard.selected_index]
    untrained_count = int((scores.untrained_mask & ~scores.get_stop_reason_mask("diverged")).sum())
    if untrained_count:
        yield findings.TrainingFailures("untrained", untrained_count, repeat_count)


def _iter_range_boundaries(
    results: SweepResults, leaderboard: Leaderboard
) -> Iterator[findings.RangeBoundary]:
    """Yield the grid's keys whose selected value is the largest or the smallest, with values to try next."""
    configurations = results.plan.configurations
    for key in OPEN_RANGE_KEYS:
        selected_value = configurations[leaderboard.selected_index].settings.get(key)
        if key not in results.plan.axes or key in results.plan.search_ranges or selected_value is None:
            continue
        tried_indices = (*leaderboard.ranked_indices, *results.pruned_rungs)
        settings = (configurations[index].settings for index in tried_indices)
        values = [setting[key] for setting in settings if setting.get(key) is not None]
        if len(set(map(format_value, values))) < 2 or not all(
            isinstance(value, int | float) for value in values
        ):
            continue
        # A small value that was selected only for its simplicity is no reason to look lower.
        is_leader = leaderboard.selected_index == leaderboard.leader_index
        if selected_value == max(values):
            yield findings.RangeBoundary(
                key, selected_value, (selected_value, 2 * selected_value, 4 * selected_value)
            )
        elif selected_value == min(values) and selected_value != 1 and is_leader:
            yield findings.RangeBoundary(key, selected_value, _suggest_lower_values(key, selected_value))


def _suggest_lower_values(key: str, value: float) -> tuple[float, ...]:
    if key == "algo.lr":
        return value / 4, value / 2, value
    return tuple(sorted({1, value // 2, value}))


def _iter_test_set_warnings(
    results: SweepResults, leaderboard: Leaderboard, evaluation: TestEvaluation
) -> Iterator[findings.WarningFinding]:
    data = results.get_preprocessed_data(leaderboard.selected_index)
    if len(evaluation.test_indices) < MIN_TEST_ROWS:
        yield findings.SmallTestSet(len(evaluation.test_indices))
    if data.lag_spec is None:
        duplicates = _detect_duplicates(data.dataset, results.splits)
        if duplicates is not None:
            yield duplicates
    prediction_range = np.ptp(results.task.apply_decision_rule(evaluation.predictions), axis=0).max()
    target_range = np.ptp(data.dataset.y[evaluation.test_indices], axis=0).max()
    if target_range > 0 and prediction_range <= MAX_CONSTANT_RANGE_FRACTION * target_range:
        yield findings.ConstantPredictions()


def _detect_duplicates(dataset: Dataset, splits: SplitPlan) -> findings.NearDuplicates | None:
    """Return a finding if test rows repeat training or validation rows."""
    is_image = bool(dataset.schema.image_shape)
    duplicate_count = _count_leaked_rows(dataset.x if is_image else np.hstack([dataset.x, dataset.y]), splits)
    # With few categories, new data repeats rows too.
    if not duplicate_count or (not is_image and find_replicate_groups(dataset) is None):
        return None
    return findings.NearDuplicates(duplicate_count, len(splits.test_indices), columns=())


def _count_leaked_rows(values: FloatArray, splits: SplitPlan) -> int:
    """Count the test rows whose `values` also occur in a non-test row of the same fold."""
    group_ids = group_identical_rows(values)
    leaked_count = 0
    for repeats in splits.repeats_by_test_fold:
        test_groups = group_ids[splits.get_indices(repeats[0], "test")]
        non_test_groups = group_ids[splits.get_non_test_indices(repeats[0])]
        leaked_count += int(np.isin(test_groups, non_test_groups).sum())
    return leaked_count
