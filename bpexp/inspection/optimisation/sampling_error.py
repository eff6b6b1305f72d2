"""How uncertain a prediction is because few noisy rows lie near it, even if all networks agree there."""

import numpy as np

from bpexp.common.arrays import FloatArray
from bpexp.common.linear_algebra import ReferencePoints
from bpexp.evaluation.diagnostics import ModelDiagnostics
from bpexp.inspection.optimisation import thresholds
from bpexp.models.applicability_domain import sample_distinct_row_indices

_MAX_LABEL_STD = 0.5  # of one class label, at probability 0.5
_MIN_BANDWIDTH = 1e-12  # avoids 0 / 0 if there is one distinct row
_MAX_EXPONENT = 80  # exp(−80) is negligible, and still a normal number in single precision


class LocalSamplingError:
    """The noise of one row, over the square root of a kernel estimate of the number of nearby rows."""

    def __init__(self, diagnostics: ModelDiagnostics) -> None:
        self._space = diagnostics.applicability_domain.clusters.space
        self._noise_std = _estimate_noise_std(diagnostics)
        table = diagnostics.train_inputs
        sample_indices = np.random.default_rng(0).permutation(len(table))[: thresholds.MAX_DENSITY_ROWS]
        points = self._space.transform(table[sample_indices])
        self._references = ReferencePoints(points)
        self._row_weight = len(table) / len(sample_indices)
        distinct_points = points[sample_distinct_row_indices(points)]
        squared_distances = ReferencePoints(distinct_points).compute_squared_distances(distinct_points)
        squared_distances.sort(axis=1)
        neighbour_rank = min(thresholds.DENSITY_NEIGHBOUR_COUNT, len(distinct_points) // 2)
        self._squared_bandwidth = max(np.median(squared_distances[:, neighbour_rank]), _MIN_BANDWIDTH)

    def compute_standard_errors(self, rows: FloatArray) -> FloatArray:
        """Return the standard error of each output around each of `rows`: (rows, outputs)."""
        squared_distances = self._references.compute_squared_distances(self._space.transform(rows))
        # Single precision suffices for a count, and its exponential is several times quicker.
        exponents = np.multiply(squared_distances, -1 / self._squared_bandwidth, dtype=np.float32)
        weights = np.exp(exponents.clip(min=-_MAX_EXPONENT, out=exponents), out=exponents)
        sample_sizes = self._row_weight * weights.sum(axis=1).astype(float)
        return self._noise_std / np.sqrt(1 + sample_sizes[:, None])


def _estimate_noise_std(diagnostics: ModelDiagnostics) -> FloatArray:
    """Return each target's test RMSE, or 0 without test rows; for classes, the largest possible value."""
    if diagnostics.model.class_names:
        return np.full(diagnostics.model.output_count, _MAX_LABEL_STD)
    sweep_model = diagnostics.sweep_model
    residuals = sweep_model.test_predictions - diagnostics.directory.dataset.y[sweep_model.test_indices]
    return np.sqrt(np.nansum(residuals**2, axis=0) / max(len(residuals), 1))
