"""The logging process that `SweepTracker` starts. tracker.py describes the protocol."""

import gc
import importlib
import json
import os
import threading
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from bpexp.common.imports import block_imports, stub_package
from bpexp.i18n import Message, translate
from bpexp.tracking.environment import configure_mlflow, describe_root_cause, get_configured_tracking_uri
from bpexp.tracking.mlflow_internals import import_database_backend
from bpexp.tracking.thresholds import IDLE_TIMEOUT_SECONDS, MIN_ACTIVE_CPU_SECONDS
from bpexp.tracking.tracker import FINISH_COMMAND

if TYPE_CHECKING:
    from bpexp.tracking.synchroniser import ExperimentSynchroniser

STORE_TIMEOUT_MESSAGE = translate("the store is locked or does not respond")

_RETRY_DELAY_SECONDS = 2
_COLLECTION_THRESHOLD = 100_000  # allocations between garbage collections
_STDIN_DESCRIPTOR = 0
_STDOUT_DESCRIPTOR = 1
# MLflow imports these if it can, but works without them, as mlflow-skinny does.
_OPTIONAL_MODULES = ("pandas", "pyarrow", "scipy", "polars", "pyspark", "IPython")
# The same, once `_UNUSED_PACKAGES` are stubs.
_OPTIONAL_MODULES_WITH_STUBS = ("mlflow.gateway", "pygments")
# MLflow always imports these, but logging to SQLite calls nothing in them.
_UNUSED_PACKAGES = (
    "mlflow.genai",
    "mlflow.data",
    "mlflow.projects",
    *(f"alembic.ddl.{dialect}" for dialect in ("mssql", "mysql", "oracle", "postgresql")),
)


class LoggingWorker:
    """Logs on the main thread, while one thread reads requests and another enforces the idle timeout."""

    def __init__(self) -> None:
        self._sweep_path: Path | None = None
        self._sync_requested = threading.Event()
        self._finish_requested = threading.Event()
        self._synchroniser: ExperimentSynchroniser | None = None
        # Libraries must not reach the pipes: MLflow prints links, and on Windows, importing NumPy hangs
        # while another thread reads the standard input.
        self._request_stream = os.fdopen(os.dup(_STDIN_DESCRIPTOR), "rb")
        self._response_descriptor = os.dup(_STDOUT_DESCRIPTOR)
        for descriptor in (_STDIN_DESCRIPTOR, _STDOUT_DESCRIPTOR):
            os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)

    def run(self) -> NoReturn:
        threading.Thread(target=self._read_requests, daemon=True).start()
        threading.Thread(target=self._run_watchdog, daemon=True).start()
        try:
            self._sync_until_finished()
        except Exception as error:
            self._send_response_and_exit(failure=describe_root_cause(error))
        self._send_response_and_exit(failure=None)

    def _sync_until_finished(self) -> None:
        """Sync after every request. Only an error in the final sync is raised."""
        gc.disable()  # importing creates many objects and little garbage
        _import_minimal_mlflow()
        from bpexp.storage.sweep_directory import SweepDirectory
        from bpexp.tracking.store import TrackingStore
        from bpexp.tracking.synchroniser import ExperimentSynchroniser

        gc.freeze()
        gc.set_threshold(_COLLECTION_THRESHOLD)
        gc.enable()
        with ExitStack() as resources:
            while self._sync_requested.wait():
                self._sync_requested.clear()
                is_final_sync = self._finish_requested.is_set()
                try:
                    if self._sweep_path and not self._synchroniser:
                        store = resources.enter_context(TrackingStore(self._sweep_path.parent))
                        sweep = SweepDirectory(self._sweep_path)
                        self._synchroniser = resources.enter_context(ExperimentSynchroniser(store, sweep))
                    if self._synchroniser:
                        self._synchroniser.sync_experiment()
                except Exception:
                    if is_final_sync:
                        raise
                    self._finish_requested.wait(_RETRY_DELAY_SECONDS)  # the store may recover meanwhile
                if is_final_sync:
                    return

    def _read_requests(self) -> None:
        """Read requests, and exit when the pipe closes, as it does however the parent process ends."""
        with suppress(OSError, ValueError):
            for line in self._request_stream:
                command, sweep_path = json.loads(line)
                self._sweep_path = Path(sweep_path) if sweep_path else None
                if command == FINISH_COMMAND:
                    self._finish_requested.set()
                self._sync_requested.set()
        os._exit(1)

    def _run_watchdog(self) -> None:
        """Once the sweep is waiting, fail if logging neither completes a step nor uses the CPU in time."""
        self._finish_requested.wait()
        idle_seconds = 0
        while idle_seconds < IDLE_TIMEOUT_SECONDS + self._get_upload_timeout_seconds():
            step_count = self._get_completed_step_count()
            cpu_seconds = time.process_time()
            time.sleep(1)
            has_progressed = self._get_completed_step_count() != step_count
            has_used_cpu = time.process_time() - cpu_seconds >= MIN_ACTIVE_CPU_SECONDS
            idle_seconds = 0 if has_progressed or has_used_cpu else idle_seconds + 1
        self._send_response_and_exit(failure=STORE_TIMEOUT_MESSAGE)

    def _get_completed_step_count(self) -> int:
        return self._synchroniser.completed_step_count if self._synchroniser else 0

    def _get_upload_timeout_seconds(self) -> int:
        return self._synchroniser.upload_timeout_seconds if self._synchroniser else 0

    def _send_response_and_exit(self, failure: Message | None) -> NoReturn:
        response = None if failure is None else failure.render_all()
        with suppress(OSError):
            os.write(self._response_descriptor, json.dumps(response).encode() + b"\n")
        os._exit(0)  # interpreter shutdown would take longer than the logging did


def _import_minimal_mlflow() -> None:
    """Import MLflow without its optional dependencies, which is faster."""
    configure_mlflow()
    with block_imports(_OPTIONAL_MODULES):
        if get_configured_tracking_uri():  # its store may be a plug-in, which could use any part of MLflow
            importlib.import_module("mlflow")
        else:
            for package_name in _UNUSED_PACKAGES:
                stub_package(package_name)
            with block_imports(_OPTIONAL_MODULES_WITH_STUBS):
                import_database_backend()


if __name__ == "__main__":
    LoggingWorker().run()
