"""The constants that decide what a budget leaves out."""

# --- The deadlines. Training is timed as it runs, so none of these depends on the kernels' speed ---

# Probe runs end when they have used this fraction of the time that remained after reading.
PROBE_FRACTION = 0.3
# Under an explicit budget, training leaves this fraction to the baselines that `baselines=auto` omits.
SLOW_BASELINE_FRACTION = 0.2
# For the errors of all estimates, and for steps that cannot be cancelled.
SAFETY_FRACTION = 0.05

# The reference machine runs the loop of `measure_slowdown` in this time.
REFERENCE_LOOP_SECONDS = 65e-6

# Its seconds for the work around training. `python -m tests.benchmarks.budget` shows whether they still hold:
# values that are too high leave time unused, and lower ones cause an overrun.
PREPARATION_SECONDS_PER_FEATURE_VALUE = 8e-8  # of a trial or a refit
EVALUATION_SECONDS = 0.2
EVALUATION_SECONDS_PER_CONFIGURATION = 0.005
EVALUATION_SECONDS_PER_CELL = 0.6e-6
REPORT_SECONDS = 0.9
REPORT_SECONDS_PER_CONFIGURATION = 0.002
REPORT_SECONDS_PER_CELL = 0.7e-6
TRACKING_SECONDS = 0.1
TRACKING_SECONDS_PER_CONFIGURATION = 0.02

# --- The nominal cost model, by which every machine selects the same configurations for a default budget ---

OPERATIONS_PER_CORE_SECOND = 6e10
NOMINAL_CORE_COUNT = 2
# Per training row, for the forward and backward passes.
OPERATIONS_PER_WEIGHT = 8
OPERATIONS_PER_UNIT = 60
# Per LM epoch: the factors of rows·n² to form the Gauss-Newton matrix, and of n³ to solve with it.
GAUSS_NEWTON_MATRIX_FACTOR = 0.75
GAUSS_NEWTON_SOLVE_FACTOR = 1.5
# AdamW: the factor on the passes, and the cost per weight of an update (a square root and a division).
ADAMW_PASS_FACTOR = 2
ADAMW_UPDATE_OPERATIONS_PER_WEIGHT = 400
# Early stopping ends a trial after a multiple of train.max_fail epochs, which grows with the row count.
MIN_MAX_FAIL_MULTIPLE = 4
ROWS_PER_MAX_FAIL_MULTIPLE = 800
# With refitting, a network may be trained twice more: for its fold's test and for the final model.
TRAININGS_PER_REFITTED_TRIAL = 3
