# @package _global_
# How do the time and memory of LM, BFGS, SCG and Rprop grow with the weights?
defaults:
  - override /data: sine

data:
  points: 1000
  periods: 3.0
trials: 4  # trials=0 compares them at their defaults
rank_by: goal
train:
  relative_goal: 0.001  # of the targets' variance. train.goal replaces it
  max_fail: 0
repeats: 5

hydra:
  sweeper:
    params:
      algo: lm,bfgs,scg,rprop
      net.hidden: "[6,6],[12,12],[20,20],[30,30]"
      algo.delta0: tag(log,interval(0.001,1))
      algo.mu: tag(log,interval(1e-4,10))
