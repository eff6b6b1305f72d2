# No scaling.
name: none
targets: none  # minmax, unit, zscore or none
