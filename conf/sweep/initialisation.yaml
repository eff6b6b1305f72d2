# @package _global_
# Which weight initialisation works best, and at which scale?
hydra:
  sweeper:
    params:
      init: nguyen_widrow,uniform,lecun,glorot
      init.scale: 0.1,1,3
