"""Conversion of cells to a common notation, so that a column keeps its values when its file is joined.

Two files may differ in their decimal mark, the order of day and month, and their units.
"""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bpexp.data.dataset import Column
from bpexp.io.cells import CellArray, compute_non_null_mask, match_cells
from bpexp.io.parsing.cell_kinds import LEFT_CENSORING_PREFIX_PATTERN
from bpexp.io.parsing.columns import parse_column
from bpexp.io.parsing.dates import EXCEL_EPOCH, SECONDS_PER_DAY
from bpexp.io.parsing.missing_codes import detect_missing_codes
from bpexp.io.parsing.numbers import AMBIGUOUS_POINT_PATTERN
from bpexp.io.parsing.parsed_column import ParsedColumn
from bpexp.io.table import NumberFormat, RawTable

_MILLISECONDS_PER_DAY = 1000 * SECONDS_PER_DAY


def select_column(table: RawTable, index: int) -> RawTable:
    """Return a table that has only column `index` of `table`."""
    return replace(table, column_names=[table.column_names[index]], columns=[table.columns[index]])


def concatenate_columns(parts: list[RawTable], missing_codes: tuple[str, ...]) -> CellArray:
    """Concatenate one-column tables. In the first one's format, each cell has the value of its own file.

    The cells are rewritten only if that would not hold otherwise.
    """
    cells = pa.concat_arrays([part.columns[0].cast(pa.string()) for part in parts])
    pooled_column = parse_column(replace(parts[0], columns=[cells]), 0, missing_codes)
    if pooled_column.kind == "number":
        reference_column = Column(
            "", unit=pooled_column.header_unit or pooled_column.numeric_schema_column.unit
        )
        columns = [_parse_in_unit(part, reference_column, missing_codes) for part in parts]
    else:
        columns = [parse_column(part, 0, missing_codes) for part in parts]

    has_one_format = len({part.number_format for part in parts}) == 1
    boundaries = np.cumsum([part.row_count for part in parts])[:-1]
    pooled_values = np.split(pooled_column.values, boundaries)
    if not any(
        _is_misread(column, values, has_one_format=has_one_format)
        for column, values in zip(columns, pooled_values, strict=True)
        if column.kind == "date" or column.kind == pooled_column.kind == "number"
    ):
        return cells
    return pa.concat_arrays([_format_unambiguously(column) for column in columns])


def _parse_in_unit(part: RawTable, reference_column: Column, missing_codes: tuple[str, ...]) -> ParsedColumn:
    """Parse a one-column table in the unit of `reference_column`. A code such as -999 is not converted."""
    column = parse_column(part, 0, missing_codes, numeric=True, reference_column=reference_column)
    if not column.header_unit or column.header_unit == reference_column.unit:
        return column
    unconverted = parse_column(part, 0, missing_codes, numeric=True)
    code_values = [code.value for code in detect_missing_codes({0: unconverted})]
    is_code = np.isin(unconverted.values, code_values)
    is_missing = ~compute_non_null_mask(unconverted.cells)
    values = np.where(is_code | is_missing, unconverted.values, column.values)
    return replace(column, cells=unconverted.cells, values=values)


def convert_number_format(table: RawTable, index: int, number_format: NumberFormat) -> CellArray:
    """Return cells that have, in a file of `number_format`, the values of column `index` of `table`."""
    column = parse_column(table, index)
    moved_column = parse_column(replace(table, number_format=number_format), index)
    has_same_values = np.array_equal(column.values, moved_column.values, equal_nan=True)
    if has_same_values and not (column.ambiguity_message or moved_column.ambiguity_message):
        return table.columns[index]
    return _format_unambiguously(column) if column.kind == "number" else table.columns[index]


def _is_misread(column: ParsedColumn, pooled_values: np.ndarray, *, has_one_format: bool) -> bool:
    """Return whether a file's own `column` contradicts its values when it is parsed with the other files."""
    if column.ambiguity_message:  # Only files of the same format can resolve it.
        return column.kind == "number" and not has_one_format
    file_values = column.values[column.valid_mask]
    pooled_values = pooled_values[column.valid_mask]
    if column.kind == "number":
        return not np.allclose(file_values, pooled_values, atol=0)
    # A short file shows the order of its dates less reliably than all files together, unless that order is
    # impossible for it. A time zone shifts a date by less than a day.
    has_other_dates = (np.abs(file_values - pooled_values) >= 1).any()
    return bool(np.isnan(pooled_values).any() or (has_other_dates and not has_one_format))


def _format_unambiguously(column: ParsedColumn) -> CellArray:
    """Return the values as text that every file format reads alike. An unparseable cell is unchanged."""
    column.validate_unambiguous()
    cells = column.cells.cast(pa.string())
    if column.kind not in ("number", "date"):
        return cells
    texts = _format_dates(column) if column.kind == "date" else _format_numbers(column)
    return pc.if_else(column.valid_mask, texts, cells)


def _format_dates(column: ParsedColumn) -> CellArray:
    milliseconds = np.round(np.nan_to_num(column.values) * _MILLISECONDS_PER_DAY).astype("timedelta64[ms]")
    return pa.array(np.datetime_as_string(np.datetime64(EXCEL_EPOCH, "ms") + milliseconds).tolist())


def _format_numbers(column: ParsedColumn) -> CellArray:
    """Write each number with a decimal point, and with its unit and its censoring sign."""
    values = column.restore_censoring_limits().values
    if column.cell_unit == "%":
        values = 100 * values
    numbers = pc.replace_substring_regex(pa.array(values).cast(pa.string()), AMBIGUOUS_POINT_PATTERN, r"\00")
    is_left_censored = match_cells(column.cells.cast(pa.string()), LEFT_CENSORING_PREFIX_PATTERN)
    signs = np.where(column.censored_mask, np.where(is_left_censored | (values == 0), "<", ">"), "")
    unit_suffix = f" {column.cell_unit}" if column.cell_unit else ""
    return pc.binary_join_element_wise(pa.array(signs.tolist()), numbers, unit_suffix, "")
