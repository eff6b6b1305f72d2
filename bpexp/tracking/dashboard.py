"""The dashboard: MLflow's server, over a store that is kept in sync with all sweep directories."""

import mimetypes
import socket
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from filelock import Timeout

from bpexp.common.log import get_logger
from bpexp.errors import InputError
from bpexp.i18n import Message, translate
from bpexp.storage.pyfunc import has_mlflow_package
from bpexp.storage.schema import SweepFile
from bpexp.storage.sweep_directory import SweepDirectory
from bpexp.tracking.environment import describe_root_cause, get_error_code
from bpexp.tracking.mlflow_internals import create_server_application
from bpexp.tracking.store import TrackingStore
from bpexp.tracking.synchroniser import ExperimentSynchroniser

logger = get_logger(__name__)

_WATCHED_NAMES = (SweepFile.PLAN, SweepFile.SUMMARY, SweepFile.REPORT, SweepFile.MODEL)
_MIME_TYPES = {".js": "text/javascript", ".css": "text/css", ".html": "text/html"}


class StoreSynchroniser:
    """Logs whatever the store lacks. A sweep is examined again only after its files have changed."""

    def __init__(self, store: TrackingStore) -> None:
        self._store = store
        self._modification_times: dict[Path, list[int]] = {}

    def sync_sweeps(self, sweeps: Sequence[SweepDirectory]) -> None:
        """Log `sweeps`, last first. An error in one is a warning, so that the others still appear."""
        for sweep in reversed(sweeps):
            modification_times = _read_modification_times(sweep)
            if self._modification_times.get(sweep.path) == modification_times:
                continue
            try:
                with ExperimentSynchroniser(self._store, sweep, blocking=False) as synchroniser:
                    _warn_if_model_is_outdated(sweep)
                    synchroniser.sync_experiment()
            except Timeout:
                continue  # the sweep is running, and logs itself
            except InputError as error:
                _warn_incomplete_sweep(sweep, reason=error)
            except Exception as error:
                _warn_incomplete_sweep(sweep, reason=describe_root_cause(error))
                if get_error_code(error) == "TEMPORARILY_UNAVAILABLE":
                    return  # the store is locked, and every remaining sweep would wait for it too
            self._modification_times[sweep.path] = modification_times


def _read_modification_times(sweep: SweepDirectory) -> list[int]:
    modification_times = []
    for name in _WATCHED_NAMES:
        with suppress(OSError):
            modification_times.append((sweep.path / name).stat().st_mtime_ns)
    return modification_times


def _warn_if_model_is_outdated(sweep: SweepDirectory) -> None:
    """Warn if the model lacks its current MLflow files. Only `resume` may write them to the sweep."""
    model_directory = sweep.path / SweepFile.MODEL
    if model_directory.is_dir() and not has_mlflow_package(model_directory):
        logger.warning(
            translate(
                "The MLflow model of {sweep} is incomplete or outdated. Before you serve it, run: {command}",
                sweep=sweep.name,
                command=sweep.format_command("resume"),
            )
        )


def _warn_incomplete_sweep(sweep: SweepDirectory, reason: Message | InputError) -> None:
    logger.warning(
        translate("The dashboard lacks some of {sweep}: {reason}", sweep=sweep.name, reason=reason)
    )


def start_server(store: TrackingStore, listener: socket.socket) -> threading.Thread:
    """Serve MLflow's application on `listener` from a daemon thread, so that no process can be orphaned.

    `mlflow server` would start at least two processes, and by default sixteen.
    """
    import uvicorn

    assert store.artifact_directory
    # The Windows registry may map scripts to text/plain, which a browser refuses to run.
    for suffix, mime_type in _MIME_TYPES.items():
        mimetypes.add_type(mime_type, suffix)
    application = create_server_application(store.uri, store.artifact_directory)
    server = uvicorn.Server(uvicorn.Config(application, lifespan="off", log_level="error"))
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    thread.start()
    return thread
