# BFGS quasi-Newton (trainbfg).
name: bfgs
