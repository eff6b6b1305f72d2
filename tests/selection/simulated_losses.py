"""Simulated validation losses of candidates whose true losses are known."""

import numpy as np

from bpexp.selection.statistics import PairedTest, estimate_selection_bias

VALIDATION_TRAIN_RATIO = 15 / 70


def _simulate_tuned_candidate(rng, true_losses, repeat_count, correct_bias):
    """Return the best trial's losses, with noise for the candidate, for each trial and for each repeat."""
    candidate_noise = rng.normal(0, np.sqrt(0.75 * VALIDATION_TRAIN_RATIO))
    trial_noise = rng.normal(0, np.sqrt(0.25 * VALIDATION_TRAIN_RATIO), len(true_losses))
    trial_means = np.array(true_losses, float) + (candidate_noise + trial_noise)
    losses = trial_means[:, None, None] + rng.normal(size=(len(true_losses), 1, repeat_count))
    losses = losses[np.argsort(losses.mean(axis=(1, 2)))]
    return losses[0] + estimate_selection_bias(losses) if correct_bias else losses[0]


def compare_tuned_candidates(rng, first_true_losses, second_true_losses, repeat_count=10, correct_bias=True):
    """Return the index of the significantly better candidate, or None, and the index of the leader."""
    losses = [
        _simulate_tuned_candidate(rng, true_losses, repeat_count, correct_bias)
        for true_losses in (first_true_losses, second_true_losses)
    ]
    leader_index = int(losses[1].mean() < losses[0].mean())
    ranked_losses = [losses[leader_index], losses[1 - leader_index]]
    is_significant = PairedTest(VALIDATION_TRAIN_RATIO).count_tied_with_leader(ranked_losses) == 1
    return (leader_index if is_significant else None), leader_index


def is_clear_winner_detected(rng, worse_count):
    """Simulate ten repeats of 14 candidates, one of them five standard deviations ahead.

    `worse_count` further candidates are much worse, and erratic.
    """
    candidate_count = 14 + worse_count
    repeat_noise = rng.normal(size=(candidate_count, 1, 10))
    losses = repeat_noise + rng.normal(0, np.sqrt(VALIDATION_TRAIN_RATIO), (candidate_count, 1, 1))
    losses[0] -= 5
    losses[14:] += 3 + np.exp(rng.normal(2, 2, losses[14:].shape))
    order = np.argsort(losses.mean(axis=(1, 2)))
    return order[0] == 0 and PairedTest(VALIDATION_TRAIN_RATIO).count_tied_with_leader(losses[order]) == 1
