"""Assembling summary.json from the results of selection and evaluation."""

from dataclasses import replace

import numpy as np

from bpexp.evaluation.baseline_evaluation import BaselineEvaluation, iter_baseline_findings
from bpexp.evaluation.search_findings import detect_epoch_limit, estimate_importance, find_search_boundaries
from bpexp.evaluation.selection_findings import (
    detect_class_imbalance,
    explain_selection,
    iter_ranking_findings,
)
from bpexp.evaluation.test_set import TestEvaluation, build_best_configuration
from bpexp.evaluation.warning_findings import iter_warnings
from bpexp.i18n import Message
from bpexp.metrics.definitions import MetricValues
from bpexp.models.ensemble import Ensemble
from bpexp.selection.leaderboard import Leaderboard
from bpexp.selection.leaderboard_rows import build_leaderboard_rows
from bpexp.selection.search_trials import build_search_history, rank_trials
from bpexp.selection.sweep_results import SweepResults
from bpexp.storage.findings import HyperparameterEffect
from bpexp.storage.summary import Summary
from bpexp.storage.sweep_plan import FORMAT_VERSION
from bpexp.summary.finding_formatter import FindingFormatter
from bpexp.summary.recommendation import RecommendationFormatter


def build_summary(
    results: SweepResults,
    leaderboard: Leaderboard,
    model: Ensemble,
    evaluation: TestEvaluation | None,
    baselines: BaselineEvaluation,
    ensemble_scores: dict[int, MetricValues],
    known_group_scores: MetricValues,
    failure_messages: dict[int, Message],
) -> Summary:
    """Collect the scores and findings of a sweep, and put the findings in words.

    `evaluation` is None, and `baselines` is empty, for a sweep without test rows.
    """
    best = build_best_configuration(results, leaderboard, evaluation)
    best = replace(best, known_group_scores=known_group_scores)
    rows = build_leaderboard_rows(results, leaderboard, ensemble_scores)

    selection = explain_selection(results, leaderboard, model)
    trial_ranking = rank_trials(results, leaderboard.policy)
    importance, importance_finding = estimate_importance(results.plan, trial_ranking)
    boundaries = find_search_boundaries(results, trial_ranking)
    comparisons = list(iter_ranking_findings(results, leaderboard, boundaries))
    if importance_finding is not None:
        comparisons.append(importance_finding)
    class_imbalance = detect_class_imbalance(model, evaluation)
    if class_imbalance is not None:
        comparisons.append(class_imbalance)
    if evaluation:
        comparisons += iter_baseline_findings(results, leaderboard, evaluation, baselines)
    warnings = list(iter_warnings(results, leaderboard, evaluation, len(failure_messages)))
    warnings += boundaries
    epoch_limit = detect_epoch_limit(results, leaderboard.policy, trial_ranking)
    if epoch_limit is not None:
        warnings.append(epoch_limit)

    formatter = FindingFormatter(
        plan=results.plan,
        leaderboard_rows={row.index: row for row in rows},
        primary_metric=results.task.primary_metric,
        ranking_metric=results.ranking_metric,
    )
    recommendation_formatter = RecommendationFormatter(
        finding_formatter=formatter,
        selection=selection,
        model=model,
        best=best,
        comparisons=comparisons,
    )
    return Summary(
        format=FORMAT_VERSION,
        data=results.dataset.describe(results.splits.used_row_count, results.plan.decisions),
        best=best,
        recommendation=recommendation_formatter.format_recommendation(),
        verdict=formatter.format_findings(comparisons),
        warnings=formatter.format_findings(warnings),
        plugin_metrics={metric.name: metric.higher_is_better for metric in results.task.plugin_metrics},
        criterion=leaderboard.policy.criterion,
        leaderboard_rows=rows,
        baselines=baselines.scores,
        baseline_differences={
            name: lead for name, lead in baselines.leads.items() if np.isfinite(lead.half_width + lead.value)
        },
        rmse_by_horizon=baselines.rmse_by_horizon,
        failure_messages=failure_messages,
        pruned_rungs=dict(results.pruned_rungs),
        hyperparameter_importance=importance,
        search_history=build_search_history(results, trial_ranking, failure_messages),
        findings=(selection, *comparisons, *warnings),
        hyperparameter_effects=tuple(
            finding for finding in comparisons if isinstance(finding, HyperparameterEffect)
        ),
    )
