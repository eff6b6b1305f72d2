"""The part of a prediction interval's half-width that is due to imputed inputs.

Each input is masked in turn in the held-out rows, and its term is calibrated on the resulting errors: the
missing-data augmentation of conformal prediction (Zaffran, Dieuleveut, Josse and Romano, 2023).
"""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from bpexp.common.arrays import BoolArray, FloatArray, IntArray
from bpexp.models import thresholds
from bpexp.models.ensemble import Ensemble
from bpexp.models.prediction_intervals import (
    HeldOutResiduals,
    PredictionInterval,
    compute_conformal_quantile,
    compute_ensemble_std,
)


def find_imputed_cells(model: Ensemble, table: FloatArray) -> BoolArray:
    """Return which cells of `table` the model imputes: missing, unseen, or without a logarithm."""
    is_imputed = np.isnan(table)
    for index, codes in model.known_levels.items():
        is_imputed[:, index] |= ~np.isin(table[:, index], codes)
    log_indices = list_log_column_indices(model)
    is_imputed[:, log_indices] |= table[:, log_indices] <= 0
    return is_imputed & ~model.ignored_column_mask


def list_log_column_indices(model: Ensemble) -> list[int]:
    features = (feature for component in model.components for feature in component.encoding.features)
    return sorted({feature.column for feature in features if feature.log})


@dataclass(frozen=True, eq=False)
class MaskedPredictions:
    """The predictions for `table` with one column masked. All targets share them."""

    model: Ensemble
    table: FloatArray
    _cache: dict[int, tuple[FloatArray, FloatArray]] = field(default_factory=dict)

    def mask_column(self, column_index: int) -> FloatArray:
        masked_table = self.table.copy()
        masked_table[:, column_index] = np.nan
        return masked_table

    def get_shifts_and_std(self, column_index: int) -> tuple[FloatArray, FloatArray]:
        """Return how masking shifts the predictions, and their standard deviations: (rows, targets)."""
        if column_index not in self._cache:
            by_network = self.model.predict_per_network(self.mask_column(column_index))
            shifts = np.nan_to_num(self.model.aggregate_predictions(by_network) - self._unmasked_predictions)
            self._cache[column_index] = shifts, compute_ensemble_std(by_network)
        return self._cache[column_index]

    @cached_property
    def _unmasked_predictions(self) -> FloatArray:
        return self.model.predict_raw_from_table(self.table)


@dataclass(frozen=True, eq=False)
class ImputationUncertainty:
    """One target's terms. Each is calibrated when first needed, since most rows are complete."""

    masked_predictions: MaskedPredictions  # for the rows of `residuals`
    target_index: int
    interval: PredictionInterval  # for complete rows
    residuals: HeldOutResiduals
    _cache: dict[int, tuple[float, FloatArray]] = field(default_factory=dict)

    def compute_half_widths(self, table: FloatArray) -> FloatArray:
        """Return each row's term, which adds to the half-width in quadrature; 0 for a complete row."""
        is_imputed = find_imputed_cells(self.masked_predictions.model, table)
        column_indices = np.flatnonzero(is_imputed.any(axis=0))
        if not len(column_indices):
            return np.zeros(len(table))
        half_widths, correlations = self.calibrate_columns(column_indices)
        terms = is_imputed[:, column_indices] * half_widths
        return np.sqrt(((terms @ correlations) * terms).sum(axis=1))

    def calibrate_columns(self, column_indices: IntArray) -> tuple[FloatArray, FloatArray]:
        """Return each column's term, and the matrix of correlations by which several terms combine.

        No correlation is negative, because the errors of two imputed inputs need not cancel in a given row.
        """
        for index in column_indices.tolist():
            if index not in self._cache:
                self._cache[index] = self._calibrate_column(index)
        half_widths, unit_shifts = map(
            np.array, zip(*(self._cache[index] for index in column_indices), strict=True)
        )
        correlations = (unit_shifts @ unit_shifts.T).clip(0, 1)
        return half_widths, correlations.round(thresholds.IMPUTATION_CORRELATION_DECIMALS)

    def _calibrate_column(self, column_index: int) -> tuple[float, FloatArray]:
        """Return the column's term, and the unit vector of how masking it shifts the predictions."""
        residuals = self.residuals
        all_shifts, masked_std = self.masked_predictions.get_shifts_and_std(column_index)
        shifts = all_shifts[:, self.target_index]
        if not shifts.any():
            return 0.0, shifts
        half_widths = self.interval.compute_half_widths(
            self.masked_predictions.mask_column(column_index),
            residuals.predictions + shifts,
            masked_std[:, self.target_index],
        )
        # The least term with which the interval would cover each row.
        scores = np.sqrt(np.fmax((residuals.values + shifts) ** 2 - half_widths**2, 0))
        return compute_conformal_quantile(scores, residuals), shifts / np.linalg.norm(shifts)
