"""The selection bias that pruning adds: a trial is promoted partly for its luck in the first repeats.

`estimate_selection_bias` sees only the complete trials, so it misses this part.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bpexp.common.arrays import FloatArray
from bpexp.selection.policies import SelectionPolicy
from bpexp.selection.sweep_results import SweepResults
from bpexp.selection.thresholds import (
    BOOTSTRAP_BIAS_FACTOR,
    BOOTSTRAP_RESAMPLE_COUNT,
    MAX_CONTENDER_RANGE_MULTIPLE,
)


def estimate_candidate_pruning_bias(
    results: SweepResults, policy: SelectionPolicy, ranked_trials: Sequence[int], repeats: Sequence[int]
) -> float:
    """Return the bias in the mean loss over `repeats` of a candidate whose complete trials are given."""
    if not results.pruned_rungs or len(ranked_trials) < 2:
        return 0.0
    plan = results.plan
    group = next(indices for _, indices in plan.list_search_groups() if ranked_trials[0] in indices)
    rungs = {
        index: plan.rungs[results.pruned_rungs[index]] for index in group if index in results.pruned_rungs
    }
    pruned_results = replace(results, scores=results.pruned_scores)
    # A loss after part of the epochs is not comparable with a complete trial's.
    pruned_losses = [
        policy.compute_repeat_losses(pruned_results, index, range(rung.repeat_count))
        for index, rung in rungs.items()
        if rung.epoch_fraction == 1 and rung.repeat_count < len(repeats)
    ]
    complete_losses = [policy.compute_repeat_losses(results, index, repeats) for index in ranked_trials]
    return estimate_pruning_bias(np.array(complete_losses), pruned_losses)


def estimate_pruning_bias(complete_losses: FloatArray, pruned_losses: Sequence[FloatArray]) -> float:
    """Estimate how much its promotions have lowered the mean loss of the best trial: Efron's optimism.

    `complete_losses` has the shape (trials, repeats), the best first. Each of `pruned_losses` covers the
    first repeats. Every promotion is repeated with added noise, as large as that between the best trials.
    """
    best_losses = complete_losses[0]
    differences = complete_losses[1:] - best_losses
    differences = differences[differences.mean(axis=1) <= MAX_CONTENDER_RANGE_MULTIPLE * np.ptp(best_losses)]
    if not len(differences) or not pruned_losses:
        return 0.0
    noise_std = np.median(differences.std(axis=1, ddof=1)) / np.sqrt(2)
    all_losses = [*complete_losses, *pruned_losses]
    rng = np.random.default_rng(0)
    total_optimism = 0.0
    for repeat_count in sorted({len(losses) for losses in pruned_losses}):
        sums = np.array([losses[:repeat_count].sum() for losses in all_losses if len(losses) >= repeat_count])
        promoted_count = sum(len(losses) > repeat_count for losses in all_losses)
        noise = rng.normal(0, noise_std * np.sqrt(repeat_count), (BOOTSTRAP_RESAMPLE_COUNT, len(sums)))
        promoted = np.argsort(sums + noise, axis=1)[:, :promoted_count]
        total_optimism += noise[:, np.argsort(sums)[:promoted_count]].mean()
        total_optimism -= np.take_along_axis(noise, promoted, axis=1).mean()
    return float(max(BOOTSTRAP_BIAS_FACTOR * total_optimism / len(best_losses), 0.0))
