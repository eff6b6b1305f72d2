"""The prediction table, mostly through the `predict` command."""

import csv
import io
import os

import numpy as np
import openpyxl
import pandas as pd
import pytest

from bpexp.data.dataset import Column, Dataset, Schema
from bpexp.errors import InputError
from bpexp.i18n import use_language
from bpexp.io.writers import tables
from bpexp.models import ensemble
from bpexp.models.calibration import normalise_class_scores
from bpexp.models.prediction import (
    IMPUTED,
    NOTE_COLUMN,
    OUT_OF_RANGE,
    build_prediction_table,
    format_score_lines,
)
from tests.export.models import build_autoregression, save_as_sweep

pytestmark = pytest.mark.usefixtures("without_training_results")

FORMULA_LIKE_TEXTS = ["=1+1", "@SUM(A1)", "-2+3", "+cmd|x"]
HARMLESS_TEXTS = ["-5", "-1.5e-3", "-", "-12,5%", "{=A1}", "http://example.org", "007"]


@pytest.fixture
def run_predict(command, tmp_path):
    """A function that runs `predict` on a frame, and returns the exit code, stdout and stderr."""

    def run_command(model, frame, *options):
        frame.to_csv("new.csv", index=False)
        return command("predict", save_as_sweep(model, tmp_path).directory.path, "new.csv", *options)

    return run_command


@pytest.fixture
def predict_frame(run_predict):
    """A function that runs `predict` on a frame, and returns the content of out.csv."""

    def run_and_read(model, frame, *options):
        exit_code, _, stderr = run_predict(model, frame, "-o", "out.csv", *options)
        assert exit_code == 0, stderr
        return pd.read_csv("out.csv")

    return run_and_read


def build_input_frame(case):
    # Reading a file normalises the white space in its header, and matching by name allows for that.
    return pd.DataFrame(case.rows, columns=[" ".join(column.name.split()) for column in case.model.columns])


def test_predictions_and_ensemble_std_follow_input_columns(predict_frame, cases, tmp_path, monkeypatch):
    monkeypatch.setattr(ensemble, "_ROWS_PER_BATCH", 5)
    monkeypatch.setattr(tables, "_CSV_CHUNK_ROW_COUNT", 4)
    case = cases["all_tansig"]
    result = predict_frame(case.model, build_input_frame(case).iloc[:, ::-1].assign(id=range(14)))
    assert list(result)[4:] == ["id", "predicted_强度", "spread_强度", "prediction_note"]
    assert result["predicted_强度"].to_numpy() == pytest.approx(case.raw_predictions[:, 0], rel=1e-12)
    expected_std = case.model.predict_per_network(case.table).std(axis=0, ddof=1)[:, 0]
    assert result["spread_强度"].to_numpy() == pytest.approx(expected_std, rel=1e-12)
    assert (tmp_path / "out.csv").read_bytes().startswith(b"\xef\xbb\xbf")


def test_single_uses_first_network_and_omits_ensemble_std(predict_frame, cases):
    case = cases["all_tansig"]
    result = predict_frame(case.model, build_input_frame(case), "--single")
    expected = case.model.predict_per_network(case.table)[0, :, 0]
    assert result["predicted_强度"].to_numpy() == pytest.approx(expected)
    assert "spread_强度" not in result


def test_notes_name_affected_columns(run_predict, cases):
    case = cases["all_tansig"]
    _, stdout, stderr = run_predict(case.model, build_input_frame(case))
    notes = pd.read_csv(io.StringIO(stdout))[NOTE_COLUMN].fillna("")
    # Scripts match these cells, so their English text is part of the interface.
    assert notes[0] == notes[1] == "filled a gap: 水泥 (kg/m³)"
    assert notes[4] == notes[6] == notes[10] == ""
    assert notes[5] == "outside the training range: 水泥 (kg/m³)"
    assert notes[7] == notes[8] == "unknown category: =1+1"
    assert f"1 row: {OUT_OF_RANGE}" in stderr


def test_notes_use_active_language(cases):
    case = cases["all_tansig"]
    with use_language("zh"):
        table = build_prediction_table(case.model, case.model.read_input_rows(build_input_frame(case)))
    assert table.columns[NOTE_COLUMN][0].as_py() == f"{IMPUTED.render('zh')}: 水泥 (kg/m³)"
    assert table.warning_counts[OUT_OF_RANGE] == 1


def test_classifier_gives_labels_confidence_agreement_and_accuracy(run_predict, cases):
    case = cases["numbered"]
    labels = case.expected_predictions[:, 0].copy()
    labels[:7] = np.where(labels[:7] == 3, 7, 3)  # half of the predictions are now wrong
    _, stdout, _ = run_predict(case.model, build_input_frame(case).assign(强度=labels), "-o", "out.csv")
    result = pd.read_csv("out.csv")
    assert result["predicted_强度"].tolist() == case.expected_predictions[:, 0].tolist()
    assert result["confidence"].to_numpy() == pytest.approx(
        normalise_class_scores(case.raw_predictions).max(axis=1)
    )
    network_classes = case.model.predict_per_network(case.table).argmax(axis=2)
    expected_agreement = (network_classes == case.raw_predictions.argmax(axis=1)).mean(axis=0)
    assert result["agreement"].to_numpy() == pytest.approx(expected_agreement)
    assert "14 rows: accuracy 50.00%" in stdout


def test_scores_skip_rows_with_missing_target(run_predict, cases):
    case = cases["one_input"]
    y = case.raw_predictions + np.array([[3], [-3], [3], [np.nan], [3]])
    (line,) = format_score_lines(case.model, case.raw_predictions, y)
    assert {"target": "y", "count": 4, "row_count": 5}.items() <= line.arguments.items()
    assert str(line.arguments["scores"]).startswith("RMSE 3, MAE 3,")
    _, stdout, _ = run_predict(case.model, build_input_frame(case).assign(y=y[:, 0]), "-o", "out.csv")
    assert str(line) in stdout


def test_existing_columns_are_not_overwritten(predict_frame, cases):
    case = cases["one_input"]
    frame = build_input_frame(case).assign(predicted_y="original", Prediction_Note="original")
    result = predict_frame(case.model, frame)
    assert set(result["predicted_y"]) == {"original"}
    assert list(result)[3:] == ["predicted_y_2", "prediction_note_2"]


def test_formula_like_text_is_escaped_and_negative_numbers_are_not(run_predict, cases, tmp_path):
    model = cases["one_input"].model
    texts = FORMULA_LIKE_TEXTS + HARMLESS_TEXTS
    frame = pd.DataFrame({"x": -np.arange(1, 12) / 4, "=A1": texts})

    assert run_predict(model, frame, "-o", "out.csv")[0] == 0
    rows = list(csv.reader(io.StringIO((tmp_path / "out.csv").read_text(encoding="utf-8-sig"))))
    assert [row[1] for row in rows] == ["'=A1", *(f"'{text}" for text in FORMULA_LIKE_TEXTS), *HARMLESS_TEXTS]
    assert [float(row[0]) for row in rows[1:]] == frame["x"].tolist()

    assert run_predict(model, frame, "-o", "out.XLSX")[0] == 0
    sheet = openpyxl.load_workbook(tmp_path / "out.XLSX").active
    assert [(cell.value, cell.data_type) for cell in sheet["B"]] == [(text, "s") for text in ["=A1", *texts]]
    assert [cell.value for cell in sheet["A"][1:]] == frame["x"].tolist()


def test_stdout_contains_only_table(run_predict, cases):
    _, stdout, stderr = run_predict(cases["one_input"].model, pd.DataFrame({"x": [1, 9], "y": [2, 3]}))
    assert pd.read_csv(io.StringIO(stdout)).shape == (2, 4)
    assert stdout.startswith('"x"')
    assert "RMSE" in stderr


@pytest.fixture
def series_model():
    """A model that adds half of the last change to the last value, and so needs two earlier rows."""
    schema = Schema("series.csv", "regression", (), (Column("y"),), time_column="year")
    dataset = Dataset(schema, np.zeros((20, 0)), np.arange(20.0)[:, None])
    return build_autoregression(dataset, [0.5], differenced=True)


def test_series_is_predicted_one_step_ahead_in_file_order(predict_frame, series_model):
    newest_first = pd.DataFrame({"year": range(2006, 2000, -1), "y": [np.nan, 16, np.nan, 8, 4, 2]})
    result = predict_frame(series_model, newest_first)
    assert result["year"].tolist() == newest_first["year"].tolist()
    assert result["predicted_y"].tolist() == pytest.approx([20, 8, 10, 5, np.nan, np.nan], nan_ok=True)
    assert result[NOTE_COLUMN].fillna("").tolist() == [
        "filled a gap: y(t-2)",
        "filled a gap: y(t-1)",
        "",
        "",
        "too few earlier rows",
        "too few earlier rows",
    ]


def test_series_no_longer_than_max_lag_is_rejected(series_model):
    with pytest.raises(InputError) as error:
        series_model.predict(pd.DataFrame({"year": [2002, 2001], "y": [4, 2]}))
    assert {"count": 2, "row_count": 2}.items() <= error.value.args[0].arguments.items()


@pytest.mark.parametrize(
    ("output_name", "expected_reason"),
    [
        ("out.txt", ".csv or .xlsx"),
        ("absent/out.csv", "no directory"),
        ("new.csv", "being read"),
        ("data.csv", "is a file that the sweep"),
        ("test.csv", "is a file that the sweep"),
        ("directory.csv", "is a directory"),
        pytest.param("x" * 300 + ".csv", "Cannot write", id="name too long"),
    ],
)
def test_invalid_output_path_is_rejected_without_data_loss(
    output_name, expected_reason, command, cases, tmp_path
):
    sweep_path = save_as_sweep(cases["no_hidden"].model, tmp_path).directory.path
    (tmp_path / "directory.csv").mkdir()
    existing_paths = [tmp_path / name for name in ("new.csv", "data.csv", "test.csv")]
    for path in existing_paths:
        path.write_bytes(b"original")
    exit_code, _, stderr = command("predict", sweep_path, "new.csv", "-o", output_name)
    assert exit_code == 2
    assert expected_reason in stderr
    assert {path.read_bytes() for path in existing_paths} == {b"original"}


def test_locked_output_file_is_unchanged(run_predict, cases, tmp_path, monkeypatch):
    (tmp_path / "locked.xlsx").write_bytes(b"original")
    monkeypatch.setattr("bpexp.common.files._RETRY_DELAYS_SECONDS", ())
    original_replace = os.replace

    def replace_unless_locked(source, destination):
        if str(destination).endswith("locked.xlsx"):
            raise PermissionError(13, "Access is denied")  # as on Windows, while Excel has the file open
        original_replace(source, destination)

    monkeypatch.setattr(os, "replace", replace_unless_locked)
    case = cases["one_input"]
    exit_code, _, stderr = run_predict(case.model, build_input_frame(case), "-o", "locked.xlsx")
    assert exit_code == 2
    assert "Excel" in stderr
    assert [path.read_bytes() for path in tmp_path.glob("*.xlsx")] == [b"original"]


def test_table_beyond_sheet_row_limit_is_rejected(run_predict, cases, monkeypatch):
    monkeypatch.setattr(tables, "MAX_SHEET_ROW_COUNT", 4)
    case = cases["one_input"]
    exit_code, _, stderr = run_predict(case.model, build_input_frame(case), "-o", "out.xlsx")
    assert exit_code == 2
    assert "Write a .csv" in stderr


def test_redirected_stdout_is_utf8_regardless_of_console_encoding(monkeypatch):
    stdout = io.TextIOWrapper(io.BytesIO(), encoding="cp1252", errors="backslashreplace")
    monkeypatch.setattr("sys.stdout", stdout)
    tables.write_table({"水泥": ["甲"]}, None)
    assert stdout.buffer.getvalue().decode().replace('"', "").split() == ["水泥", "甲"]
