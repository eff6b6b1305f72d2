"""Standard errors, paired significance tests and selection bias."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bpexp.common.arrays import BoolArray, FloatArray, IntArray
from bpexp.selection.thresholds import (
    BOOTSTRAP_BIAS_FACTOR,
    BOOTSTRAP_RESAMPLE_COUNT,
    INTERVAL_ALPHA,
    MAX_CONTENDER_RANGE_MULTIPLE,
    MIN_LOG_RATIO_STD,
    SIGNIFICANCE_LEVEL,
)

_MIN_LOG_ARGUMENT = 1e-300


@dataclass(frozen=True)
class Estimate:
    value: float
    standard_error: float
    degrees_of_freedom: float

    def compute_half_width(self, alpha: float = INTERVAL_ALPHA) -> float:
        """Return the half-width of Student's 1 - `alpha` interval; infinity without degrees of freedom."""
        from scipy.special import stdtrit

        if self.degrees_of_freedom > 0:
            return float(stdtrit(self.degrees_of_freedom, 1 - alpha / 2) * self.standard_error)
        return np.inf


def build_jackknife_masks(block_ids: IntArray) -> list[BoolArray]:
    """Return, for each block, the mask of the rows outside it. A single block gives no mask."""
    if not block_ids.any():
        return []
    return [block_ids != block_id for block_id in np.unique(block_ids)]


def compute_jackknife_estimate(value: float, jackknife_values: FloatArray) -> Estimate:
    """Return `value` with its standard error, from the same statistic with each block of rows left out."""
    finite_values = jackknife_values[np.isfinite(jackknife_values)]
    degrees_of_freedom = len(finite_values) - 1
    if degrees_of_freedom < 1:
        return Estimate(value, np.inf, degrees_of_freedom)
    return Estimate(value, float(np.sqrt(finite_values.var() * degrees_of_freedom)), degrees_of_freedom)


@dataclass(frozen=True)
class PairedTest:
    """A paired t-test between losses, with the corrected variance of Nadeau and Bengio (2003).

    An array of losses has the shape (1 + blocks, repeats). Row 0 is the loss on all the validation rows. If
    all repeats share their validation rows, each further row is the loss with one block of them left out.
    """

    validation_train_ratio: float  # validation rows / training rows
    min_std: float = 0.0  # the floor on the standard deviation of the differences
    use_log_ratios: bool = False  # test log ratios, so that one outlying loss does not dominate

    def estimate_difference(self, losses: FloatArray, reference_losses: FloatArray) -> Estimate:
        """Estimate the mean of `losses - reference_losses`, in the units of the losses."""
        difference = self._estimate_mean(losses - reference_losses, self.min_std)
        if not self.use_log_ratios:
            return difference
        ratios = np.maximum(losses, _MIN_LOG_ARGUMENT) / np.maximum(reference_losses, _MIN_LOG_ARGUMENT)
        log_ratio = self._estimate_mean(np.log(ratios), MIN_LOG_RATIO_STD)
        if log_ratio.value * difference.value <= 0:  # the two scales disagree on the sign
            rescaled_error = log_ratio.standard_error * reference_losses[0].mean()
            standard_error = max(difference.standard_error, rescaled_error)
            return Estimate(difference.value, standard_error, difference.degrees_of_freedom)
        # The difference takes the t statistic of the log ratio.
        standard_error = difference.value * log_ratio.standard_error / log_ratio.value
        return Estimate(difference.value, standard_error, log_ratio.degrees_of_freedom)

    def compute_critical_differences(self, ranked_losses: Sequence[FloatArray]) -> list[float]:
        """Return, for each candidate, the difference from the leader beyond which it is significantly worse.

        `ranked_losses` starts with the leader's. A candidate is tested against the leader, and against the
        mean of all the candidates ahead of it, which is less noisy and pools their variances. Each test is
        corrected for all the pairs among those candidates. It never depends on the candidates behind, so
        adding worse ones cannot hide a winner.
        """
        leader_losses = ranked_losses[0]
        critical_differences = [0.0]
        loss_sum = leader_losses
        variance_sum = 0.0
        for ahead_count, losses in enumerate(ranked_losses[1:], start=1):
            from_leader = self.estimate_difference(losses, leader_losses)
            from_mean = self.estimate_difference(losses, loss_sum / ahead_count)
            alpha = SIGNIFICANCE_LEVEL / (ahead_count * (ahead_count + 1) / 2)
            variance_sum += from_mean.standard_error**2
            pooled_error = max(from_mean.standard_error, np.sqrt(variance_sum / ahead_count))
            pooled = Estimate(from_mean.value, pooled_error, from_mean.degrees_of_freedom * ahead_count)
            pooled_threshold = pooled.compute_half_width(alpha) + from_leader.value - from_mean.value
            critical_differences.append(min(from_leader.compute_half_width(alpha), pooled_threshold))
            loss_sum = loss_sum + losses
        return critical_differences

    def count_tied_with_leader(self, ranked_losses: Sequence[FloatArray]) -> int:
        """Count the candidates before the first that is significantly worse, the leader included."""
        for index, critical_difference in enumerate(self.compute_critical_differences(ranked_losses)):
            if (ranked_losses[index] - ranked_losses[0])[0].mean() > critical_difference:
                return index
        return len(ranked_losses)

    def _estimate_mean(self, differences: FloatArray, min_std: float) -> Estimate:
        by_repeat = differences[0]
        repeat_count = len(by_repeat)
        std = by_repeat.std(ddof=1) if repeat_count > 1 else 0.0
        variance = max(std, min_std) ** 2
        if len(differences) == 1:
            standard_error = np.sqrt(variance * (1 / repeat_count + self.validation_train_ratio))
            return Estimate(by_repeat.mean(), standard_error, repeat_count - 1)
        jackknife = compute_jackknife_estimate(by_repeat.mean(), differences[1:].mean(axis=1))
        total_variance = max(jackknife.standard_error, min_std) ** 2 + variance / repeat_count
        # Other training rows would change the difference too, as they do under the other splits.
        total_variance *= 1 + self.validation_train_ratio
        return Estimate(by_repeat.mean(), np.sqrt(total_variance), jackknife.degrees_of_freedom)


def estimate_selection_bias(trial_losses: Sequence[FloatArray]) -> float:
    """Estimate how much selecting the best trial, the first, lowers its mean loss: Efron's optimism.

    The selection is repeated on bootstrap samples of the repeats, and of the blocks of rows if there are any.
    """
    losses = np.array(trial_losses)  # (trials, 1 + blocks, repeats)
    if losses.shape[1:] == (1, 1):
        return 0.0
    mean_excess = losses[:, 0].mean(axis=1) - losses[0, 0].mean()
    is_contender = mean_excess <= MAX_CONTENDER_RANGE_MULTIPLE * np.ptp(losses[0])
    by_repeat = losses[:, 0][is_contender]
    by_block = losses[is_contender][:, 1:].mean(axis=2)
    jackknife_pseudo_values = -(by_block.shape[1] - 1) * by_block

    rng = np.random.default_rng(0)
    noise = np.zeros((len(by_repeat), BOOTSTRAP_RESAMPLE_COUNT))
    for values in (by_repeat, jackknife_pseudo_values):
        count = values.shape[1]
        if count > 1:
            centred_weights = (
                rng.multinomial(count, np.full(count, 1 / count), BOOTSTRAP_RESAMPLE_COUNT).T - 1
            )
            noise += values @ centred_weights / np.sqrt(count * (count - 1))
    selected_trials = (by_repeat.mean(axis=1)[:, None] + noise).argmin(axis=0)
    optimism = (noise[0] - noise[selected_trials, np.arange(BOOTSTRAP_RESAMPLE_COUNT)]).mean()
    return float(max(BOOTSTRAP_BIAS_FACTOR * optimism, 0.0))
