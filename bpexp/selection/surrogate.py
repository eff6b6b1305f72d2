"""A Gaussian process of the loss as a function of the hyperparameters: a functional ANOVA of second order.

Its kernel is a sum of centred terms, one for each hyperparameter and one for each pair. The variance of each
term is fitted by marginal likelihood, which removes the terms that only fit noise.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from bpexp.common.arrays import BoolArray, FloatArray
from bpexp.selection.thresholds import (
    MAX_SURROGATE_EXCESS_LOSS,
    MAX_SURROGATE_TRIALS,
    SURROGATE_ITERATIONS,
    SURROGATE_LENGTH_SCALE,
    SURROGATE_NOISE_PRIOR,
)


@dataclass(frozen=True, eq=False)
class EncodedHyperparameter:
    """The values of one swept key in each trial."""

    key: str
    values: FloatArray  # (trials,): positions from 0 to 1, or category codes; NaN where the key is inactive
    is_categorical: bool = False


class LossSurrogate:
    """A model of `losses` (trials,), which must not all be equal. Fitting is deterministic."""

    def __init__(self, hyperparameters: Sequence[EncodedHyperparameter], losses: FloatArray) -> None:
        excess_losses = losses - losses.min()
        typical_excess = np.median(excess_losses[excess_losses > 0])
        # Linear among the good trials and logarithmic among the bad, so that divergence does not dominate.
        # If the typical loss is over twice the best, this is the logarithm of the loss.
        unit = min(typical_excess, losses.min()) if losses.min() > 0 else typical_excess
        targets = np.log1p(np.minimum(excess_losses, MAX_SURROGATE_EXCESS_LOSS * typical_excess) / unit)
        self._loss_scale = unit * targets.std()
        targets = (targets - targets.mean()) / targets.std()

        # A regular stride would alias with the order of a grid.
        sample = np.random.default_rng(0).permutation(len(losses))[:MAX_SURROGATE_TRIALS]
        self._hyperparameters = hyperparameters
        self._inputs = np.column_stack([hyperparameter.values for hyperparameter in hyperparameters])[sample]
        columns = range(len(hyperparameters))
        self._terms = [*combinations(columns, 1), *combinations(columns, 2)]
        self._membership = np.array([[column in term for term in self._terms] for column in columns], float)
        self._kernels = self._compute_term_kernels(self._inputs, self._inputs)
        self._fit(targets[sample])

    def compute_importance(self) -> dict[str, float]:
        """Return each key's fraction of the modelled variance. An interaction is split between its keys."""
        term_variances = ((self._kernels @ self._coefficients) * self._term_weights[:, None]).var(axis=1)
        variances = self._membership @ (term_variances / self._membership.sum(axis=0))
        variances += np.finfo(float).tiny  # equal fractions if no term remains
        keys = [hyperparameter.key for hyperparameter in self._hyperparameters]
        return dict(zip(keys, (variances / variances.sum()).tolist(), strict=True))

    def compute_adjusted_r2(self) -> float:
        """Return the fraction of the variance that is predicted for a trial that is left out.

        The keys' weights were fitted on all the trials, so the R² that they gain by chance is deducted.
        """
        trial_count, key_count = self._inputs.shape
        residuals = self._coefficients / np.diag(self._precision)
        return float(1 - np.mean(residuals**2) - key_count / trial_count)

    def estimate_differences(
        self, points: FloatArray, reference: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """Return how much the loss at `points` (count, keys) exceeds that at `reference` (keys,).

        The results are the posterior means and standard deviations, in the units of a good trial's loss.
        """
        points = np.vstack([reference, points])
        cross = np.tensordot(self._term_weights, self._compute_term_kernels(points, self._inputs), 1)
        prior = np.tensordot(self._term_weights, self._compute_term_kernels(points, points), 1)
        covariance = prior - cross @ self._precision @ cross.T
        means = cross @ self._coefficients
        variances = np.diag(covariance)[1:] + covariance[0, 0] - 2 * covariance[0, 1:]
        return self._loss_scale * (means[1:] - means[0]), self._loss_scale * np.sqrt(variances.clip(0))

    def _fit(self, targets: FloatArray) -> None:
        """Maximise the marginal likelihood by MacKay's fixed-point updates.

        A pair's weight is the product of its keys' weights, so there is only one parameter for each key.
        """
        key_weights = np.full(len(self._hyperparameters), 1 / len(self._hyperparameters))
        noise_variance = 0.5
        flat_kernels = self._kernels.reshape(len(self._terms), -1)
        for _ in range(SURROGATE_ITERATIONS):
            self._term_weights = np.array([key_weights[list(term)].prod() for term in self._terms])
            covariance = 1 + np.tensordot(self._term_weights, self._kernels, 1)  # 1 is the intercept's
            self._precision = np.linalg.inv(covariance + noise_variance * np.eye(len(targets)))
            self._coefficients = self._precision @ targets
            term_fits = self._term_weights * (self._kernels @ self._coefficients @ self._coefficients)
            term_degrees = self._term_weights * (flat_kernels @ self._precision.ravel())
            key_degrees = np.maximum(self._membership @ term_degrees, np.finfo(float).eps)
            key_weights *= np.sqrt((self._membership @ term_fits).clip(0) / key_degrees)
            # The prior counts as one residual. Without it, the model interpolates a few trials.
            squared_error = noise_variance**2 * (self._coefficients @ self._coefficients)
            residual_degrees = noise_variance * np.trace(self._precision)
            noise_variance = (squared_error + SURROGATE_NOISE_PRIOR) / (residual_degrees + 1)

    def _compute_term_kernels(self, left: FloatArray, right: FloatArray) -> FloatArray:
        """Return the kernel of each term between the points `left` and `right`: (terms, left, right).

        A term is centred on the trials in which all its keys are active, and is 0 for the others. So the
        effect of one algorithm's own setting is not taken for an interaction with the algorithm.
        """
        kernels = np.ones((len(self._terms), len(left), len(right)))
        factors: dict[tuple[int, bytes], FloatArray] = {}
        for kernel, term in zip(kernels, self._terms, strict=True):
            is_active = ~np.isnan(self._inputs[:, term]).any(axis=1)
            for column in term:
                identity = (column, is_active.tobytes())
                if identity not in factors:
                    factors[identity] = self._compute_centred_kernel(column, left, right, is_active)
                kernel *= factors[identity]
        return kernels

    def _compute_centred_kernel(
        self, column: int, left: FloatArray, right: FloatArray, is_active: BoolArray
    ) -> FloatArray:
        if not is_active.any():
            return np.zeros((len(left), len(right)))

        def compute_kernel(first: FloatArray, second: FloatArray) -> FloatArray:
            distances = np.abs(first[:, column, None] - second[:, column])
            if self._hyperparameters[column].is_categorical:
                return 1 - np.sign(distances)
            scaled = np.sqrt(3) * distances / SURROGATE_LENGTH_SCALE
            return np.asarray((1 + scaled) * np.exp(-scaled))  # Matérn 3/2

        active = self._inputs[is_active]
        centred = (
            compute_kernel(left, right)
            - compute_kernel(left, active).mean(axis=1, keepdims=True)
            - compute_kernel(active, right).mean(axis=0)
            + compute_kernel(active, active).mean()
        )
        return np.nan_to_num(centred)
