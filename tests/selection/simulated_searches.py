"""Simulated searches whose loss is a known function of the hyperparameters."""

import numpy as np
from scipy.stats import qmc

from bpexp.selection.surrogate import EncodedHyperparameter

NOISE_STD = 0.02  # relative to the loss


def sample_positions(rng, trial_count, key_count):
    return qmc.Sobol(key_count, seed=rng).random_base2((trial_count - 1).bit_length())[:trial_count]


def add_noise(rng, losses, noise_std=NOISE_STD):
    return losses * np.exp(rng.normal(0, noise_std, len(losses)))


def encode_columns(positions, categorical_indices=()):
    return [
        EncodedHyperparameter(f"x{index}", values, index in categorical_indices)
        for index, values in enumerate(positions.T)
    ]


# Each of these returns the hyperparameters, the losses and the true importances.


def simulate_additive(rng, trial_count):
    x = sample_positions(rng, trial_count, 4)
    first = 0.2 * np.sqrt(180) * (x[:, 0] - 0.5) ** 2  # its standard deviation is 0.2
    second = 0.1 * np.sqrt(12) * x[:, 1]
    return encode_columns(x), add_noise(rng, 1 + first + second), [0.8, 0.2, 0, 0]


def simulate_divergence(rng, trial_count):
    x = sample_positions(rng, trial_count, 4)
    losses = np.where(x[:, 0] > 0.8, 10 ** rng.uniform(1, 30, trial_count), 2 - x[:, 0])
    return encode_columns(x), add_noise(rng, losses), [1, 0, 0, 0]


def simulate_interaction(rng, trial_count):
    x = sample_positions(rng, trial_count, 4)
    return encode_columns(x), add_noise(rng, 1 + (x[:, 0] - x[:, 1]) ** 2), [0.5, 0.5, 0, 0]


def simulate_conditional(rng, trial_count):
    """x0 selects one of two algorithms, and only the second has x1."""
    x = sample_positions(rng, trial_count, 4)
    x[:, 0] = x[:, 0] > 0.5
    losses = 1 + x[:, 0] * (0.2 + 0.1 * np.sqrt(24) * (x[:, 1] - 0.5))
    x[x[:, 0] == 0, 1] = np.nan
    return encode_columns(x, [0]), add_noise(rng, losses), [0.5, 0.5, 0, 0]


def simulate_grid(rng, trial_count):
    """Two values of x0, which matters, and many of x1, which does not."""
    x = np.array([(first, second) for first in (0, 1) for second in np.linspace(0, 1, trial_count // 2)])
    return encode_columns(x, [0]), add_noise(rng, 1 + 0.3 * x[:, 0]), [1, 0]


IMPORTANCE_SIMULATIONS = {
    "additive": simulate_additive,
    "divergence": simulate_divergence,
    "interaction": simulate_interaction,
    "conditional": simulate_conditional,
    "grid": simulate_grid,
}

# The loss against the position in one range, and whether it is still falling at the upper bound.
LOSS_PROFILES = {
    "falling": (lambda x: 1.5 - 0.5 * x, True),
    "falling by decades": (lambda x: 10 ** (3 * (1 - x)), True),
    "optimum just outside": (lambda x: 1 + (x - 1.15) ** 2, True),
    "no effect": (np.ones_like, False),
    "plateau": (lambda x: 1 + np.exp(-10 * x), False),
    "optimum at 70%": (lambda x: 1 + 2 * (x - 0.7) ** 2, False),
    "divergence above 85%": (lambda x: np.where(x > 0.85, 100, 2 - x), False),
}


def simulate_profile(rng, profile, trial_count, key_count):
    """x0 follows `profile`, x1 has an optimum in the middle, and any other key has no effect."""
    x = sample_positions(rng, trial_count, key_count)
    losses = profile(x[:, 0]) * (1 + ((x[:, 1:2] - 0.5) ** 2).sum(axis=1))
    return encode_columns(x), add_noise(rng, losses)
