# @package _global_
# How much does scaling the inputs matter, and scaling the targets?
defaults:
  - override /data: two_scales

cases:  # for classes, only the inputs are scaled
  minmax: norm=minmax
  unit: norm=unit
  zscore: norm=zscore
  whiten: norm=whiten
  none: norm=none
  inputs_only: norm=minmax norm.targets=none
  targets_only: norm=none norm.targets=minmax
