# Levenberg-Marquardt with Bayesian regularisation (trainbr).
name: bayes
mu: 0.005        # the initial damping
mu_dec: 0.1      # after a step that lowers the regularised error
mu_inc: 10.0     # after one that does not
mu_max: 1.0e+10  # exceeding it normally indicates convergence
