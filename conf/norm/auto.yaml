# minmax; or robust, for a long-tailed input or one with an outlier, and for algo=adamw.
name: auto
targets: null  # minmax, unit, zscore or none; null is the default of the inputs' scaling
