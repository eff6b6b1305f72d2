"""The limits that change a number or a statement in the report. Cosmetic limits stay in their modules."""

# Without a test set, the report predicts training rows anew. These two bound the time that this takes: beyond
# either, it predicts and scores an evenly spaced sample.
MAX_PREDICTED_TRAINING_ROWS = 20_000
MAX_MEMBER_PREDICTIONS = 2_000_000  # rows × networks in the ensemble

# The scatter plot shows an evenly spaced sample of this many rows of each split, which keeps its SVG small.
# The single network's fitted line and correlation are computed from that sample.
MAX_SCATTER_POINTS = 500

# The residual histogram has 2·√rows bins within these bounds. Both are odd, so that one bin is centred on 0.
MIN_HISTOGRAM_BINS = 7
MAX_HISTOGRAM_BINS = 31

# The calibration curve has one bin for this many rows, because fewer give too wide a confidence interval.
ROWS_PER_CALIBRATION_BIN = 25
MIN_CALIBRATION_BINS = 2
MAX_CALIBRATION_BINS = 8

# If more than this fraction of an input's permutations left the applicability domain and were shortened, the
# caption warns that its importance may be underestimated.
MAX_OUT_OF_DOMAIN_FRACTION = 0.5
