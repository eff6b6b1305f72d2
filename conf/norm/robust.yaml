# By the median and a quantile range, then soft-clipped to (-3, 3): robust to long tails and outliers.
name: robust
targets: zscore  # minmax, unit, zscore or none
