"""Saving and loading a model as a directory of JSON and plain arrays, with no pickle."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from bpexp.common.files import is_read_only, read_arrays, write_arrays
from bpexp.data.dataset import Column
from bpexp.errors import CorruptFileError, InputError
from bpexp.i18n import translate
from bpexp.models.ensemble import Ensemble, EnsembleComponent
from bpexp.preprocessing.encoding import Encoding
from bpexp.preprocessing.preprocessors import TABULAR_PREPROCESSOR, LagPreprocessor
from bpexp.storage.array_serialisation import stack_networks, unstack_networks
from bpexp.storage.migrations import StoredArrays, migrate_model
from bpexp.storage.model_record import ComponentRecord, ModelRecord
from bpexp.storage.pyfunc import has_mlflow_package, write_mlflow_package
from bpexp.storage.schema import COMPONENT_FILE, MODEL_FORMAT_VERSION, ColumnRangeKey, ModelFile, NetworkKey
from bpexp.storage.serialisation import read_record, serialise_record, write_record


def save_model(model: Ensemble, model_directory: Path) -> None:
    """Write `model` to `model_directory`, with the files that make it an MLflow model."""
    model_directory.mkdir(exist_ok=True)
    for index, component in enumerate(model.components):
        arrays = stack_networks(component.networks)
        if index == 0:
            arrays |= {ColumnRangeKey.MIN: model.column_min, ColumnRangeKey.MAX: model.column_max}
        write_arrays(_get_component_path(model_directory, index), arrays)
    write_record(model_directory / ModelFile.RECORD, _build_model_record(model))
    write_mlflow_package(model, model_directory)


def load_model(model_directory: Path) -> Ensemble:
    """Return the stored model. Raise `CorruptFileError` if its files are missing or inconsistent.

    The model may come from anybody, and its arrays and indices are written into exported code, so every
    shape, dtype and index is validated.
    """
    record = read_record(model_directory / ModelFile.RECORD, ModelRecord, MODEL_FORMAT_VERSION, migrate_model)
    component_arrays = [
        read_arrays(_get_component_path(model_directory, index)) for index in range(len(record.components))
    ]
    column_min = component_arrays[0].pop(ColumnRangeKey.MIN, np.zeros(0))
    column_max = component_arrays[0].pop(ColumnRangeKey.MAX, np.zeros(0))
    stored_components = list(zip(record.components, component_arrays, strict=True))

    is_valid = (
        _is_float_array(column_min, shape=(len(record.columns),))
        and _is_float_array(column_max, shape=(len(record.columns),))
        and all(_is_valid_component(component, arrays, record) for component, arrays in stored_components)
        and _has_valid_calibration(record)
    )
    if not is_valid:
        raise CorruptFileError(
            translate(
                "The model in {directory} is damaged: its files are inconsistent.", directory=model_directory
            )
        )

    components = tuple(
        EnsembleComponent(component.encoding, component.topology, unstack_networks(arrays), component.weight)
        for component, arrays in stored_components
    )
    lag_preprocessor = LagPreprocessor(record.lag_spec) if record.lag_spec else None
    return Ensemble(
        schema=record.schema,
        columns=record.columns,
        components=components,
        column_min=column_min,
        column_max=column_max,
        preprocessor=lag_preprocessor or record.image_preprocessor or TABULAR_PREPROCESSOR,
        calibration=record.calibration,
        decision_rule=record.decision_rule,
    )


def is_same_model(first: Ensemble, second: Ensemble) -> bool:
    """Return whether two models have the same preprocessing, networks and calibration."""
    if serialise_record(_build_model_record(first)) != serialise_record(_build_model_record(second)):
        return False
    for first_component, second_component in zip(first.components, second.components, strict=True):
        first_arrays = stack_networks(first_component.networks)
        second_arrays = stack_networks(second_component.networks)
        if first_arrays.keys() != second_arrays.keys() or not all(
            np.array_equal(array, second_arrays[key], equal_nan=True) for key, array in first_arrays.items()
        ):
            return False
    return True


def repair_mlflow_package(model_directory: Path) -> bool:
    """Rewrite missing or obsolete MLflow files, and return whether they were rewritten.

    Nothing is written if the directory is read-only or has no valid model.
    """
    with suppress(OSError, InputError):
        if not has_mlflow_package(model_directory) and not is_read_only(model_directory):
            write_mlflow_package(load_model(model_directory), model_directory)
            return True
    return False


def _get_component_path(model_directory: Path, index: int) -> Path:
    return model_directory / (ModelFile.NETWORKS if index == 0 else COMPONENT_FILE.format(index=index))


def _build_model_record(model: Ensemble) -> ModelRecord:
    first_component, *other_components = model.components
    return ModelRecord(
        format=MODEL_FORMAT_VERSION,
        schema=replace(model.schema, decisions=()),  # they describe the training file, and quote it
        columns=model.columns,
        first_encoding=first_component.encoding,
        first_topology=first_component.topology,
        lag_spec=model.lag_spec,
        image_preprocessor=model.image_preprocessor,
        other_components=tuple(
            ComponentRecord(component.encoding, component.topology, component.weight)
            for component in other_components
        ),
        calibration=model.calibration,
        decision_rule=model.decision_rule,
    )


def _is_float_array(array: np.ndarray, shape: tuple[int, ...]) -> bool:
    return array.dtype == float and array.shape == shape


def _is_valid_component(component: ComponentRecord, arrays: StoredArrays, model: ModelRecord) -> bool:
    """Return whether `component` is consistent with its stacked networks `arrays` and with `model`."""
    encoding = component.encoding
    layer_sizes = component.topology.layer_sizes
    return (
        component.weight > 0
        and len(layer_sizes) > 1
        and min(layer_sizes) > 0
        and (NetworkKey.ROTATION in arrays or layer_sizes[0] == len(encoding.features))
        and layer_sizes[-1] == encoding.output_count == model.first_encoding.output_count
        and encoding.classes == model.first_encoding.classes
        and _has_valid_network_arrays(component, arrays)
        and _has_valid_indices(encoding, model.columns)
    )


def _has_valid_network_arrays(component: ComponentRecord, arrays: StoredArrays) -> bool:
    """Return whether `arrays` holds at least one network, with exactly the expected keys and shapes."""
    weights = arrays.get(NetworkKey.WEIGHTS)
    if weights is None or weights.ndim == 0 or len(weights) == 0:
        return False
    network_count = len(weights)
    input_shape = (network_count, len(component.encoding.features))
    output_shape = (network_count, component.encoding.output_count)
    expected_shapes: dict[str, tuple[int, ...]] = {
        NetworkKey.WEIGHTS: (network_count, component.topology.weight_count),
        NetworkKey.FILL_VALUES: input_shape,
        NetworkKey.INPUT_CENTRE: input_shape,
        NetworkKey.INPUT_SCALE: input_shape,
        NetworkKey.TARGET_CENTRE: output_shape,
        NetworkKey.TARGET_SCALE: output_shape,
    }
    if NetworkKey.ROTATION in arrays:
        expected_shapes[NetworkKey.ROTATION] = (*input_shape, component.topology.layer_sizes[0])
    if NetworkKey.SOFT_CLIP in arrays:
        expected_shapes[NetworkKey.SOFT_CLIP] = (network_count,)
    return arrays.keys() == expected_shapes.keys() and all(
        _is_float_array(arrays[key], shape) for key, shape in expected_shapes.items()
    )


def _has_valid_indices(encoding: Encoding, columns: tuple[Column, ...]) -> bool:
    """Return whether every column index and category code in `encoding` exists in `columns`."""
    column_indices: list[int | None] = [target.base_column for target in encoding.targets]
    for feature in encoding.features:
        column_indices.extend(feature.source_column_indices)
    if not all(index is None or 0 <= index < len(columns) for index in column_indices):
        return False
    return all(
        0 <= code < len(columns[index].levels or ())
        for index, codes in encoding.known_levels.items()
        for code in codes
    )


def _has_valid_calibration(model: ModelRecord) -> bool:
    """Return whether the calibration and decision rule are both absent, or both match the classes."""
    calibration = model.calibration
    decision_rule = model.decision_rule
    if calibration is None or decision_rule is None:
        return calibration is None and decision_rule is None
    class_count = len(model.first_encoding.classes)
    positive_values = (*calibration.class_factors, *decision_rule.class_counts, calibration.power)
    return (
        len(calibration.class_factors) == class_count
        and len(decision_rule.class_counts) == class_count
        and min(positive_values) > 0
    )
