"""The constants that enter the definitions of the metrics."""

MIN_PROBABILITY = 1e-15  # keeps the logarithm of a probability finite
# Relative to the largest target. A smaller one is 0 but for rounding, as sin(π) is, so MAPE is undefined.
MAPE_ZERO_TOLERANCE = 1e-12

# The `DecisionRule.balance` that maximises F1. F1 is highest at a threshold of half its own value, which lies
# between the thresholds for accuracy (balance 0) and for balanced accuracy (balance 1).
F1_OPTIMAL_BALANCE = 0.4

# The loss of one confidently misclassified row, which a confidence interval must allow for.
BRIER_MISCLASSIFICATION_LOSS = 1.0
LOG_LOSS_MISCLASSIFICATION_LOSS = 3.0  # a probability of about 5% for the true class
