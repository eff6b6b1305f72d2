"""Scalers for features and targets. They are fitted to training rows only."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from bpexp.common.arrays import FloatArray
from bpexp.nn.thresholds import SOFT_CLIP_LIMIT
from bpexp.preprocessing.outliers import winsorise_outliers
from bpexp.preprocessing.thresholds import MIN_COMPONENT_VARIANCE_RATIO

ScalingMethod = Literal["minmax", "unit", "zscore", "none"]

# The widths of the central 50% and 90% of a normal distribution, in standard deviations.
_NORMAL_INTERQUARTILE_RANGE = 1.35
_NORMAL_90_PERCENT_RANGE = 3.29


@dataclass(frozen=True, eq=False)
class Scaler:
    """z = (x − centre)·scale; then z/√(1 + (z/SOFT_CLIP_LIMIT)²) if `soft_clip`, or z @ rotation if set."""

    centre: FloatArray
    scale: FloatArray
    rotation: FloatArray | None = None
    soft_clip: bool = False

    def transform(self, x: FloatArray) -> FloatArray:
        scaled = x - self.centre
        scaled *= self.scale
        if self.soft_clip:
            scaled /= np.sqrt(1 + (scaled / SOFT_CLIP_LIMIT) ** 2)
        return scaled if self.rotation is None else scaled @ self.rotation

    def inverse_transform(self, scaled: FloatArray) -> FloatArray:
        """Invert a target scaler, which has no rotation, no soft clipping and no scale of 0."""
        return scaled / self.scale + self.centre


@dataclass(frozen=True, eq=False)
class NetworkScaling:
    """The imputation and the scalers of one network."""

    fill_values: FloatArray  # each feature's training mean, which replaces a missing value
    inputs: Scaler
    targets: Scaler

    def transform_features(self, features: FloatArray) -> FloatArray:
        """Impute and scale encoded `features`, (rows, features)."""
        is_missing = np.isnan(features)
        if is_missing.any():
            features = np.where(is_missing, self.fill_values, features)
        return self.inputs.transform(features)


def fit_input_scaler(x: FloatArray, method: ScalingMethod) -> Scaler:
    """Fit a scaler. A constant column gets a scale of 0, so that its untrained weights have no effect."""
    return _fit_scaler(x, method, constant_column_scale=0.0)


def fit_target_scaler(y: FloatArray, method: ScalingMethod) -> Scaler:
    """Fit a scaler that is invertible even for a constant column."""
    return _fit_scaler(y, method, constant_column_scale=1.0)


def fit_range_scaler(
    low: FloatArray, high: FloatArray, output_range: tuple[float, float], constant_column_scale: float = 1.0
) -> Scaler:
    """Return a scaler from each column's [low, high] to `output_range`. A constant maps to the midpoint."""
    output_low, output_high = output_range
    is_varying = high > low
    widths = np.where(is_varying, high - low, 1.0)
    scale = np.where(is_varying, (output_high - output_low) / widths, constant_column_scale)
    centre = (low + high) / 2 - (output_low + output_high) / 2 / np.where(is_varying, scale, 1.0)
    return Scaler(centre, scale)


def fit_robust_scaler(x: FloatArray, piecewise_linear_count: int = 0) -> Scaler:
    """Scale by the median and by quantile ranges, then clip softly, so that outliers set no column's scale.

    The last `piecewise_linear_count` columns already lie in [0, 1], and are only centred.
    """
    is_piecewise_linear = np.arange(x.shape[1]) >= x.shape[1] - piecewise_linear_count
    # Quantiles alone do not resist one outlier among few rows, or a distant level in many.
    x = np.where(is_piecewise_linear, x, winsorise_outliers(x))
    minimum, percentile_5, lower_quartile, median, upper_quartile, percentile_95, maximum = np.quantile(
        x, [0, 0.05, 0.25, 0.5, 0.75, 0.95, 1], axis=0
    )
    # Two estimates of a normal column's standard deviation. The second applies if most values are equal.
    dispersion = np.maximum(
        (upper_quartile - lower_quartile) / _NORMAL_INTERQUARTILE_RANGE,
        (percentile_95 - percentile_5) / _NORMAL_90_PERCENT_RANGE,
    )
    dispersion = np.where(dispersion > 0, dispersion, x.std(axis=0))
    is_binary = ((x == minimum) | (x == maximum)).all(axis=0)
    dispersion = np.select([is_piecewise_linear, is_binary], [1.0, (maximum - minimum) / 2], dispersion)

    is_varying = (maximum > minimum) & (dispersion > 0)
    scale = np.where(is_varying, 1 / np.where(is_varying, dispersion, 1.0), 0.0)
    centre = np.where(is_piecewise_linear | is_binary, x.mean(axis=0), median)
    return Scaler(centre, scale, soft_clip=True)


def fit_whitening_scaler(x: FloatArray, component_count: int) -> Scaler:
    """Project onto the leading principal components of the standardised inputs, each with variance 1."""
    standardiser = fit_input_scaler(x, "zscore")
    z = standardiser.transform(x)
    variances, directions = np.linalg.eigh(z.T @ z / max(len(z) - 1, 1))
    variances = variances[::-1][:component_count]
    directions = directions[:, ::-1][:, :component_count]
    has_variance = variances > MIN_COMPONENT_VARIANCE_RATIO * variances[0]
    # An eigenvector's sign is arbitrary, so make its largest entry positive.
    signs = np.sign(directions[np.abs(directions).argmax(axis=0), np.arange(len(variances))])
    component_scales = has_variance * signs / np.sqrt(np.where(has_variance, variances, 1.0))
    return Scaler(standardiser.centre, standardiser.scale, rotation=directions * component_scales)


def _fit_scaler(x: FloatArray, method: ScalingMethod, constant_column_scale: float) -> Scaler:
    if method == "none":
        return Scaler(np.zeros(x.shape[1]), np.ones(x.shape[1]))
    low = x.min(axis=0)
    high = x.max(axis=0)
    if method != "zscore":
        output_range = (-1.0, 1.0) if method == "minmax" else (0.0, 1.0)
        return fit_range_scaler(low, high, output_range, constant_column_scale)
    std = x.std(axis=0, ddof=min(len(x) - 1, 1))
    is_varying = (high > low) & (std > 0)
    scale = np.where(is_varying, 1.0 / np.where(is_varying, std, 1.0), constant_column_scale)
    return Scaler(x.mean(axis=0), scale)
