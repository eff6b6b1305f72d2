# @package _global_
# Would more data help? Trains on growing fractions of the training set, with fixed validation and test sets.
hydra:
  sweeper:
    params:
      split.train: 0.05,0.1,0.2,0.4,0.7,1
