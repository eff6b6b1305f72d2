"""Locating and parsing the columns of a known schema in a further table: a test set, or rows to predict."""

from collections.abc import Sequence

import numpy as np

from bpexp.common.listing import format_truncated_list
from bpexp.data.dataset import Column, Schema
from bpexp.errors import InputError
from bpexp.i18n import Message, translate
from bpexp.io import thresholds
from bpexp.io.names import MAX_LISTED_COLUMNS, ColumnResolver, append_encoding_hint
from bpexp.io.parsing.columns import parse_column
from bpexp.io.parsing.parsed_column import ParsedColumn
from bpexp.io.roles.timestamps import detect_time_column, parse_timestamps
from bpexp.io.table import RawTable


def get_input_names(schema: Schema) -> list[str]:
    return [column.name for column in schema.inputs]


def get_target_names(schema: Schema) -> list[str]:
    """Return the names that the targets have in the file. A one-hot label has several."""
    return list(schema.one_hot_columns) or [column.name for column in schema.targets]


def match_schema_columns(table: RawTable, schema: Schema, source_names: Sequence[str]) -> dict[str, int]:
    """Return the index in `table` of each column that it has. Raise `InputError` if it lacks an input.

    `source_names` are all column names of the training table in order, or empty if they are unknown.
    """
    if table.has_header and schema.has_header:
        index_by_name = _match_by_name(table, schema, source_names) or _match_by_declared_roles(table, schema)
    else:
        index_by_name = _match_by_position(table, schema, list(source_names))
    missing_inputs = [name for name in get_input_names(schema) if name not in index_by_name]
    if missing_inputs:
        message = translate(
            "The model's input {missing_inputs} is not in {table}, whose columns are {columns}.",
            missing_inputs=format_truncated_list(missing_inputs),
            table=table.name,
            columns=format_truncated_list(table.column_names, MAX_LISTED_COLUMNS),
        )
        raise InputError(append_encoding_hint(message, table))
    return index_by_name


def _match_by_name(table: RawTable, schema: Schema, source_names: Sequence[str]) -> dict[str, int]:
    resolver = ColumnResolver(table)
    names = [*get_input_names(schema), *get_target_names(schema), *source_names]
    if schema.time_column:
        names.append(schema.time_column)
    matches = {name: index for name in names if (index := resolver.find_index_in_any_unit(name)) is not None}
    # T and t are different columns: one that matches a name exactly must not also match another loosely.
    exact_indices = {index for name, index in matches.items() if table.column_names[index] == name}
    return {
        name: index
        for name, index in matches.items()
        if table.column_names[index] == name or index not in exact_indices
    }


def _match_by_declared_roles(table: RawTable, schema: Schema) -> dict[str, int]:
    """Match in order the inputs and targets that the file format declares, if their counts agree."""
    if not table.input_target_indices:
        return {}
    input_indices, target_indices = table.input_target_indices
    input_names = get_input_names(schema)
    target_names = get_target_names(schema)
    if len(input_indices) != len(input_names) or len(target_indices) != len(target_names):
        return {}
    return dict(zip(input_names + target_names, input_indices + target_indices, strict=True))


def _match_by_position(table: RawTable, schema: Schema, source_names: list[str]) -> dict[str, int]:
    """Match without names, by the one plausible column order that has the table's number of columns."""
    if not source_names and not schema.has_header:
        source_names = _infer_positional_names(table, schema)
    names = _select_column_order(table, schema, source_names)
    if names is None:
        raise InputError(_describe_unmatched_columns(table, schema))
    has_enough_rows = table.row_count >= thresholds.MIN_KIND_CHECK_ROWS
    if has_enough_rows and (input_name := _find_input_of_wrong_kind(table, schema, names)):
        raise InputError(
            translate(
                "Column {column_number} of {table} is not of the same kind as the model's "
                "input {input}. Give the columns in this order: {columns}.",
                column_number=names.index(input_name) + 1,
                table=table.name,
                input=input_name,
                columns=format_truncated_list(names, MAX_LISTED_COLUMNS),
            )
        )
    return {name: index for index, name in enumerate(names)}


def _infer_positional_names(table: RawTable, schema: Schema) -> list[str]:
    """Return "1", "2", … for a training table that had no header and whose width is unknown."""
    used_names = (*get_input_names(schema), *get_target_names(schema), schema.time_column or "0")
    column_count = max(map(int, used_names))
    # An additional numeric column could be an identifier in front, which would shift every input.
    if all(parse_column(table, index).kind != "number" for index in range(column_count, table.column_count)):
        column_count = max(column_count, table.column_count)
    return [str(number) for number in range(1, column_count + 1)]


def _select_column_order(table: RawTable, schema: Schema, source_names: list[str]) -> list[str] | None:
    """Return the names that the table's columns stand for, or None if that is unknown or ambiguous."""
    input_names = get_input_names(schema)
    target_names = get_target_names(schema)
    for names in (source_names, input_names):
        if len(names) == table.column_count:
            return names
    without_targets = [name for name in source_names if name not in target_names]
    used_names = {*input_names, *target_names}
    without_unused = [name for name in source_names if name in used_names]
    orders = [names for names in (without_targets, without_unused) if len(names) == table.column_count]
    if len(orders) > 1:
        orders = [names for names in orders if not _find_input_of_wrong_kind(table, schema, names)]
        input_positions = {tuple(map(names.index, input_names)) for names in orders}
        if len(input_positions) > 1:
            return None
    return orders[0] if orders else None


def _describe_unmatched_columns(table: RawTable, schema: Schema) -> Message:
    inputs = format_truncated_list(get_input_names(schema), MAX_LISTED_COLUMNS)
    if schema.has_header:
        return translate(
            "There are {column_count} columns in {table}, and no names to match them by. Give just the "
            "model's {input_count} inputs, in this order: {inputs}; or add a header with those names.",
            column_count=table.column_count,
            table=table.name,
            input_count=len(schema.inputs),
            inputs=inputs,
        )
    return translate(
        "There are {column_count} columns in {table}, and no names to match them by. Give just the "
        "model's {input_count} inputs, in this order: {inputs}.",
        column_count=table.column_count,
        table=table.name,
        input_count=len(schema.inputs),
        inputs=inputs,
    )


def _find_input_of_wrong_kind(table: RawTable, schema: Schema, names: list[str]) -> str | None:
    """Return an input that would get text for numbers, or the reverse, if the columns were `names`."""
    for schema_column in schema.inputs:
        column = parse_column(table, names.index(schema_column.name))
        if not schema_column.levels:
            if column.kind == "text":
                return schema_column.name
        elif (
            column.kind == "number"
            and column.valid_count
            and not any(map(_is_numeric_label, schema_column.levels))
        ):
            return schema_column.name
    return None


def parse_schema_columns(
    table: RawTable, schema: Schema, index_by_name: dict[str, int]
) -> tuple[list[ParsedColumn], list[ParsedColumn] | None]:
    """Return the parsed inputs, and the parsed targets if `table` has all of them."""

    def parse_like_training(schema_columns: Sequence[Column]) -> list[ParsedColumn]:
        return [
            _parse_like_training_column(table, index_by_name[column.name], column, schema.missing_value_codes)
            for column in schema_columns
        ]

    target_columns = [Column(name) for name in schema.one_hot_columns] or schema.targets
    targets = None
    if all(column.name in index_by_name for column in target_columns):
        targets = [target.restore_censoring_limits() for target in parse_like_training(target_columns)]
    return parse_like_training(schema.inputs), targets


def _parse_like_training_column(
    table: RawTable, index: int, schema_column: Column, missing_codes: tuple[str, ...]
) -> ParsedColumn:
    """Parse a column with the kind and in the unit that it had in the training table."""
    is_numeric = schema_column.levels is None or all(map(_is_numeric_label, schema_column.levels))
    column = parse_column(table, index, missing_codes, numeric=is_numeric, reference_column=schema_column)
    column.validate_unambiguous()
    if schema_column.levels and column.unparseable_mask.any():
        return parse_column(table, index, missing_codes, numeric=False, reference_column=schema_column)
    if schema_column.unit and not column.valid_mask.any():
        unconverted = parse_column(table, index, missing_codes)
        if unconverted.has_unit and unconverted.cardinality:
            raise InputError(
                translate(
                    "{column} is in {unit} in {table}, and the model expects {expected_unit}. Convert it.",
                    column=column.name,
                    unit=unconverted.cell_unit or unconverted.header_unit,
                    table=table.name,
                    expected_unit=schema_column.unit,
                )
            )
    return column


def _is_numeric_label(level: str) -> bool:
    return level.lstrip("-").replace(".", "", 1).isdecimal()


def parse_schema_timestamps(
    table: RawTable, schema: Schema, index_by_name: dict[str, int]
) -> np.ndarray | None:
    """Return each row's time, or None if the training table or `table` has no time column."""
    if schema.time_column is None:
        return None
    target_indices = {index_by_name.get(name) for name in get_target_names(schema)}
    columns = {
        index: parse_column(table, index, schema.missing_value_codes)
        for index in range(table.column_count)
        if index not in target_indices
    }
    time_index = index_by_name.get(schema.time_column, detect_time_column(columns))
    if time_index is None:
        return None
    timestamps = parse_timestamps(columns, time_index, strict=schema.is_time_series)
    return timestamps.values if timestamps else None
