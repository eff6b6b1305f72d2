"""Constants that change the result of a comparison."""

# The conventional level of Friedman's and Nemenyi's tests. Paired tests use the level of `selection`.
RANK_TEST_SIGNIFICANCE_LEVEL = 0.05
# With the observed ranks as one more permutation, Friedman's p-value is a multiple of 1/20,000.
PERMUTATION_COUNT = 19_999
# The permutation test holds a (permutations, candidates) array, and the pairwise tests grow quadratically.
MAX_CANDIDATES = 500
# A candidate that reaches the goal in a smaller fraction of its repeats has no meaningful median cost.
MIN_CONVERGED_FRACTION = 0.5
# A performance profile takes ratios of error rates, so a perfect score counts as this many wrong rows.
MIN_MISCLASSIFIED_ROWS = 0.5
