# @package _global_
# Which features read digits best, and does data augmentation help?
defaults:
  - override /data: printed_digits

repeats: 5

hydra:
  sweeper:
    params:
      data.features: gradients,pixels,zones
      data.virtual: 0,2
