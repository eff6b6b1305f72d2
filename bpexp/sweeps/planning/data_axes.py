"""The axes that change the training data: `split.train`, `data.inputs` and `data.noise`.

The data is read and split once, so every configuration has the same validation and test rows.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from bpexp.common.settings import ConfigTree, NonNegativeFloat, build_settings, format_value, load_defaults
from bpexp.config.search_space import SearchRange
from bpexp.config.sweep_spec import Assignment, SweepSpec
from bpexp.data.dataset import Schema
from bpexp.data.splits import SplitSize, resolve_row_count
from bpexp.errors import InputError
from bpexp.i18n import translate


@dataclass(frozen=True)
class _TrainSizeSetting:
    train: SplitSize | None


@dataclass(frozen=True)
class _NoiseSetting:
    noise: NonNegativeFloat


@dataclass(frozen=True, kw_only=True)
class DataAxes:
    """What is needed to convert a value of a data axis into fields of a `PreprocessingConfig`."""

    shared_data_settings: ConfigTree
    shared_train_size: Any  # split.train
    train_row_count: int  # before split.train is applied
    input_indices_by_value: dict[str, list[int]]  # for the repr of each data.inputs that is a proper subset
    min_noise: float | None  # the data.noise with which the data set was generated

    def build_preprocessing_settings(self, assignment: Assignment) -> ConfigTree:
        """Return `train_rows`, `columns` and `remade`, where `assignment` differs from the data as read."""
        data = self.shared_data_settings
        settings: ConfigTree = {}
        train_size = assignment.get("split.train", self.shared_train_size)
        if row_count := resolve_train_size(train_size, self.train_row_count):
            settings["train_rows"] = row_count
        inputs = assignment.get("data.inputs", data["inputs"])
        if input_indices := self.input_indices_by_value.get(repr(inputs)):
            settings["columns"] = input_indices
        noise = assignment.get("data.noise", data.get("noise"))
        if noise != self.min_noise:
            parameters = data | {"noise": noise}
            names = [name for name in load_defaults(f"data/{data['name']}") if name != "name"]
            settings["remade"] = [[name, parameters[name]] for name in names]
        return settings


def build_data_axes(spec: SweepSpec, schema: Schema, train_row_count: int, is_tabular: bool) -> DataAxes:
    """Resolve the data axes of `spec` against the columns in `schema`."""
    input_sets = spec.list_distinct_values("data.inputs")
    input_indices_by_value = {}
    if len(input_sets) > 1:
        if not is_tabular:
            raise InputError(
                translate("Sets of data.inputs can be compared only on tabular data. Run a sweep for each.")
            )
        for inputs in input_sets:
            if inputs is not None:
                indices = sorted(resolve_input_indices(schema, _convert_to_selectors(inputs)))
                if len(indices) < len(schema.inputs):
                    input_indices_by_value[repr(inputs)] = indices
    return DataAxes(
        shared_data_settings=spec.shared_config["data"],
        shared_train_size=spec.shared_config["split"]["train"],
        train_row_count=train_row_count,
        input_indices_by_value=input_indices_by_value,
        min_noise=derive_read_settings(spec).get("noise"),
    )


def derive_read_settings(spec: SweepSpec) -> ConfigTree:
    """Return the `data.*` values to read the data with: the union of all input sets, and the lowest noise."""
    input_sets = spec.list_distinct_values("data.inputs")
    settings: ConfigTree = {"inputs": None}
    if None not in input_sets:
        selectors = (selector for inputs in input_sets for selector in _convert_to_selectors(inputs))
        settings["inputs"] = list(dict.fromkeys(selectors))

    noise_levels = spec.list_distinct_values("data.noise")
    if isinstance(noise_levels[0], SearchRange):
        raise InputError(
            translate("data.noise cannot be searched. List its values, as in data.noise=0,0.1,0.3")
        )
    if noise_levels != [None]:
        settings["noise"] = min(
            build_settings(_NoiseSetting, {"noise": noise or 0.0}, "data.").noise for noise in noise_levels
        )
    return settings


def validate_extension_data(original_spec: SweepSpec, extended_spec: SweepSpec, schema: Schema) -> None:
    """Check that `extended_spec` needs no data beyond what the original sweep has stored."""
    original = derive_read_settings(original_spec)
    extended = derive_read_settings(extended_spec)
    if original.get("noise") != extended.get("noise"):
        raise InputError(
            translate("extend cannot add less data.noise than the sweep's data has. Run a new sweep.")
        )
    if original["inputs"] is None or original["inputs"] == extended["inputs"]:
        return
    stored_names = {column.name for column in schema.inputs}
    if extended["inputs"] is None or (
        original["inputs"] and not stored_names.issuperset(_resolve_column_names(schema, extended["inputs"]))
    ):
        raise InputError(
            translate("extend cannot add an input that the sweep did not read. Run a new sweep.")
        )


def resolve_input_indices(schema: Schema, selectors: Sequence[str]) -> tuple[int, ...]:
    """Return the indices in `schema.inputs` of the selected columns.

    A selected column that is not an input is skipped: the reader has excluded it, and has noted why.
    """
    input_names = [column.name for column in schema.inputs]
    selected_names = _resolve_column_names(schema, selectors)
    indices = tuple(input_names.index(name) for name in selected_names if name in input_names)
    if not indices:
        raise InputError(
            translate(
                "data.inputs={value} has no column that can be an input.", value=format_value(selectors)
            )
        )
    return indices


def resolve_train_size(train_size: Any, train_row_count: int) -> int | None:
    """Return the row count for a value of `split.train`, or None if it is all `train_row_count` rows."""
    size = build_settings(_TrainSizeSetting, {"train": train_size}, "split.").train
    if size is None or size == 1:
        return None
    row_count = resolve_row_count(size, train_row_count, "split.train")
    if size == 0 or row_count > train_row_count:
        raise InputError(
            translate(
                "split.train={value} is not a fraction above 0, or a number of rows from 2 to the {limit:,} "
                "that split.val and split.test leave.",
                value=format_value(train_size),
                limit=train_row_count,
            )
        )
    return max(row_count, 2) if row_count < train_row_count else None


def _resolve_column_names(schema: Schema, selectors: Sequence[str]) -> list[str]:
    """Resolve names, column numbers and ranges as they would be resolved in the source file."""
    from bpexp.io.names import ColumnResolver
    from bpexp.io.table import RawTable

    input_names = (column.name for column in schema.inputs)
    names = list(dict.fromkeys((*schema.source_columns, *input_names)))
    resolver = ColumnResolver(RawTable(schema.name, names, [], schema.has_header))
    return [names[index] for index in resolver.resolve_selectors(selectors, "data.inputs")]


def _convert_to_selectors(inputs: Any) -> list[str]:
    """Convert a value of `data.inputs`, which may be one name or number, to a list of strings."""
    return [str(selector) for selector in (inputs if isinstance(inputs, list) else [inputs])]
