"""The constants that decide how networks are trained, and their predictions calibrated and bounded."""

# Staged training (staged_training.py)

MIN_STAGE_ROWS_PER_WEIGHT = 8  # enough target values to show the function's shape
STAGE_GROWTH_FACTOR = 5  # each stage has this many times the rows of the one before
MIN_STAGE_REDUCTION_FACTOR = 3  # a stage with over a third of the rows saves too little time
# The largest fraction of the remaining epochs that a stage before the last may use.
MAX_FIRST_STAGE_EPOCH_FRACTION = 0.85
MAX_LATER_STAGE_EPOCH_FRACTION = 0.5
# A stage ends on a plateau, given as (epochs, fraction): its error falls by less than that fraction within a
# window of so many epochs. The first stage's epochs are cheap, so its window can outlast a temporary plateau.
# The key is whether the algorithm uses curvature. If so, a later stage gains nearly all in two epochs.
FIRST_STAGE_PLATEAU = {True: (60, 0.01), False: (200, 0.01)}
LATER_STAGE_PLATEAU = {True: (2, 0.004), False: (30, 0.01)}
# In the first stage `max_fail` is at least the window divided by this, so that it too outlasts a plateau.
FIRST_STAGE_MAX_FAIL_DIVISOR = 3

# Decisions between classes (decision_rule.py)

MAX_BALANCED_CLASS_RATIO = 4  # commonest class over rarest; beyond it, accuracy is misleading
MIN_WEIGHTED_CLASS_COUNT = 5  # a smaller class gets no more weight: its probability is mostly noise

# Probability calibration (calibration.py)

# Classes within this ratio get no factors, so the highest score remains the most probable class.
MAX_UNIFORM_CLASS_RATIO = 1.5
MAX_CALIBRATION_CELLS = 200_000  # rows times classes; limits the cost of the fit
MIN_CLASS_SCORE = -1.0  # an unbounded output's lower scores are clipped to this
# Uncalibrated scores are clipped to this divided by the class count, so that no class has probability 0.
MIN_UNCALIBRATED_SCORE_SUM = 0.002
# The prior keeps a fit to few rows near the raw scores. It is normal in the parameters' logarithms.
PRIOR_POWER = 1.2
PRIOR_SMOOTHING = 0.02
PRIOR_LOG_POWER_STD = 0.45
PRIOR_LOG_SMOOTHING_STD = 1.5
PRIOR_LOG_FACTOR_STD = 0.35
# The bounds keep the likelihood finite when the classes are separable.
LOG_POWER_BOUNDS = (-5.0, 2.5)
LOG_SMOOTHING_BOUNDS = (-9.0, 1.0)
LOG_FACTOR_BOUNDS = (-20.0, 20.0)

# Prediction intervals (prediction_intervals.py)

CONFIDENCE_LEVEL = 0.95  # of forecast intervals too
MIN_CALIBRATION_GROUPS = 4  # fewer independent residuals cannot give the size of the error
MAX_NOISE_TRENDS = 4  # with the next, this limits overfitting of the noise model
MIN_GROUPS_PER_NOISE_TREND = 25
MIN_NOISE_TREND_CATEGORY_ROWS = 10  # a rarer category gets no noise level of its own
MAX_NOISE_TREND_COLUMNS = 200  # in a wider table, the noise may depend on the prediction alone
# The quantiles at which a trend has knots: denser in the tails, where the shapes bend.
NOISE_TREND_QUANTILES = (0.01, 0.03, 0.07, 0.15, 0.25, 0.37, 0.5, 0.63, 0.75, 0.85, 0.93, 0.97, 0.99)
NOISE_TREND_LOG_OFFSET = 0.1  # keeps the logarithmic shapes finite at ranks 0 and 1
# Added to 2·ln(candidates), which is about the largest score statistic that chance gives.
NOISE_TREND_SIGNIFICANCE_MARGIN = 2
# Trends are fitted to the calibration residuals, so each widens the interval by this over the group count.
NOISE_TREND_OPTIMISM = 2
# The multiplier of the ensemble's variance. It is never 0, so disagreement always widens an interval.
ENSEMBLE_VARIANCE_FACTOR_BOUNDS = (0.2, 4.0)
# Bounds on the logarithm of the noise, relative to the mean absolute residual, and on each trend's
# coefficient. They keep a fit to few residuals from collapsing or exploding.
LOG_NOISE_BOUNDS = (-1.5, 1)
NOISE_TREND_COEFFICIENT_BOUNDS = (-2, 2)

# Imputed inputs in prediction intervals (imputation_uncertainty.py)

# With fewer complete groups, their quantile is too rough, and incomplete rows calibrate the interval too.
MIN_COMPLETE_CALIBRATION_GROUPS = 50
MAX_MASKED_CELLS = 20_000_000  # rows times columns, over all masked columns; it bounds the time
MIN_MASKED_ROWS = 100
IMPUTATION_CORRELATION_DECIMALS = 2  # the what-if page embeds them, and must disclose no row

# Drift in prediction intervals (drift.py)

MAX_DRIFT_ERROR = 1.5  # in half-widths; larger errors are clipped, so that an outlier is not taken for noise
DRIFT_GRID_SIZE = 6  # correlation times, and horizons; its square is the number of signal ratios
# The variance of the level's innovations relative to the noise. The lower bound is divided by the squared
# number of errors, which makes it too small to detect. At the upper, the noise is negligible.
DRIFT_SIGNAL_RATIO_BOUNDS = (0.1, 100.0)

# Forecasts (forecasting.py, forecast_interval.py, forecast_table.py)

MAX_FORECAST_STEPS = 10_000  # each step is one more sequential pass through every network
MAX_BACKTEST_ROWS = 2000  # each row costs one pass for every step ahead
MAX_BACKTEST_STEPS = 100  # limits the cost too; intervals for later steps are extrapolated
MIN_BACKTEST_ROWS_PER_STEP = 2  # errors h steps ahead overlap, so n rows hold about n / h independent ones
# The power of the horizon by which errors may grow: from a random walk's to a missed trend's.
ERROR_GROWTH_EXPONENT_BOUNDS = (0.5, 1.0)

# Applicability domain (applicability_domain.py). Distances are in standard deviations.

DOMAIN_COVERAGE = 0.98  # the fraction of held-out rows within the domain, before the margin
DOMAIN_FOLD_COUNT = 10  # each fold is held out in turn, so the remaining rows are nearly as dense as all
MIN_DOMAIN_DISTANCE = 0.3  # however dense the data, such a short step is no extrapolation
# A relative margin admits the sparse edges of the data. It is this over the column count, within the bounds:
# with many columns all distances are similar, so it must shrink.
DOMAIN_MARGIN_NUMERATOR = 2.0
DOMAIN_MARGIN_BOUNDS = (0.1, 0.4)
# The rows fill their bounding box if the clusters omit at most this fraction of it, and no gap in that part
# is significant at this level. Both are measured with this many uniform reference rows for each row.
MAX_OMITTED_BOX_FRACTION = 0.05
BOX_GAP_SIGNIFICANCE_LEVEL = 0.05
BOX_REFERENCE_MULTIPLE = 4
CATEGORY_DISTANCE = 2.0  # between two categories: that between the two values of a balanced binary input
# The what-if page embeds the clusters and the axes. These two keep their numbers too few to solve for a row.
MIN_CLUSTER_ROWS = 10
MIN_ROWS_PER_PRINCIPAL_AXIS = 4
MAX_CLUSTER_COUNT = 200  # bounds the cost of each distance query
# The limits on the sample of rows bound the cost of clustering.
MIN_DOMAIN_SAMPLE_ROWS = 100
MAX_DOMAIN_SAMPLE_ROWS = 4000
MAX_DOMAIN_SAMPLE_CELLS = 400_000
DOMAIN_OVERSAMPLING_FACTOR = 5  # more rows are drawn than needed, because duplicates are then dropped
# Added to every principal variance: a constant, plus a multiple of columns over rows. With few rows for each
# column, the smallest variances are too small by chance.
MIN_VARIANCE_RIDGE = 0.005
VARIANCE_RIDGE_PER_COLUMN_ROW_RATIO = 0.1
