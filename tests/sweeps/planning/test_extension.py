"""`extend` gives the results of one sweep with all the values, and trains only the new trials."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bpexp
from bpexp.storage.lookup import list_sweep_directories
from bpexp.storage.sweep_directory import SweepDirectory
from bpexp.sweeps.execution.rerun import compare_with_rerun
from bpexp.sweeps.execution.trial_runner import TrialRunner
from tests.config.helpers import expect_input_error, list_labels

SEARCH_OVERRIDES = "algo=gd,lm algo.lr=tag(log,interval(0.01,1))"


@pytest.fixture
def trial_calls(monkeypatch):
    """A list that receives the arguments of each call of `TrialRunner.run_trial`."""
    calls = []
    run_trial = TrialRunner.run_trial

    def record_and_run_trial(*args, **kwargs):
        calls.append(args)
        return run_trial(*args, **kwargs)

    monkeypatch.setattr(TrialRunner, "run_trial", record_and_run_trial)
    return calls


def extend_sweep(original, *additions):
    return bpexp.extend(original, *additions, f"out={original.folder.parent}", "track=false")


def list_ensemble_scores(result):
    return [row.ensemble_scores for row in result.summary.leaderboard_rows]


@pytest.mark.parametrize(
    ("shared", "original_overrides", "additions", "combined_overrides", "expected_trial_count"),
    [
        (
            "split=random algo=lm",
            "net.hidden=2:3",
            "net.hidden=3,5 repeats=4",
            "net.hidden=2,3,5 repeats=4",
            6,
        ),
        ("data=iris algo=scg", "repeats=5", "net.hidden=4 repeats=7", "net.hidden=10,4 repeats=7", 9),
        ("split=nested algo=lm net.hidden=3", "", "repeats=5", "repeats=5", 5),  # 3 folds become 5
        ("split=kfold algo=lm net.hidden=3", "", "repeats=4", "repeats=4", 4),
        (f"split=random {SEARCH_OVERRIDES}", "trials=2", "trials=3", "trials=3", 3),
        ("data=mackey_glass algo=lm net.hidden=2", "data.lags=2", "data.lags=5", "data.lags=2,5", 6),
    ],
)
@pytest.mark.slow
def test_extension_equals_combined_sweep(
    quick_sweep,
    trial_calls,
    capsys,
    shared,
    original_overrides,
    additions,
    combined_overrides,
    expected_trial_count,
):
    shared_overrides = ("data=sine", "train.epochs=15", *shared.split())
    original = quick_sweep(*shared_overrides, *original_overrides.split())
    original_contents = {path: path.read_bytes() for path in original.folder.rglob("*.*")}
    trial_calls.clear()
    extended = extend_sweep(original, *additions.split())
    assert len(trial_calls) == expected_trial_count
    is_split_change_reported = "split=" in capsys.readouterr().err.rpartition(original.folder.name)[2]
    assert is_split_change_reported == (expected_trial_count == len(extended.trials))

    expected = quick_sweep(*shared_overrides, *combined_overrides.split())
    is_identical, _ = compare_with_rerun(SweepDirectory(expected.folder), SweepDirectory(extended.folder))
    assert is_identical
    assert extended.best == expected.best
    assert list_ensemble_scores(extended) == list_ensemble_scores(expected)
    assert all(path.read_bytes() == content for path, content in original_contents.items())


def test_extension_needs_no_data_file_and_can_be_resumed(command, without_report, trial_calls, monkeypatch):
    x = np.linspace(0, 1, 300)
    pd.DataFrame({"x": x, "y": np.sin(5 * x)}).to_csv("lab.csv", index=False)
    command("data=lab.csv", "algo=lm", "net.hidden=2", "repeats=3", "train.epochs=5", "track=false")
    Path("lab.csv").unlink()
    with monkeypatch.context() as patch:
        patch.setattr("bpexp.sweeps.execution.executor.run_pending_trials", lambda *_: 1 / 0)
        assert command("extend", "latest", "net.hidden=3", "track=false")[0] == 1
    trial_calls.clear()
    assert command("resume", "latest", "track=false")[0] == 0
    assert len(trial_calls) == 3
    plan = list_sweep_directories(Path("runs"))[-1].plan
    assert plan.overrides["net.hidden"] == "2,3"
    assert "net.hidden=2,3" in plan.command


@pytest.mark.parametrize("format_version", [2, 3])
def test_extension_uses_recorded_overrides_and_config_directory(
    quick_sweep, tmp_path, trial_calls, format_version
):
    """Format 3 does not need `command`. For format 2, the migration derives both from it."""
    (tmp_path / "sweep").mkdir()
    (tmp_path / "sweep/mine.yaml").write_text("# @package _global_\ntrain: {epochs: 4}")
    original = quick_sweep("data=sine", "+sweep=mine", "algo=lm", "net.hidden=2", config_dir=tmp_path)
    plan_path = original.folder / "sweep.json"
    stored_plan = json.loads(plan_path.read_bytes()) | {"format": format_version}
    if format_version == 2:
        del stored_plan["overrides"], stored_plan["config_directory"]
    else:
        stored_plan["command"] = ["not an override"]
    plan_path.write_text(json.dumps(stored_plan), encoding="utf-8")

    trial_calls.clear()
    plan = SweepDirectory(extend_sweep(original, "net.hidden=3").folder).plan
    assert list_labels(plan) == ["net.hidden=2", "net.hidden=3"]
    assert {configuration.config.train.epochs for configuration in plan.configurations} == {4}
    assert len(trial_calls) == 3
    assert "+sweep=mine" in plan.command


def test_invalid_addition_is_rejected(quick_sweep):
    original = quick_sweep("data=sine", *SEARCH_OVERRIDES.split(), "trials=2", "train.epochs=2")
    with expect_input_error(setting="repeats", value=2, minimum=3):
        extend_sweep(original, "repeats=2")
    with expect_input_error("extend", setting="seed"):
        extend_sweep(original, "seed=1")
    with expect_input_error(sweep=original.folder.name):  # nothing is new
        extend_sweep(original, "algo=lm")
    with expect_input_error("trials", setting="algo.lr"):
        extend_sweep(original, "algo.lr=0.5")
    with expect_input_error("Did you mean net.hidden"):
        extend_sweep(original, "net.hiden=3")
    assert len(list_sweep_directories(original.folder.parent)) == 1


@pytest.mark.parametrize(
    ("dataset", "override", "valid_addition", "invalid_addition"),
    [
        ("sine", "data.noise=0.1", "data.noise=0.3", "data.noise=0"),
        ("diabetes", "data.inputs=[bmi,bp]", "data.inputs=[bp]", "data.inputs=[bp,age]"),
    ],
)
def test_data_axis_is_extended_only_within_stored_data(
    quick_sweep, trial_calls, dataset, override, valid_addition, invalid_addition
):
    original = quick_sweep(
        f"data={dataset}",
        override,
        "algo=lm",
        "net.hidden=3",
        "train.epochs=15",
        "split=random",
        "data.group=none",
    )
    with expect_input_error("extend"):
        extend_sweep(original, invalid_addition)
    trial_calls.clear()
    extend_sweep(original, valid_addition)
    assert len(trial_calls) == 3
