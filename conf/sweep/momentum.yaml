# @package _global_
# How much momentum helps, at a low and at a high learning rate?
defaults:
  - override /data: sine
  - override /algo: momentum

hydra:
  sweeper:
    params:
      algo.mc: 0,0.5,0.8,0.9,0.95,0.99
      algo.lr: 0.1,1
