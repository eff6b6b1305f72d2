import numpy as np
import pytest

from bpexp.selection.pruning_bias import estimate_pruning_bias
from bpexp.selection.statistics import estimate_selection_bias
from bpexp.storage.search_plan import Rung, list_rung_sizes

RUNGS = [Rung(count, epoch_fraction=1.0, promoted_fraction=0.25, min_promoted_count=2) for count in (1, 3)]


def simulate_halving(losses):
    """Return the complete trials' rows of `losses` (trials, repeats), best first, and the pruned ones'."""
    pruned_losses = []
    for rung, size in zip(RUNGS, list_rung_sizes(RUNGS, len(losses))[1:], strict=True):
        losses = losses[losses[:, : rung.repeat_count].mean(axis=1).argsort()]
        pruned_losses += list(losses[size:, : rung.repeat_count])
        losses = losses[:size]
    return losses[losses.mean(axis=1).argsort()], pruned_losses


@pytest.mark.parametrize("trial_count", [20, 100])
def test_corrected_loss_of_equally_good_trials_is_unbiased(trial_count):
    rng = np.random.default_rng(0)
    losses_without_correction = []
    corrections = []
    for _ in range(100):
        repeat_effects = 3 * rng.normal(size=10)
        complete_losses, pruned_losses = simulate_halving(repeat_effects + rng.normal(size=(trial_count, 10)))
        loss = (complete_losses[0] - repeat_effects).mean()
        losses_without_correction.append(loss + estimate_selection_bias(list(complete_losses[:, None])))
        corrections.append(estimate_pruning_bias(complete_losses, pruned_losses))
    assert np.mean(losses_without_correction) < -0.15
    assert np.mean(losses_without_correction) + np.mean(corrections) == pytest.approx(0, abs=0.1)


def test_clearly_worse_trials_add_no_bias():
    losses = np.random.default_rng(0).normal(size=(32, 10))
    losses[2:] += 50 + 20 * np.arange(30)[:, None]
    assert estimate_pruning_bias(*simulate_halving(losses)) == pytest.approx(0, abs=1e-12)
