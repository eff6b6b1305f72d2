"""How far a model's predictions can be trusted: its applicability domain and its prediction intervals.

Both are computed on demand from the sweep directory, so they exist for sweeps of every format.
"""

from functools import cached_property

import numpy as np

from bpexp.common.arrays import BoolArray, FloatArray, IntArray, subsample_indices
from bpexp.evaluation.final_model import get_final_train_indices
from bpexp.evaluation.interval_calibration import fit_prediction_intervals
from bpexp.evaluation.sweep_model import SweepModel
from bpexp.evaluation.thresholds import (
    DISAGREEMENT_QUANTILE,
    MAX_DIAGNOSTIC_ROWS,
    MAX_DISAGREEMENT_MULTIPLE,
    MAX_DISAGREEMENT_ROWS,
    MIN_DISAGREEMENT_FRACTION,
)
from bpexp.i18n import translate
from bpexp.models.applicability_domain import (
    ApplicabilityDomain,
)
from bpexp.models.ensemble import Ensemble
from bpexp.models.prediction_intervals import PredictionInterval, compute_ensemble_std
from bpexp.models.thresholds import MIN_CALIBRATION_GROUPS
from bpexp.storage.sweep_directory import SweepDirectory

NO_INTERVALS_MESSAGE = translate(
    "There are no prediction intervals: they need {count} or more independent rows that were held "
    "out of training. Train again with split=nested.",
    count=MIN_CALIBRATION_GROUPS,
)


class ModelDiagnostics:
    """The diagnostics of one model, each computed when it is first used."""

    def __init__(self, sweep_model: SweepModel, model: Ensemble | None = None) -> None:
        """`model` is a network of the same configuration; by default, the ensemble of `sweep_model`."""
        self.sweep_model = sweep_model
        self.directory = sweep_model.directory
        self.model = model or sweep_model.ensemble

    @property
    def is_final_model(self) -> bool:
        """Whether `model` is the complete ensemble that the sweep saved."""
        ensemble = self.sweep_model.ensemble
        first_weights = self.model.components[0].networks[0].weights
        return (
            self.sweep_model.is_final_model
            and self.model.network_count == ensemble.network_count
            and np.array_equal(first_weights, ensemble.components[0].networks[0].weights)
        )

    @cached_property
    def output_names(self) -> list[str]:
        return self.model.class_names or self.model.task.target_names

    @cached_property
    def train_indices(self) -> IntArray:
        """The rows that the model was fitted on, subsampled to `MAX_DIAGNOSTIC_ROWS`."""
        directory = self.directory
        indices = get_final_train_indices(directory.plan, directory.splits, directory.dataset)
        return subsample_indices(indices, MAX_DIAGNOSTIC_ROWS)

    @cached_property
    def train_inputs(self) -> FloatArray:
        return self.model.preprocessor.build_table(self.directory.dataset, self.train_indices)

    @cached_property
    def applicability_domain(self) -> ApplicabilityDomain:
        return fit_applicability_domain(self.directory, self.model, self.train_indices, self.train_inputs)

    @property
    def warning_domain(self) -> ApplicabilityDomain | None:
        """The domain, if leaving it deserves a warning. A series drifts, and some image is always unusual."""
        return None if self.model.lag_spec or self.model.image_preprocessor else self.applicability_domain

    @cached_property
    def prediction_intervals(self) -> tuple[PredictionInterval, ...]:
        # A series model that was not refitted is of an earlier format, and keeps that format's intervals.
        if self.model.lag_spec and self.directory.plan.should_refit_after_test:
            from bpexp.evaluation.forecast import backtest_model  # it imports the file reader

            forecast_interval = backtest_model(self.sweep_model, self.model, step_count=1)
            return forecast_interval.first_step_intervals if forecast_interval else ()
        return fit_prediction_intervals(self.sweep_model, self.model)

    def compute_out_of_domain_mask(self, table: FloatArray) -> BoolArray:
        """Return which rows of the input `table` lie outside the applicability domain."""
        model = self.model
        ensemble_std = np.zeros((len(table), len(model.schema.targets)))
        if not model.class_names:
            for rows in model.list_row_batches(0, len(table)):
                ensemble_std[rows] = compute_ensemble_std(model.predict_per_network(table[rows]))
        return self.applicability_domain.compute_out_of_domain_mask(table, ensemble_std)

    def postprocess_predictions(self, predictions: FloatArray) -> FloatArray:
        """Return raw `predictions` as users read them: target values, or class probabilities."""
        return self.model.compute_probabilities(predictions) if self.model.class_names else predictions


def fit_applicability_domain(
    directory: SweepDirectory, model: Ensemble, train_indices: IntArray, train_inputs: FloatArray
) -> ApplicabilityDomain:
    """Fit the domain of `model` to `train_inputs`, its input table for the rows `train_indices`."""
    splits = directory.splits
    block_ids = splits.assign_blocks(train_indices, None if splits.is_ordered else MAX_DIAGNOSTIC_ROWS)
    if model.class_names:  # networks disagree at every class boundary, so disagreement sets no limit
        max_ensemble_std = np.full(1, np.inf)
    else:
        sample = train_inputs[subsample_indices(np.arange(len(train_indices)), MAX_DISAGREEMENT_ROWS)]
        sample_std = compute_ensemble_std(model.predict_per_network(sample))
        max_ensemble_std = np.fmax(
            MAX_DISAGREEMENT_MULTIPLE * np.quantile(sample_std, DISAGREEMENT_QUANTILE, axis=0),
            MIN_DISAGREEMENT_FRACTION * directory.dataset.y[train_indices].std(axis=0),
        )
    return ApplicabilityDomain.fit(
        model.columns, model.blank_ignored_columns(train_inputs), block_ids, max_ensemble_std
    )
