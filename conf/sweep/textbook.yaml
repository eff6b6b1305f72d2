# @package _global_
# How well does classic BP do: three layers of logistic units, trained online with two learning rates?
defaults:
  - override /data: iris
  - override /algo: online
  - override /init: uniform
  - override /norm: unit

net:
  activation: logsig
  output: logsig
rank_by: goal
train:
  relative_goal: 0.05  # of the targets' variance. train.goal replaces it
  epochs: 2000         # the maximum number of passes
  max_fail: 0
  min_grad: 0.0
  target_margin: 0.1

hydra:
  sweeper:
    params:
      algo.lr: 0.1,0.5,0.9         # the output layer's learning rate
      algo.lr_hidden: 0.1,0.5,0.9  # the hidden layer's
