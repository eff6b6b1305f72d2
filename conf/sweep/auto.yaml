# @package _global_
# Which is the best model for my data? Trains networks of several kinds, and stacks them into an ensemble.
defaults:
  - override /data: diabetes
  - override /init: lecun
  - override /norm: robust

blend: true
baselines: all
budget: 60   # seconds; on large data, the later cases are skipped

cases:
  # Thresholds and kinks: ReLU units, with a piecewise-linear encoding of the inputs.
  kinked: algo=adamw algo.decay=0.1 net.activation=relu net.hidden=[32,32,32] data.bins=8
  # Smooth interactions.
  smooth: >-
    algo=adamw algo.decay=0.1 algo.lr=0.04 algo.updates=2000 net.activation=smooth_relu net.hidden=[32,32,32]
    train.epochs=2000 data.log=true
  # A low signal-to-noise ratio.
  noisy: >-
    algo=adamw algo.decay=1 algo.lr=0.005 algo.updates=500 algo.jitter=0.4 net.activation=relu
    net.hidden=[48,48] data.bins=8
  # A quadratic surface, as for a designed experiment.
  surface: algo=ard net.hidden=[] data.products=true norm=zscore train.epochs=30
  # Few relevant inputs, or little noise.
  sparse: algo=ard net.hidden=8 init.scale=0.5 train.epochs=45 data.log=true
  # Finer bins, and residuals that grow with the target.
  fine: >-
    algo=adamw algo.decay=0.1 net.activation=relu net.hidden=[32,32] data.bins=20 data.log=true
    data.skewed_target=log
