"""Out-of-fold predictions: each row as predicted by the repeats that validate on it."""

from collections.abc import Mapping, Sequence

import numpy as np

from bpexp.common.arrays import FloatArray
from bpexp.data.splits import SplitPlan
from bpexp.selection.sweep_results import SweepResults


def pool_validation_predictions(
    splits: SplitPlan, predictions_by_repeat: Mapping[int, FloatArray], output_count: int
) -> tuple[FloatArray, FloatArray]:
    """Return each row's mean validation prediction (rows, outputs), and how many were averaged (rows,).

    The mean is NaN for a row that none of the repeats validates on.
    """
    row_count = splits.assignments.shape[1]
    totals = np.zeros((row_count, output_count))
    counts = np.zeros(row_count)
    for repeat, predictions in predictions_by_repeat.items():
        indices = splits.get_indices(repeat, "val")
        totals[indices] += predictions
        counts[indices] += 1
    return totals / np.where(counts > 0, counts, np.nan)[:, None], counts


def compute_out_of_fold_predictions(results: SweepResults, index: int, repeats: Sequence[int]) -> FloatArray:
    """Return the pooled validation predictions of `repeats` of configuration `index`: (rows, outputs)."""
    predictions_by_repeat = {repeat: results.load_validation_predictions(index, repeat) for repeat in repeats}
    output_count = results.plan.configurations[index].layer_sizes[-1]
    return pool_validation_predictions(results.splits, predictions_by_repeat, output_count)[0]
