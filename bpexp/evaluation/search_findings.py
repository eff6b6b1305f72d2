"""The analysis of a search: hyperparameter importance, and ranges and epoch limits that hold it back."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from bpexp.common.arrays import FloatArray
from bpexp.config.search_space import SearchRange
from bpexp.evaluation import thresholds
from bpexp.evaluation.range_widening import widen_search_range
from bpexp.optimizers.catalogue import AdamW
from bpexp.selection.hyperparameter_axes import (
    HyperparameterAxis,
    build_hyperparameter_axes,
    find_candidate_range,
    parse_search_ranges,
)
from bpexp.selection.policies import SelectionPolicy, choose_selection_policy
from bpexp.selection.search_trials import TrialRanking, build_search_history, rank_trials
from bpexp.selection.surrogate import EncodedHyperparameter, LossSurrogate
from bpexp.selection.sweep_results import SweepResults, load_sweep_results
from bpexp.storage import findings
from bpexp.storage.search_history import SearchHistory
from bpexp.storage.summary import Summary
from bpexp.storage.sweep_directory import SweepDirectory
from bpexp.storage.sweep_plan import SweepPlan


def load_search_analysis(
    directory: SweepDirectory, summary: Summary
) -> tuple[SearchHistory, dict[str, float]]:
    """Return the trials and the importances in `summary`. Those of an earlier release are computed."""
    if summary.search_history:
        return summary.search_history, summary.hyperparameter_importance
    results = load_sweep_results(directory)
    ranking = rank_trials(results, choose_selection_policy(results))
    importance, _ = estimate_importance(results.plan, ranking)
    return build_search_history(results, ranking, summary.failure_messages), importance


def estimate_importance(
    plan: SweepPlan, ranking: TrialRanking
) -> tuple[dict[str, float], findings.HyperparameterImportance | None]:
    """Return each swept key's fraction of the variance in the loss, largest first, and the finding.

    With one key, or if all losses are equal, the fractions are equal and there is no finding.
    """
    keys = plan.swept_keys
    losses = np.array(list(ranking.losses.values()))
    if len(keys) < 2 or not np.ptp(losses):
        return {key: 1 / len(keys) for key in keys}, None
    configurations = [plan.configurations[index] for index in ranking.losses]
    hyperparameters = [axis.encode_configurations(configurations) for axis in build_hyperparameter_axes(plan)]
    surrogate = LossSurrogate(hyperparameters, losses)
    # Rounding hides the last bits, which depend on the number of BLAS threads.
    rounded = {key: round(fraction, 4) for key, fraction in surrogate.compute_importance().items()}
    total = sum(rounded.values())
    importance = {key: rounded[key] / total for key in sorted(keys, key=lambda key: -rounded[key])}
    is_reliable = surrogate.compute_adjusted_r2() >= thresholds.MIN_SURROGATE_R2
    return importance, findings.HyperparameterImportance(importance, len(losses), is_reliable)


def find_search_boundaries(results: SweepResults, ranking: TrialRanking) -> list[findings.SearchBoundary]:
    """Return the ranges beyond which some candidate's loss is still falling, with a wider one for each."""
    plan = results.plan
    ranges_by_key = {
        key: parse_search_ranges(plan, key)
        for key in plan.search_ranges
        if key not in thresholds.PROBLEM_DEFINING_KEYS
    }
    boundaries: dict[tuple[str, SearchRange], findings.SearchBoundary] = {}
    suggestions: dict[tuple[str, SearchRange], SearchRange] = {}
    for indices in plan.group_by_candidate(ranking.states) if ranges_by_key else ():  # each in rank order
        if len(indices) < thresholds.MIN_TRIALS_FOR_BOUNDARY or ranking.states[indices[0]] != "complete":
            continue
        for key, search_range, widened in _iter_widened_ranges(plan, ranking, indices, ranges_by_key):
            previous = suggestions.get((key, search_range), search_range)
            suggestion = replace(
                widened, low=min(widened.low, previous.low), high=max(widened.high, previous.high)
            )
            suggestions[key, search_range] = suggestion
            earlier = boundaries.get((key, search_range))
            boundaries[key, search_range] = findings.SearchBoundary(
                key=key,
                best_indices=(*(earlier.best_indices if earlier else ()), indices[0]),
                search_range=search_range,
                suggested_range=suggestion,
            )
    return list(boundaries.values())


def _iter_widened_ranges(
    plan: SweepPlan,
    ranking: TrialRanking,
    indices: Sequence[int],
    ranges_by_key: dict[str, list[SearchRange]],
) -> Iterator[tuple[str, SearchRange, SearchRange]]:
    """Yield (key, range, wider range) for the candidate whose trials are `indices`, the best first."""
    configurations = [plan.configurations[index] for index in indices]
    ranges = {
        key: find_candidate_range(
            ranges_by_key[key], [item.settings.get(key) or 0 for item in configurations]
        )
        for key in configurations[0].tuned_keys
        if key in ranges_by_key
    }
    hyperparameters = [
        HyperparameterAxis(*item).encode_configurations(configurations) for item in ranges.items()
    ]
    losses = np.array([ranking.losses[index] for index in indices])
    for key, position in find_limiting_bounds(hyperparameters, losses).items():
        if widened := widen_search_range(ranges[key], key, configurations[0].config, is_upper=position == 1):
            yield key, ranges[key], widened


def find_limiting_bounds(
    hyperparameters: Sequence[EncodedHyperparameter], losses: FloatArray
) -> dict[str, int]:
    """Return the keys whose loss falls all the way to a bound, with its position: 0 or 1.

    The best trial must be near that bound. With its other values fixed, the surrogate's loss must be higher
    at each of `BOUNDARY_DISTANCES` from the outermost trial, and significantly higher at the last.
    """
    best_point = np.array([hyperparameter.values[losses.argmin()] for hyperparameter in hyperparameters])
    columns = np.flatnonzero(np.minimum(best_point, 1 - best_point) <= thresholds.MAX_BOUNDARY_DISTANCE)
    if not len(columns) or not np.ptp(losses):
        return {}
    surrogate = LossSurrogate(hyperparameters, losses)
    min_gain = thresholds.MIN_BOUNDARY_GAIN * abs(losses.min())
    distances = np.array(thresholds.BOUNDARY_DISTANCES)
    bounds = {}
    for column in columns.tolist():
        values = hyperparameters[column].values
        bound = round(best_point[column])
        outermost_point = best_point.copy()
        outermost_point[column] = np.nanmax(values) if bound else np.nanmin(values)
        inner_points = np.tile(outermost_point, (len(distances), 1))
        inner_points[:, column] += -distances if bound else distances
        gains, stds = surrogate.estimate_differences(inner_points, outermost_point)
        if (gains > 0).all() and gains[-1] > max(
            thresholds.BOUNDARY_STANDARD_DEVIATIONS * stds[-1], min_gain
        ):
            bounds[hyperparameters[column].key] = bound
    return bounds


def detect_epoch_limit(
    results: SweepResults, policy: SelectionPolicy, ranking: TrialRanking
) -> findings.EpochLimitReached | None:
    """Return a finding if most of a search's best trials were still improving at the highest epoch limit."""
    plan = results.plan
    if not plan.search_ranges or "train.epochs" in plan.search_ranges:  # its range is then what limits them
        return None
    complete_indices = [index for index, state in ranking.states.items() if state == "complete"]
    best_indices = complete_indices[: thresholds.BEST_TRIAL_COUNT]
    epoch_limits = {index: plan.configurations[index].config.train.epochs for index in complete_indices}
    curve_column = 1 if policy.losses_are_scores else 0  # the validation or the training MSE
    limited_indices = [
        index
        for index in best_indices
        if ("train.epochs" not in plan.axes or epoch_limits[index] == max(epoch_limits.values()))
        and _is_limited_by_epochs(results, index, curve_column)
    ]
    if 2 * len(limited_indices) <= len(best_indices):
        return None
    epoch_limit = max(epoch_limits[index] for index in limited_indices)
    return findings.EpochLimitReached(
        limited_indices=tuple(limited_indices),
        best_trial_count=len(best_indices),
        epoch_limit=epoch_limit,
        suggested_epoch_limit=thresholds.EPOCH_LIMIT_FACTOR * epoch_limit,
    )


def _is_limited_by_epochs(results: SweepResults, index: int, curve_column: int) -> bool:
    """Return whether most repeats stopped at train.epochs while improving. A schedule is meant to end."""
    config = results.plan.configurations[index].config
    scores = results.scores[index]
    is_at_limit = scores.get_stop_reason_mask("epochs") & (scores.metrics["epochs"] >= config.train.epochs)
    if isinstance(config.algo, AdamW) or not is_at_limit.any():
        return False
    is_improving = [
        is_still_improving(curves[:, curve_column]) for curves in results.load_result(index).loss_curves
    ]
    return bool(np.mean(is_at_limit & np.array(is_improving)) > 0.5)


def is_still_improving(errors: FloatArray) -> bool:
    """Return whether the last epochs of `errors`, which has the MSE of each, lowered its minimum."""
    earlier_count = max(int(len(errors) * (1 - thresholds.RECENT_EPOCH_FRACTION)), 1)
    return bool(errors.min() < (1 - thresholds.MIN_RECENT_GAIN) * errors[:earlier_count].min())
