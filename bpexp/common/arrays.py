"""Type aliases for arrays, a deterministic subsample of indices, and a quick quantile."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

FloatArray = NDArray[np.float64]
IntArray = NDArray[np.int64]
BoolArray = NDArray[np.bool_]
# Values by column name: each is an array, a list or a pandas Series. NaN and None are missing values.
ColumnMapping = Mapping[str, Any]


def subsample_indices(indices: IntArray, max_count: int) -> IntArray:
    """Return at most `max_count` of `indices`, sorted. The sample is deterministic."""
    if len(indices) <= max_count:
        return indices
    return np.sort(np.random.default_rng(0).choice(indices, max_count, replace=False))


def compute_quantile(values: FloatArray, fraction: float) -> float:
    """Return `np.quantile(values, fraction)` for at least one value; NaN if any is NaN.

    That function's overhead is many times the cost of sorting a column, which adds up in a wide table.
    """
    sorted_values = np.sort(values)
    if np.isnan(sorted_values[-1]):
        return np.nan
    index, remainder = divmod(fraction * (len(values) - 1), 1)
    lower = float(sorted_values[int(index)])
    return lower + remainder * (float(sorted_values[int(index) + 1]) - lower) if remainder else lower
