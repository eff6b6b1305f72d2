"""Outlying targets that training ignores, because validation shows that learning them does harm.

A typo in one target would set the targets' scale and dominate the loss. A real extreme that the inputs
predict must be learnt. The two are told apart by out-of-bag validation of a random forest, which needs no
scaling and takes a fraction of a second. Scores always include these rows.
"""

import numpy as np

from bpexp.common.arrays import BoolArray, FloatArray, IntArray
from bpexp.data.dataset import Dataset
from bpexp.preprocessing import thresholds
from bpexp.preprocessing.lags import build_history
from bpexp.preprocessing.outliers import find_outliers


def find_ignored_rows(dataset: Dataset, row_indices: IntArray) -> BoolArray:
    """Return the mask, over all rows of `dataset`, of those `row_indices` that training should ignore.

    No target outside `row_indices` is validated on, so these must exclude the test rows.
    """
    is_ignored = np.zeros(dataset.row_count, bool)
    schema = dataset.schema
    if not schema.may_ignore_outliers or schema.task == "classification":
        return is_ignored
    y = dataset.y[row_indices]
    is_outlier = find_outliers(y)
    if not is_outlier.any():
        return is_ignored

    x = dataset.x[row_indices]
    if schema.is_time_series:
        previous_values = build_history(dataset.x, dataset.y)[np.maximum(row_indices - 1, 0)]
        x = np.hstack([x, previous_values])
    for target, is_target_outlier in zip(y.T, is_outlier.T, strict=True):
        if is_target_outlier.any() and not _are_outliers_learnable(x, target, is_target_outlier):
            is_ignored[row_indices[is_target_outlier]] = True
    if schema.is_time_series:  # The next row is predicted from the outlier, or as a change from it.
        is_ignored[np.intersect1d(np.flatnonzero(is_ignored) + 1, row_indices)] = True
    return is_ignored


def _are_outliers_learnable(x: FloatArray, y: FloatArray, is_outlier: BoolArray) -> bool:
    """Return whether training on the outliers lowers the out-of-bag squared error over all rows."""
    from sklearn.ensemble import RandomForestRegressor  # slow to import, and most data has no outliers

    sample_indices = _subsample_rows(~np.isnan(y), is_outlier)
    float32_max = np.finfo(np.float32).max  # the forest's precision
    x = x[sample_indices].clip(-float32_max, float32_max)
    y = y[sample_indices] / np.abs(y[sample_indices]).max()
    is_outlier = is_outlier[sample_indices]
    forest = RandomForestRegressor(thresholds.OUTLIER_FOREST_TREE_COUNT, oob_score=True, random_state=0)

    predictions_with_outliers = forest.fit(x, y).oob_prediction_
    predictions_without_outliers = np.empty(len(y))
    predictions_without_outliers[~is_outlier] = forest.fit(x[~is_outlier], y[~is_outlier]).oob_prediction_
    predictions_without_outliers[is_outlier] = forest.predict(x[is_outlier])
    return bool(
        np.linalg.norm(predictions_with_outliers - y) < np.linalg.norm(predictions_without_outliers - y)
    )


def _subsample_rows(has_target: BoolArray, is_outlier: BoolArray) -> IntArray:
    """Return at most `MAX_OUTLIER_FOREST_ROWS` of the outliers, and as many of the other rows."""
    rng = np.random.default_rng(0)
    samples = [
        rng.permutation(np.flatnonzero(mask))[: thresholds.MAX_OUTLIER_FOREST_ROWS]
        for mask in (is_outlier, has_target & ~is_outlier)
    ]
    return np.concatenate(samples)
