"""The false positive rate and the power of the paired test."""

import numpy as np
import pytest

from bpexp.selection.statistics import PairedTest
from tests.selection.simulated_losses import VALIDATION_TRAIN_RATIO, is_clear_winner_detected


def find_tied_candidates(losses, paired_test):
    """Return the indices of the rows of `losses` (candidates, repeats) that are tied with the best."""
    order = np.argsort(losses.mean(axis=1), kind="stable")
    return sorted(order[: paired_test.count_tied_with_leader(losses[order, None])])


def compute_rejection_rate(simulations, paired_test):
    return np.mean([len(find_tied_candidates(losses, paired_test)) < len(losses) for losses in simulations])


@pytest.mark.parametrize("candidate_count", [2, pytest.param(10, marks=pytest.mark.slow)])
@pytest.mark.parametrize("repeat_count", [3, 10, 30])
def test_false_positive_rate_is_at_most_5_percent(candidate_count, repeat_count):
    """The hard case: each candidate has a random offset on the data set, which repeats cannot average out."""
    rng = np.random.default_rng(0)
    offsets = rng.normal(size=(3000, candidate_count, 1)) * np.sqrt(VALIDATION_TRAIN_RATIO)
    noise = rng.normal(size=(3000, candidate_count, repeat_count))
    scales = rng.uniform(0.3, 3, (3000, candidate_count, 1))
    split_effects = 5 * rng.normal(size=(3000, 1, repeat_count))
    simulations = scales * (offsets + noise) + split_effects
    assert compute_rejection_rate(simulations, PairedTest(VALIDATION_TRAIN_RATIO)) <= 0.05


@pytest.mark.slow
def test_equal_accuracies_on_few_rows_are_tied():
    error_rates = np.random.default_rng(0).binomial(20, 0.05, (2000, 10, 3)) / 20
    assert compute_rejection_rate(error_rates, PairedTest(VALIDATION_TRAIN_RATIO, min_std=0.5 / 20)) <= 0.05


def test_worse_candidate_is_rejected_despite_high_variance():
    means = [[40], [6], [2], [2], [2]]
    stds = [[10], [0.5], [0.5], [0.5], [0.5]]
    losses = np.random.default_rng(0).normal(means, stds, (5, 10))
    assert find_tied_candidates(losses, PairedTest(VALIDATION_TRAIN_RATIO)) == [2, 3, 4]


@pytest.mark.parametrize("worse_count", [0, 20])
def test_worse_candidates_do_not_hide_clear_winner(worse_count):
    assert (
        np.mean([is_clear_winner_detected(np.random.default_rng(seed), worse_count) for seed in range(60)])
        >= 0.9
    )
