"""`bpexp predict` returns the user's own columns unchanged."""

import csv
import datetime
import decimal
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

import bpexp
from tests.cli.helpers import QUICK_OVERRIDES

TEXT_ROWS = [
    ["part", "well", "id", "id", " remark ", "", "flag", "date", "count", "a", "b"],
    ["1.10", "2E1", "007", "123456789012345678", " padded ", "", "TRUE", "01/02/2020", "3", "0.50", "0.25"],
    ["1.1", "3E10", "8", "123456789012345679", 'a "b", c', "", "no", "2020-1-3", "NA", "NA", "0.5"],
    ["2", "(3)", "9", "", "n/a", "sparse", "", "", "5", "0.30000000000000004", "0.75"],
]


@pytest.fixture(scope="module")
def model_path(tmp_path_factory):
    directory = tmp_path_factory.mktemp("predict")
    frame = pd.DataFrame(np.random.default_rng(0).uniform(size=(40, 2)), columns=["a", "b"])
    frame.assign(y=frame.sum(axis=1)).to_csv(directory / "data.csv", index=False)
    data_override = f"data.path='{(directory / 'data.csv').as_posix()}'"
    return bpexp.sweep(data_override, "net.hidden=2", *QUICK_OVERRIDES, f"out={directory}").folder


@pytest.fixture
def predict_rows(command, model_path):
    """A function that runs `predict`, and returns the rows of its output without the added columns."""

    def run_predict(input_name, output_name):
        assert command("predict", model_path, input_name, "-o", output_name)[0] == 0
        if output_name.endswith(".csv"):
            with Path(output_name).open(encoding="utf-8-sig", newline="") as file:
                rows = list(csv.reader(file))
        else:
            rows = list(map(list, openpyxl.load_workbook(output_name).active.values))
        return [row[: rows[0].index("predicted_y")] for row in rows]

    return run_predict


def write_csv(rows, delimiter=","):
    with Path("new.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows(rows)
    return "new.csv"


@pytest.mark.parametrize("repeat_count", [1, 1000])
def test_text_is_unchanged_in_csv(predict_rows, repeat_count):
    rows = [TEXT_ROWS[0], *TEXT_ROWS[1:] * repeat_count]
    assert predict_rows(write_csv(rows), "out.csv") == rows


def test_codes_stay_text_and_quantities_become_numbers_in_workbook(predict_rows):
    rows = predict_rows(write_csv(TEXT_ROWS), "out.xlsx")
    assert [row[:8] for row in rows] == [[cell or None for cell in row[:8]] for row in TEXT_ROWS]
    assert [row[8:] for row in rows[1:]] == [[3, 0.5, 0.25], ["NA", "NA", 0.5], [5, 0.1 + 0.2, 0.75]]
    assert openpyxl.load_workbook("out.xlsx").active["J2"].number_format == "0.00"


def test_decimal_commas_are_unchanged(predict_rows):
    rows = [["a", "b"], ["0,5", "0,25"], ["0,75", "0,1"]]
    assert predict_rows(write_csv(rows, delimiter=";"), "out.csv") == rows
    assert predict_rows("new.csv", "out.xlsx")[1:] == [[0.5, 0.25], [0.75, 0.1]]


def test_sheet_cells_keep_their_types(predict_rows):
    timestamp = datetime.datetime(2020, 1, 2, 3, 4, 5)
    rows = [
        ["code", "checked", "when", "lap", "a", "b"],
        ["1.10", True, timestamp, datetime.timedelta(seconds=83.25), 0.5, 0.25],
        ["12", False, datetime.datetime(2021, 5, 6), datetime.timedelta(hours=30), 0.25, 0.5],
        [" x ", 2, None, None, 0.75, 0.5],
    ]
    workbook = openpyxl.Workbook()
    for row in rows:
        workbook.active.append(row)
    workbook.save("new.xlsx")
    output_rows = predict_rows("new.xlsx", "out.xlsx")
    assert output_rows == rows
    assert output_rows[1][1] is True
    assert predict_rows("new.xlsx", "out.csv")[1][:4] == ["1.10", "TRUE", "2020-01-02 03:04:05", "0:01:23.25"]


def test_parquet_columns_keep_their_values(predict_rows):
    columns = {
        "id": pa.array([2**63 - 1, None, 2**53 + 1]),
        "code": ["1.10", " 2 ", None],
        "checked": [True, None, False],
        "day": [datetime.date(2020, 1, 2), None, datetime.date(1850, 1, 1)],
        "price": [decimal.Decimal("1.10"), None, decimal.Decimal("2.25")],
        "a": pa.array([0.1, 0.2, None], pa.float32()),
        "b": [0.5, 0.25, 0.75],
    }
    parquet.write_table(pa.table(columns), "new.parquet")
    assert predict_rows("new.parquet", "out.csv")[1:] == [
        [str(2**63 - 1), "1.10", "true", "2020-01-02", "1.10", "0.1", "0.5"],
        ["", " 2 ", "", "", "", "0.2", "0.25"],
        [str(2**53 + 1), "", "false", "1850-01-01", "2.25", "", "0.75"],
    ]
    assert predict_rows("new.parquet", "out.xlsx")[1:] == [
        [str(2**63 - 1), "1.10", True, datetime.datetime(2020, 1, 2), 1.1, 0.1, 0.5],
        [None, " 2 ", None, None, None, 0.2, 0.25],
        [str(2**53 + 1), None, False, "1850-01-01", 2.25, None, 0.75],
    ]
