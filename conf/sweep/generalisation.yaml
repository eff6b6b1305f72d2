# @package _global_
# Which regularisation best keeps an oversized network from overfitting?
defaults:
  - override /data: sine

data:
  periods: 2.0
  noise: 0.2
net:
  hidden: 20
train:
  epochs: 300

cases:
  none: train.max_fail=0
  early_stopping: ""
  weight_decay: train.max_fail=0 train.weight_decay=0.0001
  input_noise: train.max_fail=0 train.noise=0.05
  bayesian: algo=bayes
