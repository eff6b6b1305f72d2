# Limited-memory BFGS.
name: lbfgs
history: 10  # stored pairs of steps and gradient changes
