# @package _global_
# Which algorithm reaches an error goal soonest, from the same initial weights? Each is tuned first.
defaults:
  - override /data: sine

net:
  hidden: 5
trials: 8  # trials=0 compares them at their defaults
rank_by: goal
train:
  relative_goal: from_data  # estimated by probe runs; 0.004 of the variance on the sine. train.goal replaces it
  max_fail: 0
  epochs: 5000

hydra:
  sweeper:
    params:
      algo: online,gd,momentum,adaptive_lr,adaptive_momentum,adam,rprop,cg,scg,oss,lbfgs,bfgs,lm,bayes
      algo.lr: tag(log,interval(0.003,3))
      algo.delta0: tag(log,interval(0.001,1))
      algo.mu: tag(log,interval(1e-4,10))
