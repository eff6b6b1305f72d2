"""Workbooks: the choice of a sheet, merged cells and the size limit."""

import numpy as np
import xlsxwriter

from tests.io.formats.sample_table import DATA_ROWS, ROWS, Y
from tests.io.helpers import assert_input_error, assert_note


def write_workbook_with_distant_cell(path, value):
    with xlsxwriter.Workbook(path) as workbook:
        sheet = workbook.add_worksheet()
        for row_index, row in enumerate(ROWS):
            sheet.write_row(row_index, 0, row)
        sheet.write(20_000, 16_000, value, workbook.add_format({"bold": True}))
    return path


def test_data_sheet_is_preferred_to_notes(read_data, write_workbook):
    dataset = read_data(write_workbook(About=[["Trial of May"], ["Version", 2]], Empty=[], Data=ROWS))
    assert np.array_equal(dataset.y, Y)
    assert_note(dataset, sheet="Data")


def test_several_data_sheets_require_selection(read_data, write_workbook):
    path = write_workbook(May=ROWS, June=[["a", "b", "c", "z"], *DATA_ROWS[:8]])
    with assert_input_error(sheets="May (12 × 4), June (8 × 4)", example="data.sheet=May"):
        read_data(path)
    for settings in ({"target": "z"}, {"sheet": "june"}, {"sheet": "2"}):
        assert read_data(path, **settings).row_count == 8
    with assert_input_error("Did you mean June", sheet="Juni"):
        read_data(path, sheet="Juni")


def test_vertically_merged_cell_fills_its_rows(read_data, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "d.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        sheet.write_row(0, 0, ["mix", "y"])
        sheet.merge_range("A2:A7", "dry")
        sheet.merge_range("A8:A13", "wet")
        sheet.write_column(1, 1, Y.ravel())
    assert read_data(tmp_path / "d.xlsx").x.ravel().tolist() == [0] * 6 + [1] * 6


def test_distant_format_is_ignored(read_data, tmp_path):
    assert read_data(write_workbook_with_distant_cell(tmp_path / "d.xlsx", value=None)).row_count == 12


def test_distant_value_exceeds_size_limit(read_data, tmp_path):
    with assert_input_error(row_count=20_001, column_count=16_001):
        read_data(write_workbook_with_distant_cell(tmp_path / "d.xlsx", value=1))
