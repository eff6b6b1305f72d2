# @package _global_
# Which learning rate is too slow for gradient descent, and which makes it diverge?
defaults:
  - override /data: sine
  - override /algo: gd

hydra:
  sweeper:
    params:
      algo.lr: 0.001,0.003,0.01,0.03,0.1,0.3,1,3
