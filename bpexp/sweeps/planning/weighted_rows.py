"""What `data.weight` means for the split: a row of weight 0 is in no subset."""

import numpy as np

from bpexp.common.arrays import BoolArray
from bpexp.data.dataset import Dataset
from bpexp.data.decisions import Decision, DecisionKind
from bpexp.i18n import pluralise


def exclude_zero_weight_rows(dataset: Dataset, usable_mask: BoolArray) -> tuple[BoolArray, list[Decision]]:
    """Return `usable_mask` without the rows of weight 0, and a decision if there are any.

    In a time series, their values still serve as the lags of later rows.
    """
    if dataset.weights is None:
        return usable_mask, []
    is_excluded = usable_mask & (dataset.weights == 0)
    test_file_rows = slice(dataset.splittable_row_count, None)
    # Weights that are all 0 there only say that a test set is not trained on.
    if not dataset.weights[test_file_rows].any():
        is_excluded[test_file_rows] = False
    if not is_excluded.any():
        return usable_mask, []
    evidence = pluralise(
        "{count:,} row has weight 0, so it is neither learnt nor scored. Scores count the others equally.",
        "{count:,} rows have weight 0, so they are neither learnt nor scored. "
        "Scores count the others equally.",
        int(np.count_nonzero(is_excluded)),
    )
    return usable_mask & ~is_excluded, [
        Decision(DecisionKind.ZERO_WEIGHTS, dataset.schema.weight_column, evidence)
    ]
