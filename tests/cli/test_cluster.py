"""Real Dask clusters, on this machine."""

import os
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

import bpexp
from bpexp.sweeps.pipeline import SweepPipeline
from tests.cli.helpers import assert_same_trials

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("without_report")]

SWEEP = ("data=spirals", "algo=gd", "net.hidden=4:9", "train.epochs=6000", "train.max_fail=0", "repeats=2")
LOOPBACK_OPTIONS = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


class DaskCluster:
    """A scheduler process, and worker processes that a test starts and kills individually."""

    def __init__(self, working_directory):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        self.address = f"tcp://127.0.0.1:{port}"
        self.processes = []
        self._working_directory = working_directory
        self.scheduler = self._start_process("dask_scheduler", "--port", str(port))

    def start_worker(self, python_path=None):
        return self._start_process(
            "dask_worker", self.address, "--nthreads=1", "--no-nanny", python_path=python_path
        )

    def wait_for_workers(self, worker_count):
        from distributed import Client

        with Client(self.address, timeout=120) as client:
            client.wait_for_workers(worker_count, timeout=120)

    def _start_process(self, program, *arguments, python_path=None):
        environment = dict(os.environ)
        if python_path:
            environment["PYTHONPATH"] = str(python_path)
        argv = [sys.executable, "-m", f"distributed.cli.{program}", *arguments, *LOOPBACK_OPTIONS]
        process = subprocess.Popen(argv, cwd=self._working_directory, env=environment)
        self.processes.append(process)
        return process


@pytest.fixture
def cluster(tmp_path):
    dask_cluster = DaskCluster(tmp_path)
    yield dask_cluster
    for process in dask_cluster.processes:
        process.kill()
        process.wait()


def call_after_first_result(monkeypatch, callback):
    def on_configuration_finished(_pipeline, index):
        if index == 0:
            callback()

    monkeypatch.setattr(SweepPipeline, "on_configuration_finished", on_configuration_finished)


@pytest.mark.parametrize("worker_count", [1, 2])
def test_results_are_identical_after_worker_is_killed(cluster, quick_sweep, monkeypatch, worker_count):
    expected_trials = quick_sweep(*SWEEP).trials
    workers = [cluster.start_worker() for _ in range(worker_count)]
    cluster.wait_for_workers(worker_count)

    def kill_first_worker():
        workers[0].kill()
        if worker_count == 1:
            time.sleep(1)
            cluster.start_worker()

    call_after_first_result(monkeypatch, kill_first_worker)
    assert_same_trials(quick_sweep(*SWEEP, f"cluster={cluster.address}").trials, expected_trials)


@pytest.mark.parametrize("killed_process", ["worker", "scheduler"])
def test_permanent_cluster_loss_is_reported(cluster, command, monkeypatch, killed_process):
    worker = cluster.start_worker()
    cluster.wait_for_workers(1)
    monkeypatch.setattr("bpexp.sweeps.execution.cluster.WORKER_TIMEOUT_SECONDS", 2)
    call_after_first_result(
        monkeypatch, worker.kill if killed_process == "worker" else cluster.scheduler.kill
    )
    exit_code, _, stderr = command(*SWEEP, f"cluster={cluster.address}", "track=false")
    assert exit_code == 1, stderr
    assert "no worker left" in stderr
    assert "bpexp resume" in stderr


@pytest.mark.parametrize(
    ("package_source", "expected_fragment"),
    [
        ("raise ModuleNotFoundError(\"No module named 'bpexp'\")", "cannot import bpexp"),
        ("__version__ = '0.0.1'", "has bpexp 0.0.1"),
    ],
)
def test_worker_without_same_bpexp_is_rejected(cluster, command, tmp_path, package_source, expected_fragment):
    worker_package = shutil.copytree(Path(bpexp.__file__).parent, tmp_path / "worker_packages/bpexp")
    (worker_package / "__init__.py").write_text(package_source)
    cluster.start_worker(python_path=worker_package.parent)
    cluster.wait_for_workers(1)
    exit_code, _, stderr = command(*SWEEP, f"cluster={cluster.address}", "track=false")
    assert exit_code == 2, stderr
    assert expected_fragment in stderr
    assert "Traceback" not in stderr
    assert not (tmp_path / "runs").exists()
