# Scaled conjugate gradient (trainscg).
name: scg
sigma: 5.0e-5    # the finite-difference step that estimates curvature
damping: 5.0e-7  # MATLAB's lambda
