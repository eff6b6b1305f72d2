"""Conversion of a raw table to a `Dataset`: the parsing and roles stages, in order."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from bpexp.common.arrays import FloatArray, IntArray
from bpexp.common.listing import format_truncated_list
from bpexp.data.dataset import NO_INPUTS_MESSAGE, Column, Dataset, Schema
from bpexp.data.decisions import Decision, DecisionKind
from bpexp.data.source import NO_TIME, DataSource
from bpexp.errors import InputError
from bpexp.i18n import translate
from bpexp.io import thresholds
from bpexp.io.layout.orientation import reject_ambiguous_layout
from bpexp.io.parsing.columns import parse_column
from bpexp.io.parsing.missing_codes import (
    MissingCode,
    describe_missing_codes,
    detect_missing_codes,
    is_level_of_target,
    mask_missing_codes,
    select_global_codes,
)
from bpexp.io.parsing.parsed_column import ColumnsByIndex, ParsedColumn, encode_columns, encode_target_columns
from bpexp.io.parsing.quality import describe_data_quality
from bpexp.io.parsing.suspects import describe_suspects
from bpexp.io.roles.exclusion import ExclusionReason, describe_excluded_columns
from bpexp.io.roles.explicit import resolve_explicit_roles
from bpexp.io.roles.groups import encode_groups
from bpexp.io.roles.inputs import InputSelection, select_inputs
from bpexp.io.roles.schema_columns import build_schema_column
from bpexp.io.roles.targets import (
    TargetSchema,
    describe_declared_targets,
    infer_target_schema,
    resolve_requested_task,
    select_default_target,
)
from bpexp.io.roles.timestamps import ParsedTimestamps, detect_time_column, is_year_column, parse_timestamps
from bpexp.io.roles.weights import parse_sample_weights
from bpexp.io.row_selection import select_labelled_rows, select_series_rows
from bpexp.io.table import RawTable
from bpexp.io.test_set import extend_schema_levels

_ROW_LABEL_REASONS = (ExclusionReason.IDENTIFIER, ExclusionReason.ROW_NUMBER, ExclusionReason.FREE_TEXT)


class DatasetBuilder:
    """Builds the data set of one table. Its steps share only the constant table and settings."""

    def __init__(self, table: RawTable, source: DataSource, series: bool) -> None:
        self._table = table
        self._source = source
        self._series = series
        self._explicit = resolve_explicit_roles(table, source, series)

    def build(self, count_trailing_test_rows: Callable[[int], int] | None = None) -> Dataset:
        """Return the data set. `count_trailing_test_rows` is as in `read_dataset`."""
        # Parse the columns, and find the targets.
        columns = {index: self._parse_column(index) for index in range(self._table.column_count)}
        timestamps = self._parse_series_timestamps(columns) if self._series else None
        reserved_indices = self._collect_reserved_indices(timestamps)
        codes = self._detect_missing_codes(columns, reserved_indices)
        target_indices, target_decisions = self._select_targets(columns, reserved_indices)
        columns = mask_missing_codes(columns, [code for code in codes if code.column_index in target_indices])
        columns |= {index: columns[index].restore_censoring_limits() for index in target_indices}
        candidate_indices = [
            index for index in columns if index not in reserved_indices and index not in target_indices
        ]

        # Select the rows.
        if self._series:
            row_indices, row_decisions = select_series_rows(columns, target_indices, timestamps)
        else:
            row_indices, row_decisions = select_labelled_rows(columns, target_indices)
        if not np.array_equal(row_indices, np.arange(self._table.row_count)):
            columns = {index: column.select_rows(row_indices) for index, column in columns.items()}

        # Infer the task and the inputs, without the rows at the end that will be the test set.
        test_count = count_trailing_test_rows(len(row_indices)) if count_trailing_test_rows else 0
        training_count = len(row_indices) - test_count
        has_trailing_test_rows = test_count > 0 and training_count >= thresholds.MIN_LABELLED_ROWS
        if has_trailing_test_rows:
            columns |= self._reparse_with_training_kinds(
                columns, candidate_indices, row_indices, training_count
            )
        codes = _mark_levels(codes, columns, candidate_indices, target_indices, training_count)
        columns = mask_missing_codes(columns, codes)
        training_columns = columns
        if has_trailing_test_rows:
            training_columns = self._select_training_rows(columns, target_indices, training_count)
        selection = self._select_inputs(training_columns, candidate_indices, target_indices)
        target_schema = self._infer_target_schema(columns, training_columns, target_indices, selection)
        if not self._series:
            timestamps = self._parse_table_timestamps(columns, target_indices, selection)

        # Describe and encode the result.
        inputs = [columns[index] for index in selection.input_indices]
        targets = [columns[index] for index in target_indices]
        used_columns = {index: columns[index] for index in (*selection.input_indices, *target_indices)}
        schema = self._build_schema(training_columns, target_schema, selection, timestamps)
        if has_trailing_test_rows:
            schema = extend_schema_levels(schema, inputs, targets)
        decisions = [
            *self._table.decisions,
            *target_decisions,
            *target_schema.decisions,
            *self._describe_excluded_columns(columns, selection),
            *self._describe_table_time_column(columns, timestamps),
            *self._describe_suspects(codes, used_columns, self._table.row_numbers[row_indices]),
            *row_decisions,
            *describe_data_quality(inputs, targets, self._source.categorical),
        ]
        if not inputs and not self._series:
            decisions.append(Decision(DecisionKind.NO_INPUTS, None, NO_INPUTS_MESSAGE))
        missing_value_codes = (*self._source.missing, *select_global_codes(codes, used_columns))
        schema = replace(schema, missing_value_codes=missing_value_codes, decisions=tuple(decisions))
        y = _encode_targets(targets, schema)
        ids = self._collect_ids(columns, selection)
        row_numbers = self._table.row_numbers[row_indices]
        return Dataset(
            schema=schema,
            x=encode_columns(inputs, schema.inputs, len(row_indices)),
            y=y,
            times=self._select_times(timestamps, row_indices),
            groups=encode_groups([ids[name] for name in schema.group_columns]),
            row_numbers=row_numbers,
            ids=ids,
            weights=self._parse_weights(columns, y, row_numbers),
        )

    def _parse_column(self, index: int) -> ParsedColumn:
        """Parse a column. One that is declared categorical is text, unless all its cells are numbers."""
        column = parse_column(self._table, index, self._source.missing)
        is_numeric = column.kind == "number" and not column.unparseable_mask.any()
        if is_numeric or index not in self._explicit.categorical_indices:
            return column
        # Among declared text categories, "NA" is one too.
        reference_column = Column("", levels=("NA",)) if column.kind == "text" else None
        return parse_column(
            self._table, index, self._source.missing, numeric=False, reference_column=reference_column
        )

    def _parse_series_timestamps(self, columns: ColumnsByIndex) -> ParsedTimestamps | None:
        explicit = self._explicit
        unavailable_indices = {*explicit.ignored_indices, *explicit.target_indices, *explicit.weight_indices}
        candidates = {
            index: column
            for index, column in columns.items()
            if index not in unavailable_indices or index in explicit.time_indices[:1]
        }
        time_index = (
            explicit.time_indices[0] if explicit.time_indices else self._detect_time_column(candidates)
        )
        return None if time_index is None else parse_timestamps(candidates, time_index, strict=True)

    def _parse_table_timestamps(
        self, columns: ColumnsByIndex, target_indices: list[int], selection: InputSelection
    ) -> ParsedTimestamps | None:
        """Return the times of a table that is not a series. Of its inputs, only years can be detected."""
        non_targets = {index: column for index, column in columns.items() if index not in target_indices}
        if self._explicit.time_indices:
            return parse_timestamps(non_targets, self._explicit.time_indices[0], strict=True)
        used_indices = {*selection.input_indices, *selection.group_indices}
        candidates = {
            index: column
            for index, column in non_targets.items()
            if index not in used_indices or is_year_column(column)
        }
        time_index = self._detect_time_column(candidates)
        timestamps = None if time_index is None else parse_timestamps(non_targets, time_index, strict=False)
        return timestamps if timestamps and len(np.unique(timestamps.values)) > 1 else None

    def _detect_time_column(self, candidates: ColumnsByIndex) -> int | None:
        return None if self._source.time == NO_TIME else detect_time_column(candidates)

    def _describe_table_time_column(
        self, columns: ColumnsByIndex, timestamps: ParsedTimestamps | None
    ) -> list[Decision]:
        """Return the decision on a time column that was detected in a table that is not a series."""
        if self._series or self._explicit.time_indices or timestamps is None:
            return []
        name = columns[timestamps.column_indices[0]].name
        evidence = translate(
            "{column} holds dates or times. If the rows depend on their order in time, the split follows it.",
            column=name,
        )
        return [Decision(DecisionKind.TIME_COLUMN, name, evidence, (f"data.time={NO_TIME}",))]

    def _select_times(self, timestamps: ParsedTimestamps | None, row_indices: IntArray) -> np.ndarray | None:
        """Return the times of the selected rows. Only a series' were parsed before rows were selected."""
        if not self._series:
            return timestamps.values if timestamps else None
        return timestamps.values[row_indices] if timestamps else np.arange(1.0, len(row_indices) + 1)

    def _collect_reserved_indices(self, timestamps: ParsedTimestamps | None) -> set[int]:
        """Return the columns that are ignored, or hold weights or times. By default they are no inputs."""
        explicit = self._explicit
        time_indices = timestamps.column_indices if timestamps else explicit.time_indices
        return {*explicit.ignored_indices, *explicit.weight_indices, *time_indices}

    def _select_quantities(self, columns: ColumnsByIndex) -> ColumnsByIndex:
        """Return the `columns` that are neither pixels nor declared to be categorical."""
        if self._source.image:
            return {}
        categorical_indices = self._explicit.categorical_indices
        return {index: column for index, column in columns.items() if index not in categorical_indices}

    def _detect_missing_codes(self, columns: ColumnsByIndex, reserved_indices: set[int]) -> list[MissingCode]:
        if self._source.suspects == "keep":
            return []
        unreserved = {index: column for index, column in columns.items() if index not in reserved_indices}
        return detect_missing_codes(self._select_quantities(unreserved))

    def _describe_suspects(
        self, codes: list[MissingCode], used_columns: ColumnsByIndex, row_numbers: IntArray
    ) -> list[Decision]:
        """Return the decisions on missing-value codes, possible ones, and outliers."""
        quantities = self._select_quantities(used_columns)
        levels = {
            (quantities[code.column_index].name, code.value)
            for code in codes
            if code.column_index in quantities
        }
        explicit_codes = None if self._source.suspects == "keep" else self._source.missing
        return [
            *describe_missing_codes(codes, used_columns, self._source.missing),
            *describe_suspects(list(quantities.values()), row_numbers, explicit_codes, levels),
        ]

    def _select_targets(
        self, columns: ColumnsByIndex, reserved_indices: set[int]
    ) -> tuple[list[int], list[Decision]]:
        if target_indices := self._explicit.target_indices:
            decisions = [] if self._source.target else [describe_declared_targets(columns, target_indices)]
            return target_indices, decisions
        reject_ambiguous_layout(self._table)
        reserved_indices = reserved_indices.union(self._explicit.group_indices)
        if not self._series:  # A series' target may be listed among the inputs, since its past is one.
            reserved_indices = reserved_indices.union(self._explicit.input_indices or ())
        return select_default_target(
            columns, reserved_indices, self._table.name, self._source, series=self._series
        )

    def _reparse_with_training_kinds(
        self,
        columns: ColumnsByIndex,
        candidate_indices: list[int],
        row_indices: IntArray,
        training_count: int,
    ) -> ColumnsByIndex:
        """Parse again each candidate that contains text, with the kind that its training rows imply."""
        missing_codes = self._source.missing
        reparsed_columns = {}
        for index in candidate_indices:
            column = columns[index]
            contains_text = column.kind == "text" or column.unparseable_mask.any()
            if not contains_text or index in self._explicit.categorical_indices:
                continue
            training_cells = self._table.columns[index].take(row_indices[:training_count])
            training_table = replace(self._table, column_names=[column.name], columns=[training_cells])
            is_numeric = parse_column(training_table, 0, missing_codes).kind != "text"
            column = parse_column(self._table, index, missing_codes, numeric=is_numeric)
            reparsed_columns[index] = column.select_rows(row_indices)
        return reparsed_columns

    def _select_training_rows(
        self, columns: ColumnsByIndex, target_indices: list[int], training_count: int
    ) -> ColumnsByIndex:
        """Return the first rows. Raise `InputError` if a target or a named input is usable only later."""
        training_columns = {
            index: column.select_rows(np.arange(training_count)) for index, column in columns.items()
        }
        for index in (*target_indices, *(self._explicit.input_indices or ())):
            min_cardinality = 2 if index in target_indices else 1
            if training_columns[index].cardinality < min_cardinality <= columns[index].cardinality:
                raise InputError(
                    translate(
                        "Before the test rows at the end, {column} is empty or has one value. "
                        "If the file is sorted, use split=random.",
                        column=columns[index].name,
                    )
                )
        return training_columns

    def _infer_target_schema(
        self,
        columns: ColumnsByIndex,
        training_columns: ColumnsByIndex,
        target_indices: list[int],
        selection: InputSelection,
    ) -> TargetSchema:
        requested_task = resolve_requested_task(
            self._source,
            [columns[index] for index in target_indices],
            series=self._series,
            is_categorical=set(target_indices) <= set(self._explicit.categorical_indices),
        )
        # The columns of a matrix have generated names, such as T_1 and T_2.
        is_matrix = bool(self._table.input_target_indices) and target_indices in self._table.aliases.values()
        return infer_target_schema(
            [training_columns[index] for index in target_indices],
            requested_task,
            inputs=[training_columns[index] for index in selection.input_indices],
            has_explicit_names=self._table.has_header and not is_matrix,
        )

    def _select_inputs(
        self, training_columns: ColumnsByIndex, candidate_indices: list[int], target_indices: list[int]
    ) -> InputSelection:
        declared_indices = self._table.input_target_indices
        return select_inputs(
            training_columns,
            self._explicit,
            self._source,
            candidate_indices=candidate_indices,
            target_indices=target_indices,
            declared_output_indices=declared_indices[1] if declared_indices else [],
            series=self._series,
        )

    def _build_schema(
        self,
        training_columns: ColumnsByIndex,
        target_schema: TargetSchema,
        selection: InputSelection,
        timestamps: ParsedTimestamps | None,
    ) -> Schema:
        """Return the schema without its decisions and its missing value codes."""
        names = self._table.column_names
        weight_indices = self._explicit.weight_indices
        image = self._source.image
        return Schema(
            name=str(self._table.name),
            task=target_schema.task,
            inputs=tuple(
                build_schema_column(
                    training_columns[index], is_categorical=index in self._explicit.categorical_indices
                )
                for index in selection.input_indices
            ),
            targets=target_schema.columns,
            one_hot_columns=target_schema.one_hot_names,
            source_columns=tuple(names),
            has_header=self._table.has_header,
            time_column=names[timestamps.column_indices[0]] if timestamps else None,
            is_time_series=self._series,
            group_columns=tuple(names[index] for index in selection.group_indices),
            weight_column=names[weight_indices[0]] if weight_indices else None,
            may_ignore_outliers=self._source.suspects != "keep",
            image_shape=(image[0], image[1]) if image else None,
        )

    def _describe_excluded_columns(
        self, columns: ColumnsByIndex, selection: InputSelection
    ) -> list[Decision]:
        if self._explicit.input_indices is not None:
            return []
        return describe_excluded_columns(
            columns, selection.exclusion_reasons, selection.input_indices, is_image=bool(self._source.image)
        )

    def _collect_ids(self, columns: ColumnsByIndex, selection: InputSelection) -> dict[str, np.ndarray]:
        """Return the texts of the group columns and of the first unused columns that label rows."""
        label_indices = [
            index
            for index, reason in selection.exclusion_reasons.items()
            if reason in _ROW_LABEL_REASONS and index not in selection.input_indices
        ]
        indices = sorted({*selection.group_indices, *label_indices[: thresholds.MAX_IDENTIFIER_COLUMNS]})
        return {columns[index].name: columns[index].truncated_texts for index in indices}

    def _parse_weights(
        self, columns: ColumnsByIndex, y: FloatArray, row_numbers: IntArray
    ) -> FloatArray | None:
        if not self._explicit.weight_indices:
            return None
        has_target = ~np.isnan(y.sum(axis=1))
        return parse_sample_weights(columns[self._explicit.weight_indices[0]], has_target, row_numbers)


def _mark_levels(
    codes: list[MissingCode],
    columns: ColumnsByIndex,
    candidate_indices: list[int],
    target_indices: list[int],
    training_count: int,
) -> list[MissingCode]:
    """Return `codes` with `is_level` set if a target follows it in the first `training_count` rows."""
    masked_columns = mask_missing_codes(columns, codes)
    targets = [columns[index] for index in target_indices]
    marked_codes = []
    for code in codes:
        has_code = columns[code.column_index].values[:training_count] == code.value
        covariates = [masked_columns[index] for index in candidate_indices if index != code.column_index]
        marked_codes.append(replace(code, is_level=is_level_of_target(has_code, targets, covariates)))
    return marked_codes


def _encode_targets(targets: list[ParsedColumn], schema: Schema) -> FloatArray:
    y = encode_target_columns(targets, schema)
    if schema.one_hot_columns and np.isnan(y).any():
        raise InputError(
            translate(
                "{columns} are one-hot, except in some test rows at the end.",
                columns=format_truncated_list(schema.one_hot_columns),
            )
        )
    return y
