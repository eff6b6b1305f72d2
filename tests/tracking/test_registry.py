"""The logged model, and its registered versions as RUN."""

import io
import shutil
import socket

import mlflow
import numpy as np
import pandas as pd
import pytest
from mlflow import MlflowClient, MlflowException
from mlflow.protos.databricks_pb2 import ENDPOINT_NOT_FOUND

import bpexp
from bpexp.cli.main import main
from bpexp.errors import InputError
from bpexp.storage.sweep_directory import SweepDirectory
from bpexp.tracking.lookup import find_model_uri
from bpexp.tracking.store import TrackingStore
from tests.tracking.helpers import (
    fetch_experiment,
    fetch_recommended_run,
    list_artifact_paths,
    log_in_process,
    run_tracking_server,
)

ALIAS_URI = "models:/模型@champion"


@pytest.fixture
def inputs(training_frame):
    return training_frame[["a", "b"]].head()


@pytest.fixture
def run_predict(tmp_path, inputs, capsys):
    """A function that runs `predict` on `inputs`, and returns its table and its messages."""

    def run_predict_command(run):
        inputs.to_csv(tmp_path / "new.csv", index=False)
        capsys.readouterr()
        assert main(["predict", str(run), str(tmp_path / "new.csv"), f"out={tmp_path / 'runs'}"]) == 0
        captured = capsys.readouterr()
        return pd.read_csv(io.StringIO(captured.out)), captured.err

    return run_predict_command


def register_model(sweep_path):
    """Log the sweep, and register its model at `ALIAS_URI` as a user would. Return the logged model's URI."""
    log_in_process(sweep_path)
    model_uri = find_model_uri(SweepDirectory(sweep_path))
    with TrackingStore(sweep_path.parent) as store, pytest.MonkeyPatch.context() as patch:
        patch.setenv("MLFLOW_TRACKING_URI", store.uri)
        version = mlflow.register_model(model_uri, "模型")
        store.client.set_registered_model_alias("模型", "champion", version.version)
    return model_uri


def assert_references_resolve(sweep_path, inputs, run_predict, monkeypatch):
    model_uri = register_model(sweep_path)
    run_uri = f"runs:/{fetch_recommended_run(sweep_path).info.run_id}/model"
    uris = (ALIAS_URI, "models:/模型/1", "models:/模型/latest", model_uri, run_uri)
    for reference in (*uris, model_uri.removeprefix("models:/")):
        assert bpexp.load(reference, out=sweep_path.parent).directory.path == sweep_path
    pd.testing.assert_frame_equal(run_predict(ALIAS_URI)[0], run_predict(sweep_path)[0])
    for reference in (
        "models:/模型",
        "models:/模型@other",
        "models:/模型/9",
        "models:/other/latest",
        "models:/",
    ):
        with pytest.raises(InputError, match="MLflow has no model"):
            bpexp.load(reference, out=sweep_path.parent)

    monkeypatch.setenv("MLFLOW_TRACKING_URI", TrackingStore(sweep_path.parent).uri)
    served_model = mlflow.pyfunc.load_model(ALIAS_URI)
    np.testing.assert_array_equal(served_model.predict(inputs), bpexp.load(sweep_path).predict(inputs))
    assert f"models:/{served_model.metadata.model_id}" == model_uri
    logged_model = MlflowClient().get_logged_model(served_model.metadata.model_id)
    metrics = {metric.key: metric.value for metric in logged_model.metrics}
    assert metrics["final_rmse"] == SweepDirectory(sweep_path).load_summary().best.committee["rmse"]


@pytest.mark.slow
def test_references_resolve_in_local_store(sweep_path, inputs, run_predict, monkeypatch):
    assert_references_resolve(sweep_path, inputs, run_predict, monkeypatch)


@pytest.mark.slow
def test_references_resolve_on_server(sweep_path, inputs, run_predict, monkeypatch, tmp_path):
    with socket.socket() as reserved_socket:
        reserved_socket.bind(("127.0.0.1", 0))
        port = reserved_socket.getsockname()[1]
    with run_tracking_server(tmp_path / "server", port):
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{port}")
        assert_references_resolve(sweep_path, inputs, run_predict, monkeypatch)


def test_version_predicts_after_sweep_and_experiment_are_deleted(sweep_path, inputs, run_predict):
    register_model(sweep_path)
    expected_table, _ = run_predict(sweep_path)
    with TrackingStore(sweep_path.parent) as store:
        store.client.delete_experiment(fetch_experiment(sweep_path).experiment_id)
    shutil.rmtree(sweep_path)
    table, messages = run_predict(ALIAS_URI)
    pd.testing.assert_frame_equal(table, expected_table[table.columns])
    assert "without prediction intervals" in messages
    assert "Downloading" not in messages
    model = bpexp.load(ALIAS_URI, out=sweep_path.parent)
    assert set(model.predict_table(inputs)) == set(table) - {"a", "b"}
    with pytest.raises(InputError, match="is not in"):
        model.explain()
    assert main(["rerun", ALIAS_URI, f"out={sweep_path.parent}"]) == 2


@pytest.mark.slow
def test_version_is_unchanged_when_model_is_rebuilt(sweep_path, inputs):
    first_uri = register_model(sweep_path)
    run = fetch_recommended_run(sweep_path).info
    with TrackingStore(sweep_path.parent) as store:
        store.client.create_model_version("模型", f"{run.artifact_uri}/model", run.run_id)
    expected = bpexp.load(sweep_path).predict(inputs)
    sweep = SweepDirectory(sweep_path)
    sweep.save_model(sweep.load_model().select_best_network())
    log_in_process(sweep_path)
    second_uri = find_model_uri(sweep)
    assert second_uri != first_uri
    assert bpexp.load(second_uri, out=sweep_path.parent).network_count == 1
    for uri in (ALIAS_URI, "models:/模型/2"):
        np.testing.assert_array_equal(bpexp.load(uri, out=sweep_path.parent).predict(inputs), expected)
    with pytest.raises(InputError, match="has since been rebuilt"):
        bpexp.load(ALIAS_URI, repeat=0, out=sweep_path.parent)


@pytest.mark.slow
def test_run_artifact_follows_rebuilt_model(sweep_path):
    register_model(sweep_path)
    sweep = SweepDirectory(sweep_path)
    sweep.save_model(sweep.load_model().select_best_network())
    log_in_process(sweep_path)
    run_uri = f"runs:/{fetch_recommended_run(sweep_path).info.run_id}/model"
    assert bpexp.load(run_uri, out=sweep_path.parent).network_count == 1


@pytest.mark.slow
def test_deleted_files_are_reported_and_then_restored(sweep_path):
    register_model(sweep_path)
    shutil.rmtree(sweep_path.parent / "mlflow.db-artifacts")
    with pytest.raises(InputError, match="files are missing"):
        bpexp.load(ALIAS_URI, out=sweep_path.parent)
    log_in_process(sweep_path)
    assert bpexp.load(ALIAS_URI, out=sweep_path.parent).directory.path == sweep_path


def test_lookup_without_store_gives_advice(sweep_path):
    with pytest.raises(InputError, match="MLFLOW_TRACKING_URI"):
        bpexp.load(ALIAS_URI, out=sweep_path.parent)
    with pytest.raises(InputError, match="bpexp resume"):
        find_model_uri(SweepDirectory(sweep_path))
    assert not (sweep_path.parent / "mlflow.db").exists()


def test_server_without_logged_models_gets_run_artifacts(sweep_path, monkeypatch):
    def reject_request(*_):
        raise MlflowException("404", ENDPOINT_NOT_FOUND)

    with monkeypatch.context() as patch:
        patch.setattr(MlflowClient, "search_logged_models", reject_request)
        log_in_process(sweep_path)
    assert "model/MLmodel" in list_artifact_paths(sweep_path, fetch_recommended_run(sweep_path), "model")
