"""Probability calibration: from the networks' class scores to class probabilities."""

from dataclasses import dataclass

import numpy as np

from bpexp.common.arrays import FloatArray
from bpexp.models import thresholds


@dataclass(frozen=True)
class Calibration:
    """A class's probability is proportional to class_factor · (s + √(s² + smoothing²))^power.

    s is its score, clipped below at `min_score`. A target margin or an unbounded output can make a score
    negative, which does not prove the class impossible: the root keeps such scores ordered and positive.
    """

    class_factors: tuple[float, ...]
    power: float = 1.0
    smoothing: float = 0.0
    min_score: float = thresholds.MIN_CLASS_SCORE

    @classmethod
    def create_default(cls, class_count: int) -> Calibration:
        """Return the calibration that only divides the scores by their sum."""
        return cls((1.0,) * class_count, min_score=thresholds.MIN_UNCALIBRATED_SCORE_SUM / class_count)

    def compute_unnormalised_probabilities(self, scores: FloatArray) -> FloatArray:
        clipped = np.maximum(scores, self.min_score)
        # np.hypot is several times slower than either.
        root = np.sqrt(clipped**2 + self.smoothing**2) if self.smoothing else np.abs(clipped)
        return (clipped + root) ** self.power * self.class_factors

    def compute_probabilities(self, scores: FloatArray) -> FloatArray:
        """Return probabilities in the shape of `scores`, whose last axis is the classes."""
        unnormalised = self.compute_unnormalised_probabilities(scores)
        return unnormalised / unnormalised.sum(axis=-1, keepdims=True)


def normalise_class_scores(scores: FloatArray) -> FloatArray:
    """Return uncalibrated probabilities: positive, and summing to 1 along the last axis."""
    return Calibration.create_default(scores.shape[-1]).compute_probabilities(scores)


def fit_calibration(
    scores: FloatArray, y_true: FloatArray, class_counts: FloatArray, balanced_weight: float = 0.0
) -> Calibration:
    """Return the maximum a posteriori calibration of held-out `scores`, (rows, classes).

    `y_true` is one-hot. `class_counts` are those of all non-test rows. `balanced_weight` is the total weight
    in the ensemble of the networks that were trained with balanced class weights.

    The prior keeps a fit to few rows near the raw scores. Uninformative scores get a power near 0, which
    leaves the class frequencies.
    """
    from scipy.optimize import minimize
    from scipy.special import log_softmax

    is_usable = np.isfinite(scores).all(axis=1) & y_true.any(axis=1)
    stride = scores.size // thresholds.MAX_CALIBRATION_CELLS + 1
    row_indices = np.flatnonzero(is_usable)[::stride]
    scores = np.maximum(scores[row_indices], thresholds.MIN_CLASS_SCORE)
    y_true = y_true[row_indices]

    class_count = len(class_counts)
    fits_factors = class_counts.max() > thresholds.MAX_UNIFORM_CLASS_RATIO * class_counts.min()
    frequencies = class_counts / class_counts.sum() if fits_factors else np.full(class_count, 1 / class_count)
    training_frequencies = balanced_weight / class_count + (1 - balanced_weight) * frequencies

    # The parameters are the logarithms of the power, of the smoothing, and of any class factors.
    factor_count = class_count if fits_factors else 0
    prior_mean = np.append(
        np.log([thresholds.PRIOR_POWER, thresholds.PRIOR_SMOOTHING]), np.zeros(factor_count)
    )
    prior_std = np.append(
        [thresholds.PRIOR_LOG_POWER_STD, thresholds.PRIOR_LOG_SMOOTHING_STD],
        np.full(factor_count, thresholds.PRIOR_LOG_FACTOR_STD),
    )
    bounds = [thresholds.LOG_POWER_BOUNDS, thresholds.LOG_SMOOTHING_BOUNDS]
    bounds += [thresholds.LOG_FACTOR_BOUNDS] * factor_count

    def compute_loss_and_gradient(parameters: FloatArray) -> tuple[float, FloatArray]:
        power, smoothing = np.exp(parameters[:2])
        log_factors = parameters[2:] if fits_factors else 0.0
        root = np.hypot(scores, smoothing)
        log_likelihood_ratios = np.log((scores + root) / training_frequencies)
        logits = power * log_likelihood_ratios + np.log(frequencies) + log_factors
        log_probabilities = log_softmax(logits, axis=1)
        prior_z_scores = (parameters - prior_mean) / prior_std
        loss = prior_z_scores @ prior_z_scores / 2 - (y_true * log_probabilities).sum()

        residuals = np.exp(log_probabilities) - y_true
        power_gradient = (residuals * log_likelihood_ratios).sum() * power
        smoothing_gradient = (residuals * (1 - scores / root)).sum() * power
        factor_gradients = residuals.sum(axis=0)[:factor_count]
        likelihood_gradient = np.array([power_gradient, smoothing_gradient, *factor_gradients])
        return float(loss), likelihood_gradient + prior_z_scores / prior_std

    optimum = minimize(compute_loss_and_gradient, prior_mean, jac=True, method="L-BFGS-B", bounds=bounds).x
    power, smoothing = np.exp(optimum[:2]).tolist()
    factors = frequencies / training_frequencies**power * np.exp(optimum[2:] if fits_factors else 0.0)
    return Calibration(tuple((factors / factors.max()).tolist()), power, smoothing)
