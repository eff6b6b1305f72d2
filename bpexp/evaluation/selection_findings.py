"""Findings about the ranking and the selected model. They are data; `bpexp.summary` puts them in words."""

from collections.abc import Iterator, Sequence
from typing import Literal

import numpy as np

from bpexp.evaluation.test_set import TestEvaluation
from bpexp.models.ensemble import Ensemble
from bpexp.selection.leaderboard import Leaderboard, find_first_with_initialiser, is_unproven_search
from bpexp.selection.main_effects import compute_main_effect
from bpexp.selection.policies import TimeToTargetPolicy, get_converged_mask, get_error_goal
from bpexp.selection.stacking import compute_stacking_weights
from bpexp.selection.sweep_results import SweepResults
from bpexp.selection.thresholds import WEIGHT_SEARCH_NAMES
from bpexp.storage import findings


def explain_selection(
    results: SweepResults, leaderboard: Leaderboard, model: Ensemble
) -> findings.ModelSelection:
    """Return why the configuration was selected, and what `model`, the final model, consists of."""
    weights = compute_stacking_weights(results, leaderboard) if model.is_blend else {}
    return findings.ModelSelection(
        reason=_find_selection_reason(results, leaderboard),
        leader_index=leaderboard.leader_index,
        network_count=model.network_count,
        stacking_weights=tuple(weights.items()),
    )


def iter_ranking_findings(
    results: SweepResults, leaderboard: Leaderboard, boundaries: Sequence[findings.SearchBoundary]
) -> Iterator[findings.ComparisonFinding]:
    """Yield what the ranking shows, in the order in which it is reported."""
    has_several_candidates = len(leaderboard.ranked_indices) > 1
    if not results.splits.count_rows("val"):
        yield findings.SignificanceUnavailable("no_validation")
    if results.pruned_rungs:
        yield _summarise_pruning(results)
    if results.plan.has_tuned_candidates:
        yield _summarise_tuning(results, leaderboard, boundaries)
    if isinstance(leaderboard.policy, TimeToTargetPolicy):
        if get_converged_mask(results, leaderboard.leader_index, leaderboard.repeat_indices).any():
            yield _compare_times_to_target(results, leaderboard)
    elif has_several_candidates and leaderboard.leader_index not in leaderboard.diverged_indices:
        if not leaderboard.can_test_significance:
            yield findings.SignificanceUnavailable("few_repeats")
            return
        yield _group_by_significance(leaderboard)
        if results.plan.swept_keys == ("split.train",):
            yield _estimate_learning_curve_gain(results, leaderboard)
        yield from sorted(
            _iter_hyperparameter_effects(results, leaderboard), key=lambda finding: -finding.effect
        )
    if has_several_candidates and results.splits.is_nested:
        yield findings.NestedSelection()
    if "init" in results.plan.axes:
        yield from _iter_plugin_search_findings(results, leaderboard)
        if has_several_candidates:
            yield from _iter_builtin_search_findings(results, leaderboard)


def detect_class_imbalance(
    model: Ensemble, evaluation: TestEvaluation | None
) -> findings.ClassImbalance | None:
    """Return a finding if the classes are imbalanced, or if the decision rule reweights them."""
    rule = model.decision_rule
    if not rule or not (rule.is_imbalanced or rule.balance):
        return None
    minority_index = rule.descending_frequency_indices[-1]
    is_binary = len(rule.class_counts) == 2
    is_positive = is_predicted = np.zeros(0, dtype=bool)
    if evaluation:
        is_positive = evaluation.y_true[:, minority_index] == 1
        is_predicted = rule.predict_class_indices(evaluation.predictions) == minority_index
    return findings.ClassImbalance(
        minority_class=model.class_names[minority_index],
        minority_fraction=min(rule.class_counts) / sum(rule.class_counts),
        balance=rule.balance,
        threshold=float(1 / (1 + rule.class_weights[minority_index])) if is_binary else None,
        positive_count=int(is_positive.sum()),
        true_positive_count=int((is_predicted & is_positive).sum()),
        false_positive_count=int((is_predicted & ~is_positive).sum()),
    )


def _find_selection_reason(
    results: SweepResults, leaderboard: Leaderboard
) -> Literal["only", "best", "simplest", "search_unproven", "race", "smallest_race", "training", "diverged"]:
    selected_index = leaderboard.selected_index
    if selected_index in leaderboard.diverged_indices:
        return "diverged"
    if len(leaderboard.ranked_indices) == 1:
        return "only"
    if selected_index != leaderboard.leader_index:
        if is_unproven_search(results.plan, leaderboard.leader_index, leaderboard.beats_restarts):
            return "search_unproven"
        return "simplest"
    if not isinstance(leaderboard.policy, TimeToTargetPolicy):
        return "best"
    if not get_converged_mask(results, selected_index, leaderboard.repeat_indices).any():
        return "training"
    weight_counts = {configuration.weight_count for configuration in results.plan.configurations}
    return "smallest_race" if len(weight_counts) > 1 else "race"


def _group_by_significance(leaderboard: Leaderboard) -> findings.SignificanceGroups:
    within_tolerance = leaderboard.within_tolerance_indices
    tied = leaderboard.tied_indices
    return findings.SignificanceGroups(
        within_tolerance_indices=tuple(within_tolerance),
        inconclusive_indices=tuple(index for index in tied if index not in within_tolerance),
        worse_indices=tuple(index for index in leaderboard.ranked_indices if index not in tied),
    )


def _iter_builtin_search_findings(
    results: SweepResults, leaderboard: Leaderboard
) -> Iterator[findings.WeightSearchComparison]:
    for name in WEIGHT_SEARCH_NAMES:
        index = find_first_with_initialiser(results.plan, leaderboard.ranked_indices, name)
        if index is not None:
            init = results.plan.configurations[index].config.init
            evaluation_count = init.population * init.generations
            yield findings.WeightSearchComparison(
                name, evaluation_count, leaderboard.beats_restarts.get(name)
            )


def _iter_plugin_search_findings(
    results: SweepResults, leaderboard: Leaderboard
) -> Iterator[findings.WeightSearchComparison]:
    """Yield the plug-in initialisers that evaluate the loss, unless restarts were there to compare with."""
    plan = results.plan
    if find_first_with_initialiser(plan, leaderboard.ranked_indices, "restarts") is not None:
        return
    for name in [plugin.name for plugin in plan.plugins if plugin.kind == "initialiser"]:
        index = find_first_with_initialiser(plan, leaderboard.ranked_indices, name)
        if index is not None:
            evaluation_count = round(
                results.get_metric_values(index, "search_passes", leaderboard.repeat_indices).mean()
            )
            if evaluation_count > 0:
                yield findings.WeightSearchComparison(name, evaluation_count, is_better_than_restarts=None)


def _estimate_learning_curve_gain(
    results: SweepResults, leaderboard: Leaderboard
) -> findings.LearningCurveGain:
    """Compare the largest training set with the one that is closest to half its size."""
    available_row_count = results.splits.count_rows("train")
    row_counts = {
        index: results.plan.configurations[index].config.preprocessing.train_rows or available_row_count
        for index in leaderboard.ranked_indices
    }
    largest_index, *smaller_indices = sorted(row_counts, key=lambda index: -row_counts[index])
    half_index = min(
        smaller_indices, key=lambda index: abs(row_counts[index] - row_counts[largest_index] / 2)
    )
    gain = leaderboard.estimate_difference(half_index, largest_index)
    return findings.LearningCurveGain(
        smaller_row_count=row_counts[half_index],
        max_row_count=row_counts[largest_index],
        gain=float(gain.value),
        half_width=gain.compute_half_width(),
    )


def _summarise_tuning(
    results: SweepResults, leaderboard: Leaderboard, boundaries: Sequence[findings.SearchBoundary]
) -> findings.TuningSummary:
    configurations = results.plan.configurations
    boundary_keys = {index: boundary.key for boundary in boundaries for index in boundary.best_indices}
    untuned_indices = tuple(
        index for index in leaderboard.trials_by_candidate if not configurations[index].tuned_keys
    )
    return findings.TuningSummary(untuned_indices, boundary_keys)


def _summarise_pruning(results: SweepResults) -> findings.PruningSummary:
    plan = results.plan
    pruned_training_count = sum(map(plan.get_repeat_count, results.pruned_rungs.values()))
    return findings.PruningSummary(
        pruned_count=len(results.pruned_rungs),
        configuration_count=len(results.scores) + len(results.pruned_rungs),
        training_count=len(results.scores) * plan.repeat_count + pruned_training_count,
    )


def _compare_times_to_target(
    results: SweepResults, leaderboard: Leaderboard
) -> findings.TimeToTargetComparison:
    repeats = leaderboard.repeat_indices
    leader_index = leaderboard.leader_index
    converged_masks = {
        index: get_converged_mask(results, index, repeats) for index in leaderboard.ranked_indices
    }
    goals = {index: get_error_goal(results, index) for index in leaderboard.ranked_indices}

    def compute_median_seconds(index: int) -> float:
        return float(np.median(results.get_metric_values(index, "seconds", repeats)[converged_masks[index]]))

    fastest_index = leader_index
    if not results.plan.uses_evaluation_cost:  # the seconds of a plug-in are not comparable
        equally_reliable_indices = [
            index
            for index, mask in converged_masks.items()
            if mask.sum() >= converged_masks[leader_index].sum() and goals[index] == goals[leader_index]
        ]
        fastest_index = min(equally_reliable_indices, key=compute_median_seconds)
    return findings.TimeToTargetComparison(
        best_index=leader_index,
        tied_indices=tuple(leaderboard.tied_indices[1:]) if leaderboard.can_test_significance else (),
        fastest_index=fastest_index,
        unconverged_count=sum(not mask.any() for mask in converged_masks.values()),
        has_multiple_goals=len(set(goals.values())) > 1,
    )


def _iter_hyperparameter_effects(
    results: SweepResults, leaderboard: Leaderboard
) -> Iterator[findings.HyperparameterEffect]:
    """Yield the main effect of each swept key, if there are several."""
    plan = results.plan
    # Among a pruned grid's survivors, the worst value of a key is missing and the others look alike.
    if len(plan.axes) < 2 or (results.pruned_rungs and not plan.has_tuned_candidates):
        return
    for key in plan.axes:
        if effect := compute_main_effect(plan, leaderboard, key):
            yield effect
