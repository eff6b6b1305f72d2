"""Export to a workbook of live formulas.

Each row of the sheet Predict contains the inputs, then the results, and then all intermediate values.
"""

from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from xlsxwriter import Workbook
from xlsxwriter.format import Format
from xlsxwriter.worksheet import Worksheet

from bpexp.common.arrays import FloatArray
from bpexp.data.dataset import Column
from bpexp.export import thresholds
from bpexp.export.computation import Computation, validate_export_size
from bpexp.export.excel_formulas import build_formula_columns
from bpexp.export.sheet_builder import (
    CONSTANTS_SHEET_NAME,
    ROW_PLACEHOLDER,
    FormulaColumn,
    format_cell_reference,
)
from bpexp.i18n import translate_in_context
from bpexp.io.writers.tables import MAX_SHEET_COLUMN_COUNT, compute_column_width, create_workbook, write_cell

_MAX_ROW_NUMBER = 1_048_576  # a formula must remain valid when it is filled down to Excel's last row

_HEADER_PROPERTIES = {
    "bold": True,
    "text_wrap": True,
    "valign": "vcenter",
    "border": 1,
    "border_color": "#BFBFBF",
}
_BORDER_PROPERTIES = {"border": 1, "border_color": "#D9D9D9"}
_HEADER_HEIGHT_POINTS = 32
# Column widths, in characters.
_NOTE_WIDTH = 30
_INTERMEDIATE_WIDTH = 13
_CONSTANT_TITLE_WIDTH = 46
_INSTRUCTIONS_WIDTH = 120


class _ColumnStyle(NamedTuple):
    header: Format
    body: Format


def write_workbook(computation: Computation, example_table: FloatArray, path: Path) -> int:
    """Write the workbook with `example_table` in its first rows. Return the number of rows with formulas."""
    result_columns, builder = build_formula_columns(computation, example_table)
    input_count = len(computation.inputs)
    formula_columns = [
        _add_empty_row_guard(column, input_count) for column in result_columns + builder.columns
    ]
    _validate_excel_limits(computation, formula_columns)
    row_count = max(_choose_row_count(len(formula_columns)), len(example_table))
    with create_workbook(path) as workbook:
        _write_prediction_sheet(
            workbook,
            computation.inputs,
            formula_columns,
            example_table,
            result_count=len(result_columns),
            row_count=row_count,
        )
        _write_instructions_sheet(workbook, computation, row_count)
        _write_constants_sheet(workbook, builder.constant_rows)
    return row_count


def _add_empty_row_guard(column: FormulaColumn, input_count: int) -> FormulaColumn:
    """Return `column` with a complete formula, whose result is blank in a row that has no inputs."""
    input_range = f"{format_cell_reference(0)}:{format_cell_reference(input_count - 1)}"
    return replace(column, formula=f'=IF(COUNTA({input_range})=0,"",{column.formula})')


def _validate_excel_limits(computation: Computation, formula_columns: list[FormulaColumn]) -> None:
    validate_export_size(
        computation,
        size=len(computation.inputs) + len(formula_columns),
        limit=MAX_SHEET_COLUMN_COUNT,
        unit=translate_in_context("export limit", "columns in a sheet"),
    )
    validate_export_size(
        computation,
        size=max(len(_format_row_formula(column, _MAX_ROW_NUMBER)) for column in formula_columns),
        limit=thresholds.MAX_FORMULA_LENGTH,
        unit=translate_in_context("export limit", "characters in a formula"),
    )


def _choose_row_count(formulas_per_row: int) -> int:
    row_count = thresholds.MAX_WORKBOOK_FORMULA_COUNT // formulas_per_row
    row_count -= row_count % thresholds.WORKBOOK_ROW_COUNT_MULTIPLE
    return int(np.clip(row_count, thresholds.MIN_WORKBOOK_ROW_COUNT, thresholds.MAX_WORKBOOK_ROW_COUNT))


def _format_row_formula(column: FormulaColumn, row_number: int) -> str:
    return column.formula.replace(ROW_PLACEHOLDER, str(row_number))


def _write_prediction_sheet(
    workbook: Workbook,
    inputs: list[Column],
    formula_columns: list[FormulaColumn],
    example_table: FloatArray,
    *,
    result_count: int,
    row_count: int,
) -> None:
    """Write the sheet Predict. The first `result_count` of `formula_columns` are the results."""
    sheet = workbook.add_worksheet("Predict")
    styles = _create_column_styles(
        workbook,
        input_count=len(inputs),
        result_count=result_count,
        intermediate_count=len(formula_columns) - result_count,
    )
    titles = [column.name for column in inputs] + [column.title for column in formula_columns]
    for column_index, (title, style) in enumerate(zip(titles, styles, strict=True)):
        sheet.write_string(0, column_index, title, style.header)
    _configure_sheet_layout(sheet, titles, note_index=len(inputs) + result_count - 1, row_count=row_count)

    for data_index in range(row_count):
        row_index = data_index + 1  # below the header
        is_example = data_index < len(example_table)
        for column_index, column in enumerate(inputs):
            value = _decode_input(column, example_table[data_index, column_index]) if is_example else None
            write_cell(sheet, row_index, column_index, value, styles[column_index].body)
        for column_index, formula_column in enumerate(formula_columns, len(inputs)):
            formula = _format_row_formula(formula_column, row_number=row_index + 1)
            cached_value = _replace_nan(formula_column.values[data_index]) if is_example else ""
            sheet.write_formula(row_index, column_index, formula, styles[column_index].body, cached_value)
    sheet.write_string(
        row_count + 1, len(inputs), "For more rows, select the whole row above and fill it down."
    )


def _create_column_styles(
    workbook: Workbook, *, input_count: int, result_count: int, intermediate_count: int
) -> list[_ColumnStyle]:
    """Return each column's style: yellow for inputs, green for results and grey for intermediate values."""

    def create_style(header_colour: str, body_properties: dict[str, Any]) -> _ColumnStyle:
        return _ColumnStyle(
            header=workbook.add_format({**_HEADER_PROPERTIES, "bg_color": header_colour}),
            body=workbook.add_format(body_properties),
        )

    input_style = create_style("#FFE699", {"bg_color": "#FFF9E5", **_BORDER_PROPERTIES})
    result_style = create_style("#A9D08E", {"bg_color": "#EDF6E7", **_BORDER_PROPERTIES})
    intermediate_style = create_style("#F2F2F2", {"font_color": "#808080"})
    return (
        [input_style] * input_count
        + [result_style] * result_count
        + [intermediate_style] * intermediate_count
    )


def _configure_sheet_layout(sheet: Worksheet, titles: list[str], *, note_index: int, row_count: int) -> None:
    """Set the sizes, the selection and the print area. `note_index` is the last result's column index."""
    for column_index, title in enumerate(titles[:note_index]):
        sheet.set_column(column_index, column_index, compute_column_width(title))
    sheet.set_column(note_index, note_index, _NOTE_WIDTH)
    sheet.set_column(note_index + 1, len(titles) - 1, _INTERMEDIATE_WIDTH)
    sheet.set_row(0, _HEADER_HEIGHT_POINTS)
    sheet.freeze_panes(1, 0)
    sheet.set_selection("A2")
    tooltip = {
        "validate": "any",
        "input_title": "Your rows go here",
        "input_message": "Type or paste them into the yellow cells.",
    }
    sheet.data_validation("A2", tooltip)
    sheet.print_area(0, 0, row_count, note_index)
    sheet.fit_to_pages(1, 0)


def _decode_input(column: Column, value: float) -> float | str | None:
    """Return `value` as a user would enter it: a number, or the name of a category."""
    if column.levels is None:
        return value
    return column.levels[int(value)] if column.levels else None


def _replace_nan(value: Any) -> Any:
    """Return the empty string, which denotes a missing value, for NaN; otherwise `value`."""
    return "" if isinstance(value, float) and np.isnan(value) else value


def _write_instructions_sheet(workbook: Workbook, computation: Computation, row_count: int) -> None:
    sheet = workbook.add_worksheet("Read me")
    sheet.set_column(0, 0, _INSTRUCTIONS_WIDTH)
    sheet.fit_to_pages(1, 0)
    lines = [
        f"{computation.description.render('en')} Exported by bpexp.",
        "On the sheet Predict, type or paste rows into the yellow cells, overwriting the example.",
        "The green cells give the predictions. The grey columns show each step, including the scaling.",
        f"{row_count:,} rows are ready. For more, select the whole of the last row and fill it down.",
        "An empty cell, an unseen category, or text instead of a number is replaced with the training mean.",
        f"The sheet {CONSTANTS_SHEET_NAME} contains every constant, and lists the categories.",
    ]
    if computation.is_time_series:
        lines.append("An input named y(t-2) is the value of y two rows before the one to predict.")
        lines.append("Enter the last values of the series, and the prediction is for the next step.")
    for row_index, line in enumerate(lines):
        sheet.write_string(row_index, 0, line)


def _write_constants_sheet(workbook: Workbook, constant_rows: list[tuple[str, list[Any]]]) -> None:
    sheet = workbook.add_worksheet(CONSTANTS_SHEET_NAME)
    sheet.set_column(0, 0, _CONSTANT_TITLE_WIDTH, workbook.add_format({"bold": True}))
    for row_index, (title, values) in enumerate(constant_rows):
        for column_index, value in enumerate([title, *values]):
            write_cell(sheet, row_index, column_index, value)
