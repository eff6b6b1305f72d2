"""A trained model: an ensemble of networks, with every step from a user's rows to its predictions."""

from __future__ import annotations  # or inspect.signature would evaluate the TYPE_CHECKING imports

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from bpexp.common.arrays import BoolArray, FloatArray, IntArray
from bpexp.common.progress import iter_with_progress
from bpexp.data.dataset import Column, Dataset, Schema
from bpexp.errors import InputError
from bpexp.i18n import pluralise, translate
from bpexp.models.calibration import Calibration, normalise_class_scores
from bpexp.models.decision_rule import DecisionRule
from bpexp.models.plain_rows import PlainRowConverter
from bpexp.models.tasks import ClassificationTask, PredictionTask, build_prediction_task
from bpexp.nn.topology import Topology
from bpexp.preprocessing.encoding import Encoding
from bpexp.preprocessing.lags import LagSpec, expand_to_time_grid
from bpexp.preprocessing.preprocessors import (
    TABULAR_PREPROCESSOR,
    ImagePreprocessor,
    LagPreprocessor,
    TabularPreprocessor,
)
from bpexp.preprocessing.scaling import NetworkScaling

if TYPE_CHECKING:
    from bpexp.io import InferenceData
    from bpexp.models.inference import NetworkPredictor

_ROWS_PER_BATCH = 16_384
_MAX_PREDICTIONS_PER_BATCH = 2**20  # over all networks and outputs


@dataclass(frozen=True, eq=False)
class FittedNetwork:
    """The result of one training: the weights, and the scaling that they assume."""

    weights: FloatArray
    scaling: NetworkScaling


@dataclass(frozen=True, eq=False)
class EnsembleComponent:
    """The networks of one configuration. Their mean prediction has `weight` in the ensemble."""

    encoding: Encoding
    topology: Topology
    networks: tuple[FittedNetwork, ...]  # the one with the best validation score first
    weight: float = 1.0

    @cached_property
    def _predictor(self) -> NetworkPredictor:
        from bpexp.models.inference import NetworkPredictor  # imports numba, which is slow

        weights = [network.weights for network in self.networks]
        return NetworkPredictor(self.topology, weights, [network.scaling for network in self.networks])

    @np.errstate(over="ignore", invalid="ignore")
    def predict_per_network(self, table: FloatArray) -> FloatArray:
        """Return each network's raw predictions: (networks, rows, outputs)."""
        if len(table) > _ROWS_PER_BATCH:
            return np.concatenate([self.predict_per_network(batch) for batch in _split_batches(table)], 1)
        outputs = self._predictor.predict_outputs(self.encoding.encode_inputs(table))
        return self.encoding.decode_outputs(table, outputs)


@dataclass(frozen=True, eq=False)
class Ensemble:
    """A weighted mean of components, each of which is the mean of its networks.

    `preprocessor` turns rows as read into a table. Each component encodes the table, and each of its networks
    scales the features and predicts. The weighted mean is the raw prediction: a row of targets in their
    original units, or of class scores.

    For classification, `calibration` turns the scores into probabilities, and `decision_rule` chooses the
    class. A model without them predicts the class with the highest score.
    """

    schema: Schema
    columns: tuple[Column, ...]  # of the table
    components: tuple[EnsembleComponent, ...]  # the selected configuration's first; the weights sum to 1
    column_min: FloatArray  # the range of each table column in the rows that the model was fitted to
    column_max: FloatArray
    preprocessor: TabularPreprocessor = TABULAR_PREPROCESSOR
    calibration: Calibration | None = None
    decision_rule: DecisionRule | None = None

    @property
    def is_blend(self) -> bool:
        """Whether networks of several configurations contribute."""
        return len(self.components) > 1

    @property
    def class_codes(self) -> tuple[int, ...]:
        """The class code of each output, which all components share. Empty for regression."""
        return self.components[0].encoding.classes

    @property
    def output_count(self) -> int:
        """The number of targets or classes, which all components share."""
        return self.components[0].encoding.output_count

    @property
    def known_levels(self) -> dict[int, list[int]]:
        """For each categorical column that any component uses, the codes of its training categories."""
        return {
            index: codes
            for component in self.components
            for index, codes in component.encoding.known_levels.items()
        }

    @property
    def target_bounds(self) -> list[tuple[float, float]]:
        """Each regression target's lower and upper bound, which all components obey; infinite if absent."""
        by_target = zip(*(component.encoding.targets for component in self.components), strict=True)
        return [
            (min(target.bounds[0] for target in targets), max(target.bounds[1] for target in targets))
            for targets in by_target
        ]

    @property
    def network_count(self) -> int:
        return sum(len(component.networks) for component in self.components)

    @property
    def network_weights(self) -> FloatArray:
        """Each network's weight in the raw prediction, in the order of `predict_per_network`."""
        return np.array(
            [
                component.weight / len(component.networks)
                for component in self.components
                for _ in component.networks
            ]
        )

    @property
    def lag_spec(self) -> LagSpec | None:
        return self.preprocessor.lag_spec if isinstance(self.preprocessor, LagPreprocessor) else None

    @property
    def image_preprocessor(self) -> ImagePreprocessor | None:
        return self.preprocessor if isinstance(self.preprocessor, ImagePreprocessor) else None

    @cached_property
    def task(self) -> PredictionTask:
        if self.class_codes:
            return ClassificationTask(self.schema, decision_rule=self.decision_rule)
        return build_prediction_task(self.schema)

    @property
    def class_names(self) -> list[str]:
        """The class name of each output. Empty for regression."""
        levels = self.schema.targets[0].levels or ()
        return [levels[code] for code in self.class_codes]

    @cached_property
    def classes_(self) -> np.ndarray:
        """The class labels as `predict` returns them: integers if all are written as such, else strings."""
        names = self.class_names
        if not names:
            raise AttributeError("This is a regression model, so it has no classes_.")
        if all(name.removeprefix("-").isdecimal() and name == str(int(name)) for name in names):
            return np.array([int(name) for name in names])
        return np.array(names)

    def select_best_network(self) -> Self:
        """Return a model of the first component's best network alone."""
        return self.restrict_to_network(self.components[0].networks[0])

    def restrict_to_network(self, network: FittedNetwork) -> Self:
        """Return a model of `network` alone, which must have the first component's encoding and topology."""
        return replace(self, components=(replace(self.components[0], networks=(network,), weight=1.0),))

    def blend_with(self, other_components: Sequence[EnsembleComponent]) -> Self:
        """Return this model's only component blended with others. Its weight is 1 minus the sum of theirs."""
        (first,) = self.components
        remaining_weight = 1.0 - sum(component.weight for component in other_components)
        return replace(self, components=(replace(first, weight=remaining_weight), *other_components))

    def predict(self, rows: Any) -> np.ndarray:
        """Predict the targets or the class labels.

        Parameters
        ----------
        rows : DataFrame, array, list, dict, list of dicts, or path of a file
            The inputs. For a time series, they include the targets' earlier values.

        Returns
        -------
        ndarray of shape (rows,), or (rows, targets) for several targets
            In the order of `rows`. NaN for the earliest rows of a time series, whose history is too short,
            and for a row whose time is missing or repeated.
        """
        raw_predictions = self._read_and_predict_raw(rows)
        if self.class_codes:
            return self.decide_class_labels(raw_predictions)
        return raw_predictions[:, 0] if raw_predictions.shape[1] == 1 else raw_predictions

    def predict_proba(self, rows: Any) -> FloatArray:
        """Predict the class probabilities.

        Parameters
        ----------
        rows : DataFrame, array, list, dict, list of dicts, or path of a file
            The inputs.

        Returns
        -------
        ndarray of shape (rows, classes)
            The columns are in the order of `classes_`.
        """
        if not self.class_codes:
            raise InputError(
                translate("This is a regression model, so it has no probabilities. Use predict.")
            )
        return self.compute_probabilities(self._read_and_predict_raw(rows))

    def _read_and_predict_raw(self, rows: Any) -> FloatArray:
        if self.lag_spec is None and (x := self._plain_row_converter.convert_rows(rows)) is not None:
            return self.predict_raw(x)
        data = self.read_input_rows(Path(rows) if isinstance(rows, str) else rows)
        return data.restore_file_order(self.predict_raw(data.x, data.y, data.time_step_indices))

    @cached_property
    def _plain_row_converter(self) -> PlainRowConverter:
        return PlainRowConverter(self.schema)

    def read_input_rows(
        self, rows: Any, sheet: str | None = None, encoding: str | None = None
    ) -> InferenceData:
        """Parse `rows` against the schema. `sheet` and the text `encoding` apply to a file."""
        from bpexp.io import read_inference_data

        return read_inference_data(
            rows,
            self.schema,
            sheet=sheet,
            encoding=encoding,
            series=self.lag_spec is not None,
            optional_input_defaults=self._get_unused_input_defaults(),
        )

    def _get_unused_input_defaults(self) -> dict[str, float]:
        """Return an in-range value for each input that no network uses, so that new rows may omit it."""
        if type(self.preprocessor) is not TabularPreprocessor:
            return {}
        return {
            self.columns[index].name: self.column_min[index]
            for index in np.flatnonzero(~self._used_column_mask)
        }

    @property
    def _used_column_mask(self) -> BoolArray:
        indices = [
            index for component in self.components for index in component.encoding.source_column_indices
        ]
        return np.isin(np.arange(len(self.columns)), indices)

    @property
    def ignored_column_mask(self) -> BoolArray:
        """Which table columns the configuration leaves out. A constant one still limits the range."""
        return ~self._used_column_mask & (self.column_min < self.column_max)

    def blank_ignored_columns(self, table: FloatArray) -> FloatArray:
        return np.where(self.ignored_column_mask, np.nan, table)

    def build_table(
        self, x: FloatArray, y: FloatArray | None = None, time_step_indices: IntArray | None = None
    ) -> FloatArray:
        """Return the table for parsed rows. A time series needs `y` too, because its lags are inputs."""
        if type(self.preprocessor) is TabularPreprocessor and time_step_indices is None:
            return x
        if self.lag_spec and y is None:
            raise InputError(
                translate(
                    "This model forecasts from past values, so the rows must include {targets}.",
                    targets=", ".join(self.task.target_names),
                )
            )
        max_lag = self.preprocessor.max_lag
        if max_lag and max_lag >= len(x):
            raise InputError(
                pluralise(
                    "This model looks {count:,} row back, and the file has only {row_count:,}. "
                    "Put the earlier rows above those to predict.",
                    "This model looks {count:,} rows back, and the file has only {row_count:,}. "
                    "Put the earlier rows above those to predict.",
                    max_lag,
                    row_count=len(x),
                )
            )
        dataset = Dataset(
            self.schema,
            x=expand_to_time_grid(x, time_step_indices),
            y=expand_to_time_grid(x[:, :0] if y is None else y, time_step_indices),
        )
        return self.preprocessor.build_table(dataset, time_step_indices)

    def predict_raw(
        self, x: FloatArray, y: FloatArray | None = None, time_step_indices: IntArray | None = None
    ) -> FloatArray:
        """Return the raw predictions, (rows, outputs), for parsed rows."""
        table = self.build_table(x, y, time_step_indices)
        max_lag = self.preprocessor.max_lag
        if not max_lag:
            return self.predict_raw_from_table(table)
        undefined_predictions = np.full((max_lag, self.output_count), np.nan)
        return np.vstack([undefined_predictions, self.predict_raw_from_table(table[max_lag:])])

    def predict_with_disagreement(self, table: FloatArray) -> tuple[FloatArray, dict[str, FloatArray]]:
        """Return the raw predictions for a file's table, and the columns on how far the networks disagree.

        Both are NaN in the first rows of a time series. A single network has no such columns.
        """
        raw_predictions = np.full((len(table), self.output_count), np.nan)
        columns: dict[str, FloatArray] = defaultdict(lambda: np.full(len(table), np.nan))
        batches = self.list_row_batches(self.preprocessor.max_lag, len(table))
        for rows in iter_with_progress(batches, translate("Predicting batches of rows")):
            network_predictions = self.predict_per_network(table[rows])
            with np.errstate(all="ignore"):
                raw_predictions[rows] = self.aggregate_predictions(network_predictions)
                if len(network_predictions) > 1:
                    batch_columns = self.task.compute_disagreement_columns(
                        self.apply_calibration(network_predictions),
                        self.apply_calibration(raw_predictions[rows]),
                    )
                    for name, values in batch_columns.items():
                        columns[name][rows] = values
        return raw_predictions, dict(columns)

    def list_row_batches(self, start: int, stop: int) -> list[slice]:
        """Return row slices from `start` to `stop`, which bound the memory of `predict_per_network`."""
        size = min(
            _MAX_PREDICTIONS_PER_BATCH // (self.network_count * self.output_count) + 1, _ROWS_PER_BATCH
        )
        return [slice(first, min(first + size, stop)) for first in range(start, stop, size)]

    def predict_per_network(self, table: FloatArray) -> FloatArray:
        """Return each network's raw predictions, (networks, rows, outputs), component by component."""
        predictions = [component.predict_per_network(table) for component in self.components]
        return np.concatenate(predictions) if self.is_blend else predictions[0]

    def predict_raw_from_table(self, table: FloatArray) -> FloatArray:
        """Return the raw predictions, (rows, outputs), for the rows of a table."""
        if len(table) > _ROWS_PER_BATCH:
            return np.concatenate([self.predict_raw_from_table(batch) for batch in _split_batches(table)])
        return self.aggregate_predictions(self.predict_per_network(table))

    def aggregate_predictions(self, network_predictions: FloatArray) -> FloatArray:
        """Return the raw predictions, (rows, outputs), from the result of `predict_per_network`."""
        if len(network_predictions) == 1 and not self.is_blend:
            return network_predictions[0]
        predictions = self._compute_weighted_mean(network_predictions)
        # Each network is within the bounds, but rounding can take their mean beyond.
        return predictions if self._finite_bounds is None else predictions.clip(*self._finite_bounds)

    @cached_property
    def _finite_bounds(self) -> FloatArray | None:
        """`target_bounds` as (2, targets), or None if no target has a bound."""
        bounds = np.transpose(self.target_bounds)
        return bounds if np.isfinite(bounds).any() else None

    @np.errstate(all="ignore")
    def _compute_weighted_mean(self, network_predictions: FloatArray) -> FloatArray:
        if not self.is_blend:
            return np.add.reduce(network_predictions) / len(network_predictions)
        boundaries = np.cumsum([len(component.networks) for component in self.components[:-1]], dtype=int)
        weighted_means = [
            component.weight * predictions.mean(axis=0)
            for component, predictions in zip(
                self.components, np.split(network_predictions, boundaries), strict=True
            )
        ]
        return np.sum(weighted_means, axis=0)

    def to_y_true(self, y: FloatArray) -> FloatArray:
        """Return `y` in the form of predictions: regression targets unchanged, classes one-hot."""
        return self.components[0].encoding.to_y_true(y)

    def compute_probabilities(self, raw_predictions: FloatArray) -> FloatArray:
        """Return class probabilities along the last axis. Without a calibration, normalise the scores."""
        if self.calibration:
            return self.calibration.compute_probabilities(raw_predictions)
        return normalise_class_scores(raw_predictions)

    def apply_calibration(self, raw_predictions: FloatArray) -> FloatArray:
        """Return what `task` scores and decides on: probabilities, or without a calibration the input."""
        return self.compute_probabilities(raw_predictions) if self.calibration else raw_predictions

    def decide_class_codes(self, calibrated_predictions: FloatArray) -> IntArray:
        """Return the predicted classes, coded as in the data set, from the result of `apply_calibration`."""
        return np.array(self.class_codes)[self.task.apply_decision_rule(calibrated_predictions)]

    def decide_class_labels(self, raw_predictions: FloatArray) -> np.ndarray:
        """Return the predicted classes as elements of `classes_`."""
        return self.classes_[self.task.apply_decision_rule(self.apply_calibration(raw_predictions))]

    def compute_out_of_range_mask(self, table: FloatArray) -> BoolArray:
        """Return which cells of `table` lie outside the range that the model was fitted to."""
        return (table < self.column_min) | (table > self.column_max)


def _split_batches(table: FloatArray) -> list[FloatArray]:
    """Return views of `table`, each small enough to hold every network's features and predictions."""
    return [table[start : start + _ROWS_PER_BATCH] for start in range(0, len(table), _ROWS_PER_BATCH)]
