"""Selection of the target columns, and inference of the task: regression or classification."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from bpexp.common.listing import MAX_QUOTED_LENGTH, format_truncated_list
from bpexp.common.quoting import format_override, quote_arguments
from bpexp.data.dataset import Column, TaskType
from bpexp.data.decisions import Decision, DecisionKind
from bpexp.data.source import DataSource
from bpexp.errors import InputError
from bpexp.i18n import Translatable, translate
from bpexp.io import thresholds
from bpexp.io.cells import sample_cells
from bpexp.io.names import normalise_word_separators
from bpexp.io.parsing.parsed_column import ColumnsByIndex, ParsedColumn
from bpexp.io.roles.association import is_ordered_by_inputs
from bpexp.io.roles.exclusion import ExclusionReason, find_exclusion_reason
from bpexp.io.roles.identifiers import has_id_name, has_numbering_origin
from bpexp.io.roles.leakage import is_prediction_of_target
from bpexp.io.roles.one_hot import find_trailing_one_hot_columns, is_one_hot
from bpexp.io.roles.schema_columns import build_schema_column

# The last word decides: `fault type` holds classes, and `fault depth` does not.
_CLASS_NAME_PATTERN = re.compile(
    r"(?!.*\b(number|no|count) of\b|n )(.* )?(class(es)?|labels?|category|type|species|digit|cultivar|fault)"
    r"( (id|no|number|code|index|mode|\d+))?|.*(类[别型]?|标签|品种|等级|故障)(编?号|代?码|值)?"
)
_QUANTITY_NAME_PATTERN = re.compile(
    r"\b(score|quality|rating|count|number|num|age|rings|days|price|total)\b|\(.+\)|数|量|[分度]$"
)
_REMARK_NAME_PATTERN = re.compile(
    r"(remark|remarque|comment|commentaire|comentario|note)s?|(an|be)merkung(en)?|kommentar|observaciones"
    r"|备注|说明"
)
_PHYSICAL_UNIT_PATTERN = re.compile(r"\D+[23]?")  # matches `m2`, but not a list of codes such as `0-2`
_MAX_LISTED_ONE_HOT_COLUMNS = 10


@dataclass(frozen=True)
class TargetSchema:
    task: TaskType
    columns: tuple[Column, ...]
    one_hot_names: tuple[str, ...] = ()
    decisions: tuple[Decision, ...] = ()


def select_default_target(
    columns: ColumnsByIndex,
    reserved_indices: set[int],
    table_name: Translatable,
    source: DataSource,
    *,
    series: bool,
) -> tuple[list[int], list[Decision]]:
    """Return the last eligible column's index, or those of a one-hot block that ends there, and why."""
    candidates = {index: column for index, column in columns.items() if index not in reserved_indices}
    eligible_indices = (
        index for index in reversed(candidates) if _can_be_default_target(index, candidates, series)
    )
    target_index = next(eligible_indices, None)
    if target_index is None:
        raise InputError(
            translate(
                "No column of {table} can be the target: each is constant, an id, a date or free text.",
                table=table_name,
            )
        )
    one_hot_indices = [] if series else find_trailing_one_hot_columns(candidates, target_index)
    target_indices = one_hot_indices if 0 < len(one_hot_indices) < len(candidates) else [target_index]
    names = [columns[index].name for index in target_indices]
    if len(names) > 1:
        evidence = translate(
            "The targets are {targets}, the last usable columns.", targets=format_truncated_list(names)
        )
    elif target_index == len(columns) - 1:
        evidence = translate("The target is {target}, the last column.", target=names[0])
    else:
        evidence = translate("The target is {target}, the last usable column.", target=names[0])
    other_columns = (columns[index] for index in eligible_indices if index not in target_indices)
    override = _find_target_override(other_columns, source)
    decision = Decision(DecisionKind.TARGET, names[0] if len(names) == 1 else None, evidence, override)
    return target_indices, [decision]


def describe_declared_targets(columns: ColumnsByIndex, target_indices: list[int]) -> Decision:
    """Return the observation that the file, or a second file, sets its targets apart from its inputs."""
    names = [columns[index].name for index in target_indices]
    evidence = translate(
        "{targets}: stored apart from the inputs, and so predicted.", targets=format_truncated_list(names)
    )
    return Decision(DecisionKind.TARGET, names[0] if len(names) == 1 else None, evidence, is_routine=True)


def _find_target_override(columns: Iterable[ParsedColumn], source: DataSource) -> tuple[str, ...]:
    """Return the arguments that make the first valid one of `columns` the target; none if there is none."""
    if source.image:  # Every other column is a pixel.
        return ()
    for column in columns:
        if column.valid_count >= thresholds.MIN_LABELLED_ROWS and _is_valid_target(column):
            override = format_override("data.target", column.name)
            return (override,) if source.task == "auto" else (override, "data.task=auto")
    return ()


def _is_valid_target(column: ParsedColumn) -> bool:
    try:
        infer_target_schema(
            [column.select_rows(np.flatnonzero(column.valid_mask))],
            "auto",
            inputs=[],
            has_explicit_names=True,
        )
    except InputError:
        return False
    return True


def _can_be_default_target(index: int, candidates: ColumnsByIndex, series: bool) -> bool:
    column = candidates[index]
    if find_exclusion_reason(column, index) not in (None, ExclusionReason.ROW_NUMBER):
        return False
    if column.kind == "text" and has_id_name(column) and column.cardinality >= thresholds.MIN_GROUP_COUNT:
        return False
    if _REMARK_NAME_PATTERN.fullmatch(normalise_word_separators(column.name)):
        return False
    if any(is_prediction_of_target(column, other) for other in candidates.values()):
        return False
    return column.kind == "number" or not series


def resolve_requested_task(
    source: DataSource, targets: list[ParsedColumn], *, series: bool, is_categorical: bool
) -> str:
    """Return the task that the settings imply, or "auto". `is_categorical` applies to all `targets`."""
    if series:
        _validate_forecast_settings(source, targets)
        return "regression"
    if source.image and source.task == "regression":
        raise InputError(
            translate("data.image is for classifying images, so it cannot go with data.task=regression.")
        )
    return "classification" if source.task == "auto" and (source.image or is_categorical) else source.task


def _validate_forecast_settings(source: DataSource, targets: list[ParsedColumn]) -> None:
    for target in targets:
        if target.kind == "text":
            raise InputError(
                translate(
                    "data.lags forecasts numeric values, and {target} holds text. Name another data.target.",
                    target=target.name,
                )
            )
    if source.task == "classification" or source.image:
        raise InputError(
            translate("data.lags forecasts numeric values, so it cannot go with classes or data.image.")
        )


def infer_target_schema(
    targets: list[ParsedColumn], requested_task: str, *, inputs: list[ParsedColumn], has_explicit_names: bool
) -> TargetSchema:
    """Validate `targets` and return their schema. `requested_task` may be "auto".

    `has_explicit_names` says that the column names come from the file, and so can name one-hot classes.
    """
    is_single = len(targets) == 1
    is_inferred = requested_task == "auto"
    if not is_single and requested_task != "regression" and is_one_hot(targets):
        return _build_one_hot_schema(
            tuple(target.name for target in targets), has_explicit_names, is_inferred
        )
    for target in targets:
        _validate_target_values(target)
        _validate_target_suits_task(target, requested_task, is_single=is_single)
    if is_single and (
        requested_task == "classification" or (is_inferred and _contains_classes(targets[0], inputs))
    ):
        return _build_classification_schema(targets[0], is_inferred=is_inferred)
    decisions = (_describe_regression_task(targets[0]),) if is_inferred and is_single else ()
    return TargetSchema(
        "regression", tuple(target.numeric_schema_column for target in targets), decisions=decisions
    )


def _build_one_hot_schema(
    names: tuple[str, ...], has_explicit_names: bool, is_inferred: bool
) -> TargetSchema:
    listing = format_truncated_list(names, _MAX_LISTED_ONE_HOT_COLUMNS)
    if has_explicit_names:
        levels = names
        evidence = translate(
            "Columns {columns} are one-hot, so they are one label with {class_count} classes.",
            columns=listing,
            class_count=len(names),
        )
    else:
        levels = tuple(map(str, range(len(names))))
        evidence = translate(
            "Columns {columns} are one-hot, so they are one label with {class_count} classes, "
            "0 to {last_class}.",
            columns=listing,
            class_count=len(names),
            last_class=levels[-1],
        )
    override = ("data.task=regression",) if is_inferred else ()
    decision = Decision(DecisionKind.ONE_HOT_TARGET, None, evidence, override)
    return TargetSchema(
        "classification", (Column("class", levels),), one_hot_names=names, decisions=(decision,)
    )


def _build_classification_schema(target: ParsedColumn, *, is_inferred: bool) -> TargetSchema:
    class_count = target.cardinality
    if (
        class_count > thresholds.MAX_SPARSE_CLASS_COUNT
        and target.valid_count < thresholds.MIN_ROWS_PER_CLASS * class_count
    ):
        raise InputError(
            translate(
                "{target} has {cardinality:,} different values in {row_count:,} rows, such as {example}, "
                "so they are not classes. Check data.target and data.task.",
                target=target.name,
                cardinality=class_count,
                row_count=target.valid_count,
                example=sample_cells(target.cells)[0][:MAX_QUOTED_LENGTH],
            )
        )
    schema_columns = (build_schema_column(target, is_categorical=True),)
    if not is_inferred:
        return TargetSchema("classification", schema_columns)
    if target.kind != "number":
        evidence = translate(
            "{target} holds {class_count} different labels, so the task is classification.",
            target=target.name,
            class_count=class_count,
        )
        decision = Decision(DecisionKind.TASK, target.name, evidence, is_routine=True)
        return TargetSchema("classification", schema_columns, decisions=(decision,))
    decision = Decision(
        DecisionKind.TASK,
        target.name,
        translate(
            "{target} holds {class_count} different numbers, read as classes.",
            target=target.name,
            class_count=class_count,
        ),
        ("data.task=regression",),
    )
    return TargetSchema("classification", schema_columns, decisions=(decision,))


def _describe_regression_task(target: ParsedColumn) -> Decision:
    """Return the decision that `target` is a quantity. It has an override if it could hold class codes."""
    max_cardinality = min(thresholds.MAX_NAMED_CLASS_COUNT, target.row_count / thresholds.MIN_ROWS_PER_CLASS)
    if target.is_integer and target.cardinality <= max_cardinality:
        evidence = translate("{target} holds integers, read as a regression target.", target=target.name)
        return Decision(DecisionKind.TASK, target.name, evidence, ("data.task=classification",))
    evidence = translate(
        "{target} holds {value_count:,} different numbers, so the task is regression.",
        target=target.name,
        value_count=target.cardinality,
    )
    return Decision(DecisionKind.TASK, target.name, evidence, is_routine=True)


def _validate_target_values(target: ParsedColumn) -> None:
    target.validate_unambiguous()
    if target.kind in ("date", "time_of_day"):
        raise InputError(
            translate(
                "{target} holds dates or times, which cannot be the target. Name another in data.target.",
                target=target.name,
            )
        )
    if target.cardinality < 2:
        raise InputError(
            translate(
                "The target {target} has the same value in every row, so there is nothing to learn.",
                target=target.name,
            )
        )
    magnitude = np.abs(target.unique_values).max(initial=0)
    if (
        target.kind == "number"
        and not thresholds.MIN_TARGET_MAGNITUDE < magnitude < thresholds.MAX_TARGET_MAGNITUDE
    ):
        raise InputError(
            translate(
                "{target} reaches {magnitude:g}, and errors of that size cannot be squared. "
                "Use other units, or name a code for missing values in data.missing.",
                target=target.name,
                magnitude=float(magnitude),
            )
        )


def _validate_target_suits_task(target: ParsedColumn, requested_task: str, *, is_single: bool) -> None:
    if not is_single and (requested_task == "classification" or target.kind == "text"):
        raise InputError(
            translate(
                "Several targets must be numeric, or one-hot columns with a single 1 in each row. "
                "For classes, name one column, as in {setting}.",
                setting=quote_arguments([format_override("data.target", target.name)]),
            )
        )
    if requested_task == "regression" and target.kind == "text":
        raise InputError(
            translate(
                "{target} holds text, such as {example}, but this task needs numbers. "
                "If that text stands for a missing value, name it in data.missing.",
                target=target.name,
                example=target.levels[-1][:MAX_QUOTED_LENGTH],
            )
        )


def _contains_classes(target: ParsedColumn, inputs: list[ParsedColumn]) -> bool:
    """Infer from the name and the values of a single target, and from `inputs`, whether it holds classes."""
    row_count = target.row_count
    cardinality = target.cardinality
    if target.kind == "text" or (cardinality == 2 and row_count > 2):
        return True
    if row_count < thresholds.MIN_ROWS_PER_CLASS * cardinality:
        return False
    if target.cell_unit or _PHYSICAL_UNIT_PATTERN.fullmatch(target.header_unit):
        return False
    name = normalise_word_separators(target.name)
    if not _CLASS_NAME_PATTERN.fullmatch(re.sub(r" ?[(\[].*", "", name)):
        if not target.is_integer or _QUANTITY_NAME_PATTERN.search(name):
            return False
        return _contains_class_codes(target) and (
            _skips_code(target) or not is_ordered_by_inputs(target, inputs)
        )
    if (
        target.is_integer
        and has_numbering_origin(target)
        and cardinality <= thresholds.MAX_NAMED_CLASS_CODE_COUNT
    ):
        return True
    repeats_often = row_count >= thresholds.MIN_ROWS_PER_FRACTIONAL_CLASS * cardinality
    return cardinality <= thresholds.MAX_NAMED_CLASS_COUNT and (target.is_integer or repeats_often)


def _skips_code(target: ParsedColumn) -> bool:
    """Return whether an integer is absent between two common ones. A count has gaps only in its tail."""
    is_common = np.bincount(target.factorised_labels[1]) >= thresholds.MIN_BALANCED_CLASS_SIZE
    return bool((is_common[1:] & is_common[:-1] & (np.diff(target.unique_values) > 1)).any())


def _contains_class_codes(target: ParsedColumn) -> bool:
    """Return whether integers count up from -1, 0 or 1, and are either few or equally frequent."""
    cardinality = target.cardinality
    minimum, maximum = target.unique_values[[0, -1]]
    if minimum not in (-1, 0, 1) or maximum > cardinality + 1:
        return False
    if target.row_count < thresholds.MIN_ROWS_PER_UNNAMED_CLASS * cardinality:
        return False
    class_sizes = np.bincount(target.factorised_labels[1])
    is_balanced = (
        class_sizes.min() >= thresholds.MIN_BALANCED_CLASS_SIZE
        and class_sizes.max() <= thresholds.MAX_BALANCED_CLASS_SIZE_RATIO * class_sizes.min()
    )
    return cardinality <= thresholds.MAX_UNNAMED_CLASS_COUNT or bool(is_balanced)
