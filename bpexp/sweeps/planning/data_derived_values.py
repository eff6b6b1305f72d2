"""The axis values for `net.hidden=from_data` and `data.lags=from_data`."""

import math

from bpexp.data.dataset import Dataset
from bpexp.sweeps.planning import thresholds


def suggest_hidden_sizes(input_count: int, output_count: int, row_count: int) -> list[int]:
    """Return hidden layer sizes that span the rules of thumb for n inputs and m outputs.

    They run from below log₂ n to twice √(n + m) + 10, and on to 2n + 1 if `row_count` allows.
    """
    upper_bound = max(
        2 * (math.sqrt(input_count + output_count) + 10),
        min(2 * input_count + 1, row_count / thresholds.MIN_ROWS_PER_HIDDEN_UNIT),
    )
    sizes = []
    for size in thresholds.CANDIDATE_HIDDEN_SIZES:
        sizes.append(size)
        if size >= upper_bound:
            break
    excess_count = max(len(sizes) - thresholds.MAX_HIDDEN_SIZE_COUNT, 0)
    dropped_sizes = thresholds.HIDDEN_SIZE_DROP_ORDER[:excess_count]
    return [size for size in sizes if size not in dropped_sizes or size == sizes[-1]]


def suggest_lag_counts(dataset: Dataset) -> list[int]:
    """Return lag counts of up to 12 steps, and one season, as far as the length of the series allows."""
    from bpexp.data.timeline import infer_season_length

    season_length = infer_season_length(dataset.times) if dataset.times is not None else None
    lag_counts = sorted({*thresholds.CANDIDATE_LAG_COUNTS, season_length or 1})
    max_lag_count = max(dataset.row_count // thresholds.MIN_ROWS_PER_LAG, 1)
    return [lag_count for lag_count in lag_counts if lag_count <= max_lag_count]
