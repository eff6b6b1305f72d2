"""Hyperparameter importance, on simulated searches whose true importances are known."""

import numpy as np
import pytest

from bpexp.evaluation.thresholds import MIN_SURROGATE_R2
from bpexp.selection.surrogate import LossSurrogate
from tests.selection.simulated_searches import (
    IMPORTANCE_SIMULATIONS,
    add_noise,
    encode_columns,
    sample_positions,
)


@pytest.mark.parametrize("name", IMPORTANCE_SIMULATIONS)
def test_importance_matches_the_simulated_truth(name):
    hyperparameters, losses, expected = IMPORTANCE_SIMULATIONS[name](np.random.default_rng(0), 100)
    surrogate = LossSurrogate(hyperparameters, losses)
    fractions = list(surrogate.compute_importance().values())
    assert sum(fractions) == pytest.approx(1)
    assert fractions == pytest.approx(expected, abs=0.15)
    assert surrogate.compute_adjusted_r2() > MIN_SURROGATE_R2


def test_noise_is_not_predicted():
    rng = np.random.default_rng(0)
    surrogate = LossSurrogate(encode_columns(sample_positions(rng, 40, 3)), add_noise(rng, np.ones(40)))
    assert surrogate.compute_adjusted_r2() < MIN_SURROGATE_R2


@pytest.mark.parametrize(
    "losses", [[0, 0, 0, 0.1], [-3, -2, -1, 0], [1, 2, 1e100, 1e100], [1e-300, 1e-9, 1, 1e100]]
)
def test_constant_and_inactive_keys_have_no_importance(losses):
    positions = np.column_stack([np.linspace(0, 1, 4), np.zeros(4), np.full(4, np.nan)])
    importance = LossSurrogate(encode_columns(positions), np.array(losses, float)).compute_importance()
    assert list(importance.values()) == pytest.approx([1, 0, 0], abs=1e-6)
