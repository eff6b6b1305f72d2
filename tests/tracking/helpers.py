"""Helpers that log a sweep, read a store, and run the dashboard."""

import os
import socket
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, contextmanager
from pathlib import Path

import psutil
from mlflow.entities import ViewType

from bpexp.storage.sweep_directory import SweepDirectory
from bpexp.tracking.experiments import find_experiment
from bpexp.tracking.run_data import format_sweep_filter
from bpexp.tracking.store import TrackingStore
from bpexp.tracking.synchroniser import ExperimentSynchroniser
from bpexp.tracking.tracker import SweepTracker

RUN_NAMES = ["net.hidden=2", "net.hidden=3", "net.hidden=[3,2]"]  # of the template sweep
DESCRIPTION_TAG = "mlflow.note.content"
FORMAT_1_DIRECTORY = Path(__file__).parents[1] / "fixtures/format-1-runs"
IS_POSIX = os.name == "posix"


def log_in_process(sweep_path):
    sweep = SweepDirectory(sweep_path)
    with TrackingStore(sweep_path.parent) as store, ExperimentSynchroniser(store, sweep) as synchroniser:
        synchroniser.sync_experiment()


def log_in_worker(sweep_path):
    """Log as a running sweep does. Return the failure message, or None."""
    tracker = SweepTracker()
    tracker.start_tracking(sweep_path)
    return tracker.finish()


def fetch_experiment(sweep_path):
    with TrackingStore(sweep_path.parent) as store:
        return find_experiment(store.client, SweepDirectory(sweep_path))


def fetch_runs(sweep_path):
    """Return the sweep's runs in the plan's order, deleted ones included."""
    experiment_id = fetch_experiment(sweep_path).experiment_id
    with TrackingStore(sweep_path.parent) as store:
        filter_string = format_sweep_filter(SweepDirectory(sweep_path).plan)
        return store.client.search_runs(
            [experiment_id], filter_string, ViewType.ALL, order_by=["start_time ASC"]
        )


def fetch_recommended_run(sweep_path):
    (run,) = [run for run in fetch_runs(sweep_path) if "recommended" in run.data.tags]
    return run


def list_artifact_paths(sweep_path, run, parent_path=None):
    with TrackingStore(sweep_path.parent) as store:
        return sorted(entry.path for entry in store.client.list_artifacts(run.info.run_id, parent_path))


def assert_logged_once(sweep_path):
    """Assert that a copy of the template sweep is logged completely, with no duplicate run or point."""
    runs = fetch_runs(sweep_path)
    for run, name in zip(runs, RUN_NAMES, strict=True):
        assert run.info.run_name == (f"★ {name}" if "recommended" in run.data.tags else name)
        assert run.info.status == "FINISHED"
    recommended_run = fetch_recommended_run(sweep_path)
    artifact_paths = list_artifact_paths(sweep_path, recommended_run)
    assert artifact_paths == ["model", "report.html", "summary.json", "trials.csv"]
    with TrackingStore(sweep_path.parent) as store:
        models = store.client.search_logged_models([recommended_run.info.experiment_id])
        (model,) = [model for model in models if model.source_run_id == recommended_run.info.run_id]
        assert model.status == "READY"
        assert [output.model_id for output in recommended_run.outputs.model_outputs] == [model.model_id]
        for run in runs:
            history = store.client.get_metric_history(run.info.run_id, "curve_val_mse")
            steps = [point.step for point in history]
            assert len(steps) == len(set(steps)) > 1


def execute_query(output_directory, sql):
    with closing(sqlite3.connect(output_directory / "mlflow.db")) as connection:
        return connection.execute(sql).fetchall()


def build_ui_command(output_directory, *options, python_arguments=("-m", "bpexp")):
    return [sys.executable, *python_arguments, "ui", f"out={output_directory}", *options]


@contextmanager
def run_dashboard(output_directory, *options, python_arguments=("-m", "bpexp")):
    """Run `bpexp ui` on a free port. Yield the process and the URL that it printed."""
    command = build_ui_command(output_directory, "--port", "0", *options, python_arguments=python_arguments)
    with subprocess.Popen(
        command, encoding="utf-8", stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        try:
            url = process.stdout.readline().strip()
            assert url.startswith("http://127.0.0.1:"), process.stderr.read()
            yield process, url
        finally:
            process.kill()


@contextmanager
def run_tracking_server(server_directory, port):
    """Run `mlflow server` on `port`, with its store in `server_directory`."""

    def is_listening():
        assert server.poll() is None
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    server_directory.mkdir()
    with TrackingStore(server_directory):  # the server would take seconds to create the store
        pass
    options = ["--backend-store-uri", "sqlite:///mlflow.db", "--workers", "1", "--port", str(port)]
    server = psutil.Popen(
        [sys.executable, "-m", "mlflow", "server", *options],
        cwd=server_directory,
        env=os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"},
    )
    try:
        wait_until(is_listening)
        yield
    finally:
        for process in (*server.children(recursive=True), server):
            process.kill()
        server.wait()


def wait_until(condition, timeout_seconds=90):
    deadline = time.monotonic() + timeout_seconds
    while not condition():
        assert time.monotonic() < deadline, f"the condition is still false after {timeout_seconds} s"
        time.sleep(0.005)
