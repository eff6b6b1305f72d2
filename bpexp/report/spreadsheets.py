"""The report's tables as a workbook, and a chart's values as CSV. Users' text never becomes a formula."""

import csv
import io
from collections.abc import Iterable, Sequence
from typing import Any

import xlsxwriter

from bpexp.common.quoting import escape_formula
from bpexp.i18n import Language, Message, Translatable, render
from bpexp.report.blocks import Cell, Chart, MeanStd, ReportTable
from bpexp.report.labels import STANDARD_DEVIATION
from bpexp.report.numeric import is_finite_number

_SpreadsheetValue = str | float | None

# Widths in characters.
_MIN_COLUMN_WIDTH = 14
_MAX_COLUMN_WIDTH = 60
_WIDTH_SAMPLE_ROWS = 49  # the first rows determine a column's width


def render_workbook(tables: Iterable[ReportTable], language: Language) -> bytes:
    """Return an .xlsx file with a sheet for each of `tables`."""
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"in_memory": True}) as workbook:
        highlight_format = workbook.add_format({"bold": True})
        header_format = workbook.add_format({"bold": True, "bottom": 1, "text_wrap": True, "valign": "top"})
        for table in tables:
            sheet = workbook.add_worksheet(table.name)
            header, *rows = _flatten_table(table.header, table.rows, language)
            _write_row(sheet, 0, header, header_format)
            for index, row in enumerate(rows):
                cell_format = highlight_format if index == table.highlighted_row_index else None
                _write_row(sheet, index + 1, row, cell_format)
            _set_column_widths(sheet, rows[:_WIDTH_SAMPLE_ROWS])
            sheet.freeze_panes(1, 0)
    return buffer.getvalue()


def _write_row(sheet: Any, row_index: int, values: Sequence[_SpreadsheetValue], cell_format: Any) -> None:
    for column_index, value in enumerate(values):
        if isinstance(value, str):
            sheet.write_string(row_index, column_index, value, cell_format)
        elif value is not None:
            sheet.write_number(row_index, column_index, value, cell_format)


def _set_column_widths(sheet: Any, rows: Sequence[Sequence[_SpreadsheetValue]]) -> None:
    for index, values in enumerate(zip(*rows, strict=True)):
        text_length = max(len(value) if isinstance(value, str) else 0 for value in values)
        sheet.set_column(index, index, min(max(text_length + 2, _MIN_COLUMN_WIDTH), _MAX_COLUMN_WIDTH))


def render_chart_csv(chart: Chart, language: Language) -> bytes:
    """Return the values of `chart` as CSV, with the byte-order mark by which Excel detects UTF-8."""
    buffer = io.StringIO()
    writer = csv.writer(buffer)
    for row in _flatten_table(chart.header, list(chart.rows), language):
        writer.writerow(escape_formula(value) if isinstance(value, str) else value for value in row)
    return buffer.getvalue().encode("utf-8-sig")


def _flatten_table(
    header: Sequence[Translatable], rows: Sequence[Sequence[Cell]], language: Language
) -> list[list[_SpreadsheetValue]]:
    """Return `header` and `rows` as plain values. A column with standard deviations becomes two columns."""
    std_column_indices = {
        index
        for row in rows
        for index, cell in enumerate(row)
        if isinstance(cell, MeanStd) and cell.std is not None
    }
    flat_header: list[_SpreadsheetValue] = []
    for index, heading in enumerate(header):
        text = render(heading, language)
        flat_header.append(text)
        if index in std_column_indices:
            flat_header.append(f"{text} {STANDARD_DEVIATION.render(language)}")
    return [flat_header, *(_flatten_row(row, std_column_indices, language) for row in rows)]


def _flatten_row(
    row: Sequence[Cell], std_column_indices: set[int], language: Language
) -> list[_SpreadsheetValue]:
    values = []
    for index, cell in enumerate(row):
        values.append(_to_spreadsheet_value(cell, language))
        if index in std_column_indices:
            std = cell.std if isinstance(cell, MeanStd) else None
            values.append(_to_spreadsheet_value(std, language))
    return values


def _to_spreadsheet_value(cell: Cell, language: Language) -> _SpreadsheetValue:
    """Return the text, number or mean in `cell`; None for a number that is not finite."""
    if isinstance(cell, str | Message):
        return render(cell, language)
    number = cell.mean if isinstance(cell, MeanStd) else cell
    return number if is_finite_number(number) else None
