"""The constants of the sampler. Those that a plan stores are in bpexp/sweeps/planning/thresholds.py."""

# In a small discrete space, TPE keeps proposing its best point. After this many attempts at a new
# configuration, the next unused Sobol point is taken.
MAX_PROPOSAL_ATTEMPTS = 4
