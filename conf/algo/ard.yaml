# Bayesian regularisation with a prior for each input (automatic relevance determination).
name: ard
pooling: 0.2     # shrinks each input's prior towards the common prior, with the weight of this many parameters
tolerance: 0.1   # training stops after three epochs that each add less to the log posterior
mu: 1.0          # the initial damping
mu_dec: 0.3      # after a step that lowers the regularised error
mu_inc: 5.0      # after one that does not
mu_max: 1.0e+10  # training stops beyond it
