# To [-1, 1] (mapminmax).
name: minmax
targets: minmax  # minmax, unit, zscore or none
