"""Ranking the configurations, testing them against the leader, and selecting one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from bpexp.common.arrays import FloatArray
from bpexp.metrics.definitions import MSE, MetricKey
from bpexp.selection.policies import (
    SelectionPolicy,
    SortKey,
    choose_selection_policy,
    has_only_diverged_repeats,
)
from bpexp.selection.pruning_bias import estimate_candidate_pruning_bias
from bpexp.selection.statistics import Estimate, PairedTest, estimate_selection_bias
from bpexp.selection.sweep_results import SweepResults
from bpexp.selection.thresholds import MIN_REPEATS, WEIGHT_SEARCH_NAMES
from bpexp.storage.sweep_plan import SweepPlan


@dataclass(frozen=True, eq=False)
class Leaderboard:
    """The ranking of a sweep's candidates on `repeat_indices`. All indices are those of configurations.

    A candidate is one configuration, or all the trials of one hyperparameter search. It is represented by its
    best trial, whose losses are corrected for the selection bias.
    """

    policy: SelectionPolicy
    repeat_indices: Sequence[int]
    trials_by_candidate: Mapping[int, Sequence[int]]  # by the best trial: all the trials, the best first
    losses: Mapping[int, FloatArray]  # of every trial, in the layout that `paired_test` takes
    paired_test: PairedTest
    sort_keys: Mapping[int, SortKey]
    ranked_indices: Sequence[int]
    differences_from_leader: Mapping[int, Estimate]
    critical_differences: Mapping[int, float]  # empty if there are too few repeats to test
    tied_indices: Sequence[int]  # not significantly worse than the leader, which comes first
    within_tolerance_indices: Sequence[int]  # so close to the leader that their order is arbitrary
    diverged_indices: frozenset[int]  # every repeat diverged
    beats_restarts: Mapping[str, bool]  # by weight search, if both it and restarts were tried
    selected_index: int

    @property
    def leader_index(self) -> int:
        return self.ranked_indices[0]

    @property
    def can_test_significance(self) -> bool:
        return len(self.repeat_indices) >= MIN_REPEATS

    def estimate_difference(self, index: int, reference_index: int) -> Estimate:
        """Estimate how much the loss of `index` exceeds that of `reference_index`."""
        return self.paired_test.estimate_difference(self.losses[index], self.losses[reference_index])


@np.errstate(all="ignore")  # the losses of a diverged network overflow
def build_leaderboard(
    results: SweepResults,
    policy: SelectionPolicy | None = None,
    *,
    repeat_indices: Sequence[int] | None = None,
    candidates: Sequence[Sequence[int]] | None = None,
) -> Leaderboard:
    """Rank `candidates`, each a list of configuration indices, on `repeat_indices` alone.

    By default, all the finished configurations are ranked on all the repeats, by the sweep's policy.
    """
    plan = results.plan
    policy = policy or choose_selection_policy(results)
    repeats = range(plan.repeat_count) if repeat_indices is None else repeat_indices
    candidates = _group_finished_configurations(results) if candidates is None else candidates

    raw_losses = {
        index: policy.compute_losses(results, index, repeats) for trials in candidates for index in trials
    }
    paired_test = policy.build_paired_test(results.splits, raw_losses.values())
    trials_by_candidate = {}
    losses = dict(raw_losses)
    for trials in candidates:
        ranked_trials = sorted(
            trials, key=lambda index: policy.compute_sort_key(results, index, repeats, raw_losses[index])
        )
        trials_by_candidate[ranked_trials[0]] = tuple(ranked_trials)
        losses[ranked_trials[0]] = compute_debiased_losses(
            [raw_losses[index] for index in ranked_trials],
            paired_test,
            estimate_candidate_pruning_bias(results, policy, ranked_trials, repeats),
        )

    sort_keys = {
        index: policy.compute_sort_key(results, index, repeats, losses[index])
        for index in trials_by_candidate
    }
    ranked_indices = tuple(sorted(sort_keys, key=lambda index: sort_keys[index]))
    leader_index = ranked_indices[0]
    differences = {
        index: paired_test.estimate_difference(losses[index], losses[leader_index])
        for index in ranked_indices
    }

    challengers = [
        index
        for index in ranked_indices[1:]
        if policy.can_tie_with_leader(results, index, leader_index, repeats)
    ]
    challengers.sort(key=lambda index: differences[index].value)
    critical_differences, tied_indices = _run_significance_tests(
        [leader_index, *challengers], losses, paired_test, len(repeats)
    )
    beats_restarts = _compare_searches_with_restarts(plan, ranked_indices, tied_indices, losses, paired_test)

    def find_within_tolerance(best_index: int) -> tuple[int, ...]:
        best_losses = losses[best_index]
        return tuple(
            index
            for index in tied_indices
            if policy.is_within_tolerance(
                paired_test.estimate_difference(losses[index], best_losses), best_losses
            )
        )

    eligible_indices = [
        index for index in tied_indices if not is_unproven_search(plan, index, beats_restarts)
    ]
    best_index = eligible_indices[0] if eligible_indices else leader_index
    finalists = [index for index in find_within_tolerance(best_index) if index in eligible_indices]
    return Leaderboard(
        policy=policy,
        repeat_indices=repeats,
        trials_by_candidate=trials_by_candidate,
        losses=losses,
        paired_test=paired_test,
        sort_keys=sort_keys,
        ranked_indices=ranked_indices,
        differences_from_leader=differences,
        critical_differences=critical_differences,
        tied_indices=tied_indices,
        within_tolerance_indices=find_within_tolerance(leader_index),
        diverged_indices=frozenset(
            index for index in ranked_indices if has_only_diverged_repeats(results, index, repeats)
        ),
        beats_restarts=beats_restarts,
        selected_index=min(
            finalists or [best_index], key=lambda index: plan.configurations[index].weight_count
        ),
    )


def build_fold_leaderboards(results: SweepResults, leaderboard: Leaderboard) -> list[Leaderboard]:
    """Return a ranking of the candidates of `leaderboard` for each test fold, on its own repeats alone."""
    if not results.splits.is_nested:
        return [leaderboard]
    candidates = [sorted(trials) for trials in leaderboard.trials_by_candidate.values()]
    return [
        build_leaderboard(results, leaderboard.policy, repeat_indices=repeats, candidates=candidates)
        for repeats in results.splits.repeats_by_test_fold
    ]


def compute_debiased_losses(
    ranked_losses: Sequence[FloatArray], paired_test: PairedTest, pruning_bias: float = 0.0
) -> FloatArray:
    """Return the first of `ranked_losses`, raised by the bias of having been selected as their best."""
    best_losses = ranked_losses[0]
    if len(ranked_losses) == 1:
        return best_losses
    bias = estimate_selection_bias(ranked_losses) + pruning_bias
    mean_loss = best_losses[0].mean()
    if paired_test.use_log_ratios and mean_loss > 0:
        return best_losses * (1 + bias / mean_loss)
    return best_losses + bias


def rank_ensemble_repeats(results: SweepResults, leaderboard: Leaderboard, index: int) -> list[int]:
    """Return the repeats whose networks form the ensemble of configuration `index`, the best first."""
    scores = results.scores[index]
    tie_breakers = scores.metrics.get(MetricKey(MSE, "val").key, scores.metrics[MetricKey(MSE, "train").key])
    loss_by_repeat = dict(zip(leaderboard.repeat_indices, leaderboard.losses[index][0], strict=True))
    return sorted(
        scores.select_ensemble_repeats(leaderboard.repeat_indices),
        key=lambda repeat: (loss_by_repeat[repeat], tie_breakers[repeat]),
    )


def find_first_with_initialiser(plan: SweepPlan, indices: Sequence[int], initialiser_name: str) -> int | None:
    return next(
        (index for index in indices if plan.configurations[index].config.init.name == initialiser_name), None
    )


def is_unproven_search(plan: SweepPlan, index: int, beats_restarts: Mapping[str, bool]) -> bool:
    """Return whether configuration `index` uses a weight search that failed to beat random restarts."""
    return beats_restarts.get(plan.configurations[index].config.init.name) is False


def _group_finished_configurations(results: SweepResults) -> list[list[int]]:
    if results.plan.has_tuned_candidates:
        return results.plan.group_by_candidate(results.scores)
    return [[index] for index in results.scores]


def _run_significance_tests(
    indices: Sequence[int], losses: Mapping[int, FloatArray], paired_test: PairedTest, repeat_count: int
) -> tuple[dict[int, float], tuple[int, ...]]:
    """Return the critical differences of `indices`, and those that are tied with the first."""
    if repeat_count < MIN_REPEATS:
        return {}, tuple(indices)
    ranked_losses = [losses[index] for index in indices]
    critical_differences = paired_test.compute_critical_differences(ranked_losses)
    tied_count = paired_test.count_tied_with_leader(ranked_losses)
    return dict(zip(indices, critical_differences, strict=True)), tuple(indices[:tied_count])


def _compare_searches_with_restarts(
    plan: SweepPlan,
    ranked_indices: Sequence[int],
    tied_indices: Sequence[int],
    losses: Mapping[int, FloatArray],
    paired_test: PairedTest,
) -> dict[str, bool]:
    """Return whether each weight search, at its best, is significantly better than restarts at their best."""
    restarts_index = find_first_with_initialiser(plan, ranked_indices, "restarts")
    beats_restarts = {}
    for name in WEIGHT_SEARCH_NAMES:
        search_index = find_first_with_initialiser(plan, ranked_indices, name)
        if search_index is None or restarts_index is None:
            continue
        beats_restarts[name] = restarts_index not in tied_indices and (
            search_index == ranked_indices[0]
            or paired_test.count_tied_with_leader([losses[search_index], losses[restarts_index]]) == 1
        )
    return beats_restarts
