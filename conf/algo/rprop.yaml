# Resilient BP (trainrp).
name: rprop
variant: rprop-  # MATLAB's; or rprop+, irprop-, irprop+
delta0: 0.07     # each weight's initial step size
delta_inc: 1.2   # while its gradient keeps its sign
delta_dec: 0.5   # when the sign changes
delta_min: 1.0e-12
delta_max: 50.0
