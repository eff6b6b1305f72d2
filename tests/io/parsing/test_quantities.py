"""Durations, units, currencies and open-ended numbers are read exactly, or flagged."""

from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
import xlsxwriter

from bpexp.data.decisions import DecisionKind
from bpexp.io import read_inference_data
from tests.io.helpers import find_decisions, format_csv, get_input_names

TARGETS = [3.5, 1.25, 7.5, 2.75, 9.5, 4.25]
OTHER_INPUT = [0.3, 0.9, 0.1, 0.7, 0.2, 0.4]


@pytest.mark.parametrize(
    ("cells", "expected_seconds"),
    [
        (["48:15:00", "6:30:00", "0:00:01"], [173_700, 23_400, 1]),
        (["1:23.45", "0:59.125", "12:00.5"], [83.45, 59.125, 720.5]),
        (["00:00:10.56", "00:01", "00:00:09"], [10.56, 60, 9]),
        (["-0:00:30", "1:00:00", "2:00:00"], [-30, 3600, 7200]),
    ],
)
def test_duration_text_is_read_in_seconds(read_data, cells, expected_seconds):
    dataset = read_data(format_csv(soak=cells * 2, b=OTHER_INPUT, y=TARGETS))
    assert dataset.schema.inputs[0].unit == "s"
    assert dataset.x[:, 0].tolist() == expected_seconds * 2
    new_rows = {"soak": ["10:00:00", "2 min"], "b": [0, 0]}
    assert read_inference_data(new_rows, dataset.schema).x[:, 0].tolist() == [36_000, 120]


@pytest.mark.parametrize("suffix", ["xlsx", "parquet"])
def test_duration_cells_under_a_day_are_exact_quantities(read_data, tmp_path, suffix):
    seconds = [23_400.25, 11_700, 40_000.5, 7200, 30_000, 9000]
    frame = pd.DataFrame({"soak": [timedelta(seconds=value) for value in seconds], "y": TARGETS})
    path = tmp_path / f"data.{suffix}"
    if suffix == "parquet":
        frame.to_parquet(path)
    else:
        with xlsxwriter.Workbook(path, {"default_date_format": "[h]:mm:ss.00"}) as workbook:
            sheet = workbook.add_worksheet()
            sheet.write_row(0, 0, frame.columns)
            sheet.write_column(1, 0, [timedelta(seconds=value) for value in seconds])
            sheet.write_column(1, 1, TARGETS)
    assert read_data(path).x[:, 0].tolist() == seconds


@pytest.mark.parametrize("first_hour", ["00", "13"])
def test_times_of_day_are_not_durations(read_data, first_hour):
    times = [f"{first_hour}:{minute}:00.5" for minute in range(10, 16)]
    assert get_input_names(read_data(format_csv(clock=times, b=OTHER_INPUT, y=TARGETS))) == ["b"]


@pytest.mark.parametrize(
    ("template", "foreign_cell"), [("{} °C", "0 °F"), ("{} °C", "0 K"), ("${}", "€5"), ("{} €", "£0")]
)
def test_cell_in_an_inconvertible_unit_is_flagged(read_data, template, foreign_cell):
    cells = [*map(template.format, [0, 5, 12.5, 20, 31]), foreign_cell]
    dataset = read_data(format_csv(a=cells, y=TARGETS))
    np.testing.assert_array_equal(dataset.x[:, 0], [0, 5, 12.5, 20, 31, np.nan])
    assert find_decisions(dataset, DecisionKind.UNPARSEABLE_CELLS)[0].examples == (foreign_cell,)
    assert (
        read_inference_data({"a": cells[:2] + [foreign_cell] * 3}, dataset.schema)
        .unknown_value_mask[2:]
        .all()
    )


def test_open_ended_numbers_are_read_as_their_limit(read_data):
    sleep = ["4 or less hours", *[f"{hours} hours" for hours in (5, 6, 7, 8)] * 5, "10 or more hours"]
    dataset = read_data(
        format_csv(sleep=sleep, y=["30+", *np.arange(21) * 7 % 23], b=np.arange(22) % 3), target="y"
    )
    assert dataset.x[[0, -1], 0].tolist() == [4, 10]
    assert dataset.y[0, 0] == 30


def test_recurring_alphanumeric_codes_make_a_column_categorical(read_data):
    y = np.random.default_rng(0).normal(size=60)
    courses = [*map(str, range(101, 115)), "114A"] * 4
    assert "114A" in read_data(format_csv(course=courses, y=y), inputs="course").schema.inputs[0].levels
    with_many_codes = ["101", "102", "103"] * 14 + [f"{number}B" for number in range(18)]
    assert "7B" in read_data(format_csv(course=with_many_codes, y=y), inputs="course").schema.inputs[0].levels
    with_typo = [*courses[:14] * 4, "101", "102", "103", "114A"]
    assert read_data(format_csv(course=with_typo, y=y), inputs="course").schema.inputs[0].levels is None
