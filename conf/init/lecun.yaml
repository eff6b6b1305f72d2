# LeCun: variance 1 / inputs.
name: lecun
scale: 1.0  # multiplies every initial weight
