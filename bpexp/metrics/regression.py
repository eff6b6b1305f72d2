"""Regression metrics. Each takes arrays of shape (rows, targets) and returns one value for each target."""

import numpy as np

from bpexp.common.arrays import FloatArray
from bpexp.metrics.thresholds import MAPE_ZERO_TOLERANCE


def compute_mse(y_true: FloatArray, y_pred: FloatArray) -> FloatArray:
    residuals = y_pred - y_true
    return np.einsum("ij,ij->j", residuals, residuals) / len(y_true)


def compute_rmse(y_true: FloatArray, y_pred: FloatArray) -> FloatArray:
    return np.sqrt(compute_mse(y_true, y_pred))


def compute_mae(y_true: FloatArray, y_pred: FloatArray) -> FloatArray:
    return np.abs(y_pred - y_true).sum(axis=0) / len(y_true)


def compute_mape(y_true: FloatArray, y_pred: FloatArray) -> FloatArray:
    """Return the mean absolute percentage error, in percent; NaN for a target that is ever 0."""
    magnitudes = np.abs(y_true)
    magnitudes[magnitudes <= MAPE_ZERO_TOLERANCE * magnitudes.max(axis=0)] = np.nan
    return np.einsum("ij,ij->j", np.abs(y_pred - y_true), 100 / magnitudes) / len(y_true)


def compute_r2(y_true: FloatArray, y_pred: FloatArray) -> FloatArray:
    """Return the coefficient of determination; NaN for a constant target."""
    variances = np.where(np.ptp(y_true, axis=0) > 0, y_true.var(axis=0), np.nan)
    return 1 - compute_mse(y_true, y_pred) / variances
