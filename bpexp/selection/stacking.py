"""Stacking: the weights with which several configurations are blended, fitted on out-of-fold predictions."""

from collections.abc import Sequence

import numpy as np

from bpexp.common.arrays import FloatArray
from bpexp.selection.leaderboard import Leaderboard
from bpexp.selection.out_of_fold import compute_out_of_fold_predictions
from bpexp.selection.sweep_results import SweepResults
from bpexp.selection.thresholds import MIN_STACKING_WEIGHT, STACKING_PRIOR_ROWS


def compute_stacking_weights(results: SweepResults, leaderboard: Leaderboard) -> dict[int, float]:
    """Return the positive weights by configuration: the selected one first, then in descending order."""
    selected_index = leaderboard.selected_index
    if not results.plan.blend or selected_index in leaderboard.diverged_indices:
        return {selected_index: 1.0}
    residuals_by_index = _collect_candidate_residuals(results, leaderboard)
    if selected_index not in residuals_by_index:
        return {selected_index: 1.0}
    weights = solve_convex_weights(np.array(list(residuals_by_index.values())))
    weights[0] = max(weights[0], MIN_STACKING_WEIGHT)  # the selected configuration always stays
    weights[weights < MIN_STACKING_WEIGHT] = 0.0
    weight_by_index = dict(zip(residuals_by_index, (weights / weights.sum()).tolist(), strict=True))
    order = sorted(weight_by_index, key=lambda index: (index != selected_index, -weight_by_index[index]))
    return {index: weight_by_index[index] for index in order if weight_by_index[index]}


def solve_convex_weights(residuals: FloatArray) -> FloatArray:
    """Return the convex weights with the least squared error for `residuals` (candidates, rows, outputs)."""
    from scipy.optimize import nnls  # slow to import, and most sweeps have no blend

    candidate_count, row_count = residuals.shape[:2]
    flattened = residuals.reshape(candidate_count, -1)
    flattened = flattened / (np.linalg.norm(flattened, axis=1).min() or 1.0)
    ridge_penalty = np.sqrt(STACKING_PRIOR_ROWS / row_count) * np.eye(candidate_count)
    # The last equation is a soft constraint on the sum. It shrinks the solution, but leaves its direction as
    # the exact constraint would.
    system = np.vstack([np.linalg.qr(flattened.T, mode="r"), ridge_penalty, np.ones(candidate_count)])
    weights = nnls(system, np.append(np.zeros(len(system) - 1), 1.0))[0]
    return weights / weights.sum()


def _collect_candidate_residuals(results: SweepResults, leaderboard: Leaderboard) -> dict[int, FloatArray]:
    """Return the residuals of the selected configuration, then of those that can be blended with it."""
    preprocessor = results.get_preprocessed_data(leaderboard.selected_index).preprocessor
    residuals_by_index = {}
    for index in dict.fromkeys([leaderboard.selected_index, *leaderboard.ranked_indices]):
        # The components of an ensemble read one input table, so they need the same lags or image features.
        if results.get_preprocessed_data(index).preprocessor == preprocessor:
            residuals = _compute_standardised_residuals(results, index, leaderboard.repeat_indices)
            if np.isfinite(residuals).all():
                residuals_by_index[index] = residuals
    return residuals_by_index


def _compute_standardised_residuals(results: SweepResults, index: int, repeats: Sequence[int]) -> FloatArray:
    """Return the out-of-fold residuals (validation rows, outputs), in standard deviations of each target."""
    data = results.get_preprocessed_data(index)
    predictions = compute_out_of_fold_predictions(results, index, repeats)
    by_repeat = []
    for repeat in repeats:
        validation_indices = results.splits.get_indices(repeat, "val")
        by_repeat.append(
            validation_indices[results.preprocessing_cache.get_fitted_mask(repeat, validation_indices)]
        )
    indices = np.unique(np.concatenate(by_repeat))
    y_true = data.get_y_true(indices)
    target_std = 1.0 if data.is_classification else y_true.std(axis=0)
    return (predictions[indices] - y_true) / np.where(target_std > 0, target_std, 1.0)
