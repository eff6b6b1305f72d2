"""Detection of the time column, and the chronological order of a time series."""

import numpy as np
import pandas as pd
import pytest

from bpexp.data.decisions import DecisionKind
from bpexp.io import read_inference_data
from bpexp.io.row_selection import FILE_ORDER_DECISION
from tests.io.helpers import (
    assert_input_error,
    find_decisions,
    find_note_arguments,
    stack_inputs_and_targets,
)

DAYS = pd.date_range("2021-02-20", periods=20)
MONTHS = pd.date_range("1967-01-01", periods=40, freq="MS")
HOURS = pd.date_range("2021-03-12 18:00", periods=20, freq="h")
DAY_FORMATS = ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%d-%b-%y", "%B %d, %Y"]
WEEKDAY_FORMATS = ["%a %d %b %Y", "%Y-%m-%d,一", "%Y/%m/%d (%a)", "Mo., %d.%m.%Y", "%d %b %Y %A"]
MONTH_FORMATS = ["%Y-%m", "%b-%y", "%d/%m/%Y", "%m/%d/%Y", "%YM%m"]


def format_reversed_csv(**columns):
    """Return `columns` and an increasing target `y` as CSV, with the last row first."""
    frame = pd.DataFrame(columns)
    return frame.assign(y=frame.index**2 + 0.5).iloc[::-1].to_csv(index=False)


@pytest.mark.parametrize(
    ("expected_times", "columns"),
    [
        *((DAYS, {"when": DAYS.strftime(date_format)}) for date_format in DAY_FORMATS + WEEKDAY_FORMATS),
        (DAYS, {"when": [f"{day.year}/{day.month}/{day.day}" for day in DAYS]}),
        (DAYS, {"日期": [f"{day.year}年{day.month}月{day.day}日" for day in DAYS]}),
        (DAYS, {"date": DAYS.strftime("%Y%m%d")}),
        (DAYS, {"Date": np.arange(44247, 44267)}),
        (DAYS, {"year": DAYS.year, "month": DAYS.month, "day": DAYS.day}),
        *((MONTHS, {"when": MONTHS.strftime(date_format)}) for date_format in MONTH_FORMATS),
        (MONTHS, {"TAHUN": MONTHS.year, "BULAN": MONTHS.month}),
        (MONTHS, {"month": MONTHS.strftime("%Y%m")}),
        (MONTHS, {"Year": MONTHS.year, "Month": MONTHS.strftime("%b")}),
        (MONTHS[::3], {"when": [f"{month.year}Q{month.quarter}" for month in MONTHS[::3]]}),
        (HOURS, {"when": HOURS.strftime("%Y-%m-%dT%H:%M:%S+08:00")}),
        (HOURS, {"when": HOURS.strftime("%m/%d/%Y %I:%M %p")}),
        (HOURS, {"Date": HOURS.strftime("%d/%m/%Y"), "Time": HOURS.strftime("%H.%M.%S")}),
        (HOURS, {"Date": HOURS.strftime("%Y-%m-%d"), "hour": HOURS.hour}),
        (HOURS, {"timestamp": 1615572000 + 3600 * np.arange(20)}),
    ],
)
def test_time_column_is_detected_and_rows_are_sorted(read_data, expected_times, columns):
    dataset = read_data(format_reversed_csv(**columns), series=True)
    assert np.array_equal(dataset.times, expected_times.to_numpy().astype("datetime64[s]"))
    assert (np.diff(dataset.y[:, 0]) > 0).all()
    assert dataset.schema.time_column == next(iter(columns))
    assert dataset.schema.inputs == ()
    assert find_note_arguments(dataset, "lag_rule") is None


@pytest.mark.parametrize(
    ("name", "times"), [("YEAR", range(1700, 1720)), ("t", range(20)), ("Time (s)", np.arange(20) / 4)]
)
def test_years_and_counters_are_numeric_times(read_data, name, times):
    assert read_data(format_reversed_csv(**{name: times}), series=True).times.tolist() == list(times)


def test_daylight_saving_change_preserves_order(read_data):
    text = "at,y\n2021-10-31T02:30+02:00,1.5\n2021-10-31T02:00+01:00,2.5\n2021-10-31T02:30+01:00,3.5\n"
    assert read_data(text, series=True).y.ravel().tolist() == [1.5, 2.5, 3.5]


def test_file_order_is_used_without_time_column(read_data):
    dataset = read_data("rain,y,kind\n3,1.5,a\n1,,b\n2,0.5,a\n", series=True)
    assert dataset.schema.time_column is None
    assert dataset.times.tolist() == [1, 2, 3]
    np.testing.assert_array_equal(dataset.y.ravel(), [1.5, np.nan, 0.5])
    assert FILE_ORDER_DECISION in dataset.schema.decisions


def test_explicit_time_column_with_target_among_inputs(read_data):
    text = "k,a,y\n3,7,1.5\n1,8,2.5\n2,6,0.5\n"
    dataset = read_data(text, series=True, time="k", target="y", inputs=("a", "y"))
    assert stack_inputs_and_targets(dataset).tolist() == [[8, 2.5], [6, 0.5], [7, 1.5]]


def test_time_gap_and_duplicate_time_are_reported(read_data):
    dataset = read_data(format_reversed_csv(when=DAYS.delete([5, 6]).insert(9, DAYS[10])), series=True)
    assert np.array_equal(dataset.times, DAYS.to_numpy())
    assert np.flatnonzero(np.isnan(dataset.y)).tolist() == [5, 6]
    assert dataset.describe()["rows"] == 18
    (gaps,) = find_decisions(dataset, DecisionKind.TIME_GAPS)
    (duplicates,) = find_decisions(dataset, DecisionKind.DUPLICATE_TIMES)
    assert gaps.examples == ("2021-02-24 – 2021-02-27",)
    assert duplicates.examples == ("2021-03-02",)
    assert gaps.evidence.arguments["count"] == duplicates.evidence.arguments["count"] == 1
    assert not any("2021" in decision.evidence.render("en") for decision in dataset.schema.decisions)


@pytest.mark.parametrize(
    ("times", "settings", "expected_error"),
    [
        (DAYS.repeat(2), {}, {"row_count": 20, "duplicate_time": "2021-02-20"}),
        (["01/02/2024", "01/03/2024", "01/04/2024"], {}, {"ambiguous_date": "01/04/2024"}),
        (["spring", "summer", "autumn"], {"time": "when"}, {"column": "when", "example": "autumn"}),
        (DAYS, {"task": "classification"}, {"match": r"data\.lags.*data\.image"}),
    ],
    ids=["duplicate times", "ambiguous field order", "text", "classification"],
)
def test_invalid_series_is_rejected(read_data, times, settings, expected_error):
    with assert_input_error(**expected_error):
        read_data(format_reversed_csv(when=times), series=True, **settings)


def test_test_file_must_start_after_training_file(read_data, write_file):
    test_path = write_file(format_reversed_csv(when=DAYS[15:]), "test.csv")
    dataset = read_data(format_reversed_csv(when=DAYS[:15]), series=True, test_path=test_path)
    assert np.array_equal(dataset.times, DAYS.to_numpy())
    assert dataset.schema.test_row_count == 5
    with assert_input_error(table="test.csv", training_end="2021-03-07"):
        read_data(format_reversed_csv(when=DAYS[:16]), series=True, test_path=test_path)


@pytest.mark.parametrize("date_format", ["%d.%m.%y", "%d/%m/%y", "%m/%d/%y", "%y-%m-%d"])
@pytest.mark.parametrize("row_count", [25, 45, 250])
@pytest.mark.parametrize("direction", [1, -1])
def test_working_days_with_two_digit_years_are_sorted(read_data, date_format, row_count, direction):
    days = pd.bdate_range("2024-01-02", periods=row_count).strftime(date_format)
    lines = [f"{day},{index**2}\n" for index, day in enumerate(days)]
    dataset = read_data("Date,y\n" + "".join(lines[::direction]), series=True)
    assert dataset.y[:, 0].tolist() == [index**2 for index in range(row_count)]


def test_missing_months_count_as_steps_in_test_and_inference_rows(read_data, write_file):
    test_path = write_file(format_reversed_csv(when=MONTHS[[31, 32, 34, 35, 36, 37]]), "test.csv")
    dataset = read_data(format_reversed_csv(when=MONTHS[:30].delete(4)), series=True, test_path=test_path)
    assert np.array_equal(dataset.times, MONTHS[:38].to_numpy())
    assert dataset.schema.test_row_count == 8
    assert np.flatnonzero(np.isnan(dataset.y)).tolist() == [4, 30, 33]
    inference_data = read_inference_data(test_path, dataset.schema, series=True)
    assert inference_data.time_step_indices.tolist() == [0, 1, 3, 4, 5, 6]


def test_irregular_times_are_not_filled(read_data):
    dataset = read_data(format_reversed_csv(t=np.arange(20.0) ** 2), series=True)
    assert dataset.row_count == 20
    assert "irregular" in find_note_arguments(dataset, "lag_rule")["lag_rule"]
