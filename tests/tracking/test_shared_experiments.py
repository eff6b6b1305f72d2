"""Sweeps with a `name`, which share an experiment; and the tags and data set of their runs."""

import json

import pytest

from bpexp.storage.sweep_directory import SweepDirectory
from bpexp.tracking.experiments import find_dashboard_url
from bpexp.tracking.lookup import resolve_mlflow_reference
from bpexp.tracking.store import TrackingStore
from tests.tracking.helpers import (
    DESCRIPTION_TAG,
    assert_logged_once,
    fetch_experiment,
    fetch_recommended_run,
    fetch_runs,
    log_in_process,
)

NAME = "混凝土 it's 100%"


def find_url(sweep_path):
    with TrackingStore(sweep_path.parent) as store:
        return find_dashboard_url(
            store.client, [SweepDirectory(sweep_path)], "http://host", is_customised=True
        )


def get_view_filter(experiment, view_key):
    view = json.loads(experiment.tags[f"mlflow.sharedViewState.{view_key}"])
    return json.loads(view["state"])["searchFilter"]


def test_runs_have_provenance_tags_and_data_set(add_sweep):
    git = {"commit": "a" * 40, "dirty": True, "branch": "main", "remote_url": None}
    provenance = {"git": git, "bpexp_git": git | {"commit": "b" * 40}, "data_sha256": "c" * 64}
    tags = {"阶段": "预实验", "two words": "", "温度(℃)": "20"}
    sweep_path = add_sweep(provenance=provenance, tags=tags)
    log_in_process(sweep_path)
    expected_tags = {
        "mlflow.source.git.commit": "a" * 40,
        "mlflow.source.git.dirty": "true",
        "bpexp.git.commit": "b" * 40,
        "bpexp.data.sha256": "c" * 64,
        "阶段": "预实验",
        "two words": "",
    }
    for run in fetch_runs(sweep_path):
        assert run.data.tags.items() >= expected_tags.items()
        assert [text for key, text in run.data.tags.items() if key.startswith("温度_")] == ["20"]
        (dataset_input,) = run.inputs.dataset_inputs
        assert (dataset_input.dataset.name, dataset_input.dataset.digest) == ("table.csv", "c" * 12)


@pytest.mark.slow
def test_sweeps_share_experiment_that_opens_on_newest(add_sweep):
    newer_path = add_sweep("newer", delay_seconds=60, experiment_name=NAME)
    older_path = add_sweep("older", experiment_name=NAME)
    log_in_process(newer_path)
    log_in_process(older_path)
    database_bytes = (older_path.parent / "mlflow.db").read_bytes()
    experiment = fetch_experiment(newer_path)
    assert experiment.name == NAME
    for path in (newer_path, older_path):
        log_in_process(path)
        assert_logged_once(path)
        assert fetch_experiment(path).experiment_id == experiment.experiment_id
        assert resolve_mlflow_reference(fetch_runs(path)[2].info.run_id, path.parent) == (path, 2)
    assert (older_path.parent / "mlflow.db").read_bytes() == database_bytes

    older_id = SweepDirectory(older_path).plan.id
    assert SweepDirectory(newer_path).plan.id in get_view_filter(experiment, "curves")
    assert older_id in get_view_filter(experiment, older_id)
    assert "viewStateShareKey" not in find_url(newer_path)
    assert find_url(older_path).endswith(f"viewStateShareKey={older_id}")


@pytest.mark.slow
def test_existing_experiment_keeps_its_description_and_runs(add_sweep, tmp_path):
    sweep_path = add_sweep(experiment_name=NAME)
    with TrackingStore(sweep_path.parent) as store:
        location = (tmp_path / "artifacts").as_uri()
        experiment_id = store.client.create_experiment(NAME, location, {DESCRIPTION_TAG: "mine"})
        run_id = store.client.create_run(experiment_id, tags={"recommended": "mine"}).info.run_id
        log_in_process(sweep_path)
        assert store.client.get_run(run_id).data.tags["recommended"] == "mine"
    assert_logged_once(sweep_path)
    assert fetch_experiment(sweep_path).tags[DESCRIPTION_TAG] == "mine"


@pytest.mark.slow
def test_deleted_experiment_stays_deleted_and_later_sweeps_share_another(add_sweep):
    deleted_path, *later_paths = (add_sweep(name, experiment_name=NAME) for name in "abc")
    log_in_process(deleted_path)
    with TrackingStore(deleted_path.parent) as store:
        store.client.delete_experiment(fetch_experiment(deleted_path).experiment_id)
    for path in (*later_paths, deleted_path):
        log_in_process(path)
    assert [fetch_experiment(path).name for path in later_paths] == [f"{NAME} (2)"] * 2
    assert fetch_recommended_run(deleted_path).info.lifecycle_stage == "deleted"
    assert "/runs" not in find_url(deleted_path)
