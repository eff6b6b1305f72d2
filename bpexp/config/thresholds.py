"""The thresholds and default values that decide how settings are resolved."""

# Hidden units for net.hidden=null, except on images.
DEFAULT_HIDDEN_UNIT_COUNT = 10

# A sampled value is rounded to few digits, but a search range keeps at least this many distinct values.
MIN_SEARCH_RANGE_STEPS = 2000

# --- algo=auto: Levenberg-Marquardt (LM) or scaled conjugate gradient (SCG) ---

# LM is too slow beyond this many floating-point operations per epoch.
MAX_LM_OPERATIONS_PER_EPOCH = 6e9
# A network of at most this many weights is within the LM budget whatever the row count.
MAX_SMALL_NETWORK_WEIGHTS = 600
# Each target adds a Jacobian row per sample, so from this many targets LM is much slower than SCG,
MIN_TARGETS_FOR_SCG = 10
# unless the network has at most this many weights.
MAX_LM_WEIGHTS_WITH_MANY_TARGETS = 300
# LM is probed only if SCG's validation RMSE, relative to the targets' standard deviation, is below this.
# A larger error is due to noise or too few units, and LM cannot reduce it.
MAX_ERROR_FOR_LM_PROBE = 0.25
# An alternative algorithm must have less than this ratio of the default's probe error to replace it,
# because the default is faster.
MAX_PROBE_ERROR_RATIO = 0.97
# Repeats per probe, where the choice is AdamW or the default, and for train.relative_goal=from_data.
MAX_PROBE_RUNS = 3

# --- algo=auto: presets for tabular data ---

# With fewer rows, a data set is small: probe errors are too noisy to compare, and held-out rows are costly.
SMALL_DATASET_ROW_THRESHOLD = 200
# Data with more inputs keeps LM or SCG.
MAX_INPUTS_FOR_TABULAR_PRESET = 63
# Without probe runs, AdamW is chosen for more inputs than these.
MAX_REGRESSION_INPUTS_WITHOUT_ADAMW = 10
MAX_CLASSIFICATION_INPUTS_WITHOUT_ADAMW = 2
# The regression limit for a data set that is not small. It counts encoded features, which set ARD's cost.
MAX_REGRESSION_FEATURES_WITHOUT_ADAMW = 20
# The settings of the AdamW preset: data.bins, algo.updates for classification, algo.decay for regression.
ADAMW_BIN_COUNT = 8
ADAMW_CLASSIFICATION_UPDATE_COUNT = 600
ADAMW_REGRESSION_DECAY = 0.1
# A quadratic response surface is the default only for as few rows as a designed experiment has.
MAX_RESPONSE_SURFACE_ROWS = 60
# With fewer groups per row, the rows are replicates. ARD's marginal likelihood treats replicates as
# independent and underestimates the noise, so early stopping is enabled.
MIN_GROUPS_PER_INDEPENDENT_ROW = 0.9
# ARD's train.max_fail with replicates, and on a data set that is not small. There, early stopping takes
# about a third of the epochs, and lowers the error on noisy tables.
ARD_MAX_FAIL = 6

# --- algo=auto: the defaults that follow from the choice ---

# For a softmax output, unless AdamW trains it. With targets of exactly 0 and 1, separable classes only
# enlarge the weights.
CLASSIFICATION_TRAIN_DEFAULTS = {"target_margin": 0.1, "max_fail": 20}
# From this many training rows, the full-batch algorithms train in stages, and probe runs use the largest
# network. It is the fewest rows of which the first stage has at most a third.
LARGE_DATASET_MIN_ROWS = 6000
FIRST_STAGE_ROW_COUNT = 2000
# The stages share train.epochs, so a lower limit disables them.
MIN_EPOCHS_FOR_STAGED_TRAINING = 200
# The algorithms that train in stages, and their algo.* defaults there. With mu changed in small steps,
# LM follows a curved valley in about a third of the epochs.
STAGED_ALGORITHM_DEFAULTS: dict[str, dict[str, float]] = {
    "lm": {"mu_dec": 0.5, "mu_inc": 2.0},
    "scg": {},
    "lbfgs": {},
}

# --- norm=auto ---

# A column is long-tailed if the interquartile range of its distinct values is below this fraction of its
# range: min-max scaling would compress most of its values into a narrow interval.
MAX_LONG_TAIL_IQR_FRACTION = 0.1
# With fewer distinct values, a column's quartiles are not informative.
MIN_DISTINCT_VALUES_FOR_LONG_TAIL = 10

# --- train.dtype=auto ---

# Fewer rows per update do not fill the vector registers of float32.
MIN_FLOAT32_BATCH_ROWS = 16
# Of rows × weights × epochs. A shorter training takes about a millisecond, and in float64 it can be checked
# against a textbook's formulas to all digits.
MIN_FLOAT32_OPERATIONS = 1e6
