# Remove the mean, decorrelate, and equalise the variances (principal components).
name: whiten
targets: zscore   # minmax, unit, zscore or none
components: null  # keep only this many principal components
