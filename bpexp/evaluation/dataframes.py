"""A sweep's loss curves, search trials and test predictions as DataFrames."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from bpexp.common.arrays import FloatArray
from bpexp.common.settings import format_value
from bpexp.common.strings import make_unique_name
from bpexp.data.dataset import Column, Dataset
from bpexp.evaluation.sweep_model import SweepModel
from bpexp.models.calibration import normalise_class_scores
from bpexp.models.ensemble import Ensemble
from bpexp.selection.sweep_results import build_preprocessing_cache
from bpexp.storage.search_history import SearchHistory
from bpexp.storage.sweep_directory import SweepDirectory
from bpexp.storage.sweep_plan import SweepPlan


def build_curves_dataframe(directory: SweepDirectory, trials: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each epoch of each trial, with the identifying columns of `trials` (trials.csv)."""
    curves = [
        curve
        for index in trials["configuration"].unique()
        for curve in directory.load_result(index).loss_curves
    ]
    lengths = [len(curve) for curve in curves]
    identifiers = trials[[*directory.plan.swept_keys, "configuration", "repeat"]]
    frame = identifiers.loc[identifiers.index.repeat(lengths)].reset_index(drop=True)
    epochs = np.concatenate([np.arange(length) for length in lengths])
    train_mse, val_mse = np.concatenate(curves).T
    return frame.assign(epoch=epochs, train_mse=train_mse, val_mse=val_mse)


def build_search_dataframe(plan: SweepPlan, history: SearchHistory) -> pd.DataFrame:
    """Return a row for each trial of `history`, indexed by its configuration. An inactive key is missing."""
    settings = [plan.configurations[trial.index].settings for trial in history.trials]
    frame = pd.DataFrame(map(vars, history.trials)).rename(columns={"index": "configuration"})
    frame = frame.astype({"score": float, "best_score": float, "rank": "Int64"})
    for position, key in enumerate(plan.swept_keys):
        values = [item.get(key) for item in settings]
        if any(isinstance(value, list | tuple) for value in values):  # so that it can be sorted and grouped
            values = [None if value is None else format_value(value) for value in values]
        frame.insert(position, key, values)
    frame.attrs["criterion"] = history.criterion
    return frame.set_index("configuration")


def build_predictions_dataframe(sweep_model: SweepModel) -> pd.DataFrame:
    """Return the test rows as they were read, with the predictions behind the test scores."""
    model = sweep_model.ensemble
    indices = sweep_model.test_indices
    dataset = _load_evaluated_dataset(sweep_model)
    schema = dataset.schema

    columns: dict[str, Any] = {name: values[indices] for name, values in dataset.ids.items()}
    if schema.time_column and dataset.times is not None:
        columns[schema.time_column] = dataset.times[indices]
    columns |= _decode_columns(schema.inputs, dataset.x[indices])
    columns |= _decode_columns(schema.targets, dataset.y[indices])
    if _has_integer_labels(model):
        target_name = schema.targets[0].name
        columns[target_name] = columns[target_name].astype(int)
    for name, values in _build_prediction_columns(model, sweep_model.test_predictions).items():
        columns[make_unique_name(name, columns)] = values
    row_numbers = indices + 1 if dataset.row_numbers is None else dataset.row_numbers[indices]
    return pd.DataFrame({make_unique_name("row", columns): row_numbers} | columns, index=indices)


def _load_evaluated_dataset(sweep_model: SweepModel) -> Dataset:
    """Return the data set, with the configuration's targets if a built-in set's noise was swept."""
    directory = sweep_model.directory
    preprocessing = directory.plan.configurations[sweep_model.configuration.index].config.preprocessing
    if preprocessing.remade:
        return build_preprocessing_cache(directory).get_preprocessed_data(preprocessing).dataset
    return directory.dataset


def _decode_columns(columns: Sequence[Column], values: FloatArray) -> dict[str, np.ndarray]:
    """Return `values` (rows, columns) by column name, with category codes replaced by their labels."""
    decoded = {}
    for column, column_values in zip(columns, values.T, strict=True):
        if column.levels is None:
            decoded[column.name] = column_values
        else:
            labels = np.array([*column.levels, None], object)
            decoded[column.name] = labels[np.nan_to_num(column_values, nan=-1).astype(int)]
    return decoded


def _has_integer_labels(model: Ensemble) -> bool:
    """Return whether `predict` gives integer labels, and knows every class of the data set."""
    if not model.class_names:
        return False
    return model.classes_.dtype.kind == "i" and len(model.class_names) == len(
        model.schema.targets[0].levels or ()
    )


def _build_prediction_columns(model: Ensemble, predictions: FloatArray) -> dict[str, np.ndarray]:
    target_names = model.task.target_names
    if not model.class_names:
        return {f"predicted_{name}": values for name, values in zip(target_names, predictions.T, strict=True)}
    labels = model.classes_ if _has_integer_labels(model) else np.array(model.class_names)
    columns = {f"predicted_{target_names[0]}": labels[model.task.apply_decision_rule(predictions)]}
    probabilities = predictions if model.calibration else normalise_class_scores(predictions)
    for name, values in zip(model.class_names, probabilities.T, strict=True):
        columns[f"probability_{name}"] = values
    return columns
