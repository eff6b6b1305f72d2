import numpy as np

from bpexp.data.splits import TEST, TRAIN, VAL, SplitPlan
from bpexp.selection.out_of_fold import pool_validation_predictions


def test_rows_average_the_repeats_that_validate_on_them():
    splits = SplitPlan(np.array([[VAL, VAL, TRAIN, TEST], [TRAIN, VAL, VAL, TEST]]))
    predictions_by_repeat = {0: np.array([[1.0], [2.0]]), 1: np.array([[4.0], [5.0]])}
    predictions, counts = pool_validation_predictions(splits, predictions_by_repeat, output_count=1)
    np.testing.assert_array_equal(predictions[:, 0], [1, 3, 5, np.nan])
    assert counts.tolist() == [1, 2, 1, 0]
