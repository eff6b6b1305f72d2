"""A smaller, seeded version of the simulation study in docs/verdict.md."""

import numpy as np
import pytest

from tests.evaluation import simulated

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def measurements():
    """By generator: (seeds, 3), with the true loss, the reported loss, and whether the interval covers."""
    return {
        generate.__name__: np.array([simulated.measure_reported_error(generate, seed) for seed in range(12)])
        for generate in simulated.GENERATORS
        if generate is not simulated.generate_random_walk
    }


def test_reported_error_is_unbiased(measurements):
    ratios = {name: values[:, 0].mean() / values[:, 1].mean() for name, values in measurements.items()}
    assert {name: ratio for name, ratio in ratios.items() if not 0.8 <= ratio <= 1.25} == {}


def test_confidence_intervals_cover_true_score(measurements):
    assert np.mean([values[:, 2] for values in measurements.values()]) >= 0.85


def test_false_positive_rate_on_white_noise():
    assert np.mean([simulated.has_false_positive_on_white_noise(seed) for seed in range(60)]) <= 0.05


def test_early_stopping_does_not_bias_ranking():
    """This uses all the study's seeds: fewer cannot distinguish its rate from 90%."""
    assert np.mean([simulated.is_bayes_selected_over_scg(seed) for seed in range(200)]) >= 0.9
