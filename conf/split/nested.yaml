# Nested cross-validation: the test fold rotates, so every row is tested once and is also trained on.
name: nested
folds: null  # null is 5, or 10 under 50 independent samples; never more than repeats
