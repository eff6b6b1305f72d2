"""The reader's notes and errors render completely in Chinese, including the messages nested in them."""

import re

import pytest

from bpexp.errors import InputError
from bpexp.io import read_inference_data

ROWS = [["a", "y"], [1.5, 2.5], [2.5, 4.25], [3.5, 3.75], [4.5, 8.5]]


def find_latin_words(message):
    return set(re.findall(r"[A-Za-z][\w.]*\w", message.render("zh"), re.ASCII))


def test_nested_sheet_error_is_translated(read_data, write_workbook):
    with pytest.raises(InputError) as exception_info:
        read_data(write_workbook(Trial=ROWS[:1]))
    assert find_latin_words(exception_info.value.args[0]) == {"Trial", "data.xlsx"}


def test_name_of_embedded_test_table_is_translated(read_data, write_workbook):
    dataset = read_data(write_workbook(Trial=[*ROWS, ["Test set"], *ROWS[:3]]))
    assert dataset.schema.test_row_count == 2
    assert find_latin_words(dataset.schema.decisions[-1].evidence) == {"data.xlsx"}


def test_name_of_data_frame_is_translated(read_data, write_workbook):
    schema = read_data(write_workbook(Trial=ROWS)).schema
    with pytest.raises(InputError) as exception_info:
        read_inference_data({"b": [1.5]}, schema)
    assert find_latin_words(exception_info.value.args[0]) == set()
