"""Fixtures that write tables to a temporary directory and read them."""

import pytest
import xlsxwriter

from bpexp.data.source import DataSource
from bpexp.io import read_dataset

pytest.register_assert_rewrite("tests.io.helpers")

_LIST_SETTINGS = {"target", "inputs", "ignore", "missing", "categorical"}


@pytest.fixture
def write_file(tmp_path):
    """A function that writes text or bytes, and returns the path."""

    def write_content(content, file_name="data.csv"):
        path = tmp_path / file_name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write_content


@pytest.fixture
def write_workbook(tmp_path):
    """A function that writes data.xlsx with one sheet of rows per keyword, and returns the path."""

    def write_sheets(**rows_by_sheet):
        path = tmp_path / "data.xlsx"
        with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd"}) as workbook:
            for sheet_name, rows in rows_by_sheet.items():
                sheet = workbook.add_worksheet(sheet_name)
                for row_index, row in enumerate(rows):
                    sheet.write_row(row_index, 0, row)
        return path

    return write_sheets


@pytest.fixture
def read_data(write_file):
    """A function that reads a path, or a file with the given content, with `data.*` settings as keywords.

    A single string stands for a list of one.
    """

    def read_with_settings(path_or_content, series=False, **settings):
        is_content = isinstance(path_or_content, str | bytes)
        path = write_file(path_or_content) if is_content else path_or_content
        for key in _LIST_SETTINGS & settings.keys():
            value = settings[key]
            settings[key] = (value,) if isinstance(value, str) else tuple(value)
        if "test_path" in settings:
            settings["test_path"] = str(settings["test_path"])
        return read_dataset(DataSource(path=str(path), **settings), series=series)

    return read_with_settings
