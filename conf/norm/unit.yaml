# To [0, 1].
name: unit
targets: unit  # minmax, unit, zscore or none
