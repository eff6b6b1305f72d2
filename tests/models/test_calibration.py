import numpy as np
import pytest
from scipy.special import expit

from bpexp.models.calibration import fit_calibration, normalise_class_scores
from tests.models.simulated_classes import simulate_classes


@pytest.mark.parametrize(
    ("distort", "balanced_weight"),
    [
        pytest.param(lambda logits: expit(3 * logits), 0, id="overconfident"),
        pytest.param(
            lambda logits: 1.25 * expit(logits / 2) - 0.125, 0, id="underconfident with target margin"
        ),
        pytest.param(lambda logits: expit(logits + 2), 1, id="trained with balanced class weights"),
    ],
)
def test_calibration_recovers_true_probabilities(distort, balanced_weight):
    _, y_true, expected = simulate_classes(np.random.default_rng(2), 4000, (0, -3), logit_std=1.0)
    rare_class_scores = distort(np.log(expected[:, 1] / expected[:, 0]))
    scores = np.column_stack([1 - rare_class_scores, rare_class_scores])
    calibration = fit_calibration(scores, y_true, y_true.sum(axis=0), balanced_weight)
    probabilities = calibration.compute_probabilities(scores)
    assert np.abs(probabilities - expected).mean() < 0.02
    assert np.abs(normalise_class_scores(scores) - expected).mean() > 0.04
    assert (np.diff(probabilities[np.argsort(rare_class_scores), 1]) > -1e-12).all()


def test_uninformative_scores_give_class_frequencies():
    rng = np.random.default_rng(3)
    y_true = np.eye(2)[(rng.random(600) < 0.2).astype(int)]
    _, _, scores = simulate_classes(rng, 600, (0, 0), logit_std=4.0)
    probabilities = fit_calibration(scores, y_true, y_true.sum(axis=0)).compute_probabilities(scores)
    assert np.abs(probabilities[:, 1] - 0.2).max() < 0.12


@pytest.mark.parametrize("has_held_out_rows", [True, False])
def test_calibration_of_balanced_classes_preserves_argmax(has_held_out_rows):
    _, y_true, scores = simulate_classes(np.random.default_rng(4), 300, (0, 0, 0))
    held_out_scores = scores if has_held_out_rows else np.full_like(scores, np.nan)
    calibration = fit_calibration(held_out_scores, y_true, y_true.sum(axis=0))
    probabilities = calibration.compute_probabilities(scores - 0.4)
    assert np.array_equal(probabilities.argmax(axis=1), scores.argmax(axis=1))
    assert probabilities.min() > 0
