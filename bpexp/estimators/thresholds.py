"""The thresholds that decide which rows an estimator trains and validates on."""

# With fewer validation rows, early stopping would be random, and so small a table needs them for training.
MIN_ESTIMATOR_VALIDATION_ROWS = 3
# Duplicate rows are merged unless a distinct row has more copies than this on average. Such data, as with a
# few categories, will have duplicates at prediction time too.
MAX_MEAN_COPIES_FOR_MERGING = 4
