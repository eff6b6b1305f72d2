"""A series with a row for each year and a column for each month or quarter."""

import calendar

import numpy as np
import pytest

from bpexp.io import read_inference_data
from tests.io.helpers import get_target_names

MONTH_NAMES = calendar.month_abbr[1:]


def format_calendar_table(period_names):
    """Return three years of the values 0.5, 1.5, …, newest first, with totals and without the last value."""
    values = np.arange(3 * len(period_names)).reshape(3, -1) + 0.5
    rows = [[2019 + index, *row, sum(row)] for index, row in enumerate(values.tolist())]
    rows[-1][-2] = ""
    return "".join(",".join(map(str, row)) + "\n" for row in [["Year", *period_names, "Annual"], *rows[::-1]])


@pytest.mark.parametrize(
    "period_names",
    [
        MONTH_NAMES,
        [f"{month}月" for month in range(1, 13)],
        [f"{month}月" for month in [*"一二三四五六七八九十", "十一", "十二"]],
        ["Q1", "Q2", "Q3", "Q4"],
    ],
)
def test_calendar_table_is_one_series(read_data, write_file, period_names):
    path = write_file(format_calendar_table(period_names))
    dataset = read_data(path, series=True)
    assert dataset.y[:, 0].tolist() == [index + 0.5 for index in range(3 * len(period_names) - 1)]
    assert str(dataset.times[len(period_names)]).startswith("2020-01-01")
    assert np.array_equal(read_inference_data(path, dataset.schema, series=True).y, dataset.y)


@pytest.mark.parametrize("settings", [{"series": True, "target": "Nov"}, {}])
def test_calendar_table_keeps_its_columns_otherwise(read_data, settings):
    dataset = read_data(format_calendar_table(MONTH_NAMES), **settings)
    assert dataset.row_count == 3
    assert get_target_names(dataset) != ["value"]
