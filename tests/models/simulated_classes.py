"""Simulated classification problems whose true class probabilities are known."""

import numpy as np
from scipy.special import softmax


def simulate_classes(rng, row_count, logit_offsets, logit_std=2.0):
    """Return the labels, their one-hot encoding, and the probabilities from which they were drawn."""
    class_count = len(logit_offsets)
    probabilities = softmax(logit_std * rng.normal(size=(row_count, class_count)) + logit_offsets, axis=1)
    labels = (rng.random((row_count, 1)) > probabilities.cumsum(axis=1)).sum(axis=1)
    return labels, np.eye(class_count)[labels], probabilities
