"""The test scores of each candidate's ensemble, built and scored exactly as the final model is."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from joblib import Parallel, delayed

from bpexp.common.arrays import IntArray
from bpexp.common.progress import iter_with_progress
from bpexp.config.trial_config import TrialConfig
from bpexp.evaluation.final_model import RefitFunction
from bpexp.evaluation.test_set import TestEvaluation, predict_test_rows
from bpexp.i18n import translate
from bpexp.metrics.definitions import MetricValues, replace_non_finite_with_none
from bpexp.models.ensemble import Ensemble, FittedNetwork
from bpexp.selection.leaderboard import Leaderboard, build_fold_leaderboards
from bpexp.selection.sweep_results import SweepResults


def score_candidate_ensembles(
    results: SweepResults,
    leaderboard: Leaderboard,
    final_model: Ensemble,
    evaluation: TestEvaluation | None,
    refit: RefitFunction,
) -> dict[int, MetricValues]:
    """Return the scores by the index of each ranked configuration. They are empty without an `evaluation`.

    A score includes every choice that led to its row. Under nested cross-validation, each fold tunes a
    candidate anew. The selected row has the scores of `evaluation`, in which each fold also selects anew:
    its own would be optimistic, since the rows that test it have selected it. A blend is no single row.
    """
    if evaluation is None:
        return {index: {} for index in leaderboard.ranked_indices}
    fold_leaderboards = build_fold_leaderboards(results, leaderboard)

    @np.errstate(all="ignore")  # the outputs of a diverged network overflow
    def score_candidate(index: int) -> MetricValues:
        if index == leaderboard.selected_index and not final_model.is_blend:
            return evaluation.scores
        trials = leaderboard.trials_by_candidate[index]
        selections = [_select_candidate(fold_leaderboard, trials) for fold_leaderboard in fold_leaderboards]
        y_true = results.get_preprocessed_data(index).get_y_true(evaluation.test_indices)
        predictions = predict_test_rows(results, selections, refit)
        return replace_non_finite_with_none(results.task.compute_scores(y_true, predictions))

    indices = leaderboard.ranked_indices
    all_scores = Parallel(require="sharedmem", return_as="generator")(
        delayed(score_candidate)(index) for index in indices
    )
    all_scores = iter_with_progress(all_scores, translate("Testing configurations"), len(indices))
    return dict(zip(indices, all_scores, strict=True))


def cache_refits(refit: RefitFunction) -> RefitFunction:
    """Return `refit` with a cache, since the final evaluation and the candidates share networks."""
    networks_by_arguments: dict[tuple[object, ...], tuple[FittedNetwork, ...]] = {}

    def refit_once(
        config: TrialConfig,
        epochs_by_repeat: Mapping[int, int],
        train_indices: IntArray,
        stored_networks: Sequence[FittedNetwork],
    ) -> tuple[FittedNetwork, ...]:
        key = (repr(config), tuple(epochs_by_repeat.items()), train_indices.tobytes())
        if key not in networks_by_arguments:
            networks_by_arguments[key] = refit(config, epochs_by_repeat, train_indices, stored_networks)
        return networks_by_arguments[key]

    return refit_once


def _select_candidate(leaderboard: Leaderboard, trials: Sequence[int]) -> Leaderboard:
    """Return `leaderboard` with the best of one candidate's `trials` as its only choice."""
    index = next(index for index in trials if index in leaderboard.trials_by_candidate)
    return replace(leaderboard, selected_index=index, ranked_indices=(index,))
