"""`compare`: the candidates of several sweeps, ranked over their data sets or paired on one."""
