# @package _global_
# Which textbook method gets a saturated network off its plateau? Each has its learning rate tuned.
defaults:
  - override /data: parity
  - override /algo: online
  - override /init: uniform

net:
  hidden: 4
  activation: logsig
  output: logsig
init:
  scale: 8.0  # large weights start the units in saturation
algo:
  lr: 0.5  # under trials=0
trials: 8
rank_by: goal
train:
  relative_goal: 0.04
  max_fail: 0
  min_grad: 0.0
  epochs: 3000
repeats: 20

hydra:
  sweeper:
    params:
      algo.lr: tag(log,interval(0.1,30))

cases:
  plain: ""
  steepness: train.steepness=2
  flat_spot: train.flat_spot=0.1
  decaying_rate: algo.lr_decay=0.001
  cross_entropy: train.loss=cross_entropy
