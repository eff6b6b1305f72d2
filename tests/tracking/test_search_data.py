"""The trials of a search as MLflow runs."""

import json
import math

import pytest

from tests.tracking.helpers import (
    fetch_experiment,
    fetch_recommended_run,
    fetch_runs,
    list_artifact_paths,
    log_in_process,
)


def test_every_trial_is_a_run_with_its_settings_score_and_state(quick_sweep):
    result = quick_sweep(
        *("data=sine", "split=random", "baselines=none", "jobs=1", "net.hidden=2", "train.epochs=10"),
        *("algo=gd,adam", "algo.lr=tag(log,interval(0.001,0.1))", "trials=6", "pruner=halving"),
    )
    (result.folder / "figures").mkdir()
    (result.folder / "figures/search_parallel.png").write_bytes(b"figure")
    (result.folder / "figures/predictions.png").write_bytes(b"rows of the data")
    log_in_process(result.folder)

    assert set(result.search_trials.state) == {"complete", "pruned"}
    for run, (_, trial) in zip(fetch_runs(result.folder), result.search_trials.iterrows(), strict=True):
        metrics = run.data.metrics
        assert run.data.tags["state"] == trial.state
        assert run.info.status == ("KILLED" if trial.state == "pruned" else "FINISHED")
        assert (metrics["trial_score"], metrics["trial_rank"]) == (trial.score, trial["rank"])
        assert metrics["swept_log10_algo.lr"] == pytest.approx(math.log10(trial["algo.lr"]))
        assert ("val_rmse" in metrics) == (trial.state == "complete")

    recommended_run = fetch_recommended_run(result.folder)
    assert (
        recommended_run.data.metrics["importance_algo.lr"]
        == result.summary.hyperparameter_importance["algo.lr"]
    )
    assert list_artifact_paths(result.folder, recommended_run, "figures") == ["figures/search_parallel.png"]
    views = [
        json.loads(text) for key, text in fetch_experiment(result.folder).tags.items() if "ViewState" in key
    ]
    states = {view["name"]: json.loads(view["state"]) for view in views}
    assert states.keys() == {"All trials", "Leaderboard"}
    assert states["All trials"]["compareRunCharts"][0]["selectedMetrics"] == [
        "swept_log10_algo.lr",
        "trial_score",
    ]
