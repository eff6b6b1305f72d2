"""The two lines that describe the data set and its split."""

from collections.abc import Sequence

from bpexp.data.dataset import Dataset, Schema
from bpexp.data.splits import SplitPlan, SplitSettings
from bpexp.i18n import Message, pluralise, translate, translate_in_context
from bpexp.storage.sweep_directory import SweepDirectory

_MAX_LISTED_COLUMNS = 12
_SPLIT_DESCRIPTIONS = {
    "random": translate_in_context("split", "at random"),
    "block": translate_in_context("split", "in order"),
    "kfold": translate_in_context("split", "k-fold cross-validation"),
    "time": translate_in_context("split", "in time order"),
    "nested": translate_in_context("split", "in each fold of a nested cross-validation"),
    "none": translate_in_context("split", "no split"),
}


def describe_sweep_data(directory: SweepDirectory) -> list[Message]:
    return describe_dataset_and_split(directory.dataset, directory.plan.split, directory.splits)


def describe_dataset_and_split(dataset: Dataset, split: SplitSettings, splits: SplitPlan) -> list[Message]:
    """Return one line on what is predicted from what, and one on the sizes of the subsets."""
    return [_describe_dataset(dataset), _describe_split(split, splits)]


def _describe_dataset(dataset: Dataset) -> Message:
    schema = dataset.schema
    target_names = schema.one_hot_columns or [column.name for column in schema.targets]
    return pluralise(
        "{name}: {count:,} row. Predicting {targets} ({task}) from {inputs}.",
        "{name}: {count:,} rows. Predicting {targets} ({task}) from {inputs}.",
        dataset.row_count,
        name=schema.name,
        targets=_abbreviate_names(target_names),
        task=_describe_task(schema),
        inputs=_describe_inputs(schema),
    )


def _describe_task(schema: Schema) -> Message:
    class_names = schema.targets[0].levels
    if class_names:
        return translate("classification, {count} classes", count=len(class_names))
    return translate_in_context("task", "regression")


def _describe_inputs(schema: Schema) -> Message:
    if schema.image_shape:
        height, width = schema.image_shape
        return translate("images of {height}×{width} pixels", height=height, width=width)
    names = _abbreviate_names([column.name for column in schema.inputs])
    if not schema.is_time_series:
        return pluralise(
            "{count:,} input ({names})", "{count:,} inputs ({names})", len(schema.inputs), names=names
        )
    if schema.inputs:
        return translate("its own past and that of {names}", names=names)
    return translate("its own past")


def _describe_split(split: SplitSettings, splits: SplitPlan) -> Message:
    fields = {
        "train": splits.count_rows("train"),
        "validation": splits.count_rows("val"),
        "test": splits.count_rows("test"),
        "method": _SPLIT_DESCRIPTIONS[split.name],
    }
    if splits.has_constant_subset_sizes:
        return translate(
            "Rows: {train:,} training, {validation:,} validation, {test:,} test ({method}).",
            **fields,
        )
    return translate(
        "Rows: about {train:,} training, {validation:,} validation, {test:,} test ({method}).",
        **fields,
    )


def _abbreviate_names(names: Sequence[str]) -> str:
    """Return `names` separated by commas; of a long list, only the first three and the last."""
    if len(names) > _MAX_LISTED_COLUMNS:
        names = [*names[:3], "…", names[-1]]
    return ", ".join(names)
