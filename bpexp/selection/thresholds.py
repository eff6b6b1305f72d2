"""The constants that change a ranking, a significance test, an interval or a blend."""

import math

# Ranking

# Replaces a loss that overflowed or is NaN, so that means and differences stay finite.
MAX_LOSS = 1e100
# Mean losses that agree to this many decimals are tied, and the validation MSE breaks the tie.
LOSS_DECIMALS = 12
# The configuration with the fewest weights is selected among those within both tolerances of the best.
TOLERANCE_STANDARD_ERRORS = 0.5
# A fraction of the best loss, or an absolute difference for a metric that is itself a fraction. With few
# rows, half a standard error alone can be far more than this.
MAX_RELATIVE_TOLERANCE = 0.03
# These initialisers cost many evaluations, so they are selected only if they beat random restarts.
WEIGHT_SEARCH_NAMES = ("ga", "pso")

# Time to target

# A trial that misses its error goal costs this multiple of the epoch limit.
UNCONVERGED_COST_FACTOR = 10
# A configuration that converges less often ranks behind all that do so at least this often.
MIN_CONVERGED_FRACTION = 0.5
# The floor on the standard deviation of log costs: repeats can take the same number of epochs by chance.
MIN_LOG_COST_STD = 0.01

# Significance

# Fewer repeats give no usable estimate of the variance.
MIN_REPEATS = 3
# Below the nominal 5%, because losses are only approximately normal.
SIGNIFICANCE_LEVEL = 0.025
# The floor, in validation rows, on the standard deviation of a fraction such as the accuracy, on which a few
# repeats can agree by chance.
MIN_FRACTION_STD_ROWS = 0.5
# The floor on the standard deviation of log ratios: losses that agree this closely differ by rounding alone.
MIN_LOG_RATIO_STD = 1e-3

# Selection bias of a tuned candidate

BOOTSTRAP_RESAMPLE_COUNT = 500
# The bootstrap treats chance differences as real, and underestimates the bias by this factor when all the
# trials are equally good.
BOOTSTRAP_BIAS_FACTOR = math.sqrt(2)
# A trial that trails the best by more than this multiple of the range of the best's losses is left out: one
# that occasionally fails badly would otherwise inflate the estimate.
MAX_CONTENDER_RANGE_MULTIPLE = 2

# Confidence intervals

# The probability that an interval misses, and the normal quantile that corresponds to it.
INTERVAL_ALPHA = 0.05
NORMAL_QUANTILE = 1.96
# The range of n values covers their median with probability 1 - 2^(1 - n), which reaches 95% at this count.
MIN_MEDIAN_INTERVAL_COUNT = 6
# An upper bound allows for this many more confident errors: a test set may happen to contain none.
UNOBSERVED_ERROR_COUNT = 2

# Stacking

# The strength, in rows, of the ridge penalty that shrinks the stacking weights towards equal weights.
STACKING_PRIOR_ROWS = 10.0
# A component with less weight does not justify its size, and is dropped.
MIN_STACKING_WEIGHT = 0.05

# The surrogate model of a search

# Fitting takes time in proportion to the cube of the trial count, so a larger sweep is subsampled.
MAX_SURROGATE_TRIALS = 300
# The fitted variances change the importances by under a percentage point after this many updates.
SURROGATE_ITERATIONS = 30
# The distance, as a fraction of a range, over which the loss is correlated.
SURROGATE_LENGTH_SCALE = 0.5
# The prior variance of the noise, as a fraction of the variance of the trials' losses.
SURROGATE_NOISE_PRIOR = 0.02
# A loss counts as at most this multiple of the median trial's excess over the best: it may have overflowed.
MAX_SURROGATE_EXCESS_LOSS = 30
