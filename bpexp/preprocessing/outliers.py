"""The definition of an outlier. The reader lists outliers, and scaling and training limit their effect."""

import numpy as np

from bpexp.common.arrays import BoolArray, FloatArray, compute_quantile
from bpexp.preprocessing import thresholds


@np.errstate(over="ignore")
def compute_outlier_fences(values: FloatArray) -> tuple[float, float]:
    """Return the limits outside which a value is an outlier among `values` (rows,), which may hold NaN.

    An outlier is over `MIN_OUTLIER_DISTANCE_RATIO` times as far from the median as the bulk of the values.
    Values equal to the median are not counted, so a sparse column has a scale. The bulk is measured by rows
    and by distinct distances, and the smaller applies, so a distant value cannot hide by repeating.
    """
    values = values[~np.isnan(values)]
    median = compute_quantile(values, 0.5) if len(values) else 0.0
    distances = np.sort(np.abs(values[values != median] - median))
    if not len(distances):
        return -np.inf, np.inf
    distinct_distances = distances[np.append(True, distances[1:] > distances[:-1])]
    bulk_distance = min(_get_bulk_distance(distances), _get_bulk_distance(distinct_distances))
    max_distance = thresholds.MIN_OUTLIER_DISTANCE_RATIO * bulk_distance
    return median - max_distance, median + max_distance


def _get_bulk_distance(sorted_distances: FloatArray) -> float:
    return float(sorted_distances[int(np.ceil(thresholds.OUTLIER_BULK_FRACTION * len(sorted_distances))) - 1])


def find_outliers(table: FloatArray) -> BoolArray:
    """Return the mask of the outliers in each column of `table` (rows, columns)."""
    fences = np.array([compute_outlier_fences(column) for column in table.T]).reshape(-1, 2)
    return (table < fences[:, 0]) | (table > fences[:, 1])


def winsorise_outliers(table: FloatArray) -> FloatArray:
    """Return `table` with each outlier replaced by the nearest inlier of its column; itself if none."""
    is_outlier = find_outliers(table)
    if not is_outlier.any():
        return table
    inliers = np.where(is_outlier, np.nan, table)
    return table.clip(np.fmin.reduce(inliers, axis=0), np.fmax.reduce(inliers, axis=0))
