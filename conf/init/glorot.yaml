# Glorot: variance 2 / (inputs + units).
name: glorot
scale: 1.0  # multiplies every initial weight
