"""The logging process, with real signals, locks and servers."""

import os
import signal
import socket
import socketserver
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing, contextmanager, suppress
from unittest import mock

import psutil
import pytest

import bpexp
from bpexp.cli.main import main
from bpexp.tracking import thresholds
from bpexp.tracking.lookup import resolve_mlflow_reference
from bpexp.tracking.store import TrackingStore
from bpexp.tracking.tracker import WORKER_STOPPED_MESSAGE, SweepTracker
from tests.tracking.helpers import (
    IS_POSIX,
    assert_logged_once,
    build_ui_command,
    execute_query,
    fetch_experiment,
    fetch_recommended_run,
    fetch_runs,
    log_in_process,
    log_in_worker,
    run_tracking_server,
    wait_until,
)


def list_workers(parent_pid=None):
    children = psutil.Process(parent_pid).children()
    return [
        child for child in children if not has_exited(child) and "bpexp.tracking.worker" in child.cmdline()
    ]


def has_exited(process):
    try:
        return process.status() == "zombie"
    except psutil.NoSuchProcess:
        return True


def count_runs(output_directory):
    if not (output_directory / "mlflow.db").exists():
        return 0
    return execute_query(output_directory, "SELECT count(*) FROM runs")[0][0]


@contextmanager
def run_throttling_proxy(server_port, upload_bytes_per_second):
    """Yield the port of a TCP proxy to `server_port` that limits the upload rate."""

    def copy_stream(source, destination, seconds_per_byte):
        with suppress(OSError):
            while chunk := source.recv(8000):
                destination.sendall(chunk)
                time.sleep(len(chunk) * seconds_per_byte)
            destination.shutdown(socket.SHUT_WR)

    class ProxyHandler(socketserver.BaseRequestHandler):
        def handle(self):
            with socket.create_connection(("127.0.0.1", server_port)) as server:
                threading.Thread(target=copy_stream, args=(server, self.request, 0), daemon=True).start()
                copy_stream(self.request, server, 1 / upload_bytes_per_second)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), ProxyHandler) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        try:
            yield proxy.server_address[1]
        finally:
            proxy.shutdown()


@pytest.mark.slow
def test_consecutive_sweeps_are_logged_and_leave_no_worker(tmp_path):
    for unit_count in (2, 3):
        result = bpexp.sweep("data=iris", f"net.hidden={unit_count}", "repeats=2", f"out={tmp_path / 'runs'}")
        assert fetch_recommended_run(result.folder).data.params["net.hidden"] == str(unit_count)
    assert not list_workers()


def test_results_are_logged_incrementally(sweep_path, tmp_path):
    shadowing_script = tmp_path / "current" / "random.py"  # the worker must not import it
    shadowing_script.write_text("raise SystemExit")
    delayed_paths = [sweep_path / "results" / "00002.npz", sweep_path / "summary.json"]
    for path in delayed_paths:
        path.rename(tmp_path / path.name)
    tracker = SweepTracker()
    tracker.start_tracking(sweep_path)
    wait_until(lambda: count_runs(sweep_path.parent) == 2)
    for path in delayed_paths:
        (tmp_path / path.name).rename(path)
    tracker.request_sync()
    wait_until(lambda: count_runs(sweep_path.parent) == 3)
    assert tracker.finish() is None
    assert_logged_once(sweep_path)
    shadowing_script.unlink()


@pytest.mark.parametrize(
    ("delay_seconds", "result_count", "expected_request_count"),
    [(0.01, 1, 1), (600, thresholds.MAX_UNSYNCED_RESULTS, 1), (600, thresholds.MAX_UNSYNCED_RESULTS - 1, 0)],
)
def test_results_wait_for_the_delay_or_for_a_full_batch(
    monkeypatch, delay_seconds, result_count, expected_request_count
):
    worker = mock.MagicMock(**{"poll.return_value": None})
    monkeypatch.setattr("bpexp.tracking.tracker._start_worker", lambda: worker)
    monkeypatch.setattr(thresholds, "MAX_SYNC_DELAY_SECONDS", delay_seconds)
    with closing(SweepTracker()) as tracker:
        for _ in range(result_count):
            tracker.schedule_sync()
        wait_until(lambda: worker.stdin.write.call_count == expected_request_count)
        time.sleep(0.05)
        assert worker.stdin.write.call_count == expected_request_count
        worker.poll.return_value = 0


@pytest.mark.parametrize("override", ["++track=false", "net.hidden=-1"])
def test_worker_started_before_composition_is_stopped(command, without_report, tmp_path, override):
    command("data=iris", "repeats=1", "train.epochs=1", override)
    assert not list_workers()
    assert not list(tmp_path.rglob("mlflow.db"))


@pytest.mark.slow
def test_concurrent_workers_create_one_store(add_sweep):
    sweep_paths = [add_sweep(name) for name in "abcd"]
    trackers = [SweepTracker() for _ in sweep_paths]
    for tracker, sweep_path in zip(trackers, sweep_paths, strict=True):
        tracker.start_tracking(sweep_path)
    assert [tracker.finish() for tracker in trackers] == [None] * 4
    for sweep_path in sweep_paths:
        assert_logged_once(sweep_path)


@pytest.mark.parametrize("phase", ["creating", "logging"])
@pytest.mark.slow
def test_killed_worker_is_reported_and_logging_recovers(sweep_path, tmp_path, monkeypatch, phase):
    output_directory = sweep_path.parent

    def has_reached_phase():
        if phase == "creating" and list(output_directory.glob(".draft-*/mlflow.db")):
            return True
        return count_runs(output_directory) > 0

    if phase == "creating":
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))  # so that no blank store is cached
    tracker = SweepTracker()
    tracker.start_tracking(sweep_path)
    wait_until(has_reached_phase)
    list_workers()[0].kill()
    for _ in range(100_000):
        tracker.request_sync()
    assert tracker.finish() == WORKER_STOPPED_MESSAGE
    log_in_process(sweep_path)
    assert_logged_once(sweep_path)


def test_close_from_another_thread_unblocks_finish():
    tracker = SweepTracker()
    threading.Timer(0.05, tracker.close).start()
    assert tracker.finish() == WORKER_STOPPED_MESSAGE
    tracker.close()
    assert not list_workers()


def test_start_failure_is_returned_by_finish(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "executable", str(tmp_path / "missing-python"))
    assert isinstance(SweepTracker().finish().arguments["reason"], FileNotFoundError)


@pytest.mark.skipif(not IS_POSIX, reason="sends a POSIX signal")
def test_worker_ignores_ctrl_c_and_exits_with_parent():
    script = (
        "import signal, sys; from bpexp.tracking.tracker import SweepTracker\n"
        "SweepTracker(); signal.signal(signal.SIGINT, lambda *_: print(flush=True))\n"
        "print(sorted({'mlflow', 'numpy'} & set(sys.modules)), flush=True); input()"
    )
    with subprocess.Popen(
        [sys.executable, "-c", script], start_new_session=True, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as parent:
        assert parent.stdout.readline() == b"[]\n"
        (worker,) = list_workers(parent.pid)
        os.killpg(parent.pid, signal.SIGINT)
        parent.stdout.readline()
        time.sleep(0.3)
        assert list_workers(parent.pid) == [worker]
        parent.kill()
    wait_until(lambda: has_exited(worker), timeout_seconds=5)


@pytest.mark.slow
def test_locked_store_times_out_and_is_logged_later(sweep_path):
    with TrackingStore(sweep_path.parent):
        pass
    with closing(sqlite3.connect(sweep_path.parent / "mlflow.db")) as connection:
        connection.execute("BEGIN EXCLUSIVE")
        assert "locked" in log_in_worker(sweep_path).render("en")
    log_in_process(sweep_path)
    assert_logged_once(sweep_path)


@pytest.mark.slow
def test_server_unreachable_then_available_then_throttled(sweep_path, tmp_path, monkeypatch):
    output_directory = sweep_path.parent
    with socket.socket() as reserved_socket:
        reserved_socket.bind(("127.0.0.1", 0))
        port = reserved_socket.getsockname()[1]
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://me:secret@127.0.0.1:{port}")
        failure = log_in_worker(sweep_path)
    server_url = f"http://127.0.0.1:{port}"
    for text in failure.render_all().values():
        assert text.startswith(f"{server_url}: ")
        assert "\n" not in text

    server_directory = tmp_path / "server"
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "")
    with run_tracking_server(server_directory, port):
        monkeypatch.setenv("MLFLOW_TRACKING_URI", server_url)
        assert main(["resume", str(sweep_path)]) == 0
        assert_logged_once(sweep_path)

        large_report = b"x" * 1_200_000
        (sweep_path / "report_redacted.html").write_bytes(large_report)  # the one that a server gets
        with (
            run_throttling_proxy(port, upload_bytes_per_second=64_000) as proxy_port,
            monkeypatch.context() as patch,
        ):
            patch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{proxy_port}")
            assert log_in_worker(sweep_path) is None
        assert next(server_directory.rglob("report.html")).read_bytes() == large_report

        assert resolve_mlflow_reference(fetch_runs(sweep_path)[0].info.run_id, output_directory) == (
            sweep_path,
            0,
        )
        ui_process = subprocess.run(build_ui_command(output_directory), capture_output=True, check=True)
        experiment_id = fetch_experiment(sweep_path).experiment_id
        assert ui_process.stdout.decode().startswith(f"{server_url}/#/experiments/{experiment_id}/runs?")
    assert not list(output_directory.glob("mlflow.db*"))
    assert list(server_directory.rglob("report.html"))
    assert not list(server_directory.rglob("data.*"))
