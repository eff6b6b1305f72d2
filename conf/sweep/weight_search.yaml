# @package _global_
# Do searched initial weights (GA-BP, PSO-BP) beat random restarts on the same budget, or a single random start?
defaults:
  - override /data: diabetes

hydra:
  sweeper:
    params:
      init: nguyen_widrow,restarts,ga,pso
