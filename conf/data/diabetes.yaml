# The progress of 442 patients' disease (Efron and others); regression.
name: diabetes
