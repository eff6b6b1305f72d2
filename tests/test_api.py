"""Learning curves, test predictions and the model of any configuration, through the Python API."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bpexp
from bpexp.api import SweepResult
from bpexp.errors import InputError
from bpexp.storage.sweep_directory import SweepDirectory

FORMAT_1_PLAN_PATHS = sorted(Path(__file__).parent.glob("fixtures/format-1*/**/sweep.json"))


def compute_rmse(predictions, y_true):
    return np.sqrt(np.mean((np.asarray(predictions) - np.asarray(y_true)) ** 2))


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    sample_ids = [f"S-{index:03d}" for index in range(80)]
    kinds = rng.choice(["red", "blue"], 80)
    x = rng.random(80)
    y = np.sin(4 * x) + (kinds == "red") + rng.normal(0, 0.1, 80)
    y[3] = np.nan  # this row is dropped, so the file's row numbers differ from the data set's indices
    return pd.DataFrame({"Sample ID": sample_ids, "kind": kinds, "x": x, "y": y})


@pytest.fixture
def result(quick_sweep, write_table, table):
    return quick_sweep(write_table(table), "algo=lm", "net.hidden=1,4", "split=random", "train.epochs=20")


def test_curves_have_every_epoch_of_every_trial(result):
    curves = result.curves
    assert list(curves) == ["net.hidden", "configuration", "repeat", "epoch", "train_mse", "val_mse"]
    last_epochs = curves.groupby(["configuration", "repeat"])["epoch"].max()
    assert last_epochs.tolist() == result.trials["epochs"].tolist()
    best_epochs = result.trials.merge(
        curves, left_on=["net.hidden", "repeat", "best_epoch"], right_on=["net.hidden", "repeat", "epoch"]
    )
    np.testing.assert_allclose(best_epochs["train_mse_x"], best_epochs["train_mse_y"])
    # The val_mse of `trials` is cross-fitted, so the curve's is checked by where its minimum lies.
    lowest_errors = curves.groupby(["configuration", "repeat"])["val_mse"].min()
    np.testing.assert_allclose(best_epochs["val_mse_y"], lowest_errors)


def test_predictions_are_aligned_with_source_rows(result, table):
    predictions = result.predictions
    source_rows = table.iloc[predictions["row"] - 2]  # Excel's row numbers: from 1, after a header
    for name in ("Sample ID", "kind"):
        assert predictions[name].tolist() == source_rows[name].tolist()
    np.testing.assert_allclose(predictions[["x", "y"]], source_rows[["x", "y"]])
    assert compute_rmse(predictions["predicted_y"], predictions["y"]) == pytest.approx(
        result.best.committee["rmse"]
    )


def test_class_predictions_cover_every_row_of_nested_split(quick_sweep):
    result = quick_sweep("data=iris", "algo=scg", "net.hidden=2", "train.epochs=8")
    predictions = result.predictions
    (target,) = result.summary.data["targets"]
    assert predictions["row"].tolist() == list(range(1, 151))
    accuracy = (predictions[target] == predictions[f"predicted_{target}"]).mean()
    assert accuracy == pytest.approx(result.best.committee["accuracy"])
    np.testing.assert_allclose(predictions.filter(like="probability_").sum(axis=1), 1)


def test_load_selects_configuration_and_repeat(result):
    test_inputs = result.predictions[["kind", "x"]]
    y_true = result.predictions["y"]
    for _, trial in result.trials.iterrows():
        model = bpexp.load(result, config=trial["configuration"], repeat=trial["repeat"])
        assert compute_rmse(model.predict(test_inputs), y_true) == pytest.approx(trial["test_rmse"])
    expected_rmse = result.summary.get_leaderboard_row(0).ensemble_scores["rmse"]
    for selector in (0, "net.hidden=1", {"net.hidden": [1], "algo": "lm"}):
        model = bpexp.load(result.folder, config=selector)
        assert compute_rmse(model.predict(test_inputs), y_true) == pytest.approx(expected_rmse)


def test_load_rejects_unknown_or_ambiguous_selection(result):
    for options in ({"config": 2}, {"config": "net.hidden=9"}, {"config": "algo=lm"}, {"repeat": 3}):
        with pytest.raises(InputError):
            bpexp.load(result, **options)


def test_mlflow_run_id_selects_its_configuration(result, command, table, monkeypatch):
    run_id = "a" * 32
    monkeypatch.setattr("bpexp.tracking.lookup.resolve_mlflow_reference", lambda *_: (result.folder, 0))
    assert result.best.index == 1
    assert bpexp.load(run_id).components[0].topology.layer_sizes[1] == 1
    assert command("predict", run_id, "table.csv", "-o", "predictions.csv")[0] == 0
    expected = bpexp.load(result, config=0).predict(table)
    np.testing.assert_allclose(pd.read_csv("predictions.csv")["predicted_y"], expected)


@pytest.mark.parametrize("plan_path", FORMAT_1_PLAN_PATHS, ids=lambda path: path.parent.name)
def test_format_1_sweep_supports_the_api(plan_path, tmp_path):
    directory = SweepDirectory(shutil.copytree(plan_path.parent, tmp_path / "old"))
    result = SweepResult(directory)
    final_model = directory.load_model()
    test_inputs = final_model.preprocessor.build_table(directory.dataset, directory.splits.test_indices)
    repeat_model = bpexp.load(directory.path, repeat=result.best.single_repeat)
    np.testing.assert_allclose(
        repeat_model.predict_per_network(test_inputs)[0], final_model.predict_per_network(test_inputs)[0]
    )
    assert len(result.predictions) == len(test_inputs)
    assert len(result.curves) > len(result.trials)
    assert len(bpexp.compare(directory.path).ranks) == len(result.summary.leaderboard_rows)
