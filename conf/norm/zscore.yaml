# To mean 0 and standard deviation 1 (mapstd).
name: zscore
targets: zscore  # minmax, unit, zscore or none
