"""What a sweep directory becomes in the store."""

import json
import math
import shutil

import pandas as pd
import pytest
from mlflow import MlflowClient

from bpexp.storage.sweep_directory import SweepDirectory
from bpexp.tracking.mlflow_internals import RUN_COLOUR_TAG
from bpexp.tracking.presentation import get_run_colour
from bpexp.tracking.store import TrackingStore
from tests.tracking.helpers import (
    DESCRIPTION_TAG,
    IS_POSIX,
    assert_logged_once,
    fetch_experiment,
    fetch_recommended_run,
    fetch_runs,
    list_artifact_paths,
    log_in_process,
)


@pytest.mark.slow
def test_runs_have_settings_and_mean_scores(sweep_path):
    log_in_process(sweep_path)
    assert_logged_once(sweep_path)
    runs = fetch_runs(sweep_path)
    assert [run.data.metrics.get("swept_net.hidden") for run in runs] == [2, 3, None]
    expected_parameters = {"net.hidden": "3", "algo.name": "scg", "train.epochs": "120"}
    assert runs[1].data.params.items() >= expected_parameters.items()

    metrics = runs[1].data.metrics
    trials = pd.read_csv(sweep_path / "trials.csv").iloc[3:6]
    assert metrics["val_rmse"] == pytest.approx(trials["val_rmse"].mean())
    assert metrics["sd_test_rmse"] == pytest.approx(trials["test_rmse"].std())
    target_scores = sorted(value for key, value in metrics.items() if key.startswith("test_rmse_温度"))
    assert target_scores == pytest.approx(sorted(trials[["test_rmse_温度(℃)", "test_rmse_温度[℃]"]].mean()))

    summary = SweepDirectory(sweep_path).load_summary()
    assert [run.data.metrics["rank"] for run in runs] == [row.rank for row in summary.leaderboard_rows]
    assert fetch_recommended_run(sweep_path).info.run_id == runs[summary.best.index].info.run_id
    description = fetch_experiment(sweep_path).tags[DESCRIPTION_TAG].replace("`", "")
    assert description.startswith(" ".join(summary.recommendation.render("en").split()))


def test_time_to_target_sweep_logs_medians_goals_and_distinct_names(quick_sweep):
    overrides = ("algo=adaptive_momentum,rprop", "train.goal=0.05,0.002", "train.epochs=150", "repeats=4")
    result = quick_sweep("data=sine", "net.hidden=5", "train.max_fail=0", "rank_by=goal", *overrides)
    log_in_process(result.folder)
    runs = fetch_runs(result.folder)
    assert len({run.info.run_name.removeprefix("★ ")[:18] for run in runs}) == 4
    for run, (_, trials) in zip(runs, result.trials.groupby("configuration"), strict=True):
        converged_epochs = trials.epochs[trials.stop == "goal"]
        expected_median = converged_epochs.median() if len(converged_epochs) else None
        assert run.data.metrics["reached_goal"] == len(converged_epochs)
        assert run.data.metrics.get("epochs_to_goal") == expected_median
        assert "epochs" not in run.data.metrics
    assert set(result.trials.stop) == {"goal", "epochs"}
    assert all(run.data.metrics["goal"] == float(run.data.params["train.goal"]) for run in runs)


def test_best_trials_of_tuned_candidates_are_coloured_by_rank(quick_sweep):
    overrides = ("algo=gd,adam", "algo.lr=interval(0.01,0.1)", "trials=3", "train.epochs=2", "repeats=1")
    sweep_path = quick_sweep("data=sine", "net.hidden=2", "jobs=1", *overrides).folder
    log_in_process(sweep_path)
    ranked_runs = [run for run in fetch_runs(sweep_path) if "rank" in run.data.metrics]
    colours_by_rank = {run.data.metrics["rank"]: run.data.tags[RUN_COLOUR_TAG] for run in ranked_runs}
    assert colours_by_rank == {1: get_run_colour(0), 2: get_run_colour(1)}


def test_data_and_symlinks_are_not_uploaded(sweep_path):
    if IS_POSIX:
        (sweep_path / "model" / "link.npz").symlink_to(sweep_path / "data.npz")
    log_in_process(sweep_path)
    uploaded_names = {path.name for path in (sweep_path.parent / "mlflow.db-artifacts").rglob("*.*")}
    assert uploaded_names == {
        "report.html",
        "summary.json",
        "trials.csv",
        "model.json",
        "networks.npz",
        "requirements.txt",
        "bpexp.zip",
        "bpexp_model.py",
        "conda.yaml",
        "python_env.yaml",
    }


def test_experiment_name_includes_data_file_for_sweep_file(sweep_path):
    plan = json.loads((sweep_path / "sweep.json").read_bytes())
    (sweep_path / "sweep.json").write_text(json.dumps(plan | {"name": "hidden_units"}))
    log_in_process(sweep_path)
    assert fetch_experiment(sweep_path).name == "table.csv · sweep"


def test_logging_is_idempotent_after_rename(sweep_path):
    database_path = sweep_path.parent / "mlflow.db"
    log_in_process(sweep_path)
    expected_runs = [run.to_dictionary() for run in fetch_runs(sweep_path)]
    expected_bytes = database_path.read_bytes()
    renamed_path = sweep_path.rename(sweep_path.with_name("renamed"))
    log_in_process(renamed_path)
    assert [run.to_dictionary() for run in fetch_runs(renamed_path)] == expected_runs
    assert database_path.read_bytes() == expected_bytes


@pytest.mark.parametrize(
    "method_name",
    [
        "create_experiment",
        "create_run",
        "log_batch",
        "set_terminated",
        "set_tag",
        "log_artifact",
        "create_logged_model",
        "log_outputs",
    ],
)
@pytest.mark.slow
def test_interrupted_logging_is_completed(sweep_path, monkeypatch, method_name):
    original_method = getattr(MlflowClient, method_name)

    def call_then_interrupt(*arguments, **keywords):
        original_method(*arguments, **keywords)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(MlflowClient, method_name, call_then_interrupt)
        log_in_process(sweep_path)
    log_in_process(sweep_path)
    assert_logged_once(sweep_path)


@pytest.mark.slow
def test_failed_run_is_reused_when_configuration_succeeds(sweep_path, template_sweep_path):
    summary = json.loads((sweep_path / "summary.json").read_bytes())
    best_index = summary["best"]["index"]
    summary["best"]["index"] = (best_index + 1) % 3
    summary["failed"] = {best_index: {"en": "MemoryError"}}
    del summary["standings"][best_index]
    (sweep_path / "summary.json").write_text(json.dumps(summary))
    SweepDirectory(sweep_path).get_result_path(best_index).unlink()
    log_in_process(sweep_path)
    failed_run = fetch_runs(sweep_path)[best_index]
    first_recommended_run = fetch_recommended_run(sweep_path)
    assert failed_run.info.status == "FAILED"
    assert failed_run.data.tags["error"] == "MemoryError"

    ignore_plan = shutil.ignore_patterns("sweep.json")
    shutil.copytree(template_sweep_path, sweep_path, ignore=ignore_plan, dirs_exist_ok=True)
    log_in_process(sweep_path)
    assert_logged_once(sweep_path)
    recommended_run = fetch_recommended_run(sweep_path)
    assert recommended_run.info.run_id == failed_run.info.run_id
    assert "error" not in recommended_run.data.tags
    assert list_artifact_paths(sweep_path, first_recommended_run) == []
    final_keys = [key for key in first_recommended_run.data.metrics if "final_" in key]
    superseded_metrics = fetch_runs(sweep_path)[summary["best"]["index"]].data.metrics
    assert "upper_final_rmse" in final_keys
    assert all(math.isnan(superseded_metrics[key]) for key in final_keys)
    assert all(math.isfinite(recommended_run.data.metrics[key]) for key in final_keys)


@pytest.mark.slow
def test_user_edits_and_deletions_are_preserved(sweep_path, add_sweep):
    other_path = add_sweep("other")
    hidden_summary_path = (sweep_path / "summary.json").rename(sweep_path / "hidden.json")
    log_in_process(sweep_path)
    log_in_process(other_path)
    with TrackingStore(sweep_path.parent) as store:
        store.client.set_experiment_tag(fetch_experiment(sweep_path).experiment_id, DESCRIPTION_TAG, "edited")
        store.client.delete_run(fetch_runs(sweep_path)[0].info.run_id)
        store.client.delete_experiment(fetch_experiment(other_path).experiment_id)
    hidden_summary_path.rename(sweep_path / "summary.json")
    log_in_process(sweep_path)
    log_in_process(other_path)
    assert fetch_experiment(sweep_path).tags[DESCRIPTION_TAG] == "edited"
    assert [run.info.lifecycle_stage for run in fetch_runs(sweep_path)] == ["deleted", "active", "active"]
    assert fetch_experiment(other_path).lifecycle_stage == "deleted"


def test_sweeps_with_same_name_get_separate_experiments(sweep_path, add_sweep):
    log_in_process(sweep_path)
    first_path = sweep_path.rename(sweep_path.with_name("first"))
    second_path = add_sweep(sweep_path.name)
    log_in_process(second_path)
    assert fetch_experiment(first_path).experiment_id != fetch_experiment(second_path).experiment_id
    assert_logged_once(second_path)
