# @package _global_
# Which algorithms still converge as the error goal is lowered? Each is tuned for each goal.
defaults:
  - override /data: sine

net:
  hidden: 5
trials: 4  # trials=0 compares them at their defaults
rank_by: goal
train:
  max_fail: 0
  min_grad: 0.0
  epochs: 5000

hydra:
  sweeper:
    params:
      algo: adaptive_momentum,rprop,scg,bfgs,lm
      train.relative_goal: 1e-2,1e-3,1e-4,1e-6  # fractions of the targets' variance
      algo.lr: tag(log,interval(0.003,3))
      algo.delta0: tag(log,interval(0.001,1))
      algo.mu: tag(log,interval(1e-4,10))
