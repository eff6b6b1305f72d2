# Levenberg-Marquardt (trainlm).
name: lm
mu: 0.001        # the initial damping
mu_dec: 0.1      # after a step that lowers the error
mu_inc: 10.0     # after one that does not
mu_max: 1.0e+10  # training stops beyond it
precision: mixed # on a large problem, J'J in single precision while mu dominates the rounding error; or double
