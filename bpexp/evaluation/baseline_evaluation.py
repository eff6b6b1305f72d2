"""The baselines' scores on the model's test rows, and the findings that compare them with the model."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import get_args

import numpy as np

from bpexp.common.deadline import Deadline
from bpexp.evaluation.baselines import iter_baseline_predictions
from bpexp.evaluation.final_model import RefitFunction, build_model_for_testing
from bpexp.evaluation.multi_step import compute_forecast_horizon, predict_steps_ahead
from bpexp.evaluation.score_intervals import estimate_lead_over_baseline
from bpexp.evaluation.test_set import TestEvaluation
from bpexp.evaluation.thresholds import MAX_TIED_FRACTION_DIFFERENCE, MAX_TIED_RELATIVE_DIFFERENCE
from bpexp.metrics.definitions import Metric, MetricKey, MetricValues, replace_non_finite_with_none
from bpexp.models.ensemble import Ensemble
from bpexp.models.forecasting import compute_max_horizon, compute_rmse_by_horizon, select_backtest_indices
from bpexp.models.preprocessed_data import PreprocessedData
from bpexp.selection.leaderboard import Leaderboard
from bpexp.selection.sweep_results import SweepResults
from bpexp.storage import findings
from bpexp.storage.summary import PairedDifference

_ENSEMBLE_KEY = "committee"  # the model's name in summary.json


@dataclass(frozen=True)
class BaselineEvaluation:
    """Each field is keyed by the names in `BASELINES`."""

    scores: dict[str, MetricValues]
    leads: dict[str, PairedDifference]  # of the model over the baseline, in the primary metric
    # For a time series: the test RMSE 1, 2, ... steps ahead, of the model ("committee") too.
    rmse_by_horizon: dict[str, list[float | None]]
    skipped_names: tuple[str, ...] = ()  # those that the deadline left no time for


def evaluate_baselines(
    results: SweepResults,
    leaderboard: Leaderboard,
    evaluation: TestEvaluation,
    refit: RefitFunction,
    deadline: Deadline,
) -> BaselineEvaluation:
    """Fit the baselines that the plan requests, and score them on the rows of `evaluation`."""
    data = results.get_preprocessed_data(leaderboard.selected_index)
    scores = {}
    leads = {}
    skipped_names = []
    for name, by_step in iter_baseline_predictions(
        data, results.plan, results.preprocessing_cache, evaluation.test_indices, deadline=deadline
    ):
        if by_step is None:
            skipped_names.append(name)
            continue
        predictions = by_step[0]
        scores[name] = replace_non_finite_with_none(
            results.task.compute_scores(evaluation.y_true, predictions)
        )
        leads[name] = estimate_lead_over_baseline(
            results.task, results.splits, evaluation.y_true, evaluation.predictions, predictions
        )
    rmse_by_horizon = {}
    if data.steps_ahead:
        rmse_by_horizon = _backtest_forecasts(
            results, data, build_model_for_testing(results, leaderboard, refit)
        )
    return BaselineEvaluation(scores, leads, rmse_by_horizon, tuple(skipped_names))


def iter_baseline_findings(
    results: SweepResults, leaderboard: Leaderboard, evaluation: TestEvaluation, baselines: BaselineEvaluation
) -> Iterator[findings.ComparisonFinding]:
    """Yield the baselines' scores, the outcomes of the comparisons and, for a series, multi-step errors."""
    data = results.get_preprocessed_data(leaderboard.selected_index)
    metric = results.task.primary_metric
    primary_scores = {name: MetricKey(metric).get_value(scores) for name, scores in baselines.scores.items()}
    yield findings.BaselineScores(primary_scores, data.steps_ahead, data.season_length)

    outcomes = {
        name: classify_baseline_outcome(metric, evaluation, primary_scores[name], lead)
        for name, lead in baselines.leads.items()
    }
    for outcome in get_args(findings.BaselineOutcome):
        names = tuple(name for name in outcomes if outcomes[name] == outcome)
        if names:
            yield findings.BaselineComparison(names, outcome, len(evaluation.test_indices))

    if data.steps_ahead:
        step_count = len(baselines.rmse_by_horizon[_ENSEMBLE_KEY])
        if step_count > data.steps_ahead:
            last_errors = {name: errors[-1] for name, errors in baselines.rmse_by_horizon.items()}
            yield findings.BaselineScores(last_errors, step_count, data.season_length)
        elif step_count < compute_forecast_horizon(data, results.splits):
            yield findings.FutureCovariatesRequired()


def classify_baseline_outcome(
    metric: Metric, evaluation: TestEvaluation, baseline_score: float | None, lead: PairedDifference
) -> findings.BaselineOutcome | None:
    """Return how a baseline compares with the model; None if it has no score, or single networks beat it."""
    if baseline_score is None:
        return None
    model_score = MetricKey(metric).get_value(evaluation.scores)
    if model_score is None or lead.value < -lead.half_width:
        return "wins"
    if lead.value < 0 and metric.format_score(baseline_score) != metric.format_score(model_score):
        return "leads"
    if not lead.value > lead.half_width:
        max_tied_lead = (
            MAX_TIED_FRACTION_DIFFERENCE
            if metric.is_fraction
            else MAX_TIED_RELATIVE_DIFFERENCE * baseline_score
        )
        return "trails" if lead.value > max_tied_lead else "level"
    network_score = MetricKey(metric).get_value(evaluation.mean_network_scores)
    if network_score is None or metric.to_loss(np.array(baseline_score)) < metric.to_loss(
        np.array(network_score)
    ):
        return "beats_single"
    return None


def _backtest_forecasts(
    results: SweepResults, data: PreprocessedData, model: Ensemble
) -> dict[str, list[float | None]]:
    """Return the test RMSE of `model` and the baselines at each step, as far as `model` can forecast."""
    indices = select_backtest_indices(results.splits.test_indices)
    step_count = max(int(min(compute_forecast_horizon(data, results.splits), compute_max_horizon(model))), 1)
    forecasts = {_ENSEMBLE_KEY: predict_steps_ahead(data, model, indices, step_count)}
    by_baseline = iter_baseline_predictions(
        data, results.plan, results.preprocessing_cache, indices, step_count
    )
    forecasts |= {name: forecast for name, forecast in by_baseline if forecast is not None}
    forecasts.pop("mean", None)  # its error does not depend on the step
    rmse_by_horizon = {}
    for name, forecast in forecasts.items():
        errors = compute_rmse_by_horizon(forecast, data.dataset.y[indices]).tolist()
        rmse_by_horizon[name] = [error if math.isfinite(error) else None for error in errors]
    return rmse_by_horizon
