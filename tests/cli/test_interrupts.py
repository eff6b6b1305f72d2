"""Ctrl-C, kills and concurrent commands, mostly with real processes and signals."""

import _thread
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import psutil
import pytest

from tests.cli.helpers import RESUME_LATEST, assert_same_trials

# The last network is slow, so that the sweep is still running well after its first result.
SLOW_SWEEP = (
    "data=spirals",
    "algo=gd",
    "net.hidden=4,5,6,7,8,96",
    "train.epochs=15000",
    "train.max_fail=0",
    "repeats=2",
)


@pytest.fixture
def start_command(tmp_path):
    """A function that starts bpexp in a process, which is killed after the test."""
    processes = []

    def start_process(*argv):
        process = psutil.Popen(
            [sys.executable, "-m", "bpexp", *argv],
            cwd=tmp_path,
            text=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )
        processes.append(process)
        return process

    yield start_process
    for process in processes:
        if process.poll() is None:
            process.kill()
        process.communicate()


def wait_until(condition, process, timeout_seconds=180):
    """Wait for `condition`, and fail if `process` exits first."""
    deadline = time.monotonic() + timeout_seconds
    while not condition():
        assert process.poll() is None, process.communicate()
        assert time.monotonic() < deadline
        time.sleep(0.01)


def list_result_paths(working_directory):
    return sorted(working_directory.glob("runs/*/results/[0-9]*.npz"))


@pytest.mark.skipif(os.name == "nt", reason="sends POSIX signals")
@pytest.mark.parametrize("signal_name", ["SIGINT", "SIGKILL"])
@pytest.mark.slow
def test_stopped_sweep_leaves_no_process_and_resumes(
    start_command, command, quick_sweep, tmp_path, signal_name
):
    process = start_command(*SLOW_SWEEP)
    wait_until(lambda: list_result_paths(tmp_path), process)
    children = process.children(recursive=True)
    saved_results = {path: path.read_bytes() for path in list_result_paths(tmp_path)}
    process.send_signal(signal.Signals[signal_name])
    _, stderr = process.communicate(timeout=30)
    if signal_name == "SIGINT":
        assert process.returncode == 130
        assert "python -m bpexp resume runs/" in stderr
    assert children
    _, remaining_children = psutil.wait_procs(children, timeout=5)
    assert all(child.status() == psutil.STATUS_ZOMBIE for child in remaining_children)
    assert len(list_result_paths(tmp_path)) < 6

    assert command(*RESUME_LATEST)[0] == 0
    assert all(path.read_bytes() == content for path, content in saved_results.items())
    resumed_trials = pd.read_csv(next(tmp_path.glob("runs/*/trials.csv")))
    assert_same_trials(resumed_trials, quick_sweep(*SLOW_SWEEP).trials)


@pytest.mark.slow
def test_running_sweep_cannot_be_resumed(start_command, command, tmp_path):
    process = start_command(*SLOW_SWEEP, "repeats=20", "track=false")
    wait_until(lambda: list(tmp_path.glob("runs/*/.lock")), process)
    exit_code, _, stderr = command(*RESUME_LATEST)
    assert exit_code == 2
    assert "still running" in stderr


def test_ctrl_c_removes_temporary_file(command, sweep_path, tmp_path, monkeypatch):
    def write_until_interrupted(*arguments):
        (temporary_path,) = (argument for argument in arguments if isinstance(argument, Path))
        with temporary_path.open("wb"):
            _thread.interrupt_main()
            for _ in range(3000):
                time.sleep(0.01)

    monkeypatch.setattr("bpexp.export.workbook.write_workbook", write_until_interrupted)
    assert command("export", "latest", "-o", "model.xlsx")[0] == 130
    assert [path.name for path in tmp_path.iterdir()] == ["runs"]
