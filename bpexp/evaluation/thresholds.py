"""The constants that change a test score's interval, a baseline, a diagnostic or a finding."""

import numpy as np

# Forecasts

# Multi-step errors are scored this far ahead when a series has no season.
DEFAULT_FORECAST_HORIZON = 12

# Confidence intervals of test scores

# With fewer independent samples, a few more rows can give a very different model, and Nadeau and Bengio's
# correction alone covers too little in simulations. The standard error is multiplied by this factor instead.
SMALL_SAMPLE_SIZE = 50
SMALL_SAMPLE_WIDENING_FACTOR = 2.0
# Two classifiers that agree on every test row may still differ on this many rows of another test set.
UNOBSERVED_DISAGREEMENT_COUNT = 2.0
# The uncertainty of a rare class's decision threshold, in log odds, times the square root of its row count.
THRESHOLD_UNCERTAINTY = 2.0

# Findings

# A lead over a baseline that is not significant counts as a tie up to these sizes.
MAX_TIED_FRACTION_DIFFERENCE = 0.05  # for a fraction, such as the accuracy
MAX_TIED_RELATIVE_DIFFERENCE = 0.1  # otherwise, relative to the baseline's score
# A smaller test set gets a warning that its scores are imprecise.
MIN_TEST_ROWS = 20
# Numeric settings whose optimum may lie outside the swept range.
OPEN_RANGE_KEYS = ("net.hidden", "data.lags", "algo.lr")
# Predictions are constant if their range is at most this fraction of the targets' range.
MAX_CONSTANT_RANGE_FRACTION = 1e-6

# The analysis of a search. tests/studies/search_analysis.py measures the misses and false alarms.

# Importances are called uncertain if the surrogate predicts less of the variance of trials that it left out.
MIN_SURROGATE_R2 = 0.3
# With fewer trials, the best is likely to be at an end of the search range by chance.
MIN_TRIALS_FOR_BOUNDARY = 4
# These distances are fractions of a range. The best trial must be this near a bound: few trials of several
# keys leave gaps.
MAX_BOUNDARY_DISTANCE = 0.25
# The loss must be higher at each of these distances from the bound. At the last, it must be higher by this
# many posterior standard deviations, and by this fraction of the best loss, which excludes a plateau.
BOUNDARY_DISTANCES = (0.1, 0.2, 1 / 3)
BOUNDARY_STANDARD_DEVIATIONS = 2
MIN_BOUNDARY_GAIN = 0.02
# These make the problem easier at one bound, so a wider range is no advice.
PROBLEM_DEFINING_KEYS = ("split.train", "data.noise", "train.goal", "train.relative_goal")
# A suggested range is twice as wide, but a logarithmic one grows by at most this factor.
MAX_RANGE_WIDENING_FACTOR = 100
# A bound that can move by less than this fraction of its range is at its natural limit: algo.mc=0.99.
MIN_RANGE_WIDENING_FRACTION = 0.05
# The best trials are so many. They ran out of epochs if, in most of them, the last fraction of the epochs
# lowered the MSE by the given fraction.
BEST_TRIAL_COUNT = 3
RECENT_EPOCH_FRACTION = 0.25
MIN_RECENT_GAIN = 0.005
# The suggested epoch limit, as a multiple of the present one. Early stopping leaves unneeded epochs unused.
EPOCH_LIMIT_FACTOR = 4

# Diagnostics

# Larger data sets are subsampled to these sizes, to bound the time.
MAX_DIAGNOSTIC_ROWS = 20_000  # for the applicability domain and the explanations
MAX_RESIDUAL_ROWS = 5_000  # for the prediction intervals
MAX_DISAGREEMENT_ROWS = 1000  # for the typical standard deviation of the ensemble
# A row is out of domain where the ensemble's standard deviation exceeds both a multiple of this quantile of
# it on the training rows, and a fraction of the target's standard deviation.
DISAGREEMENT_QUANTILE = 0.99
MAX_DISAGREEMENT_MULTIPLE = 4.0
MIN_DISAGREEMENT_FRACTION = 0.3
# At least this fraction of the squared error is taken as irreducible by averaging more networks.
MIN_IRREDUCIBLE_ERROR_FRACTION = 0.5

# Baselines

# `baselines=auto` includes the quadratic surface up to this many rows times terms: a few tenths of a second.
MAX_CHEAP_MATRIX_CELLS = 2_000_000
# This power of the class counts breaks the tie that a balanced decision rule would find in the priors.
MAJORITY_TIE_BREAK_EXPONENT = 1 + 1e-9
# Ridge regression searches these penalties, per training row, from negligible to dominant.
RIDGE_PENALTIES = np.logspace(-9, 2, 45)
# The iteration limit of logistic regression, which bounds its time.
MAX_LOGISTIC_EPOCHS = 200

# The random forest has scikit-learn's default size. Each tree's bootstrap sample is capped to bound the time.
FOREST_TREE_COUNT = 100
MAX_ROWS_PER_TREE = 10_000
# Each split of a regression forest or of gradient boosting considers this fraction of the features, which
# decorrelates the trees.
TREE_FEATURE_FRACTION = 0.5

# Gradient boosting is regularised and runs for a fixed number of iterations, so that it needs no validation
# rows. A classifier has fewer, since it may fit a tree for each class in every iteration.
BOOSTING_LEARNING_RATE = 0.08
BOOSTING_L2_PENALTY = 1.0
BOOSTING_CLASSIFICATION_ITERATIONS = 100
BOOSTING_REGRESSION_ITERATIONS = 250
# scikit-learn's tree sizes, the upper limits here, suit thousands of rows: on thirty it would make no split.
# Both sizes are therefore the row count divided by a constant, within limits.
BOOSTING_LEAF_COUNT_DIVISOR = 60
BOOSTING_LEAF_COUNT_LIMITS = (4, 31)
BOOSTING_LEAF_SIZE_DIVISOR = 30
BOOSTING_LEAF_SIZE_LIMITS = (2, 20)

# The time to fit an SVM grows faster than the square of the row count.
MAX_SVM_ROWS = 5_000
MAX_SVM_TUNING_ROWS = 700
# Its grid search. The largest C is for nearly exact relations, so classification omits it.
SVM_TUNING_FOLD_COUNT = 3
SVM_CLASSIFICATION_C_VALUES = (1.0, 10.0)
SVM_REGRESSION_C_VALUES = (1.0, 10.0, 100.0)
SVM_GAMMA_FACTORS = (0.2, 1.0)  # gamma times the feature count
SVM_EPSILON = 0.05  # the half-width of the insensitive tube, in standard deviations of the target
