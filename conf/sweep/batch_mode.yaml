# @package _global_
# Update after every pattern, after a mini-batch, or once an epoch?
defaults:
  - override /algo: gd

train:
  epochs: 200

hydra:
  sweeper:
    params:
      algo.batch_size: 1,8,64,0  # 1 is online learning, and 0 is all rows at once
      algo.lr: 0.03,0.3
