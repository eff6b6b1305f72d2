"""A comparable loss and a rank for every trial of a search, from validation or training scores alone."""

import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np

from bpexp.common.arrays import FloatArray
from bpexp.metrics.definitions import MSE, MetricKey
from bpexp.selection.policies import (
    SelectionPolicy,
    TimeToTargetPolicy,
    ValidationScorePolicy,
    has_only_diverged_repeats,
)
from bpexp.selection.sweep_results import SweepResults
from bpexp.selection.thresholds import MAX_LOSS
from bpexp.storage.results import ConfigurationScores
from bpexp.storage.search_history import SearchHistory, SearchTrial, TrialState


@dataclass(frozen=True, eq=False)
class TrialRanking:
    """The complete and the pruned trials. All indices are those of configurations."""

    criterion: str  # as in `SearchHistory`
    higher_is_better: bool  # of the criterion; a lower loss is always better
    losses: Mapping[int, float]
    states: Mapping[int, TrialState]  # in rank order


@np.errstate(all="ignore")  # the losses of a diverged network overflow
def rank_trials(results: SweepResults, policy: SelectionPolicy) -> TrialRanking:
    """Rank the complete trials as `policy` does, followed by the pruned ones."""
    score_key = _choose_score_key(results, policy)
    repeats = range(results.plan.repeat_count)

    def compute_repeat_losses(index: int, scores: ConfigurationScores) -> FloatArray:
        if score_key:
            return np.fmin(score_key.metric.to_loss(scores.metrics[score_key.key]), MAX_LOSS)
        trained_repeats = range(len(scores.stop_reasons))
        return np.asarray(
            policy.compute_losses(replace(results, scores={index: scores}), index, trained_repeats)[0]
        )

    def compute_rung_loss(index: int, rung: int) -> float:
        return float(compute_repeat_losses(index, results.load_rung_scores(index, rung)).mean())

    repeat_losses = {index: compute_repeat_losses(index, scores) for index, scores in results.scores.items()}
    losses = {index: float(values.mean()) for index, values in repeat_losses.items()}
    if results.pruned_rungs:
        for _, indices in results.plan.list_search_groups():
            losses |= estimate_pruned_losses(
                {index: losses[index] for index in indices if index in results.scores},
                {index: results.pruned_rungs[index] for index in indices if index in results.pruned_rungs},
                compute_rung_loss,
            )

    states: dict[int, TrialState] = {}
    for index in sorted(
        repeat_losses,
        key=lambda index: policy.compute_sort_key(results, index, repeats, repeat_losses[index][None]),
    ):
        states[index] = "diverged" if has_only_diverged_repeats(results, index, repeats) else "complete"
    for index in sorted(results.pruned_rungs, key=losses.__getitem__):
        states[index] = "pruned"
    if score_key:
        return TrialRanking(score_key.key, score_key.metric.higher_is_better, losses, states)
    assert isinstance(policy, TimeToTargetPolicy)
    costs = {index: math.expm1(loss) for index, loss in losses.items()}  # its losses are log costs
    return TrialRanking(policy.cost_key, False, costs, states)


def _choose_score_key(results: SweepResults, policy: SelectionPolicy) -> MetricKey | None:
    """Return the score that distinguishes the trials, or None if the cost of reaching the goal does."""
    if isinstance(policy, ValidationScorePolicy):
        return policy.score
    has_converged = any(scores.count_stop_reason("goal") for scores in results.scores.values())
    return None if has_converged else MetricKey(MSE, "train")


def estimate_pruned_losses(
    complete_losses: Mapping[int, float],
    pruned_rungs: Mapping[int, int],
    compute_rung_loss: Callable[[int, int], float],
) -> dict[int, float]:
    """Return the loss that each pruned trial of one search would have had with all its repeats and epochs.

    A rung's repeats may be easier or harder than the others, and its epochs fewer. So the loss at a rung is
    shifted by the median later change of the trials that were promoted from it, and never leads the best.
    """
    losses = dict(complete_losses)
    min_loss = min(complete_losses.values(), default=-math.inf)
    for rung in sorted(set(pruned_rungs.values()), reverse=True):
        changes = [loss - compute_rung_loss(index, rung) for index, loss in losses.items()]
        shift = float(np.median(changes)) if changes else 0.0
        for index in pruned_rungs:
            if pruned_rungs[index] == rung:
                losses[index] = max(compute_rung_loss(index, rung) + shift, min_loss)
    return {index: losses[index] for index in pruned_rungs}


def build_search_history(
    results: SweepResults, ranking: TrialRanking, failed_indices: Collection[int]
) -> SearchHistory:
    """Return the trials of `ranking` and the failed ones. A configuration that never ran is omitted."""
    # A trial that failed after a promotion still has the result of its last rung.
    states = {index: state for index, state in ranking.states.items() if index not in failed_indices}
    ranks = {index: rank for rank, index in enumerate(states, start=1)}

    def convert_to_score(loss: float) -> float | None:
        if loss >= MAX_LOSS / results.plan.repeat_count:  # at least one repeat overflowed
            return None
        return 1 - loss if ranking.higher_is_better else loss

    trials = []
    for _, indices in results.plan.list_search_groups():
        min_loss = math.inf
        tried_indices = [index for index in indices if index in ranks or index in failed_indices]
        for number, index in enumerate(tried_indices):
            state = states.get(index, "failed")
            loss = ranking.losses[index] if index in states else math.inf
            if state == "complete":
                min_loss = min(min_loss, loss)
            trials.append(
                SearchTrial(
                    index=index,
                    state=state,
                    score=convert_to_score(loss),
                    rank=ranks.get(index),
                    number=number,
                    best_score=convert_to_score(min_loss),
                )
            )
    return SearchHistory(ranking.criterion, tuple(sorted(trials, key=lambda trial: trial.index)))
