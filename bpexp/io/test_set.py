"""A user-supplied test set, appended to a data set whose schema was inferred without it."""

from dataclasses import replace

import numpy as np

from bpexp.common.arrays import FloatArray, IntArray
from bpexp.common.listing import format_truncated_list
from bpexp.data.dataset import Dataset, Schema
from bpexp.data.decisions import Decision, DecisionKind
from bpexp.data.timeline import format_timestamps
from bpexp.errors import InputError
from bpexp.i18n import pluralise, translate
from bpexp.io.parsing.columns import parse_column
from bpexp.io.parsing.parsed_column import ParsedColumn, encode_columns, encode_target_columns
from bpexp.io.parsing.quality import describe_data_quality, describe_rows_without_target
from bpexp.io.parsing.suspects import describe_suspects
from bpexp.io.roles.groups import encode_groups
from bpexp.io.roles.schema_columns import append_unseen_levels
from bpexp.io.roles.time_order import sort_rows_by_time
from bpexp.io.roles.weights import find_zero_weight_rows
from bpexp.io.schema_matching import (
    get_target_names,
    match_schema_columns,
    parse_schema_columns,
    parse_schema_timestamps,
)
from bpexp.io.table import RawTable


class MissingTargetsError(InputError):
    """A test table has no target values."""


def append_test_rows(dataset: Dataset, table: RawTable, *, is_detected: bool) -> Dataset:
    """Return `dataset` with the rows of `table` at its end, counted in `schema.test_row_count`.

    `is_detected` says that a name in the file, and no setting, marked `table` as the test set.
    """
    index_by_name = match_schema_columns(table, dataset.schema, dataset.schema.source_columns)
    renamed_series = _match_renamed_series(table, dataset.schema, index_by_name)
    index_by_name |= renamed_series
    inputs, targets = parse_schema_columns(table, dataset.schema, index_by_name)
    if targets is None or not all(target.valid_mask.any() for target in targets):
        raise MissingTargetsError(
            translate(
                "{table} has no values of {targets}, so it cannot test a network. "
                "To predict its rows, leave out data.test_path and use the predict command.",
                table=table.name,
                targets=format_truncated_list(get_target_names(dataset.schema)),
            )
        )
    schema = extend_schema_levels(dataset.schema, inputs, targets)
    x = encode_columns(inputs, schema.inputs, table.row_count)
    y = encode_target_columns(targets, schema)
    times = _parse_test_times(dataset, table, index_by_name)
    row_indices, row_decisions = _select_test_rows(schema, targets, y, times)

    quantities = [
        column
        for column, schema_column in zip((*inputs, *targets), schema.inputs + schema.targets, strict=False)
        if not schema_column.levels
    ]
    details = [
        *(_describe_renamed_series(table, name, index) for name, index in renamed_series.items()),
        *table.notable_decisions,
        *(decision for decision in table.decisions if decision.kind is DecisionKind.JOINED_TARGETS),
        *describe_data_quality(inputs, targets),
        *describe_suspects(quantities, table.row_numbers),
        *row_decisions,
        *_describe_unseen_levels(dataset.schema, schema),
    ]
    decisions = (
        *schema.decisions,
        Decision(
            DecisionKind.TEST_SET,
            None,
            pluralise(
                "{count:,} test row from {table}.",
                "{count:,} test rows from {table}.",
                len(row_indices),
                table=table.name,
            ),
            ("data.test_sheet=none",) if is_detected else (),
        ),
        *(
            replace(
                decision,
                evidence=translate("Test rows: {note}", note=decision.evidence),
            )
            for decision in details
        ),
    )
    is_zero_weight = find_zero_weight_rows(table, schema, index_by_name)[row_indices]
    ids = {
        name: np.append(training_ids, _parse_ids(table, index_by_name.get(name), schema)[row_indices])
        for name, training_ids in dataset.ids.items()
    }
    return Dataset(
        schema=replace(schema, test_row_count=len(row_indices), decisions=decisions),
        x=np.vstack([dataset.x, x[row_indices]]),
        y=np.vstack([dataset.y, y[row_indices]]),
        times=None if times is None else _append_if_present(dataset.times, times[row_indices]),
        groups=encode_groups([ids[name] for name in schema.group_columns]),
        row_numbers=_append_if_present(dataset.row_numbers, table.row_numbers[row_indices]),
        ids=ids,
        weights=_append_if_present(dataset.weights, np.where(is_zero_weight, 0.0, 1.0)),
    )


def _match_renamed_series(table: RawTable, schema: Schema, index_by_name: dict[str, int]) -> dict[str, int]:
    """Match the target of a series with no inputs to the one column that is left in both tables."""
    target_names = get_target_names(schema)
    unmatched_names = [name for name in schema.source_columns if name not in index_by_name]
    unmatched_indices = [index for index in range(table.column_count) if index not in index_by_name.values()]
    if (
        schema.inputs
        or unmatched_names != target_names
        or not len(target_names) == len(unmatched_indices) == 1
    ):
        return {}
    return {target_names[0]: unmatched_indices[0]}


def _describe_renamed_series(table: RawTable, name: str, index: int) -> Decision:
    evidence = translate(
        "The only series in {table} is {test_column}, so it continues {column}.",
        table=table.name,
        test_column=table.column_names[index],
        column=name,
    )
    return Decision(DecisionKind.TEST_SET, name, evidence)


def extend_schema_levels(schema: Schema, inputs: list[ParsedColumn], targets: list[ParsedColumn]) -> Schema:
    """Return `schema` with the categories that occur only in test rows appended to each column's levels."""
    schema = replace(schema, inputs=tuple(map(append_unseen_levels, schema.inputs, inputs, strict=True)))
    if schema.one_hot_columns:
        return schema
    return replace(schema, targets=tuple(map(append_unseen_levels, schema.targets, targets, strict=True)))


def _append_if_present(training_values: np.ndarray | None, test_values: np.ndarray) -> np.ndarray | None:
    return None if training_values is None else np.append(training_values, test_values)


def _select_test_rows(
    schema: Schema, targets: list[ParsedColumn], y: FloatArray, times: np.ndarray | None
) -> tuple[IntArray, list[Decision]]:
    """Return the rows that have a target or, for a time series, all rows in time order, with decisions."""
    if not schema.is_time_series:
        has_target = ~np.isnan(y).any(axis=1)
        return np.flatnonzero(has_target), list(describe_rows_without_target(targets, has_target))
    if schema.time_column and times is not None:
        return sort_rows_by_time(times, schema.time_column)
    return np.arange(len(y)), []


def _describe_unseen_levels(training_schema: Schema, extended_schema: Schema) -> list[Decision]:
    training_columns = training_schema.inputs + training_schema.targets
    extended_columns = extended_schema.inputs + extended_schema.targets
    names = [column.name for column in extended_columns if column not in training_columns]
    if not names:
        return []
    decision = Decision(
        DecisionKind.UNSEEN_CATEGORIES,
        None,
        translate("Categories that training never sees, in {columns}.", columns=format_truncated_list(names)),
    )
    return [decision]


def _parse_ids(table: RawTable, index: int | None, schema: Schema) -> np.ndarray:
    """Return the texts of an identifier column, or empty strings if `table` lacks it."""
    if index is None:
        return np.full(table.row_count, "")
    return parse_column(table, index, schema.missing_value_codes).truncated_texts


def _parse_test_times(dataset: Dataset, table: RawTable, index_by_name: dict[str, int]) -> np.ndarray | None:
    """Return the test rows' times, of the same type as the training rows'. A series' must come later."""
    schema = dataset.schema
    training_times = dataset.times
    if training_times is None:
        return None
    if schema.time_column is None:
        return np.asarray(training_times[-1] + np.arange(1.0, table.row_count + 1))
    times = parse_schema_timestamps(table, schema, index_by_name)
    if times is None or times.dtype != training_times.dtype:
        if not schema.is_time_series:
            return np.full(table.row_count, None, training_times.dtype)
        raise InputError(
            translate(
                "{table} needs the time column {time_column}, written as in the main file.",
                table=table.name,
                time_column=schema.time_column,
            )
        )
    if schema.is_time_series and (times <= training_times[-1]).any():
        raise InputError(
            translate(
                "{table} must start after the main file ends ({training_end}), "
                "or the network would train on the future of its test rows.",
                table=table.name,
                training_end=format_timestamps(training_times[-1:])[0],
            )
        )
    return times
