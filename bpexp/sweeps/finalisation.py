"""The stages after training: results, leaderboard, final model, test evaluation and summary."""

from dataclasses import replace
from functools import partial

import numpy as np

from bpexp.common.deadline import NO_DEADLINE, Deadline
from bpexp.evaluation.baseline_evaluation import BaselineEvaluation, evaluate_baselines
from bpexp.evaluation.candidate_scores import cache_refits, score_candidate_ensembles
from bpexp.evaluation.final_model import build_final_model
from bpexp.evaluation.test_set import evaluate_on_test_set
from bpexp.i18n import Message
from bpexp.models.preprocessing_cache import PreprocessingCache
from bpexp.selection.leaderboard import build_leaderboard
from bpexp.selection.sweep_results import load_sweep_results
from bpexp.storage.summary import Summary
from bpexp.storage.sweep_directory import SweepDirectory
from bpexp.summary.builder import build_summary
from bpexp.sweeps.budget.record import close_budget
from bpexp.sweeps.execution.refitting import refit_networks
from bpexp.sweeps.known_groups import evaluate_on_known_groups


@np.errstate(all="ignore")  # the outputs of a diverged network overflow
def finalise_sweep(
    directory: SweepDirectory,
    cache: PreprocessingCache,
    failure_messages: dict[int, Message],
    baseline_deadline: Deadline = NO_DEADLINE,
) -> Summary:
    """Select, build and evaluate the final model, and save it with its test predictions and summary."""
    refit = cache_refits(partial(refit_networks, cache, directory.plan.seed))
    results = load_sweep_results(directory, cache)
    leaderboard = build_leaderboard(results)
    model = build_final_model(results, leaderboard, refit)

    # The model is fixed from here on: test scores are only reported.
    evaluation = evaluate_on_test_set(results, leaderboard, refit)
    ensemble_scores = score_candidate_ensembles(results, leaderboard, model, evaluation, refit)
    known_group_scores = evaluate_on_known_groups(results, leaderboard.selected_index)
    baselines = BaselineEvaluation(scores={}, leads={}, rmse_by_horizon={})
    if evaluation:  # the baselines come last, so that they get all the time that remains
        baselines = evaluate_baselines(results, leaderboard, evaluation, refit, baseline_deadline)
        directory.save_test_predictions(evaluation.test_indices, evaluation.predictions)
    close_budget(directory, list(baselines.scores), baselines.skipped_names)
    results = replace(results, plan=directory.plan)
    summary = build_summary(
        results,
        leaderboard,
        model,
        evaluation,
        baselines,
        ensemble_scores,
        known_group_scores,
        failure_messages,
    )
    directory.save_model(model)
    directory.save_summary(summary)  # last, because it marks the sweep as finalised
    return summary
