# @package _global_
# How many hidden units?
hydra:
  sweeper:
    params:
      net.hidden: from_data  # the common heuristics for this data's shape, and larger sizes
