"""The comparable scores and the ranks of a search's trials."""

import numpy as np
import pytest

from bpexp.api import SweepResult
from bpexp.config.search_space import SearchRange
from bpexp.selection.hyperparameter_axes import find_candidate_range
from bpexp.selection.policies import choose_selection_policy
from bpexp.selection.search_trials import build_search_history, estimate_pruned_losses, rank_trials
from bpexp.selection.sweep_results import load_sweep_results
from bpexp.storage.sweep_directory import SweepDirectory
from tests.storage.stored_sweeps import copy_fixture

SEARCH = ("data=iris", "split=random", "net.hidden=3", "baselines=none", "jobs=1", "train.epochs=10")
LR_RANGE = "algo.lr=tag(log,interval(1e-3,1))"


def test_pruned_losses_allow_for_an_easy_rung():
    rung_losses = {(0, 0): 1.0, (0, 1): 2.0, (1, 0): 1.5, (1, 1): 2.5, (2, 0): 1.75}
    estimates = estimate_pruned_losses({0: 3.0}, {1: 1, 2: 0}, lambda *key: rung_losses[key])
    assert estimates == {1: 3.5, 2: 3.75}


def test_pruned_loss_never_leads_the_best_complete_one():
    assert estimate_pruned_losses({0: 3.0}, {1: 0}, lambda index, _: [2.0, 1.0][index]) == {1: 3.0}


def test_scores_are_the_validation_means_and_best_scores_accumulate_by_candidate(quick_sweep):
    result = quick_sweep(*SEARCH, "algo=gd,adam,scg", LR_RANGE, "trials=4", "rank_by=accuracy")
    trials = result.search_trials
    assert trials.score.tolist() == pytest.approx(
        result.trials.groupby("configuration").val_accuracy.mean().tolist()
    )
    assert trials.best_score.tolist() == trials.groupby("algo").score.cummax().tolist()
    assert trials.number.tolist() == [0, 1, 2, 3, 0, 1, 2, 3, 0]
    assert (np.diff(trials.sort_values("rank").score) <= 1e-12).all()
    assert trials["algo.lr"].isna().tolist() == (trials.algo == "scg").tolist()
    assert result.hyperparameter_importance.importance.to_dict() == result.summary.hyperparameter_importance
    assert sum(result.summary.hyperparameter_importance.values()) == pytest.approx(1)


def test_pruned_trials_rank_behind_the_complete_ones(quick_sweep):
    result = quick_sweep(*SEARCH, "algo=adam", LR_RANGE, "trials=12", "pruner=halving")
    trials = result.search_trials
    pruned = trials[trials.state == "pruned"]
    assert pruned.index.tolist() == list(result.summary.pruned_rungs) != []
    assert pruned["rank"].min() > trials[trials.state == "complete"]["rank"].max()
    assert pruned.score.min() >= trials.best_score.min()


def test_failed_trial_is_listed_without_a_score(quick_sweep):
    directory = SweepDirectory(quick_sweep(*SEARCH, "algo=adam", LR_RANGE, "trials=4").folder)
    directory.get_result_path(1).unlink()
    directory.get_result_path(3).unlink()  # it never ran
    results = load_sweep_results(directory)
    history = build_search_history(
        results, rank_trials(results, choose_selection_policy(results)), failed_indices={1}
    )
    first, failed, _ = history.trials
    assert (failed.state, failed.score, failed.rank, failed.best_score) == ("failed", None, None, first.score)


def test_sweep_of_an_earlier_release_is_analysed_on_demand(tmp_path):
    result = SweepResult(SweepDirectory(copy_fixture("race", tmp_path)))
    assert result.search_trials.algo.tolist() == ["gd", "gd", "rprop", "lm"]
    assert result.search_trials.attrs["criterion"] == "epochs"
    assert result.hyperparameter_importance.importance.sum() == pytest.approx(1)


@pytest.mark.parametrize(
    ("values", "expected_index"), [([0.002, 0.008], 0), ([0.002, 0.5], 1), ([0.4, 0.9], 2)]
)
def test_candidate_range_is_identified_by_its_values(values, expected_index):
    ranges = [
        SearchRange(1e-3, 1e-2, True, False),
        SearchRange(1e-3, 1, True, False),
        SearchRange(0.1, 1, False, False),
    ]
    assert find_candidate_range(ranges, values) == ranges[expected_index]
