# y = sin(pi * periods * x) on [-1, 1], plus noise.
name: sine
points: 101
periods: 1.0
noise: 0.0  # its standard deviation
