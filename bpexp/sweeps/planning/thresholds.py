"""The thresholds that decide a sweep's split, its `from_data` values, its sampler and its pruner.

Those of `auto` are in bpexp/config/thresholds.py.
"""

# --- The default split ---

# With fewer rows, none can be held out: split=none.
MIN_ROWS_TO_SPLIT = 10
# With fewer distinct timestamps, the rows are not split by time.
MIN_TIMESTAMPS_FOR_TIME_SPLIT = 10
# With fewer independent samples, a 15% test set has under 300 and gives an imprecise score: split=nested.
MIN_SAMPLES_FOR_FIXED_TEST_SET = 2000
# The same for images, whose hundreds of features make the baselines of each fold expensive.
MIN_IMAGES_FOR_FIXED_TEST_SET = 1000
# The same for a learning curve, whose `split.train` may need more training rows than an outer fold leaves.
MIN_LEARNING_CURVE_SAMPLES_FOR_FIXED_TEST_SET = 200
# A class is rare if it has fewer rows than this, and fewer than the largest class divided by the ratio.
# Its rows are then the effective sample size: split=nested.
RARE_CLASS_ROW_THRESHOLD = 100
RARE_CLASS_IMBALANCE_RATIO = 4
# With fewer independent samples, a model trained without a fifth of them is much worse than the final
# model, so split=nested doubles its fold count.
MIN_SAMPLES_FOR_DEFAULT_FOLD_COUNT = 50
# Each fold needs a repeat, so cross-validation is not chosen with fewer repeats.
MIN_FOLD_COUNT = 3
# Scores on fewer validation rows are noisy: split=kfold is chosen, or else suggested.
MIN_VALIDATION_ROWS = 10
# In an ordered split, detected groups are ignored if the median distance of a row from its group's centre
# exceeds the whole range divided by this. Such groups, like shops or stations, span the period and will
# also occur in future data.
GROUP_SPREAD_DIVISOR = 10

# --- Time series ---

# A series needs this many rows beyond its longest lag and the row before it.
MIN_ROWS_AFTER_LAGS = 4
# data.lags=from_data tries these and one season, as far as there are this many rows per lag.
CANDIDATE_LAG_COUNTS = (1, 2, 3, 4, 6, 9, 12)
MIN_ROWS_PER_LAG = 5

# --- net.hidden=from_data ---

CANDIDATE_HIDDEN_SIZES = (1, 2, 3, 4, 6, 8, 10, 12, 16, 20, 24, 32, 48, 64, 96, 128, 192, 256)
# To bound the sweep's time, sizes beyond this count are dropped in this order.
MAX_HIDDEN_SIZE_COUNT = 12
HIDDEN_SIZE_DROP_ORDER = (20, 3, 1, 10, 192, 96, 48)
# The sizes extend to 2·inputs + 1 only as far as there are this many training rows per hidden unit.
MIN_ROWS_PER_HIDDEN_UNIT = 4

# --- Probe runs ---

# Probe runs are repeated only until they have this many validation rows in total.
SUFFICIENT_PROBE_VALIDATION_ROWS = 500
# train.relative_goal=from_data trains to the validation minimum with these settings.
GOAL_PROBE_SETTINGS = {
    "train.relative_goal": 0.0,
    "train.max_fail": 20,
    "train.epochs": 300,
    "train.time": 0.0,
}
# The goal is this multiple of the training error there. A lower goal would reward fitting the noise.
GOAL_SLACK_FACTOR = 1.1
# The goal for data without noise, as a fraction of the targets' variance.
MIN_RELATIVE_GOAL = 0.004

# --- Designed experiments ---

# A factor has at least 3 levels if it can show curvature, and few designs have more than 5.
MIN_DESIGN_LEVELS = 3
MAX_DESIGN_LEVELS = 5

# --- sampler=tpe ---

# The trials that are proposed at once, and so can train in parallel. It is fixed, so that no proposal depends
# on the number of workers. The first batch is a Sobol sequence, which is balanced at a power of two.
TPE_BATCH_SIZE = 8

# --- pruner=halving ---

# Each rung trains this multiple of the previous one's repeats, or of its epochs.
RUNG_GROWTH_FACTOR = 3
# A rung with more than this fraction of the repeats would save too little.
MAX_RUNG_REPEAT_FRACTION = 2 / 3
# With too few repeats for this many rungs, the first ones limit the epochs.
MIN_RUNG_COUNT = 2
# Below 1 / RUNG_GROWTH_FACTOR, because good configurations tend to be larger and to train for longer.
PROMOTED_FRACTION = 1 / 4
# So that the final choice is made on all the repeats, and not by the pruner.
MIN_PROMOTED_COUNT = 2
